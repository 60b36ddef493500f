//! An install as the engine runs it, and its last lines.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::order::{self, Planned};
use super::quickstart;
use crate::change::words::ChangeFields;
use crate::change::{self, watch};
use crate::configure::types;
use crate::daemons::control::Restarts;
use crate::daemons::verify::{self, Expected, HostFields, Standing};
use crate::daemons::words;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::Host;
use crate::host::link::{Link, Verdict};
use crate::model::change_state::State;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::request::{Goal, Request, USUAL_WAIT};
use crate::model::step::{Phase, Steps};
use crate::os::signals;
use crate::report::Report;
use crate::states;

pub struct Install<'a>(pub &'a Request);

#[derive(Default, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    host: HostFields,
    last_change: Option<ChangeFields>,
    settings: Option<Value>,
    #[serde(skip)]
    verdict: Option<Verdict>,
    /// `None` if the whole command runs again once the Salt job that runs us has returned.
    #[serde(skip)]
    restarts: Option<Restarts>,
}

pub fn run(request: &Request, target: &Target, report: &mut Report) -> Result<()> {
    if !target.is_dry_run {
        target.require_root()?;
        watch::revive(target, report)?;
        watch::await_rollback(target, report)?;
    }
    let Some(done) = engine::run(&Install(request), target, report)? else { return Ok(()) };
    let (host, verdict) = (&done.host, done.outcome.verdict.as_ref());
    let Some(restarts) = &done.outcome.restarts else {
        change::words::say_run_waits_for_job(host, report);
        return refuse_to_wait(request, host);
    };
    words::say_what_runs(host, restarts, verdict, done.changed, report);
    if restarts.waits_for_job {
        change::words::say_restart_waits_for_job(host, report);
        return refuse_to_wait(request, host);
    }
    if let Some(verdict) = verdict.filter(|_| host.salt.is_some()) {
        words::say_links(verdict, host, report);
        if request.quickstart && verdict.link == Link::Accepted {
            quickstart::show_how_to_use(host, done.changed, report)?;
        }
    }
    if let Some(names) = &request.apply {
        states::apply::run(names, Some(request), host, target, report)?;
    }
    report.say(if request.installs() { "Salt installed!" } else { "Salt configured!" });
    Ok(())
}

/// `--wait` asks for a verdict, which a job cannot have. The wait that `--join` implies is left to the watcher.
fn refuse_to_wait(request: &Request, host: &Host) -> Result<()> {
    if request.wait.is_some() && request.join.is_none() && request.token_file.is_none() {
        Err(words::no_verdict_before_restart(host).into())
    } else {
        Ok(())
    }
}

impl Task for Install<'_> {
    type Planned = Option<Planned>;
    type Outcome = Outcome;

    fn request(&self) -> Option<&Request> {
        Some(self.0)
    }

    fn look(&self, host: &mut Host, _outcome: &mut Outcome) -> Result<()> {
        let request = self.0;
        types::learn(request, host);
        host.job_runs_states = request.installs() && host.own_jobs().iter().any(|job| job.runs_states);
        let brings_whole_files =
            request.config_inputs.is_some() || request.minion_config.is_some() || request.master_config.is_some();
        if brings_whole_files && !request.force { host.find_unedited_files() } else { Ok(()) }
    }

    fn title(&self, host: &Host, _steps: usize) -> Option<String> {
        let what = match (self.0.goal, &self.0.version) {
            (Goal::LeaveAlone, _) => "Configuring Salt".into(),
            (Goal::Upgrade, None) => "Upgrading Salt".into(),
            (Goal::Upgrade, Some(version)) => format!("Moving to Salt {version}"),
            (Goal::Install, None) => "Installing Salt".into(),
            (Goal::Install, Some(version)) => format!("Installing Salt {version}"),
        };
        Some(format!("{what} on {} ({})", host.system.name, host.system.arch))
    }

    fn steps(&self, performer: &mut dyn Performer, scratch: &Path) -> Result<Option<Planned>> {
        order::install(self.0, scratch, performer)
    }

    fn foresee_more(&self, forecast: &mut dyn Performer, planned: Option<Planned>) -> Result<()> {
        let Some(planned) = planned else { return Ok(()) };
        forecast.warn(planned.unmet.map(|problem| problem.message).as_slice());
        forecast.perform(&planned.consume)?;
        let Some(names) = self.0.apply.as_ref().filter(|_| !planned.restarts.waits_for_job) else { return Ok(()) };
        forecast.perform(&states::plan::apply(names, forecast.host())?).map(drop)
    }

    fn verify(&self, run: &mut Run, planned: Result<Option<Planned>>, outcome: &mut Outcome) -> Result<()> {
        let (found, consume) = match planned {
            Ok(None) => return Ok(()),
            Ok(Some(planned)) => {
                outcome.restarts = Some(planned.restarts.clone());
                (self.look_at_daemons(run, &planned), planned.consume)
            }
            Err(error) => {
                tidy_up(run);
                (Err(error), Steps::new(Phase::Start))
            }
        };
        let has_verdict = found.as_ref().is_ok_and(|standing| standing.verdict.is_some());
        let settled = change::settle(run, found);
        let seen = run.look_again(None);
        self.describe(run, settled.verdict, outcome);

        let is_rolled_back = run
            .change()
            .is_some_and(|change| change.state().rollback().is_some() || *change.state() == State::RolledBack);
        if let (Err(_), Some(restarts)) = (&settled.result, &outcome.restarts)
            && has_verdict
            && !is_rolled_back
        {
            words::say_what_runs(&run.host, restarts, outcome.verdict.as_ref(), run.changed, run.report);
        }
        settled.result.and(seen)?;
        // Tidying the caller's folder is no change to the host.
        let changed = run.changed;
        run.perform(&consume)?;
        run.changed = changed;
        Ok(())
    }
}

impl Install<'_> {
    fn look_at_daemons(&self, run: &mut Run, planned: &Planned) -> Result<Standing> {
        let (request, restarts) = (self.0, &planned.restarts);
        planned.unmet.clone().map_or(Ok(()), Err)?;
        let mut expected =
            Expected { running: restarts.running.clone(), started: restarts.now.clone(), ..Expected::default() };
        if restarts.waits_for_job {
            // The connections that the minion has now say nothing of the configuration that it is about to get.
            expected.running.retain(|daemon| *daemon != Daemon::Minion);
            let verdict = Verdict::for_all(&run.host.settings(Daemon::Minion).masters(), Link::Unknown);
            return Ok(Standing { verdict: Some(verdict), ..verify::verify(run, &expected)? });
        }
        run.look_again(None)?;
        (expected.concerns_minion, expected.token) = (request.wants(Daemon::Minion), request.join.as_ref());
        expected.acceptance = self.acceptance_limit(&run.host);
        let expected = change::with_guard(run, expected)?;
        verify::verify(run, &expected)
    }

    /// How long the run waits for a master, if it does. States that come from a master need its acceptance first.
    fn acceptance_limit(&self, host: &Host) -> Option<Duration> {
        let request = self.0;
        let needs_master = || host.state(Daemon::Minion).running && !host.settings(Daemon::Minion).is_masterless();
        let for_states = || (request.apply.is_some() && needs_master()).then_some(USUAL_WAIT);
        request.guard.map(|guard| guard.limit()).or(request.wait).or_else(for_states)
    }

    fn describe(&self, run: &Run, verdict: Option<Verdict>, outcome: &mut Outcome) {
        let host = &run.host;
        outcome.host = HostFields::of(host, verdict.as_ref());
        if self.0.wants(Daemon::Minion) && !host.has(Daemon::Minion) {
            outcome.host = std::mem::take(&mut outcome.host).with_configured_id(host);
        }
        outcome.last_change = host.last_change.as_ref().filter(|_| run.change().is_some()).map(ChangeFields::of);
        let [minion, master] = [Daemon::Minion, Daemon::Master].map(|daemon| host.settings(daemon).to_json());
        outcome.settings = Some(json!({"minion": minion, "master": master}));
        outcome.verdict = verdict;
    }
}

/// Comes after a step has failed, whose error is the one to report.
fn tidy_up(run: &mut Run) {
    signals::acknowledge();
    let mut tidy = || {
        if run.has_only_prepared {
            // A repository that does not work must not stay behind to break the host's own updates.
            run.withdraw()?;
        }
        run.look_again(None)?;
        let mut steps = Steps::new(Phase::Install);
        steps.add("let packages start services again", run.host.allow_starts());
        // Before anyone else adds more.
        steps.note(run.host.new_facts([Fact::PackagesAdded(run.host.uncounted_packages())]));
        run.perform(&steps)
    };
    if let Err(error) = tidy() {
        run.report.warn(&format!("could not tidy up: {error:#}"));
    }
}
