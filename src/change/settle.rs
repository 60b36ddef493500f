//! The loop that drives a change to a state in which it can rest. The run, `revert` and the watcher all end in it.

use anyhow::Result;

use super::target::RollbackPlan;
use super::{await_confirm, restore, rollback, words};
use crate::base::problem::{Problem, Status};
use crate::daemons::verify::{Expected, Fault, Standing};
use crate::engine::{Performer, Run};
use crate::host::link::Verdict;
use crate::model::change::Change;
use crate::model::change_state::{Event, Reason, State};
use crate::model::daemon::Daemon;
use crate::model::guard::GuardKind;
use crate::model::step;
use crate::os::signals;

pub struct Settled {
    /// How the minion stands in the end, which after a rollback is not how it stood with the change.
    pub verdict: Option<Verdict>,
    pub result: Result<()>,
}

/// Adds what the change asks of the daemons to what the run does.
pub fn with_guard<'a>(run: &mut Run, mut expected: Expected<'a>) -> Result<Expected<'a>> {
    let Some(change) = run.change().filter(|change| *change.state() == State::Awaiting).cloned() else {
        return Ok(expected);
    };
    run.look_again(None)?;
    let before = change.state_daemons_started_with().roles;
    let is_new = |daemon: &Daemon| {
        before.get(daemon).is_some_and(|role| role.running && role.process != run.host.processes.get(daemon).copied())
    };
    expected.restarted = expected.running.iter().copied().filter(is_new).collect();
    match change.orders.guard.map(|guard| guard.kind) {
        None => (),
        Some(GuardKind::Job) if !expected.restarted.contains(&Daemon::Minion) => (),
        Some(kind) => (expected.acceptance, expected.may_be_pending) = (run.time_left()?, kind == GuardKind::Job),
    }
    Ok(expected)
}

/// `found` is how the run's steps, and then its daemons, have turned out.
pub fn settle(run: &mut Run, found: Result<Standing>) -> Settled {
    let Standing { mut verdict, fault } =
        found.unwrap_or_else(|error| Standing { verdict: None, fault: Some(Fault::of_step(error)) });
    let result = drive(run, fault, &mut verdict);
    let tidied = remove_needless_watcher(run);
    Settled { verdict, result: result.and(tidied) }
}

fn drive(run: &mut Run, mut fault: Option<Fault>, verdict: &mut Option<Verdict>) -> Result<()> {
    while let Some(change) = run.change().cloned() {
        signals::acknowledge();
        if let Err(error) = run.look_again(None) {
            // The watcher, or the next run, goes on from here.
            return Err(fault.map_or(error, |fault| fault.error));
        }
        let event = match (change.state(), &fault) {
            (State::Applying, None) => Event::Staged(run.host.after_change(&change)),
            (State::Awaiting, None) if run.host.salt_job.is_some() && change.orders.restart_is_deferred => break,
            (State::Awaiting, None) => match await_confirm::wait(run, &change) {
                Ok(()) => Event::Proven(run.host.after_change(&change)),
                // A watcher that is told to stop goes on after the boot.
                Err(error) if signals::has_come() => return Err(error),
                Err(error) => {
                    fault = Some(Fault::of_step(error));
                    continue;
                }
            },
            (State::Applying, Some(_)) if run.has_begun_change() && changed_nothing(run, &change) => {
                run.withdraw().unwrap_or_else(|error| run.report.warn(&format!("could not tidy up: {error:#}")));
                break;
            }
            (State::Applying | State::Awaiting, Some(found)) => match reason_to_roll_back(run, &change, found) {
                Some(reason) => {
                    let cause = run.report.secrets.hide(&format!("{:#}", found.error));
                    run.report.warn(&format!("rolling back, because: {}", cause.lines().next().unwrap_or_default()));
                    RollbackPlan::of(&change, reason, &run.host).begun(&change, Some(cause), &run.host)
                }
                // The daemons work with the change, though a master does not accept the minion.
                None if *change.state() == State::Awaiting && found.is_only_the_link => {
                    Event::Proven(run.host.after_change(&change))
                }
                None => break,
            },
            (State::Stuck { rollback, .. }, _) => {
                RollbackPlan::of(&change, rollback.reason, &run.host).begun(&change, None, &run.host)
            }
            (State::RollingBack(_), _) => return finish_rollback(run, &change, fault.is_some(), verdict),
            (State::Staged | State::Kept | State::RolledBack, _) => break,
        };
        if let Err(error) = run.advance(event) {
            return Err(match fault.take() {
                Some(fault) => error.context(format!("{:#}", fault.error)),
                None => error,
            });
        }
    }
    fault.map_or(Ok(()), |fault| Err(fault.error))
}

fn changed_nothing(run: &Run, change: &Change) -> bool {
    let plan = RollbackPlan::of(change, Reason::Asked, &run.host);
    !run.host.receipt.unfinished && run.host.salt_in_brief() == change.before.salt && restore::is_done(&plan, &run.host)
}

fn reason_to_roll_back(run: &Run, change: &Change, fault: &Fault) -> Option<Reason> {
    if change.orders.guard.is_some() {
        return Some(Reason::Guard);
    }
    let (host, roles) = (&run.host, change.state_daemons_started_with().roles);
    let ran_before: Vec<Daemon> = roles.iter().filter(|(_, role)| role.running).map(|(daemon, _)| *daemon).collect();
    let is_down = |daemon: &Daemon| !host.state(*daemon).running;
    // A restart is noted as done only once the daemon is up.
    let never_came_up =
        |daemon: &Daemon| host.receipt.owed_restarts.get(daemon).is_some_and(|owed| owed.deferred_while_pid.is_none());
    let has_crashed = match change.state() {
        _ if fault.is_only_the_link || ran_before.is_empty() => false,
        State::Applying => {
            !host.has_whole_salt() || ran_before.iter().any(is_down) || host.ask_salt(&ran_before).is_err()
        }
        _ => ran_before.iter().any(|daemon| fault.crashed == Some(*daemon) || is_down(daemon) || never_came_up(daemon)),
    };
    has_crashed.then_some(Reason::Crash)
}

/// A run whose own change `has_failed` fails, however well its rollback goes.
fn finish_rollback(run: &mut Run, change: &Change, has_failed: bool, verdict: &mut Option<Verdict>) -> Result<()> {
    let reason = change.state().rollback().map_or(Reason::Asked, |rollback| rollback.reason);
    let plan = RollbackPlan::of(change, reason, &run.host);
    let left_out = restore::left_out(&plan, &run.host);
    *verdict = None;
    match rollback::carry_out(run, &plan, verdict) {
        Err(error) => return Err(get_stuck(run, change, &error)),
        // From a Salt job the restart is left to the watcher, which goes the whole way again.
        Ok(restarts) if restarts.waits_for_job => (),
        Ok(_) => run.advance(Event::Restored)?,
    }
    let rejected = words::where_rejected_files_are(change, &run.host);
    let exceptions: String = left_out.iter().map(|what| format!("\n{what}")).collect();
    match &change.cause {
        Some(cause) if has_failed => {
            let is_named =
                reason == Reason::Guard && change.orders.guard.is_some_and(|guard| guard.kind != GuardKind::Job);
            let status = if is_named { Status::NotJoined } else { Status::Failed };
            let message = format!("the change was rolled back, because: {cause}{exceptions}");
            let state = if left_out.is_empty() { "the host is" } else { "all else is" };
            Err(Problem::new(status, message).hint(format!("{state} as it was before this run{rejected}")).into())
        }
        _ if left_out.is_empty() => Ok(()),
        _ => Err(Problem::failed(format!("the change was rolled back only in part{exceptions}"))
            .hint(format!("all else is as it was; put the rest right by hand{rejected}"))
            .into()),
    }
}

fn get_stuck(run: &mut Run, change: &Change, error: &anyhow::Error) -> anyhow::Error {
    let failure = run.report.secrets.hide(&format!("{error:#}"));
    // After a signal the rollback stays open, for the watcher or the next `revert`.
    if !signals::has_come()
        && let Err(error) = run.advance(Event::RollbackFailed(failure.clone()))
    {
        run.report.warn(&format!("{error:#}"));
    }
    Problem::failed(words::failed_rollback(&failure, change.cause.as_deref()))
        .hint(format!("remove the cause, then run `{}`", run.host.layout.own_command("revert")))
        .into()
}

fn remove_needless_watcher(run: &mut Run) -> Result<()> {
    let actions = run.host.system.init.remove_watcher(&run.host.disk);
    if actions.is_empty() || signals::has_come() {
        return Ok(());
    }
    run.look_again(None)?;
    if run.host.last_change.as_ref().is_some_and(Change::needs_watcher) {
        Ok(())
    } else {
        run.perform(&step::unshown(actions)).map(drop)
    }
}
