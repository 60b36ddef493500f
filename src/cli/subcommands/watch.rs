//! The watcher. It waits until the run that made a change has ended, and then does whatever that run left undone.

use std::time::Duration;

use anyhow::Result;

use super::{install, locate, require_root, revert};
use crate::apply::lock::Lock;
use crate::cli::flags::Common;
use crate::host::{Host, saved_state};
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::saved_state::{Reason, SavedState};
use crate::os::clock::{self, Stopwatch};
use crate::os::{Disk, processes, signals};
use crate::report::Report;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A job that goes on for longer than this is cut off by the restart.
const JOB_LIMIT: Duration = Duration::from_secs(60 * 60);
/// For the job's result to reach the master.
const RESULT_TIME: Duration = Duration::from_secs(2);

pub fn run(common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    require_root(&layout)?;
    signals::watch()?;
    loop {
        let Some(number) = wait_for_turn(&layout)? else { return Ok(()) };
        let lock = Lock::acquire(&layout, report)?;
        let host = Host::observe(&system, &layout)?;
        // While we waited for the lock, another run may have decided the change, or made a new one.
        if let Some(state) =
            host.undecided_change().filter(|state| state.number == number && state.watching.is_some()).cloned()
        {
            return finish(host, state, lock, report);
        }
    }
}

/// Returns the number of the change, or `None` once there is none for a watcher to finish.
fn wait_for_turn(layout: &Layout) -> Result<Option<u64>> {
    let start = Stopwatch::start();
    loop {
        let state = saved_state::read(&Disk::new(true), layout)?.filter(SavedState::is_undecided);
        let Some((watching, number)) = state.and_then(|state| Some((state.watching?, state.number))) else {
            return Ok(None);
        };
        if !watching.waits_for.iter().any(processes::is_alive) || start.elapsed() > JOB_LIMIT {
            clock::sleep(RESULT_TIME)?;
            return Ok(Some(number));
        }
        clock::sleep(LOOK_EVERY)?;
    }
}

fn finish(host: Host, mut state: SavedState, lock: Lock, report: &mut Report) -> Result<()> {
    if let Some(reason) = state.going_back {
        return revert::go_back(host, state, reason, lock, report);
    }
    if !state.applied {
        state.cause = Some("the run was cut off before its change was in place".into());
        return revert::go_back(host, state, Reason::OrRevert, lock, report);
    }
    let request = Request {
        daemons: [Daemon::Minion].into(),
        or_revert: state.or_revert().map(Duration::from_secs),
        command: state.watching.as_ref().map(|watching| watching.command.clone()).unwrap_or_default(),
        master_finger: state.watching.and_then(|watching| watching.master_finger),
        is_watcher: true,
        ..Request::for_restarts()
    };
    install::run_locked(&request, host, lock, "Finishing the last change", report).map(drop)
}

/// For a run that a Salt job has left for later.
pub fn wait_for_job(job: i32) -> Result<()> {
    let job = processes::identify(job);
    clock::poll(JOB_LIMIT, || Ok((!job.iter().any(processes::is_alive)).then_some(())))?;
    clock::sleep(RESULT_TIME)
}
