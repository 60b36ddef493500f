//! Runs one command to its end, within its time limit, where neither our terminal nor our death can harm it.

use std::fs::File;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::clock::Stopwatch;
use super::unix::children;
use super::{files, signals};
use crate::base::problem::failure;
use crate::model::command::Command;

/// Of more output than this, only the end is read.
const OUTPUT_LIMIT: u64 = 8 * 1024 * 1024;

pub struct Ended {
    pub status: ExitStatus,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn exited_well(&self, command: &Command) -> bool {
        self.status.success() || self.status.code().is_some_and(|code| command.also_fine.contains(&code))
    }

    /// Completes a sentence that begins with the command.
    pub fn how(&self) -> String {
        match self.status.code() {
            Some(code) => format!("exited with status {code}"),
            None => format!("was ended by {}", self.status),
        }
    }
}

/// `started` is told the id of the process, which also names its group.
pub fn run(command: &Command, started: impl FnOnce(u32)) -> Result<Ended> {
    let (stdout, stderr) = (children::output_file()?, children::output_file()?);
    // We read some of what tools print, so it must not be translated.
    let mut child = spawn(&command.clone().env("LC_ALL", "C"), &stdout, &stderr)?;
    started(child.id());
    let start = Stopwatch::start();
    let (status, timed_out) = loop {
        if let Some(status) = child.try_wait()? {
            break (status, false);
        }
        if start.elapsed() > command.limit {
            break (end(&mut child)?, true);
        }
        if let Some(interruption) = signals::check().err().filter(|_| !command.uninterruptible) {
            end(&mut child)?;
            return Err(interruption);
        }
        start.pause();
    };
    Ok(Ended {
        status,
        timed_out,
        stdout: files::tail_of(stdout, OUTPUT_LIMIT)?,
        stderr: files::tail_of(stderr, OUTPUT_LIMIT)?,
    })
}

/// Starts a program that outlives us, with its output appended to a file.
pub fn start(command: &Command, output: &Path) -> Result<()> {
    let output = files::open_to_append(output)?.into_file();
    spawn(command, &output, &output).map(drop)
}

fn spawn(command: &Command, stdout: &File, stderr: &File) -> Result<Child> {
    let program = &command.argv[0];
    let mut process = std::process::Command::new(program);
    process.args(&command.argv[1..]).envs(command.env.iter().cloned()).stdin(Stdio::null());
    process.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    children::detach(&mut process);
    process.spawn().map_err(|error| {
        failure(format!("could not run {program}: {error}"), format!("check that {program} is installed and on PATH"))
    })
}

fn end(child: &mut Child) -> Result<ExitStatus> {
    children::terminate_group(child);
    let start = Stopwatch::start();
    while child.try_wait()?.is_none() && start.elapsed() < Duration::from_secs(10) {
        start.pause();
    }
    children::kill_group(child);
    Ok(child.wait()?)
}
