//! `confirm`: the job from the master that a change under `--await-confirm` is waiting for.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::await_confirm::needs_confirm;
use super::watch;
use super::words::ChangeFields;
use crate::base::problem::{Problem, Status, failure, refusal};
use crate::engine::{Target, decision};
use crate::host::{Host, records};
use crate::model::change_state::State;
use crate::model::daemon::Daemon;
use crate::model::receipt::Failure;
use crate::os::{Disk, clock, processes};
use crate::report::Report;

/// How long `confirm` waits for the minion's own check, without which the change is not kept either.
const CHECK_LIMIT: Duration = Duration::from_secs(60);

#[derive(Serialize)]
struct Outcome {
    last_change: Option<ChangeFields>,
    last_failure: Option<Failure>,
    /// While it is true, the states of `--apply` may still be running.
    watcher_running: bool,
}

/// It never takes the lock, which whoever waits for it is holding.
pub fn run(id: &str, target: &Target, report: &mut Report) -> Result<()> {
    if target.is_dry_run {
        return Err(refusal("`confirm` has no plan to show", "leave --dry-run out"));
    }
    target.require_root()?;
    watch::revive(target, report)?;
    let confirmed = confirm(id, &target.observe()?);
    let host = target.observe()?;
    let last_change = host.last_change.as_ref().map(ChangeFields::of);
    report.add_fields(&Outcome {
        last_change,
        last_failure: host.receipt.last_failure,
        watcher_running: host.has_watcher,
    });
    confirmed.map(|()| report.say(&format!("Change {id} is kept")))
}

fn confirm(id: &str, host: &Host) -> Result<()> {
    let Some(change) = host.last_change.as_ref().filter(|change| change.orders.id == id) else {
        return Err(refusal(
            format!("{id} is not the last change"),
            format!("`{}` names that", host.layout.own_command("status")),
        ));
    };
    let mut state = change.state().clone();
    if state == State::Awaiting && needs_confirm(change, host) {
        check_caller(host)?;
        if !decision::confirm(&host.layout, change)? {
            return Err(too_late(id));
        }
        clock::poll(CHECK_LIMIT, || {
            let now = records::last_change(&Disk::new(true), &host.layout)?.filter(|now| now.number == change.number);
            state = now.map_or(State::RolledBack, |now| now.state().clone());
            Ok((state != State::Awaiting).then_some(()))
        })?;
    }
    match state {
        State::Staged | State::Kept => Ok(()),
        State::Applying | State::Awaiting => {
            let message =
                format!("change {id} is undecided: the minion has yet to restart with it, or to pass its check");
            Err(Problem::new(Status::NotJoined, message).hint("send this job again in a few seconds").into())
        }
        State::RollingBack(_) | State::Stuck { .. } | State::RolledBack => Err(too_late(id)),
    }
}

fn too_late(id: &str) -> anyhow::Error {
    failure(format!("the rollback of change {id} has begun"), "`status` says why; make the change again")
}

fn check_caller(host: &Host) -> Result<()> {
    let minion = host.processes.get(&Daemon::Minion);
    // A job can outlive the minion that began it.
    let job = host.salt_job.and_then(processes::identify);
    let is_of_this_minion = job.zip(minion).is_some_and(|(job, minion)| job.start_time >= minion.start_time);
    let jobs = host.own_jobs();
    if is_of_this_minion && !jobs.is_empty() && jobs.iter().all(|job| job.is_published) {
        return Ok(());
    }
    Err(refusal(
        "`confirm` counts only in a job that the master has published to the restarted minion",
        "on the master, run `salt ID cmd.run 'minion-bootstrap confirm CHANGE'`",
    ))
}
