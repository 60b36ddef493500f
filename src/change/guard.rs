//! Refuses a guarded change, before it begins, if the guard could not keep its promise.

use anyhow::Result;

use super::recording::guard_of;
use super::unread_edits;
use crate::base::problem::refusal;
use crate::daemons::words::masterless_cannot_wait;
use crate::engine::Situation;
use crate::model::daemon::Daemon;
use crate::model::plan::InstallPlan;
use crate::model::step;

/// Returns a warning if a guard can do less than usual.
pub fn check(situation: &Situation, plan: &InstallPlan) -> Result<Option<String>> {
    let Situation { request, host, .. } = situation;
    let minion = host.after(step::actions(&plan.configure)).settings(Daemon::Minion);
    if request.guard.is_some() && minion.is_masterless() {
        return Err(masterless_cannot_wait(&minion));
    }
    if request.new_key && host.salt_job.is_some() && request.guard.is_none() && !request.unguarded {
        return Err(refusal(
            "the master will deny the key of --new-key until someone deletes the old one, and no job can reach the minion meanwhile",
            "add --or-revert=SECS and replace the key on the master within that time, or add --unguarded",
        ));
    }
    if request.guard.is_some() && !host.can_roll_back() {
        return Ok(Some("a first install has nothing to roll back to, so a guard only waits".into()));
    }
    // A run that only restarts is how such edits are put in force.
    let adds_to_them = plan.configures_or_installs() && !request.no_start;
    if !adds_to_them && request.guard.is_none() {
        return Ok(None);
    }
    let Some(cause) = unread_edits::describe(host, plan) else { return Ok(None) };
    if guard_of(request, host).is_none() {
        return Ok(Some(format!(
            "{cause}: its restart puts those edits in force too, and a rollback cannot undo them"
        )));
    }
    let restart = host.layout.own_command("-C");
    Err(refusal(
        format!("{cause}, so a rollback could not return to what it runs with now"),
        format!("undo those edits, or put them in force first with `{restart}`, or add --unguarded"),
    ))
}
