//! What this machine is and already has. Everything here only reads.

mod answers;
#[cfg(test)]
mod distro_tests;
pub mod drift;
pub mod installed_salt;
pub mod link;
mod os_release;
pub mod ownership;
pub mod readiness;
mod running;
pub mod saved_state;
mod system;
pub mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};

pub use self::installed_salt::Salt;
pub use self::system::System;
use crate::base::checksum::sha256;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::process::Process;
use crate::model::saved_state::SavedState;
use crate::os::{Disk, accounts, own_file, private_folders, probe, processes};

use crate::model::receipt::Form;
use crate::model::receipt::Receipt;
use crate::model::service::Service;
use crate::model::service::State;
use crate::packages::Inventory;
use crate::services::Spawned;

#[derive(Clone)]
pub struct Host {
    pub system: System,
    pub layout: Layout,
    pub disk: Disk,
    pub receipt: Receipt,
    pub last_change: Option<SavedState>,
    pub packages: Inventory,
    pub salt: Option<Salt>,
    pub states: BTreeMap<Daemon, State>,
    /// Configuration files that are as their package shipped them.
    pub unedited: BTreeSet<PathBuf>,
    /// The first process of each daemon that runs, where processes can be seen.
    pub processes: BTreeMap<Daemon, Process>,
    /// The minion still runs, but its key was refused and it will not ask again.
    pub minion_gave_up: bool,
    /// The configuration folder that someone has the minion's service pass with `-c`.
    pub minion_folder: Option<PathBuf>,
    /// The process of the Salt job that is running us.
    pub salt_job: Option<i32>,
    /// Whether `Layout::own_copy` holds the very program that is running.
    pub has_this_program: bool,
    /// Who the daemons of a `--prefix` run as.
    pub caller: String,
}

impl Host {
    /// A host with nothing on it.
    pub fn bare(mut system: System, layout: Layout) -> Self {
        if !layout.is_system() {
            (system.init, system.booted, system.manager, system.installer) = (&Spawned, true, None, None);
        }
        Self {
            disk: Disk::new(system.real),
            system,
            layout,
            receipt: Receipt::default(),
            last_change: None,
            packages: Inventory::new(),
            salt: None,
            states: BTreeMap::new(),
            unedited: BTreeSet::new(),
            processes: BTreeMap::new(),
            minion_gave_up: false,
            minion_folder: None,
            salt_job: None,
            has_this_program: false,
            caller: "root".into(),
        }
    }

    pub fn observe(system: &System, layout: &Layout) -> Result<Self> {
        let mut host = Self::bare(system.clone(), layout.clone());
        let private = layout.private_root().into_iter().chain(layout.usual.own_folder.as_deref());
        private.filter(|_| system.real).try_for_each(private_folders::check)?;
        host.receipt = Receipt::parse(host.disk.read(layout.receipt()).as_deref(), &layout.receipt())?;
        host.last_change = saved_state::read(&host.disk, layout)?;
        if !layout.is_system() {
            host.caller = accounts::our_name()?;
        }
        if !system.real {
            return Ok(host);
        }
        if let Some(manager) = host.system.manager {
            // Taken for an empty host, every package would count as ours, and `uninstall` would remove it.
            let listing = probe::output(manager.inventory()).context("could not list the host's packages")?;
            host.packages = manager.parse_inventory(&listing);
        }
        host.packages.extend(installed_salt::from_installer(&host)?);
        host.salt = Salt::find(&host);
        host.has_this_program = layout.own_copy().is_some_and(|copy| own_file::is_copied_to(copy).unwrap_or(false));
        for daemon in Daemon::ALL.into_iter().filter(|daemon| host.has(*daemon)).collect::<Vec<_>>() {
            let service = host.service(daemon);
            let state = host.system.init.state(&service, &host.disk)?;
            let mut running = if state.running { processes::of(&service) } else { Vec::new() };
            if daemon == Daemon::Minion {
                host.minion_folder =
                    state.folder.clone().filter(|folder| !host.disk.is_same_file(folder, &layout.config));
            }
            if daemon == Daemon::Minion && state.running {
                if running.is_empty() && host.minion_folder.is_none() {
                    host.minion_folder = processes::folder_given_to(&service).map(PathBuf::from);
                    running = processes::of(&host.service_as_run());
                }
                host.minion_gave_up = link::has_given_up(&host, &running);
                host.salt_job = processes::salt_job(&service).filter(|_| layout.is_system());
            }
            host.processes.extend(running.first().and_then(|first| Some((daemon, processes::identify(*first)?))));
            host.states.insert(daemon, state);
        }
        host.disk.check()?;
        Ok(host)
    }

    /// Apart from `observe`, since only a run that brings whole configuration files needs to know.
    pub fn find_unedited_files(&mut self) -> Result<()> {
        let minion = self.layout.config.join("minion");
        // No record tells an installer's file, but it is all comments.
        let is_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        if self.system.installer.is_some() && self.disk.text(&minion).is_some_and(|text| text.lines().all(is_comment)) {
            self.unedited.insert(minion);
        }
        let Some(manager) = self.system.manager.filter(|_| self.salt.is_some()) else { return Ok(()) };
        for file in ["minion", "master", "proxy", "cloud"].map(|name| self.layout.config.join(name)) {
            let check = manager.is_unedited(&file).filter(|_| self.disk.exists(&file));
            if check.map(probe::succeeds).transpose()? == Some(true) {
                self.unedited.insert(file);
            }
        }
        Ok(())
    }

    /// This host with the files and the receipt that `actions` would leave.
    pub fn after<'a>(&self, actions: impl IntoIterator<Item = &'a Action> + Clone) -> Self {
        let mut host = Self { disk: self.disk.after(actions.clone()), ..self.clone() };
        for action in actions {
            match action {
                Action::Note(fact) => host.receipt.note(fact),
                Action::Write(file) if host.receipt.written.contains_key(&file.path) => {
                    host.receipt.written.insert(file.path.clone(), sha256(&file.contents));
                }
                _ => (),
            }
        }
        host
    }

    /// Whether this daemon's program is installed.
    pub fn has(&self, daemon: Daemon) -> bool {
        if daemon != Daemon::Minion && self.is_minion_only() {
            return false;
        }
        // Someone may have installed one of Salt's packages over our archive, whose other commands then still work.
        let command = self.layout.command(daemon.program());
        let is_our_link = || {
            self.receipt.linked.get(&command).is_some_and(|target| {
                self.disk.link_target(&command).as_ref() == Some(target) && self.disk.exists(target)
            })
        };
        self.salt.as_ref().is_some_and(|salt| {
            salt.names.is_none_or(|names| names.of(daemon.name()).iter().all(|name| self.packages.contains_key(name)))
                || is_our_link()
        })
    }

    /// A trial under a prefix may have what the vendor does not support.
    pub fn is_minion_only(&self) -> bool {
        self.system.distro.minion_only && self.layout.is_system()
    }

    /// Whether this daemon is one of the host's roles. An unpackaged Salt has every program, so `has` cannot tell.
    pub fn is_set_up(&self, daemon: Daemon) -> bool {
        self.state(daemon).defined || self.state(daemon).running
    }

    pub fn state(&self, daemon: Daemon) -> State {
        self.states.get(&daemon).cloned().unwrap_or_default()
    }

    /// The user that a daemon runs as: the one in its configuration, or else the one that its service names.
    pub fn user_of(&self, daemon: Daemon) -> String {
        let configured = self.settings(daemon).user();
        self.state(daemon).user.filter(|_| configured == "root").unwrap_or(configured)
    }

    pub fn log_of(&self, daemon: Daemon) -> PathBuf {
        let usual = self.layout.salt_log(daemon.name());
        // A syndic and an api read the master's configuration, whose `log_file` is not theirs.
        if daemon.configured_by() == daemon { self.settings(daemon).path("log_file", &usual) } else { usual }
    }

    pub fn service(&self, daemon: Daemon) -> Service {
        let mut command = Command::new(self.layout.command(daemon.program()));
        let packaged = self.salt.as_ref().is_some_and(|salt| salt.form == Form::Packages);
        if !packaged && self.layout.config != std::path::Path::new("/etc/salt") {
            command = command.arg("-c").arg(&self.layout.config);
        }
        let name = self.system.distro.service_name(daemon);
        Service { daemon, name, proxy_id: (daemon == Daemon::Proxy).then(|| self.proxy_id()).flatten(), command }
    }

    /// The minion's service with the command line that its processes have.
    pub fn service_as_run(&self) -> Service {
        let service = self.service(Daemon::Minion);
        let Some(folder) = &self.minion_folder else { return service };
        Service { command: Command::new(&service.command.argv[0]).arg("-c").arg(folder), ..service }
    }

    /// It becomes part of a unit's name, which allows few characters.
    fn proxy_id(&self) -> Option<String> {
        let settings = self.settings(Daemon::Proxy);
        let fits = |id: &String| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
        settings.text("id").or(settings.text("proxyid")).filter(|id| fits(id) && self.system.init.runs_proxies())
    }

    /// All that our installs have added, with those of a run that never got to count them.
    pub fn added_packages(&self) -> BTreeSet<String> {
        self.receipt.packages.iter().cloned().chain(self.uncounted_packages()).collect()
    }

    pub fn uncounted_packages(&self) -> BTreeSet<String> {
        let is_new =
            |name: &&String| self.receipt.packages_before.as_ref().is_some_and(|before| !before.contains(*name));
        self.packages.keys().filter(is_new).cloned().collect()
    }
}
