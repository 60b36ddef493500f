//! Runs a plan's commands: waits out another's lock, retries a passing fault, and keeps the output of a failure.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::http::{TRIES, pause_before_retry};
use super::lock::Lock;
use crate::base::problem::failure;
use crate::model::command::Command;
use crate::os::clock::{self, Stopwatch};
use crate::os::programs;
use crate::os::programs::Ended;
use crate::report::Report;

const LOCK_LIMIT: Duration = Duration::from_secs(15 * 60);
const LINES_SHOWN: usize = 12;

/// Returns all that the command printed.
pub fn run(
    command: &Command,
    variables: &[(String, String)],
    lock: Option<&Lock>,
    report: &mut Report,
) -> Result<String> {
    let mut with_variables = command.clone();
    with_variables.env.splice(..0, variables.iter().cloned());
    let (start, mut tried, mut waiting) = (Stopwatch::start(), 0, false);
    loop {
        let ended =
            programs::run(&with_variables, |process| lock.into_iter().for_each(|lock| lock.note_command(process)))?;
        let output = format!("{}{}", ended.stdout, ended.stderr);
        let line_with =
            |phrases: &[&str]| output.lines().find(|line| phrases.iter().any(|phrase| line.contains(phrase)));
        let exited_well = ended.exited_well(command);

        if let Some(holder) = line_with(command.busy).filter(|_| !exited_well) {
            if start.elapsed() > LOCK_LIMIT {
                let hint = "let that process finish, or end it; then run the same command again";
                return Err(failure(format!("the package manager's lock was held for 15 minutes\n{holder}"), hint));
            }
            if !std::mem::replace(&mut waiting, true) {
                report.note(&format!("    waiting up to 15 minutes for the package manager's lock: {holder}"));
            }
            clock::sleep(Duration::from_secs(1))?;
            continue;
        }
        report.detail(&output);
        let complained = command.failed.iter().any(|phrase| output.contains(phrase));
        if (exited_well || command.may_fail) && !complained && !ended.timed_out {
            return Ok(output);
        }
        tried += 1;
        match line_with(command.transient).filter(|_| tried < TRIES) {
            Some(fault) => pause_before_retry(report, tried, fault)?,
            None => return Err(describe(command, &ended)),
        }
    }
}

fn describe(command: &Command, ended: &Ended) -> anyhow::Error {
    let how = match ended.status.code() {
        _ if ended.timed_out => format!("timed out after {} seconds", command.limit.as_secs()),
        Some(0) => "reported a failure".into(),
        _ => ended.how(),
    };
    let said = if ended.stderr.trim().is_empty() { &ended.stdout } else { &ended.stderr };
    let is_telling = |line: &&str| {
        [
            "No space left",
            "dpkg: error",
            " Depends: ",
            " Breaks: ",
            " Conflicts: ",
            "Hash Sum mismatch",
            "verification failed",
        ]
        .iter()
        .any(|sign| line.contains(sign))
    };
    let mut lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
    let earlier: Vec<&str> = lines.drain(..lines.len().saturating_sub(LINES_SHOWN)).collect();
    // apt ends with a summary, and leaves the cause further up, or on its standard output.
    let causes =
        earlier.into_iter().chain(ended.stdout.lines().filter(|_| *said != ended.stdout)).filter(is_telling).take(4);
    let lines: Vec<&str> = causes.chain(lines).collect();
    anyhow!("`{}` {how}\n{}", command.in_brief(), lines.join("\n"))
}
