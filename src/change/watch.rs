//! The watcher. Once the run that made a change has ended, it does whatever that run left undone.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::settle::{settle, with_guard};
use super::{after_job, watcher};
use crate::daemons::control::Restarts;
use crate::daemons::new_master;
use crate::daemons::verify::{self, Expected, Standing};
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::{Host, records};
use crate::model::action::Action;
use crate::model::change::Change;
use crate::model::change_state::{Event, State};
use crate::model::daemon::Daemon;
use crate::model::guard::GuardKind;
use crate::model::process::Process;
use crate::model::step::{self, Phase};
use crate::os::{Disk, clock, processes, signals};
use crate::report::{Report, Style};
use crate::states;

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);
/// How long a new command waits for a watcher's rollback.
const ROLLBACK_LIMIT: Duration = Duration::from_secs(15 * 60);

/// No fault ends it, be it a full disk or a failed rollback. Only a signal does, and the next boot starts it again.
pub fn run(target: &Target) -> Result<()> {
    target.require_root()?;
    signals::watch()?;
    let _alive = engine::hold_watcher_lock(&target.layout)?;
    let (mut pause, own) = (FIRST_PAUSE, processes::own().context("could not find our own process")?);
    loop {
        let mut turn = Turn { owners: Vec::new() };
        after_job::wait_for(|| {
            turn.owners = watched_change(target).map(|change| change.orders.owners).unwrap_or_default();
            // A rollback that we have begun ourselves is ours to try again.
            turn.owners.iter().copied().filter(|owner| *owner != own).collect()
        })?;
        if watched_change(target).is_none() {
            return Ok(());
        }
        let mut report = Report::new(Style::default());
        let outcome = take_turn(&turn, target, &mut report);
        let is_done = matches!(outcome, Ok(true));
        report.finish(outcome.map(drop));
        signals::check()?;
        let Some(change) = watched_change(target).filter(|_| !is_done) else { return Ok(()) };
        // Unless another run has taken the change meanwhile, this turn has failed.
        if change.orders.owners == turn.owners || change.orders.owners.contains(&own) {
            clock::sleep(pause)?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

fn watched_change(target: &Target) -> Option<Change> {
    records::last_change(&Disk::new(true), &target.layout).ok()?.filter(Change::needs_watcher)
}

/// Returns whether nothing is left for a watcher to do.
fn take_turn(turn: &Turn, target: &Target, report: &mut Report) -> Result<bool> {
    let Some(done) = engine::run(turn, target, report)? else { return Ok(true) };
    if let Some(names) = &done.outcome.apply {
        states::apply::run(names, None, &done.host, target, report)?;
    }
    Ok(done.outcome.is_done)
}

/// Starts a watcher for a change that has lost both its run and its watcher, as after a reboot that started none.
pub fn revive(target: &Target, report: &mut Report) -> Result<()> {
    let is_orphaned = |change: &Change| {
        !matches!(change.state(), State::Stuck { .. }) && !change.orders.owners.iter().any(processes::is_alive)
    };
    if !watched_change(target).as_ref().is_some_and(is_orphaned) || target.observe()?.has_watcher {
        return Ok(());
    }
    engine::run_aside(target, report, |host| step::unshown(watcher::start(host)))
}

/// A new change can follow a rollback that a watcher is about to finish.
pub fn await_rollback(target: &Target, report: &mut Report) -> Result<()> {
    let is_over = || watched_change(target).is_none_or(|change| !matches!(change.state(), State::RollingBack(_)));
    if !is_over() && target.observe()?.salt_job.is_none() {
        report.note("Waiting for the rollback of the last change");
        clock::poll(ROLLBACK_LIMIT, || Ok(is_over().then_some(())))?;
    }
    Ok(())
}

struct Turn {
    /// The processes that the watcher has waited for.
    owners: Vec<Process>,
}

#[derive(Default, serde::Serialize)]
struct Outcome {
    is_done: bool,
    /// The states that are due now that the change is kept.
    apply: Option<Vec<String>>,
}

impl Turn {
    /// While we waited for the lock, another run may have decided the change, or have made a new one.
    fn change<'a>(&self, host: &'a Host) -> Option<&'a Change> {
        host.last_change.as_ref().filter(|change| change.needs_watcher() && change.orders.owners == self.owners)
    }
}

impl Task for Turn {
    type Planned = Restarts;
    type Outcome = Outcome;

    fn title(&self, host: &Host, _steps: usize) -> Option<String> {
        self.change(host).map(|change| format!("Finishing change {}", change.orders.id))
    }

    fn steps(&self, performer: &mut dyn Performer, scratch: &Path) -> Result<Restarts> {
        let Some(change) = self.change(performer.host()).filter(|change| *change.state() == State::Awaiting) else {
            return Ok(Restarts::default());
        };
        let orders = change.orders.clone();
        if let Some(finger) = &orders.master_finger
            && orders.restart_is_deferred
        {
            new_master::meet(performer, finger, orders.guard.filter(|guard| guard.kind != GuardKind::Job), scratch)?;
        }
        let restarts = Restarts::due(performer.host(), &[Daemon::Minion]);
        let mut steps = step::unshown([Action::advance(Event::Restarting(orders))]);
        steps.append(restarts.steps(performer.host()));
        performer.perform(&steps)?;
        Ok(restarts)
    }

    fn verify(&self, run: &mut Run, restarts: Result<Restarts>, outcome: &mut Outcome) -> Result<()> {
        let Some(change) = run.change().or(self.change(&run.host)).cloned() else {
            run.leave_no_outcome();
            return Ok(());
        };
        run.take_change();
        let found = match change.state() {
            State::Applying => Err(anyhow!("the run was cut off before its change was in place")),
            State::Awaiting => restarts.and_then(|restarts| {
                let expected = Expected { running: restarts.running, started: restarts.now, ..Expected::default() };
                let expected = with_guard(run, expected)?;
                verify::verify(run, &expected)
            }),
            State::Stuck { .. } if !needs_rescue(run, &change)? => {
                outcome.is_done = true;
                run.leave_no_outcome();
                return run.perform(&watcher::remove(&run.host, Phase::Rollback)).map(drop);
            }
            _ => Ok(Standing::default()),
        };
        // The host is shutting down, which says nothing of the change.
        signals::check()?;
        settle(run, found).result?;
        outcome.apply = change.orders.apply.filter(|_| run.change().is_some_and(|now| *now.state() == State::Kept));
        Ok(())
    }
}

/// Whether a minion that ran before the change is out of its master's reach.
fn needs_rescue(run: &mut Run, change: &Change) -> Result<bool> {
    let had_minion = change.state_daemons_started_with().roles.get(&Daemon::Minion).is_some_and(|role| role.running);
    let standing = verify::verify(run, &Expected { concerns_minion: true, check: true, ..Expected::default() })?;
    Ok(had_minion && !standing.verdict.is_some_and(|verdict| verdict.link.is_healthy()))
}
