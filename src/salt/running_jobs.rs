//! What a minion's own records say of the jobs that it is running.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::model::command::Command;
use crate::os::probe;

#[derive(Deserialize)]
pub struct Job {
    /// The master has sent it.
    pub is_published: bool,
    pub runs_states: bool,
}

/// Without `multiprocessing`, all jobs share one process.
pub fn of_process(python: Command, cache: &Path, process: i32) -> Result<Vec<Job>> {
    let script = python.args(["-I", "-c", include_str!("running_jobs.py")]).arg(cache).arg(process.to_string());
    serde_json::from_str(&probe::output(script)?).context("could not read the minion's records of its jobs")
}
