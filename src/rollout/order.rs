//! What a rollout was asked to do, checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub struct Order {
    /// A compound target, in Salt's own terms.
    pub target: String,
    pub work: Work,
    /// The id of the change on every minion.
    pub id: String,
    /// The command line for each minion. Its files have the names that they have in `files`.
    pub arguments: Vec<String>,
    /// Each file or folder to send along, by its name on the minion.
    pub files: BTreeMap<String, PathBuf>,
    /// The settings file as the minions get it, with its name.
    pub settings: Option<(String, String)>,
    /// The series of Salt that is asked for, such as 3008.
    pub series: Option<u32>,
    pub applies_states: bool,
    pub is_dry_run: bool,
    pub batch: BatchSize,
    /// How long a restarted minion waits to be confirmed.
    pub timeout: Duration,
    /// What carries on after this rollout, or takes it back.
    pub resume_command: String,
    pub revert_command: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Install,
    Configure,
    Upgrade,
    Revert,
    Status,
}

#[derive(Clone, Copy)]
pub enum BatchSize {
    Minions(usize),
    Percent(usize),
}

impl BatchSize {
    pub fn of(self, fleet: usize) -> usize {
        match self {
            Self::Minions(count) => count,
            Self::Percent(percent) => (fleet * percent).div_ceil(100).max(1),
        }
    }
}

impl Order {
    pub fn changes_minions(&self) -> bool {
        !self.is_dry_run && self.work != Work::Status
    }

    pub fn confirms(&self) -> bool {
        self.changes_minions() && self.work != Work::Revert
    }

    /// Every minion can read a job's arguments and the file server, so these are encrypted to each minion's key.
    pub fn is_private(&self) -> bool {
        matches!(self.work, Work::Install | Work::Configure) || !self.files.is_empty()
    }
}
