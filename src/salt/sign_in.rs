//! Learns a master's key before the minion restarts. A master shows it only to a minion that it has accepted.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::model::command::Command;
use crate::model::link::Link;

#[derive(Deserialize)]
pub struct Reply {
    pub master: String,
    state: String,
    pub key: Option<String>,
}

/// `work` is an empty folder that root alone can enter.
pub fn command(python: &Path, config: &Path, work: &Path, limit: Duration) -> Command {
    let script = Command::new(python).args(["-I", "-c", include_str!("sign_in.py")]);
    script.args([config, work]).arg(limit.as_secs().to_string()).limit(limit + Duration::from_secs(120))
}

impl Reply {
    pub fn parse(output: &str) -> Result<Self> {
        let line = output.lines().rfind(|line| line.starts_with("{\"state\"")).unwrap_or_default();
        serde_json::from_str(line).context("could not read the outcome of the sign-in")
    }

    pub fn link(&self) -> Link {
        match self.state.as_str() {
            "accepted" => Link::Accepted,
            "pending" => Link::Pending,
            "rejected" => Link::Rejected,
            _ => Link::Unreachable(format!("{} does not resolve, or does not answer", self.master)),
        }
    }
}
