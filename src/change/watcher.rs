//! The steps that start and end the watcher: this program again, outside the minion, running `watch`.

use super::after_job::own_command;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::process::Process;
use crate::model::step::{Phase, Steps};
use crate::os::processes;

pub const START: &str = "start a watcher, which finishes this change if this run cannot";

/// This run, and the Salt job that started it.
pub fn owners(host: &Host) -> Vec<Process> {
    processes::own().into_iter().chain(host.salt_job.and_then(processes::identify)).collect()
}

pub fn start(host: &Host) -> Vec<Action> {
    let (copy, command) = own_command(host, &["watch"]);
    [copy, host.system.init.start_watcher(command)].concat()
}

/// Keeps it from starting at boot. A watcher that is running ends by itself once no change needs it.
pub fn remove(host: &Host, phase: Phase) -> Steps {
    let mut steps = Steps::new(phase);
    steps.add("remove the watcher", host.system.init.remove_watcher(&host.disk));
    steps
}

/// Ends the last change for good, so that neither a watcher nor `revert` brings back what is about to go.
pub fn forget_change(host: &Host, phase: Phase) -> Steps {
    let (layout, mut steps) = (&host.layout, Steps::new(phase));
    steps.add(
        "remove the snapshot of the last change",
        host.pending([layout.last_change(), layout.changes()].map(Action::Remove)),
    );
    steps.append(remove(host, phase));
    steps
}
