//! `revert`: returns to the state before the last run that changed something.

use anyhow::Result;

use super::{install, locate, print_plan, require_root};
use crate::apply::lock::Lock;
use crate::apply::outcome;
use crate::apply::run::Run;
use crate::base::problem::failure;
use crate::cli::flags::Common;
use crate::host::Host;
use crate::model::request::Request;
use crate::model::saved_state::{Outcome, Reason, SavedState};
use crate::os::{files, signals};
use crate::plan::forecast::Forecast;
use crate::plan::going_back::{self, Way, watcher};
use crate::plan::order::Performer;
use crate::report::{Report, closing};

pub fn run(common: &Common, report: &mut Report) -> Result<()> {
    install::set_empty_result(report);
    let (system, layout) = locate(common)?;
    if !common.dry_run {
        require_root(&layout)?;
        signals::watch()?;
    }
    let lock = (!common.dry_run && files::exists(&layout.last_change()))
        .then(|| Lock::acquire(&layout, report))
        .transpose()?;
    let host = Host::observe(&system, &layout)?;
    report.set("last_change", closing::last_change_as_json(host.last_change.as_ref()));
    let Some(state) = host.last_change.clone() else {
        let hint = "a first install has no state before it, and `seal` and `uninstall` remove the saved one";
        return Err(failure("there is no saved state to go back to", hint));
    };
    if state.outcome == Outcome::Reverted {
        report.say("Nothing to do: the last change has been taken back already.");
        return Ok(());
    }
    let reason = state.going_back.unwrap_or(Reason::Asked);
    match lock {
        Some(lock) if host.salt_job.is_some() && Way::of(&state, reason, &host).stops_minion(&host) => {
            let (request, scratch) = (Request::default(), layout.scratch());
            let steps = watcher::run_after_job(&host, &request)?;
            let mut run = Run::new(&request, host.clone(), &scratch, Some(lock), report);
            let outcome = run.perform(&steps);
            run.close(outcome)?;
            closing::say_run_is_put_off(&host, report);
            Ok(())
        }
        Some(lock) => go_back(host, state, reason, lock, report),
        None => {
            let way = Way::of(&state, reason, &host);
            print_plan(&Forecast::of(&host, |performer| going_back::run(&way, performer))?, common, report);
            Ok(())
        }
    }
}

/// Also the watcher's way back.
pub fn go_back(host: Host, state: SavedState, reason: Reason, lock: Lock, report: &mut Report) -> Result<()> {
    let (scratch, cause) = (host.layout.scratch(), state.cause.clone().filter(|_| reason != Reason::Asked));
    let mut run = Run::new(&Request::for_restarts(), host, &scratch, Some(lock), report);
    run.save_into(state);
    let outcome = outcome::go_back(&mut run, reason, cause);
    run.report.set("changed", run.changed);
    run.report.set("last_change", closing::last_change_as_json(run.saved_state()));
    let is_open = run.saved_state().is_some_and(SavedState::is_undecided);
    let sentences = run
        .verdict
        .iter()
        .filter(|_| !is_open)
        .flat_map(|verdict| closing::describe(verdict, &run.host))
        .collect::<Vec<_>>();
    let status = run.host.layout.own_command("status");
    let kept = run.close(outcome)?;
    closing::say_links(sentences, report);
    report.say(&match is_open {
        true => format!(
            "The minion will restart when this job has returned. The outcome is still open: `{status}` gives it"
        ),
        false => format!("Reverted{kept}"),
    });
    Ok(())
}
