//! Asks the host's own tools questions that change nothing. A tool that cannot run, or that hangs, is an error.

use std::time::Duration;

use anyhow::{Result, bail};

use super::programs::{self, Ended};
use crate::model::command::Command;

const LIMIT: Duration = Duration::from_secs(60);

/// For a tool whose exit status is part of its answer.
pub fn run(command: Command) -> Result<Ended> {
    let command = command.limit(LIMIT);
    let ended = programs::run(&command, |_| ())?;
    if ended.timed_out {
        bail!("`{}` timed out after {} seconds", command.in_brief(), LIMIT.as_secs());
    }
    Ok(ended)
}

/// What the command printed. It has to succeed.
pub fn output(command: Command) -> Result<String> {
    let ended = run(command.clone())?;
    let complained = command.failed.iter().any(|phrase| ended.stderr.contains(phrase));
    if complained || !ended.exited_well(&command) {
        bail!("`{}` {}\n{}", command.in_brief(), ended.how(), ended.stderr.trim());
    }
    Ok(ended.stdout)
}

pub fn succeeds(command: Command) -> Result<bool> {
    Ok(run(command)?.status.success())
}
