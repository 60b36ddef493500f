//! What a rollout needs of a master's job system. The tests have a simulated one.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

#[derive(Clone, PartialEq)]
pub enum Job {
    /// Asks what the other jobs need to know of a minion.
    Survey,
    /// Brings the program and the files, and runs the order. A change that awaits this rollout is confirmed first.
    Order {
        /// For the master's own minion, whose packages are the master's too.
        leaves_packages: bool,
    },
    /// Runs the program again, with other arguments.
    Ask(Vec<String>),
    /// Asks whether a job that was published earlier is still running.
    Find(Published),
}

/// Salt's ids for one job. Minions that need other paths get a publication of their own.
#[derive(Clone, Default, PartialEq)]
pub struct Published(pub Vec<String>);

pub trait Jobs {
    /// The accepted minions that the target matches, sorted.
    fn matching(&mut self, target: &str) -> Result<Vec<String>>;

    fn publish(&mut self, minions: &[String], job: &Job) -> Result<Published>;

    /// What has come back since the last call. The program's is its JSON document, and that of `Find` a boolean.
    fn returns(&mut self, job: &Job, published: &Published) -> Result<BTreeMap<String, Value>>;

    /// The platform of a surveyed minion, if we have no program for it.
    fn lacks_program_for(&self, minion: &str) -> Option<String>;

    /// Rests between two looks, and returns the time since the rollout began. A signal makes it fail.
    fn pause(&mut self) -> Result<Duration>;
}
