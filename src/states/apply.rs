//! `--apply`: runs the states, shows each as it begins, and fails unless there were some and all succeeded.

use anyhow::Result;
use serde::Serialize;

use super::plan;
use crate::base::problem::{Problem, Status};
use crate::engine::{self, Target};
use crate::host::Host;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::os::clock::Stopwatch;
use crate::os::follow;
use crate::report::Report;
use crate::salt::states::{self, Outcome};

const FAILURES_SHOWN: usize = 10;

#[derive(Serialize)]
struct Fields<'a> {
    states: &'a Outcome,
}

/// No names means the highstate. `request` is that of the run, unless a watcher has taken over from it.
pub fn run(
    names: &[String],
    request: Option<&Request>,
    host: &Host,
    target: &Target,
    report: &mut Report,
) -> Result<()> {
    apply(names, request, host, report).map_err(|error| engine::note_failure(error, target, report))
}

fn apply(names: &[String], request: Option<&Request>, host: &Host, report: &mut Report) -> Result<()> {
    for step in plan::apply(names, host)?.iter() {
        let [Action::Run(command)] = &step.actions[..] else { unreachable!("states are applied by one command") };
        report.open_log(&engine::log_file(request, &host.layout))?;
        report.step_begins(step);
        let start = Stopwatch::start();
        let outcome = call_salt(command, host, report).and_then(|outcome| judge(&outcome, host, report));
        report.step_ends(step, start.elapsed(), outcome.is_ok());
        report.say(&outcome?);
    }
    Ok(())
}

fn call_salt(command: &Command, host: &Host, report: &mut Report) -> Result<Outcome> {
    report.detail(&format!("$ {command}"));
    let mut count = 0;
    let ended = follow::run(command, |line| {
        if let Some(state) = states::begun(line) {
            count += 1;
            report.note(&format!("    state {count}: {state}"));
        }
    })?;
    states::parse(&ended.stdout).ok_or_else(|| {
        let last_line = |text: &str| text.lines().rfind(|line| !line.trim().is_empty()).map(String::from);
        // Once a state has begun, either stream may hold what it printed.
        let said = last_line(&ended.stdout).or(last_line(&ended.stderr)).filter(|_| count == 0);
        let message =
            format!("salt-call {}, with no result that we can read\n{}", ended.how(), said.unwrap_or_default());
        not_applied(message.trim_end().into(), format!("see {}", host.log_of(Daemon::Minion).display()))
    })
}

/// Returns the summary of a success.
fn judge(outcome: &Outcome, host: &Host, report: &mut Report) -> Result<String> {
    let Outcome { succeeded, changed, failed, errors } = outcome;
    report.add_fields(&Fields { states: outcome });
    if *changed > 0 {
        report.set_changed(true);
    }
    let hint =
        format!("{} has the details; correct the states, then run this again", host.log_of(Daemon::Minion).display());
    if !errors.is_empty() {
        return Err(not_applied(listed("Salt could not make states of the files:", errors.iter().cloned()), hint));
    }
    if !failed.is_empty() {
        let heading =
            format!("{} of {} states failed, and {changed} made changes:", failed.len(), failed.len() + succeeded);
        let lines =
            failed.iter().map(|state| format!("{} ({} in {}): {}", state.id, state.function, state.sls, state.cause));
        return Err(not_applied(listed(&heading, lines), hint));
    }
    if *succeeded == 0 {
        let hint = "have top.sls match this minion, or name files that hold states with --apply=SLS";
        return Err(not_applied("there were no states to apply".into(), hint.into()));
    }
    Ok(format!("States: {succeeded} succeeded, {changed} made changes, none failed"))
}

fn listed(heading: &str, lines: impl ExactSizeIterator<Item = String>) -> String {
    let more = lines.len().saturating_sub(FAILURES_SHOWN);
    let shown = lines.take(FAILURES_SHOWN).chain((more > 0).then(|| format!("and {more} more")));
    shown.fold(heading.into(), |text, line| format!("{text}\n    {line}"))
}

fn not_applied(message: String, hint: String) -> anyhow::Error {
    Problem::new(Status::StatesFailed, message).hint(hint).into()
}
