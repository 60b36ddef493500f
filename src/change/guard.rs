//! Refuses a guarded change, before it begins, if the guard could not keep its promise.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::recording::guard_of;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::daemons::words::masterless_cannot_wait;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::action::Action;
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
    let Some(edited) = unseen_edits(host, plan).filter(|_| adds_to_them || request.guard.is_some()) else {
        return Ok(None);
    };
    let names = listing(edited.iter().map(|file| file.display()));
    let which = if edited.is_empty() { names } else { format!(" ({names})") };
    let cause = format!("someone has changed the minion's files since it started{which}");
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

/// The files of which we have no backup as the running minion read them. `None` if nothing of the kind has changed.
fn unseen_edits(host: &Host, plan: &InstallPlan) -> Option<Vec<PathBuf>> {
    if !host.needs_restart(Daemon::Minion) || host.minion_gave_up || host.unfinished_change().is_some() {
        return None;
    }
    let mending = step::actions(&plan.configure).filter(|action| host.is_drift_mended_by(action));
    let mended: Vec<&Path> = mending.filter_map(Action::tracked_path).collect();
    // An earlier run that held back its restart has changed its own files, and its packages may have changed theirs.
    let is_owed = host.owes_restart(Daemon::Minion);
    let drop_ins = host.layout.config.join("minion.d");
    let is_as_we_left_it = |file: &Path| host.receipt.originals.contains_key(file) && host.drift_of(file).is_none();
    let is_staged = |file: &Path| is_owed && (file.parent() != Some(&drop_ins) || is_as_we_left_it(file));

    let (explained, edited): (Vec<PathBuf>, Vec<PathBuf>) = host
        .unread_files()
        .into_iter()
        .partition(|file| is_staged(file) || mended.iter().any(|path| path.starts_with(file)));
    let is_explained = edited.is_empty() && (is_owed || !explained.is_empty());
    (!is_explained).then_some(edited)
}
