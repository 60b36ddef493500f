//! The script that has a running minion do a job which needs its master, and the script's reply.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use crate::model::command::Command;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Reply {
    Passed {
        /// What the minion runs, if it was asked and that is not the installed Salt.
        other_version: Option<String>,
    },
    /// Nothing listens where the minion's event bus should be.
    NoBus,
    /// The minion's own settings do not let it run that job.
    Forbidden,
    /// The job failed, and the minion's user cannot write to this folder.
    Disk {
        folder: Box<str>,
        error: Box<str>,
    },
    /// The job failed, and this process has logged why.
    Failed {
        process: i32,
    },
    TimedOut,
}

/// The running minion, as far as we know it.
pub struct Minion<'a> {
    pub config: &'a Path,
    pub id: Option<String>,
    pub process: Option<i32>,
}

pub fn command(python: Command, minion: Minion, limit: Duration, asks_for_version: bool) -> Command {
    let script = python.args(["-I", "-c", include_str!("check.py")]);
    // Salt lets this variable name another file, and a daemon does not see ours.
    let script = script.env("SALT_MINION_CONFIG", minion.config.join("minion")).arg(minion.config);
    script
        .args([limit.as_secs().to_string(), minion.process.unwrap_or(0).to_string(), minion.id.unwrap_or_default()])
        .args(asks_for_version.then_some("--version"))
}

impl Reply {
    /// A user's `id_function` may print too, so the last line counts.
    pub fn parse(output: &str) -> Option<Self> {
        serde_json::from_str(output.lines().last()?).ok()
    }
}
