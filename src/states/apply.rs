//! `--apply`: runs the states, shows each as it begins, and fails unless there were some and all succeeded.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::blanking::PillarValues;
use super::plan;
use crate::base::problem::{Problem, Status};
use crate::base::text::escaped;
use crate::daemons::check;
use crate::engine::{self, Target};
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::step;
use crate::os::clock::{self, Stopwatch};
use crate::os::{follow, processes, signals};
use crate::report::Report;
use crate::salt::states::{self, OtherRun, Outcome};

/// After so long we ask Salt again whether another run of states goes on. Its record outlives a run that was killed.
const LONGEST_WAIT_UNASKED: Duration = Duration::from_secs(60);
const FAILURES_SHOWN: usize = 10;

#[derive(Serialize)]
struct Fields<'a> {
    states: &'a Outcome,
}

/// Holds all that Salt printed of the last run, secrets included.
pub fn result_file(layout: &Layout) -> PathBuf {
    layout.state().join("last-apply.json")
}

/// No names means the highstate. `request` is that of the run, unless a watcher has taken over from it.
pub fn run(
    names: &[String],
    request: Option<&Request>,
    host: &Host,
    target: &Target,
    report: &mut Report,
) -> Result<()> {
    check::around_states(host, report, |report| apply(names, request, host, target, report))
        .map_err(|error| engine::note_failure(error, target, report))
}

fn apply(names: &[String], request: Option<&Request>, host: &Host, target: &Target, report: &mut Report) -> Result<()> {
    for step in plan::apply(names, host)?.iter() {
        report.open_log(&engine::log_file(request, &host.layout))?;
        report.step_begins(step);
        let start = Stopwatch::start();
        let mut run = StateRun { host, target, report, output: None, had_id_file: has_id_file(host) };
        let outcome = run.when_no_other_runs(names);
        run.tidy_up(outcome.is_err());
        let outcome = outcome.and_then(|outcome| judge(&outcome, host, report));
        report.step_ends(step, start.elapsed(), outcome.is_ok());
        report.say(&outcome?);
    }
    Ok(())
}

fn has_id_file(host: &Host) -> bool {
    host.disk.exists(host.settings(Daemon::Minion).id_file())
}

struct StateRun<'a> {
    host: &'a Host,
    target: &'a Target,
    report: &'a mut Report,
    /// What `state.apply` has printed.
    output: Option<String>,
    had_id_file: bool,
}

impl StateRun<'_> {
    fn when_no_other_runs(&mut self, names: &[String]) -> Result<Outcome> {
        let salt_call = plan::salt_call(self.host);
        self.forget_file_lists()?;
        // The run that we have waited for may have changed grains, and with them pillar, so each try begins anew.
        loop {
            // Pillar and the top file may need custom modules. If the top file cannot render without, those of `base`
            // come first. Whatever else is wrong, `state.apply` reports.
            if self.ask(&salt_call.sync(None))?.is_none() {
                self.ask(&salt_call.sync(Some("base")))?;
            }
            let pillar = PillarValues::of(self.ask(&salt_call.pillar())?.as_ref());
            let returned = self.apply(&salt_call.apply(names), &pillar)?;
            match &states::other_runs(&returned)[..] {
                [] => return Ok(states::outcome(&returned, &|text| pillar.blank(text))),
                others => self.wait_for(others)?,
            }
        }
    }

    /// A masterless minion goes by its lists of the trees' files for 20 seconds.
    fn forget_file_lists(&mut self) -> Result<()> {
        let mut lists = self.host.disk.list(self.host.settings(Daemon::Minion).cache().join("file_lists/roots"));
        lists.retain(|list| list.extension() == Some("p".as_ref()));
        if lists.is_empty() {
            return Ok(());
        }
        engine::run_aside(self.target, self.report, |_| step::unshown(lists.into_iter().map(Action::Remove)))
    }

    fn ask(&mut self, command: &Command) -> Result<Option<Value>> {
        self.report.detail(&format!("$ {command}"));
        Ok(states::returned(&follow::run(command, |_| ())?.stdout))
    }

    fn apply(&mut self, command: &Command, pillar: &PillarValues) -> Result<Value> {
        self.report.detail(&format!("$ {command}"));
        let mut count = 0;
        let ended = follow::run(command, |line| {
            if let Some(state) = states::begun(line, &|text| pillar.blank(text)) {
                count += 1;
                self.report.note(&format!("    state {count}: {state}"));
            }
        })?;
        let returned = states::returned(&ended.stdout);
        let last_line = |text: &str| text.lines().rfind(|line| !line.trim().is_empty()).map(String::from);
        self.output = if returned.is_some() { last_line(&ended.stdout) } else { None };
        returned.ok_or_else(|| {
            // Once a state has begun, either stream may hold what it printed. Until then, Salt has failed by itself.
            let said = if count == 0 { last_line(&ended.stdout).or(last_line(&ended.stderr)) } else { None };
            let said = said.map(|line| pillar.blank_known(&line)).unwrap_or_default();
            let message = format!("salt-call {}, with no result that we can read\n{said}", ended.how());
            not_applied(message.trim_end().into(), format!("see {}", self.host.log_of(Daemon::Minion).display()))
        })
    }

    fn wait_for(&mut self, others: &[OtherRun]) -> Result<()> {
        let runs_us =
            |other: &OtherRun| self.host.salt_job == Some(other.process) || processes::is_our_ancestor(other.process);
        if others.iter().any(runs_us) {
            let message = "a state is running this command, and Salt applies no states within a state";
            return Err(not_applied(message.into(), "leave --apply out, and include those states in that run".into()));
        }
        self.report.note(&format!("    waiting for the states of job {} to finish", others[0].job));
        let records = self.host.settings(Daemon::Minion).cache().join("proc");
        let is_over = |other: &OtherRun| !self.host.disk.exists(records.join(&other.job));
        clock::poll(LONGEST_WAIT_UNASKED, || Ok(others.iter().all(is_over).then_some(()))).map(drop)
    }

    /// Whatever goes wrong here, the states' own outcome is the one to report.
    fn tidy_up(self, has_failed: bool) {
        if has_failed {
            signals::acknowledge();
        }
        let steps = |host: &Host| {
            let file = result_file(&host.layout);
            let mut actions = Vec::new();
            if !self.had_id_file {
                actions.extend(guessed_id(host).map(Action::Remove));
            }
            actions.push(Action::MakeFolder { path: host.layout.state(), access: Access::Owner });
            actions.push(match self.output {
                Some(output) => Action::write_untracked(file, output + "\n", Access::Owner),
                None => Action::Remove(file),
            });
            step::unshown(actions)
        };
        if let Err(error) = engine::run_aside(self.target, self.report, steps) {
            self.report.warn(&format!("could not tidy up after the states: {error:#}"));
        }
    }
}

/// The file in which `salt-call` has noted the id that it guessed, if no master and no daemon knows that id. In an
/// image, it would give every clone the builder's name. A state that writes the file ends it with a line break.
fn guessed_id(host: &Host) -> Option<PathBuf> {
    let settings = host.settings(Daemon::Minion);
    let is_unused = settings.is_masterless() && !host.state(Daemon::Minion).running;
    (is_unused && !host.disk.text(settings.id_file())?.ends_with('\n')).then(|| settings.id_file())
}

/// Returns the summary of a success.
fn judge(outcome: &Outcome, host: &Host, report: &mut Report) -> Result<String> {
    let Outcome { succeeded, changed, failed, errors } = outcome;
    report.add_fields(&Fields { states: outcome });
    if *changed > 0 {
        report.set_changed(true);
    }
    let mut causes = errors.iter().chain(failed.iter().map(|state| &state.cause));
    let hint = if causes.any(|cause| cause.contains("No space left on device")) {
        format!("a disk is full, perhaps that of {}; free some space", host.settings(Daemon::Minion).cache().display())
    } else {
        format!(
            "{} has Salt's whole result; correct the states, then run this again",
            result_file(&host.layout).display()
        )
    };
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
    shown.fold(heading.into(), |text, line| format!("{text}\n    {}", escaped(&line)))
}

fn not_applied(message: String, hint: String) -> anyhow::Error {
    Problem::new(Status::StatesFailed, message).hint(hint).into()
}
