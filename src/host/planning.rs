//! The questions that every plan asks of a host.

use std::path::PathBuf;

use anyhow::Result;

use super::Host;
use crate::base::network::Network;
use crate::base::problem::failure;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::os::env;
use crate::packages::{Context, PackageManager};

impl Host {
    /// Drops the actions that would change nothing.
    pub fn pending(&self, actions: impl IntoIterator<Item = Action>) -> Vec<Action> {
        let done = |action: &Action| match action {
            Action::Note(fact) => self.receipt.knows(fact),
            Action::Track(path) => self.receipt.originals.contains_key(path),
            other => self.disk.reflects(other),
        };
        actions.into_iter().filter(|action| !done(action)).collect()
    }

    /// Drops the facts that the receipt has already.
    pub fn new_facts(&self, facts: impl IntoIterator<Item = Fact>) -> Vec<Fact> {
        facts.into_iter().filter(|fact| !self.receipt.knows(fact)).collect()
    }

    /// The logins that the package manager and curl would use for a download, in the format of `.netrc`.
    pub fn stored_logins(&self) -> String {
        let disk = &self.disk;
        let managers = self.system.manager.map(|manager| manager.login_files(disk)).unwrap_or_default();
        let files = managers.into_iter().chain(env::home().map(|home| home.join(".netrc")));
        files.filter_map(|file| disk.text(file)).collect::<Vec<_>>().join("\n")
    }

    pub fn manager(&self) -> Result<&'static dyn PackageManager> {
        self.system.manager.ok_or_else(|| {
            let message = format!("{} has no package manager that we know", self.system.name);
            let hint = if self.system.installer.is_some() {
                "leave out -p"
            } else {
                "use the type `tarball`, and leave out -p and -U"
            };
            failure(message, hint)
        })
    }

    /// For work that needs no network, such as a removal.
    pub fn packaging(&self) -> Context<'_> {
        Context {
            platform: &self.system,
            reload_init: self.reload_init(),
            disk: &self.disk,
            installed: &self.packages,
            network: Network::default(),
            repository: self.repository(None, false),
            scratch: self.layout.scratch(),
            tmp_dir: None,
            bundle: None,
            interrupted: self.receipt.unfinished,
            prefer_binaries: false,
            named_by_us: &self.receipt.named_packages,
        }
    }

    /// Where we, package managers, pip and Salt write. Each may be on a file system of its own.
    pub fn places_written_to(&self) -> Vec<PathBuf> {
        let layout = &self.layout;
        let mut places = vec![layout.config.clone(), layout.state(), layout.onedir(), layout.commands.clone()];
        places.extend(["/etc", "/usr", "/var/lib"].map(|folder| layout.at(folder)));
        places.extend([Daemon::Minion, Daemon::Master].map(|daemon| self.settings(daemon).pki()));
        places.extend(self.salt.iter().filter_map(|salt| salt.home.clone()));
        places
    }

    /// Has a running init system notice the services that have come and gone.
    pub fn reload_init(&self) -> Vec<Action> {
        if self.system.booted { self.system.init.reload() } else { Vec::new() }
    }

    /// Takes back `PackageManager::forbid_starts`. Empty if nothing of that is left.
    pub fn allow_starts(&self) -> Vec<Action> {
        self.system.manager.map(|manager| manager.allow_starts(&self.packaging())).unwrap_or_default()
    }

    /// Comes before the change that makes the restarts due, so that a crash cannot lose them.
    pub fn note_restarts(&self, daemons: &[Daemon]) -> Action {
        Action::Note(self.restarts_owed(daemons))
    }

    pub fn restarts_owed(&self, daemons: &[Daemon]) -> Fact {
        Fact::RestartsOwed(daemons.iter().map(|daemon| (*daemon, self.state(*daemon).running)).collect())
    }
}
