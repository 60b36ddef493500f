//! The host as the record of a change describes it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Host;
use crate::base::checksum::sha256;
use crate::model::change::Change;
use crate::model::change_state::{Event, State};
use crate::model::daemon::Daemon;
use crate::model::guard::Orders;
use crate::model::snapshot::{HostAfter, Role, SaltInBrief, Snapshot};
use crate::os::clock;
use crate::packages::Package;

impl Host {
    pub fn unfinished_change(&self) -> Option<&Change> {
        self.last_change.as_ref().filter(|change| !change.state().is_finished())
    }

    /// False for a first install, and for the runs that finish one.
    pub fn can_roll_back(&self) -> bool {
        let has_never_ended = self.receipt.installed_by_us && self.receipt.ok.is_none();
        let is_idle = !self.states.values().any(|state| state.running);
        let is_first_unfinished =
            (self.receipt.unfinished || (has_never_ended && is_idle)) && self.last_change.is_none();
        self.unfinished_change().is_some() || (self.salt.is_some() && !is_first_unfinished)
    }

    /// The folder for the backups of the change that a run would work on now.
    pub fn change_folder(&self) -> PathBuf {
        self.layout.changes().join(self.change_number().to_string())
    }

    fn change_number(&self) -> u64 {
        self.last_change.as_ref().map_or(1, |last| last.number + u64::from(last.state().is_finished()))
    }

    /// The record of a change that begins now.
    pub fn new_change(&self, orders: Orders) -> Change {
        let role = |daemon| {
            let (state, process) = (self.state(daemon), self.processes.get(&daemon).copied());
            (daemon, Role { running: state.running, enabled: state.enabled, process })
        };
        let roles = Daemon::ALL.into_iter().filter(|daemon| self.is_set_up(*daemon)).map(role).collect();
        let before =
            Snapshot { receipt: self.receipt.clone(), salt: self.salt_in_brief(), roles, ..Snapshot::default() };
        let staged = self.last_change.as_ref().filter(|last| *last.state() == State::Staged);
        let earlier = staged.map(Change::state_daemons_started_with).filter(|earlier| self.still_runs_with(earlier));
        Change::begun(self.change_number(), orders, before, earlier, clock::now())
    }

    /// Whether a daemon that is owed a restart is still the process that it was in `snapshot`.
    fn still_runs_with(&self, snapshot: &Snapshot) -> bool {
        let is_same_process = |daemon: &Daemon| {
            let process = self.processes.get(daemon).copied();
            snapshot.roles.get(daemon).is_some_and(|role| role.running && role.process == process)
        };
        snapshot.affected.iter().any(|daemon| is_same_process(daemon) && self.owes_restart(*daemon))
    }

    /// A boot or a person may have restarted the daemons. The next run that writes the record stores this.
    pub(super) fn see_staged_change_running(&mut self) -> Result<()> {
        let Some(staged) = self.last_change.as_ref().filter(|last| *last.state() == State::Staged) else {
            return Ok(());
        };
        let before = staged.state_daemons_started_with();
        let is_still_stopped = |daemon: &Daemon| {
            before.roles.get(daemon).is_some_and(|role| !role.running) && !self.state(*daemon).running
        };
        if self.still_runs_with(&before) || before.affected.iter().any(is_still_stopped) {
            return Ok(());
        }
        self.last_change.iter_mut().try_for_each(|staged| staged.advance(Event::SeenRunning, staged.time))
    }

    pub fn after_change(&self, change: &Change) -> HostAfter {
        let roles = Daemon::ALL.into_iter().filter(|daemon| self.is_set_up(*daemon));
        let paths = change.state_daemons_started_with().files.into_keys();
        HostAfter {
            files: paths.map(|path| (path.clone(), self.digest_of(&path))).collect(),
            salt: self.salt_in_brief(),
            roles: roles.clone().collect(),
            enabled: roles.map(|daemon| (daemon, self.state(daemon).enabled)).collect(),
        }
    }

    /// Of a file's contents, of where a link leads, or of all that is in a folder. `None` if nothing is there.
    pub fn digest_of(&self, path: &Path) -> Option<String> {
        if let Some(target) = self.disk.link_target(path) {
            return Some(sha256(target.as_os_str().as_encoded_bytes()));
        }
        if !self.disk.is_folder(path) {
            return self.disk.inspect(path, sha256);
        }
        let entry = |entry: &PathBuf| format!("{:?} {:?}\n", entry.file_name(), self.digest_of(entry));
        Some(sha256(format!("folder\n{}", self.disk.list(path).iter().map(entry).collect::<String>()).as_bytes()))
    }

    pub fn salt_in_brief(&self) -> Option<SaltInBrief> {
        let salt = self.salt.as_ref()?;
        let packages =
            self.packages.keys().filter(|name| salt.names.is_some_and(|names| names.includes(name))).cloned().collect();
        Some(SaltInBrief { form: salt.form, version: salt.version.clone(), home: salt.home.clone(), packages })
    }

    /// Each at its installed version.
    pub fn salt_packages(&self) -> Vec<Package> {
        let names = self.salt_in_brief().into_iter().flat_map(|salt| salt.packages);
        names.map(|name| Package { version: Some(self.packages[&name].version.clone()), name }).collect()
    }

    /// Whether there is a Salt, and no package of it is half installed.
    pub fn has_whole_salt(&self) -> bool {
        self.salt_in_brief().is_some_and(|salt| salt.packages.iter().all(|name| self.packages[name].complete))
    }
}
