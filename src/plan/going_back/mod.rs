//! Changes that can be taken back: what is saved beforehand, who watches, and the way back.

mod daemons;
mod restore;
mod save;
#[cfg(test)]
mod tests;
pub mod watcher;

use anyhow::Result;

pub use self::restore::{Way, run};
pub use self::save::{FORGET, forget, save};
use super::advice::masterless_cannot_wait;
use super::{Change, Situation};
use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::model::step::{self, Step};
use crate::os::processes;

/// Returns a warning if `--or-revert` can do no more than `--wait`.
pub fn check_or_revert(situation: &Situation, change: &Change) -> Result<Option<String>> {
    let Situation { request, host, .. } = situation;
    if request.or_revert.is_none() {
        return Ok(None);
    }
    let minion = host.after(step::actions(&change.configure)).settings(Daemon::Minion);
    if minion.is_masterless() {
        return Err(masterless_cannot_wait(&minion));
    }
    if has_unseen_edits(host) {
        let message = format!("{UNSEEN_EDITS}, so --or-revert could not return to what it runs with now");
        let restart = host.layout.own_command("-C");
        return Err(refusal(message, format!("undo those edits, or put them in force first with `{restart}`")));
    }
    Ok((!host.has_a_state_to_save())
        .then(|| "a first install has nothing to go back to, so --or-revert only waits".into()))
}

const UNSEEN_EDITS: &str = "someone has changed the minion's files since it started";

/// We have no copy of the files as the running minion read them.
fn has_unseen_edits(host: &Host) -> bool {
    let is_outdated = host.needs_restart(Daemon::Minion) && !host.owes_restart(Daemon::Minion);
    is_outdated && !host.minion_gave_up && host.undecided_change().is_none()
}

/// A run that only restarts needs no warning: that is how such edits are put in force.
pub fn warn_of_unseen_edits(situation: &Situation, change: &Change) -> Option<String> {
    let changes = change.configures_or_installs();
    (changes && !situation.request.no_start && has_unseen_edits(situation.host))
        .then(|| format!("{UNSEEN_EDITS}: its restart puts those edits in force too, and going back cannot undo them"))
}

/// A job that takes the minion away from its master cannot be corrected by a second job.
pub fn warn_of_unguarded_job(situation: &Situation, change: &Change) -> Option<String> {
    let Situation { request, host, .. } = situation;
    if host.salt_job.is_none() || request.or_revert.is_some() {
        return None;
    }
    let identity = |host: &Host| {
        let minion = host.settings(Daemon::Minion);
        let keys = ["minion.pem", "minion_master.pub"].map(|name| host.disk.read(minion.pki().join(name)));
        (minion.masters(), minion.id(), minion.text("master_finger"), keys)
    };
    (identity(host) != identity(&host.after(step::actions(&change.configure)))).then(|| {
        "this job changes the minion's master, id or key, and nothing brings the minion back if no master accepts it; --or-revert would".into()
    })
}

/// Only one change at a time can be taken back. `steps` are those that the request would take.
pub fn refuse_second_change(host: &Host, request: &Request, steps: &[Step]) -> Result<()> {
    let is_same = |command: &String| *command == request.command;
    let only_restarts = !steps
        .iter()
        .any(|step| step.changes_host() && step.phase != "start" && !step.actions.iter().any(watcher::is_hand_over));
    match host.undecided_change().and_then(|state| state.watching.as_ref()) {
        Some(watching) if is_same(&watching.command) || only_restarts => Ok(()),
        _ => refuse_while_watched(host),
    }
}

/// A run that was merely cut off has no watcher, and the next run carries it on.
pub fn refuse_while_watched(host: &Host) -> Result<()> {
    let Some(state) = host.undecided_change() else { return Ok(()) };
    let is_open = |watching: &crate::model::saved_state::Watching| {
        state.applied || watching.waits_for.iter().any(processes::is_alive)
    };
    if !state.watching.as_ref().is_some_and(is_open) && state.going_back.is_none() {
        return Ok(());
    }
    let [status, revert] = ["status", "revert"].map(|command| host.layout.own_command(command));
    let hint = match state.going_back {
        Some(_) => format!("it is being taken back; if that was cut off, `{revert}` finishes it"),
        None => format!(
            "wait until `{status}` gives its outcome; the same command again finishes it, and `{revert}` takes it back"
        ),
    };
    Err(refusal("the last change is still undecided, and a second one could not be taken back", hint))
}
