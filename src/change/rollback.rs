//! The order of a rollback: files and Salt first, and then the daemons, whichever step has failed.

use anyhow::{Result, bail};

use super::target::RollbackPlan;
use super::{restore, roles, watcher};
use crate::base::problem::Problem;
use crate::daemons::control::Restarts;
use crate::daemons::verify::{self, Expected};
use crate::daemons::{access, words};
use crate::engine::forecast::Forecast;
use crate::engine::{Performer, Run};
use crate::host::link::{Link, Verdict};
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::step::{self, Phase, Step, Steps};
use crate::os::signals;

/// All the steps, as `revert --dry-run` shows them.
pub fn foresee(forecast: &mut dyn Performer, plan: &RollbackPlan) -> Result<()> {
    put_back(forecast, plan)?;
    bring_daemons_back(forecast, plan).map(drop)
}

/// Succeeds only if the host then equals the snapshot, and the daemons that ran before are seen to run.
pub fn carry_out(run: &mut Run, plan: &RollbackPlan, verdict: &mut Option<Verdict>) -> Result<Restarts> {
    let count =
        Forecast::of(&run.host, |forecast| foresee(forecast, plan)).map(|forecast| step::count(&forecast.steps));
    run.report.begin_more("Rolling back", count.unwrap_or_default() + usize::from(!run.host.has_watcher));
    if !run.host.has_watcher {
        let mut steps = Steps::new(Phase::Rollback);
        steps.add_optional(watcher::START, watcher::start(&run.host));
        run.perform(&steps)?;
    }
    let restored = put_back_and_compare(run, plan);
    signals::check()?;
    let restarts = bring_daemons_back(run, plan);
    run.report.end_steps();
    let seen = restarts.and_then(|restarts| see_daemons_run(run, &restarts, verdict).map(|()| restarts));
    restored.and(seen)
}

fn put_back_and_compare(run: &mut Run, plan: &RollbackPlan) -> Result<()> {
    // A package's scripts may change a file that was already back, so a second round can be needed.
    for _ in 0..2 {
        put_back(run, plan)?;
        if restore::is_done(plan, &run.host) {
            return run.host.disk.check();
        }
    }
    let left = restore::steps(plan, &run.host)?.into_iter().filter(Step::is_shown).map(|step| step.summary);
    bail!("the host still differs from the snapshot; left to do: {}", left.collect::<Vec<_>>().join(", "))
}

/// Goes on past a group of steps that fails, so that the daemons get the best state that can be reached.
fn put_back(performer: &mut dyn Performer, plan: &RollbackPlan) -> Result<()> {
    let [before, after] = restore::around_files(plan, performer.host())?;
    let finished = restore::note_finished(plan, performer.host());
    performer.warn(&restore::warnings(plan, performer.host()));
    let mut outcome = perform_each(performer, &before)?.and(performer.look_again(None));
    for groups in [restore::file_steps(plan, performer.host()), after] {
        outcome = outcome.and(perform_each(performer, &groups)?);
    }
    let outcome = outcome.and_then(|()| performer.perform(&finished).map(drop));
    outcome.and(performer.look_again(None))
}

/// The inner result is the first failure. Only a signal ends it early.
fn perform_each(performer: &mut dyn Performer, groups: &[Steps]) -> Result<Result<()>> {
    let mut outcome = Ok(());
    for group in groups {
        outcome = outcome.and(performer.perform(group).map(drop));
        signals::check()?;
    }
    Ok(outcome)
}

fn bring_daemons_back(performer: &mut dyn Performer, plan: &RollbackPlan) -> Result<Restarts> {
    let mut steps = Steps::new(Phase::Rollback);
    steps.add_optional("let packages start services again", performer.host().allow_starts());
    // Packages that have come back have given files to their user, even those of a daemon that ran on meanwhile.
    let host = performer.host();
    let is_concerned = |daemon| {
        host.receipt.owed_restarts.contains_key(&daemon)
            || (plan.to.package_files.is_some() && plan.to.roles.contains_key(&daemon))
    };
    steps.add("give each daemon's files to its user", access::plan_for(host, is_concerned));
    let groups = [steps, roles::register_as_before(plan, host)];
    let mut prepared = perform_each(performer, &groups)?.and(performer.look_again(None));
    prepared = prepared.and(performer.perform(&roles::enable_as_before(plan, performer.host())).map(drop));

    let mut restarts = Restarts::due(performer.host(), &[]);
    if !performer.host().system.booted {
        restarts = restarts.withheld();
    }
    // Salt's answer tells where the keys and the log are. If it has none, the restart shows why.
    let _ = performer.perform(&step::unshown([Action::AskSalt(restarts.running.clone())]));
    performer.perform(&restarts.steps(performer.host()))?;
    prepared.map(|()| restarts)
}

fn see_daemons_run(run: &mut Run, restarts: &Restarts, verdict: &mut Option<Verdict>) -> Result<()> {
    if restarts.waits_for_job {
        return Ok(());
    }
    let (running, started) = (restarts.running.clone(), restarts.now.clone());
    let standing =
        verify::verify(run, &Expected { running, restarted: started.clone(), started, ..Expected::default() })?;
    *verdict = standing.verdict;
    match (standing.fault, verdict) {
        (Some(fault), _) if fault.crashed.is_some() => Err(fault.error.context("a daemon is down")),
        // A minion whose key is refused ends, unless it is told to try again.
        (Some(_), Some(verdict))
            if matches!(verdict.link, Link::Rejected | Link::Denied)
                && !run.host.settings(Daemon::Minion).is_on("rejected_retry") =>
        {
            Err(Problem::failed(format!("the minion is down: {}", words::not_joined(verdict, &run.host))).into())
        }
        _ => Ok(()),
    }
}
