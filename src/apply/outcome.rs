//! Decides what becomes of a change whose run has failed: it stays, or it is taken back.

use anyhow::{Result, anyhow};

use super::run::Run;
use crate::base::problem::{Problem, Status};
use crate::host::link::Link;
use crate::model::daemon::Daemon;
use crate::model::saved_state::{Outcome, Reason, SavedState};
use crate::model::step;
use crate::os::{files, signals};
use crate::plan::forecast::Forecast;
use crate::plan::going_back::{self, Way, watcher};
use crate::plan::order::Performer;

/// Returns the error that the run ends with.
pub fn after_failure(run: &mut Run, error: anyhow::Error) -> anyhow::Error {
    let was_interrupted = signals::has_come();
    signals::acknowledge();
    let Some(state) = run.saved_state().filter(|state| state.is_undecided()).cloned() else { return error };
    let cause = run.report.secrets.hide(&format!("{error:#}"));
    if let Err(look) = run.look_again(None) {
        run.report.warn(&format!("{look:#}"));
    }
    let reason = match state.or_revert() {
        // The job's minion has not restarted yet. The watcher will judge it.
        _ if run.host.salt_job.is_some()
            && state.watching.is_some()
            && state.applied
            && Status::of(&error) == Status::NotJoined =>
        {
            return error;
        }
        Some(_) => Reason::OrRevert,
        None if !was_interrupted && has_crashed(run, &state) => Reason::Crash,
        None => {
            return match decide(run, Outcome::Kept, Some(cause)) {
                Ok(()) => error,
                Err(record) => error.context(format!("{record:#}")),
            };
        }
    };
    run.report.warn(&format!("going back, because: {}", cause.lines().next().unwrap_or_default()));
    match go_back(run, reason, Some(cause.clone())) {
        Ok(kept) => {
            let status = if reason == Reason::OrRevert { Status::NotJoined } else { Status::Failed };
            Problem::new(status, format!("the change was taken back, because: {cause}"))
                .hint(format!("the host is as it was before this run{kept}"))
                .into()
        }
        Err(failure) => failure,
    }
}

/// Whether a daemon that was running before the change cannot run with it. A refused key is not a crash.
fn has_crashed(run: &Run, state: &SavedState) -> bool {
    let (host, link) = (&run.host, run.verdict.as_ref().map(|verdict| &verdict.link));
    let has_failed = |daemon: Daemon| {
        let is_minion_with = |holds: fn(&Link) -> bool| daemon == Daemon::Minion && link.is_some_and(holds);
        // Its restart is noted as done only once it is up.
        let never_came_up = host.receipt.owed_restarts.get(&daemon).is_some_and(|owed| owed.put_off_for.is_none());
        let is_down = !host.state(daemon).running && !is_minion_with(Link::is_refused);
        run.salt_is_broken || is_down || never_came_up || is_minion_with(|link| matches!(link, Link::Broken(_)))
    };
    // Where the minion is stopped for an install, one that fails halfway leaves it down.
    let is_left_down =
        host.system.installer.is_some() && host.receipt.unfinished && !host.state(Daemon::Minion).running;
    (state.applied || is_left_down)
        && state.last_in_force().roles.iter().any(|(daemon, role)| role.running && has_failed(*daemon))
}

/// Returns words that say where the rejected files are kept, if there are any.
pub fn go_back(run: &mut Run, reason: Reason, cause: Option<String>) -> Result<String> {
    let keeper = run.applier.keeper.as_mut().ok_or_else(|| anyhow!("there is no saved state"))?;
    let way = Way::of(&keeper.state, reason, &run.host);
    let forecast = Forecast::of(&run.host, |performer| going_back::run(&way, performer));
    if reason == Reason::Asked
        && let Err(obstacle) = forecast
    {
        return Err(obstacle);
    }
    keeper.is_saving = false;
    (keeper.state.going_back, keeper.state.outcome, keeper.state.cause) =
        (Some(reason), Outcome::Undecided, cause.clone());
    keeper.write()?;

    run.report.begin_more("Going back", forecast.map_or(0, |forecast| step::count(&forecast.steps)));
    if let Err(error) = going_back::run(&way, run) {
        let because = cause.map(|cause| format!("\nIt was begun because: {cause}")).unwrap_or_default();
        let message = run.report.secrets.hide(&format!("going back failed: {error:#}{because}"));
        // After a signal the way back stays open, for the watcher or the next `revert`.
        if !signals::has_come() {
            decide(run, Outcome::Failed, Some(message.clone()))?;
        }
        return Err(Problem::failed(message)
            .hint(format!("remove the cause, then run `{}`", run.host.layout.own_command("revert")))
            .into());
    }
    // From a Salt job the restart is left to a watcher, which goes the whole way again and records the outcome.
    if !(run.host.salt_job.is_some() && run.host.owes_restart(Daemon::Minion)) {
        decide(run, Outcome::Reverted, cause)?;
    }
    run.report.end_steps();
    Ok(if files::exists(&way.rejected) {
        format!("; the files that were taken back are in {}", way.rejected.display())
    } else {
        String::new()
    })
}

fn decide(run: &mut Run, outcome: Outcome, cause: Option<String>) -> Result<()> {
    if let Some(keeper) = &mut run.applier.keeper {
        keeper.decide(outcome, cause, &run.host)?;
    }
    run.perform(&watcher::remove(&run.host)).map(drop)
}
