//! `--await-confirm`: a change is kept only when a job from the master reaches the restarted minion.

use std::time::Duration;

use anyhow::Result;

use crate::base::problem::{Problem, Status};
use crate::engine::{Run, decision};
use crate::host::Host;
use crate::model::change::Change;
use crate::model::daemon::Daemon;
use crate::os::clock;

/// Only a restarted minion has anything to prove.
pub fn needs_confirm(change: &Change, host: &Host) -> bool {
    let before = change.state_daemons_started_with().roles.get(&Daemon::Minion).and_then(|role| role.process);
    let is_new = host.processes.get(&Daemon::Minion).is_some_and(|now| Some(*now) != before);
    is_new && !host.owes_restart(Daemon::Minion) && change.orders.awaits_confirm()
}

/// Comes once the minion has passed its check. Fails if the deadline comes before `confirm` does.
pub fn wait(run: &mut Run, change: &Change) -> Result<()> {
    let (layout, id) = (run.host.layout.clone(), &change.orders.id);
    if !needs_confirm(change, &run.host) || decision::is_confirmed(&layout, change) {
        return Ok(());
    }
    let left = run.time_left()?.unwrap_or_default();
    run.report
        .say(&format!("Waiting up to {} seconds for a job from the master that runs `confirm {id}`", left.as_secs()));
    clock::poll(left, || {
        clock::sleep(Duration::from_millis(100))?;
        Ok(decision::is_confirmed(&layout, change).then_some(()))
    })?;
    // On a full disk neither side can write the decision, and the change must not stay.
    if decision::is_confirmed(&layout, change)
        || decision::expire(&layout, change).is_ok_and(|has_expired| !has_expired)
    {
        return Ok(());
    }
    Err(Problem::new(Status::NotJoined, "no job from the master has confirmed the change in time").into())
}
