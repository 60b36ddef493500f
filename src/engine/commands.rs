//! Runs a plan's commands: waits out another's lock, retries a passing fault, and keeps the output of a failure.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::lock::Lock;
use crate::base::problem::failure;
use crate::model::command::{Command, Limit};
use crate::model::repository::VENDOR;
use crate::net::http::{TRIES, VENDOR_WANTS_NO_LOGIN, pause_before_retry};
use crate::os::clock::{self, Stopwatch};
use crate::os::machine;
use crate::os::programs::{self, Ended};
use crate::report::Report;

const LOCK_LIMIT: Duration = Duration::from_secs(15 * 60);
const LINES_SHOWN: usize = 12;
/// The least time between two lines of a command's progress.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);

/// Phrases of the lines that give a failure's cause. Tools end with a summary, and leave these further up.
const CAUSES: &[&str] = &[
    "No space left",
    "dpkg: error",
    " Depends: ",
    " Breaks: ",
    " Conflicts: ",
    "Hash Sum mismatch",
    "verification failed",
    "fatal error: ",
];

/// Returns all that the command printed.
pub fn run(
    command: &Command,
    variables: &[(String, String)],
    lock: Option<&Lock>,
    report: &mut Report,
) -> Result<String> {
    command.refuse_password_in_arguments()?;
    let mut with_variables = command.clone();
    with_variables.env.splice(..0, variables.iter().cloned());
    let (start, mut tried, mut waiting) = (Stopwatch::start(), 0, false);
    loop {
        let ended = run_showing_progress(&with_variables, lock, report)?;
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
            None if !ended.timed_out && is_excused(command, &output, report)? => return Ok(output),
            None => return Err(explain(command, describe(command, &ended))),
        }
    }
}

fn run_showing_progress(command: &Command, lock: Option<&Lock>, report: &mut Report) -> Result<Ended> {
    let note_in_lock = |process| lock.into_iter().for_each(|lock| lock.note_command(process));
    let (mut unshown, mut last_shown) = (None, Stopwatch::start());
    programs::run_watched(command, note_in_lock, |lines| {
        if let Some(line) = lines.lines().rfind(|line| command.progress.iter().any(|phrase| line.contains(phrase))) {
            unshown = Some(line.trim().to_string());
        }
        if let Some(line) = unshown.take_if(|_| last_shown.elapsed() >= PROGRESS_INTERVAL) {
            report.note(&format!("    {line}"));
            last_shown = Stopwatch::start();
        }
    })
}

/// Whether a command that failed did so over another package alone. If so, this warns of that package.
fn is_excused(command: &Command, output: &str, report: &mut Report) -> Result<bool> {
    let Some(excuse) = &command.excuse else { return Ok(false) };
    let complaints: Vec<&str> = output.lines().filter(|line| line.contains(excuse.sign)).collect();
    if complaints.is_empty() {
        return Ok(false);
    }
    if let Some(proof) = &excuse.proof
        && !programs::run(proof, |_| ())?.status.success()
    {
        return Ok(false);
    }
    for complaint in complaints {
        let complaint = complaint.trim().trim_end_matches(':');
        report
            .warn(&format!("{} that is not Salt's has failed, and needs your attention: {complaint}", excuse.subject));
    }
    Ok(true)
}

/// Adds a cause that the tool's own words hide, or point away from.
fn explain(command: &Command, message: String) -> anyhow::Error {
    for (folder, needed) in &command.needs_room {
        if let Some(free) = folder.ancestors().find_map(machine::free_bytes).filter(|free| free < needed) {
            let folder = folder.display();
            return failure(
                format!("{message}\nNo space left for {folder}: its disk has {} KiB free", free / 1024),
                format!("the disk of {folder} is full: free some space, then run the same command again"),
            );
        }
    }
    let is_vendors_401 =
        |line: &str| line.contains(VENDOR) && ["  401  ", "code: 401"].iter().any(|it| line.contains(it));
    if message.lines().any(is_vendors_401) { failure(message, VENDOR_WANTS_NO_LOGIN) } else { anyhow!(message) }
}

fn describe(command: &Command, ended: &Ended) -> String {
    let how = match command.limit {
        Limit::Total(limit) if ended.timed_out => format!("timed out after {} seconds", limit.as_secs()),
        Limit::Standstill(limit) if ended.timed_out => format!("made no progress for {} minutes", limit.as_secs() / 60),
        _ if ended.status.success() => "reported a failure".into(),
        _ => ended.how(),
    };
    let (said, also_said) =
        if ended.stderr.trim().is_empty() { (&ended.stdout, "") } else { (&ended.stderr, ended.stdout.as_str()) };
    let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(LINES_SHOWN));
    let left_out = earlier.iter().copied().chain(also_said.lines());
    let causes = left_out.filter(|line| CAUSES.iter().any(|phrase| line.contains(phrase))).take(4);
    let shown: Vec<&str> = causes.chain(last.iter().copied()).collect();
    format!("`{}` {how}\n{}", command.in_brief(), shown.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::problem::Problem;

    fn hint(command: Command, message: &str) -> Option<String> {
        Problem::within(&explain(&command, message.into()))?.hint.clone()
    }

    #[test]
    fn a_failure_names_the_folder_that_lacks_room_even_if_that_is_gone_again() {
        let needing = |bytes| Command::new("venv").needing_room("/no/such/folder", bytes);
        assert!(hint(needing(u64::MAX), "ensurepip failed").unwrap().contains("disk of /no/such/folder is full"));
        assert_eq!(hint(needing(0), "ensurepip failed"), None);
    }

    #[test]
    fn a_package_managers_401_is_the_vendors_fault_only_if_the_vendor_sent_it() {
        let from =
            |place| hint(Command::new("apt-get"), &format!("E: Failed to fetch https://{place}/x  401  Unauthorized"));
        assert_eq!([from(VENDOR).as_deref(), from("mirror").as_deref()], [Some(VENDOR_WANTS_NO_LOGIN), None]);
    }
}
