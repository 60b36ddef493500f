//! The host as a saved state records it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Host;
use crate::base::checksum::sha256;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::saved_state::{After, Before, FORMAT, Outcome, Role, SaltBefore, SavedState};
use crate::os::{Disk, clock};

pub fn read(disk: &Disk, layout: &Layout) -> Result<Option<SavedState>> {
    disk.read(layout.last_change()).map(|bytes| SavedState::parse(&bytes, &layout.last_change())).transpose()
}

impl Host {
    pub fn undecided_change(&self) -> Option<&SavedState> {
        self.last_change.as_ref().filter(|state| state.is_undecided())
    }

    /// False for a first install, and for the runs that finish one.
    pub fn has_a_state_to_save(&self) -> bool {
        let has_never_ended = self.receipt.installed_by_us && self.receipt.ok.is_none();
        let is_idle = !self.states.values().any(|state| state.running);
        let is_first_unfinished =
            (self.receipt.unfinished || (has_never_ended && is_idle)) && self.last_change.is_none();
        self.undecided_change().is_some() || (self.salt.is_some() && !is_first_unfinished)
    }

    /// The folder for the copies of the change that a run would make now.
    pub fn change_folder(&self) -> PathBuf {
        self.layout.changes().join(self.change_number().to_string())
    }

    fn change_number(&self) -> u64 {
        self.last_change.as_ref().map_or(1, |last| last.number + u64::from(!last.is_undecided()))
    }

    /// The saved state that a run begins with. A change that is still undecided is carried on.
    pub fn state_to_save(&self) -> SavedState {
        if let Some(undecided) = self.undecided_change() {
            return undecided.clone();
        }
        let role = |daemon| {
            let state = self.state(daemon);
            (
                daemon,
                Role { running: state.running, enabled: state.enabled, process: self.processes.get(&daemon).copied() },
            )
        };
        let roles = Daemon::ALL.into_iter().filter(|daemon| self.is_set_up(*daemon)).map(role).collect();
        let is_unseen = |before: &Before| {
            let still_runs = |daemon: &Daemon| {
                before
                    .roles
                    .get(daemon)
                    .is_some_and(|role| role.running && role.process == self.processes.get(daemon).copied())
            };
            before.affected.iter().any(|daemon| still_runs(daemon) && self.owes_restart(*daemon))
        };
        let kept = self.last_change.as_ref().filter(|last| last.outcome == Outcome::Kept);
        SavedState {
            format: FORMAT,
            number: self.change_number(),
            outcome: Outcome::Undecided,
            cause: None,
            time: clock::now(),
            before: Before { receipt: self.receipt.clone(), salt: self.salt_in_brief(), roles, ..Before::default() },
            earlier: kept.map(SavedState::last_in_force).filter(is_unseen),
            after: None,
            applied: false,
            watching: None,
            going_back: None,
        }
    }

    pub fn after_change(&self, state: &SavedState) -> After {
        let roles = Daemon::ALL.into_iter().filter(|daemon| self.is_set_up(*daemon));
        After {
            files: state.last_in_force().files.into_keys().map(|path| (path.clone(), self.digest_of(&path))).collect(),
            salt: self.salt_in_brief(),
            roles: roles.clone().collect(),
            enabled: roles.map(|daemon| (daemon, self.state(daemon).enabled)).collect(),
        }
    }

    /// Of a file's contents, or of where a link leads. `None` if neither is there.
    pub fn digest_of(&self, path: &Path) -> Option<String> {
        let target = self.disk.link_target(path).map(|target| sha256(target.as_os_str().as_encoded_bytes()));
        target.or_else(|| self.disk.inspect(path, sha256))
    }

    pub fn salt_in_brief(&self) -> Option<SaltBefore> {
        let salt = self.salt.as_ref()?;
        let packages =
            self.packages.keys().filter(|name| salt.names.is_some_and(|names| names.includes(name))).cloned().collect();
        Some(SaltBefore { form: salt.form, version: salt.version.clone(), home: salt.home.clone(), packages })
    }
}
