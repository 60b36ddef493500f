//! Runs one command to its end, within its time limit, where neither our terminal nor our death can harm it.

use std::fs::File;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::clock::Stopwatch;
use super::relay::Relay;
use super::system::children;
use super::{files, processes, signals};
use crate::base::problem::failure;
use crate::model::command::{Command, Limit};

/// Of more output than this, only the end is read.
const OUTPUT_LIMIT: u64 = 8 * 1024 * 1024;

/// A process that only waits wakes up now and then, so less processor time than this share of the wait is no work.
const LEAST_WORK: u32 = 1000;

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
    run_watched(command, started, |_| ())
}

/// As `run`. `watch` is called several times a second, with the whole lines that the command has printed since.
pub fn run_watched(command: &Command, started: impl FnOnce(u32), mut watch: impl FnMut(&str)) -> Result<Ended> {
    // We read some of what tools print, so it must not be translated.
    supervise(&command.clone().env("LC_ALL", "C"), OUTPUT_LIMIT, started, |lines| watch(&lines.concat()))
}

/// `watch` gets the new lines of standard output and of standard error. Of each, the last `kept` bytes are returned.
pub(super) fn supervise(
    command: &Command,
    kept: u64,
    started: impl FnOnce(u32),
    mut watch: impl FnMut([String; 2]),
) -> Result<Ended> {
    let (mut stdout, mut stderr) = (Output::new()?, Output::new()?);
    let (to_stdout, to_stderr) = (Relay::to(&stdout.file)?, Relay::to(&stderr.file)?);
    let mut child = spawn(command, Some((&to_stdout.input, &to_stderr.input)))?;
    started(child.id());
    let start = Stopwatch::start();
    let mut progress = Progress { session: child.id(), since: start, work_before: Duration::ZERO };
    let (status, timed_out) = loop {
        let (status, read_before) = (child.try_wait()?, stdout.position + stderr.position);
        watch([stdout.new_lines()?, stderr.new_lines()?]);
        if let Some(status) = status {
            break (status, false);
        }
        if stdout.position + stderr.position > read_before {
            progress.since = Stopwatch::start();
        }
        let is_overdue = match command.limit {
            Limit::Total(limit) => start.elapsed() > limit,
            Limit::Standstill(limit) => progress.has_stood_still_for(limit),
        };
        if is_overdue {
            break (end(&mut child)?, true);
        }
        if !command.uninterruptible
            && let Err(interruption) = signals::check()
        {
            end(&mut child)?;
            return Err(interruption);
        }
        start.pause();
    };
    to_stdout.finish()?;
    to_stderr.finish()?;
    // The wrapper of Salt's service on Windows prints UTF-16, whose zero bytes would make our log a binary file.
    let text = |file| files::tail_of(file, kept).map(|text| text.replace('\0', ""));
    Ok(Ended { status, timed_out, stdout: text(stdout.file)?, stderr: text(stderr.file)? })
}

/// Follows one of the files that a running command writes to.
struct Output {
    file: File,
    position: u64,
    unfinished_line: Vec<u8>,
}

impl Output {
    fn new() -> Result<Self> {
        Ok(Self { file: children::output_file()?, position: 0, unfinished_line: Vec::new() })
    }

    fn new_lines(&mut self) -> Result<String> {
        let length = self.file.metadata()?.len().max(self.position);
        let bytes = children::read_output(&self.file, self.position..length)?;
        self.position += bytes.len() as u64;
        let end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| self.unfinished_line.len() + last + 1);
        self.unfinished_line.extend(bytes);
        Ok(String::from_utf8_lossy(self.unfinished_line.drain(..end).as_slice()).into())
    }
}

/// When a command last printed something, or was seen to have worked.
struct Progress {
    session: u32,
    since: Stopwatch,
    work_before: Duration,
}

impl Progress {
    fn has_stood_still_for(&mut self, limit: Duration) -> bool {
        if self.since.elapsed() <= limit {
            return false;
        }
        // The sum can fall, when a process ends and no one in the session collects its time.
        let work = processes::processor_time_of_session(self.session);
        let has_worked = work.abs_diff(self.work_before) > limit / LEAST_WORK;
        (self.since, self.work_before) = (Stopwatch::start(), work);
        !has_worked
    }
}

/// Starts a program that outlives us, with its output appended to a file, if one is given.
pub fn start(command: &Command, output: Option<&Path>) -> Result<()> {
    let output = output.map(files::open_to_append).transpose()?;
    spawn(command, output.as_ref().map(|output| (output.file(), output.file()))).map(drop)
}

fn spawn(command: &Command, output: Option<(&File, &File)>) -> Result<Child> {
    let program = &command.argv[0];
    let mut process = std::process::Command::new(program);
    process.envs(command.env.iter().cloned()).stdin(Stdio::null());
    process.envs(command.secret_env.iter().map(|(name, secret)| (name, secret.expose())));
    match output {
        Some((stdout, stderr)) => process.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?),
        None => process.stdout(Stdio::null()).stderr(Stdio::null()),
    };
    children::spawn_detached(process, command).map_err(|error| {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn with_standstill_limit(script: &'static str) -> Command {
        Command { limit: Limit::Standstill(Duration::from_secs(1)), ..Command::script(script) }
    }

    #[test]
    fn a_command_that_keeps_printing_outlives_its_limit_and_is_watched() {
        let prints = with_standstill_limit("for n in $(seq 25); do echo $n; sleep 0.1; done");
        let mut watched = String::new();
        let ended = run_watched(&prints, |_| (), |lines| watched += lines).unwrap();
        assert!(!ended.timed_out && ended.stdout.ends_with("\n25\n"));
        assert!(watched.starts_with("1\n2\n") && ended.stdout.starts_with(&watched));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_command_that_works_in_silence_outlives_its_limit() {
        let works = with_standstill_limit("timeout 2.5 sh -c 'while :; do :; done'");
        assert!(!run(&works, |_| ()).unwrap().timed_out);
    }

    #[test]
    fn a_command_that_stands_still_is_ended() {
        assert!(run(&with_standstill_limit("sleep 600"), |_| ()).unwrap().timed_out);
    }
}
