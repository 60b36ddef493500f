//! What this machine is and already has. Everything here only reads.

mod answers;
pub mod change;
#[cfg(test)]
mod distro_tests;
pub mod drift;
pub mod installed_salt;
pub mod link;
pub mod mirror;
mod observe;
mod os_release;
pub mod ownership;
mod planning;
pub mod readiness;
pub mod records;
mod running;
mod system;
pub mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use self::system::System;
use crate::model::action::Action;
use crate::model::change::Change;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::process::Process;
use crate::model::receipt::Receipt;
use crate::model::salt::Salt;
use crate::model::service::{Service, State};
use crate::model::source::InstalledForm;
use crate::os::Disk;
use crate::packages::Inventory;
use crate::services::Spawned;

#[derive(Clone)]
pub struct Host {
    pub system: System,
    pub layout: Layout,
    pub disk: Disk,
    pub receipt: Receipt,
    pub last_change: Option<Change>,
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
    /// Whether that job applies states. Only an install finds out.
    pub job_runs_states: bool,
    /// Whether `Layout::own_copy` holds the very program that is running, or a newer one.
    pub own_copy_is_current: bool,
    pub has_watcher: bool,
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
            job_runs_states: false,
            own_copy_is_current: false,
            has_watcher: false,
            caller: "root".into(),
        }
    }

    /// This host with the files and the receipt that `actions` would leave.
    pub fn after<'a>(&self, actions: impl IntoIterator<Item = &'a Action> + Clone) -> Self {
        let mut host = Self { disk: self.disk.after(actions.clone()), ..self.clone() };
        for action in actions {
            match action {
                Action::Note(fact) => host.receipt.note(fact),
                Action::Write(file) if host.receipt.written.contains_key(&file.path) => {
                    host.receipt.written.insert(file.path.clone(), file.contents.checksum());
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
        let packaged = self.salt.as_ref().is_some_and(|salt| salt.form == InstalledForm::Packages);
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
