//! Who is making a change, and what it has to prove to be kept.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::process::Process;
use crate::base::problem::refusal;

/// A change is rolled back unless the minion works with it within `seconds` of its restart.
#[derive(Clone, Copy, Hash, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    pub kind: GuardKind,
    pub seconds: u64,
}

#[derive(Clone, Copy, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardKind {
    OrRevert,
    /// The change also needs a job from the master that runs `confirm`.
    AwaitConfirm,
    /// What a run from a Salt job gets if it names no guard. A key that is pending is good enough for it.
    Job,
}

impl Guard {
    pub fn limit(self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

/// When a guard's time is up.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Deadline {
    /// Counts after a reboot, and on systems that do not name their boots.
    pub time: Timestamp,
    /// The same moment on a clock that no one can set.
    pub uptime: Option<Uptime>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Uptime {
    pub boot: String,
    pub seconds: u64,
}

/// All that a run leaves behind so that another process can finish its change.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Orders {
    pub id: String,
    /// `Request::digest`, to tell the same command from a different one.
    pub request: String,
    pub guard: Option<Guard>,
    /// The run, and the Salt job that started it. The watcher acts once these have ended.
    pub owners: Vec<Process>,
    /// The minion's restart is left to the watcher, since it would end the job that runs us.
    pub restart_is_deferred: bool,
    /// The names of the settings that the run sets or unsets. Their values may be secret.
    pub settings: Vec<String>,
    /// The states of `--apply`, for a watcher that keeps the change.
    pub apply: Option<Vec<String>>,
    /// `Request::finger_to_translate`, for a watcher that restarts the minion.
    pub master_finger: Option<String>,
}

impl Orders {
    pub fn awaits_confirm(&self) -> bool {
        self.guard.is_some_and(|guard| guard.kind == GuardKind::AwaitConfirm)
    }
}

/// An id becomes part of paths and of commands.
pub fn checked_id(given: &str) -> Result<String> {
    let is_plain = given.starts_with(char::is_alphanumeric)
        && given.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_plain && given.len() <= 64 {
        return Ok(given.into());
    }
    Err(refusal(
        format!("{given:?} cannot be a change's id"),
        "give up to 64 letters, digits, dots, dashes and underscores",
    ))
}
