//! The watcher: this program again, outside the minion, which finishes a change once the run and its job have ended.

use anyhow::Result;

use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::request::Request;
use crate::model::saved_state::Watching;
use crate::model::step::{Start, Steps};
use crate::os::processes;

pub fn start(host: &Host, request: &Request) -> Steps<Start> {
    let job = host.salt_job.and_then(processes::identify);
    let watching = Watching {
        waits_for: processes::own().into_iter().chain(job).collect(),
        command: request.command.clone(),
        or_revert: request.or_revert.map(|limit| limit.as_secs()),
        deadline: None,
        master_finger: request.master_finger.clone(),
    };
    let (mut actions, command) = own_command(host, &["watch"]);
    actions.push(Action::HandOver(watching));
    actions.extend(host.system.init.start_watcher(command));
    let mut steps = Steps::default();
    steps.add("start a watcher, which finishes this change if this run cannot", actions);
    steps
}

/// Leaves the whole command to a process outside the minion, for a run that would end the job that runs it.
pub fn run_after_job(host: &Host, request: &Request) -> Result<Steps<Start>> {
    if request.has_read_standard_input {
        let message =
            "this command has to run again once the job has returned, and would not have its standard input then";
        return Err(refusal(message, "give that text in a file"));
    }
    let (mut actions, command) = own_command(host, &[&after_job_option(host)]);
    actions.push(Action::SpawnWithOurArguments(command));
    let mut steps = Steps::default();
    steps.add("have this command run again once this job has returned", actions);
    Ok(steps)
}

pub fn after_job_option(host: &Host) -> String {
    format!("--after-job={}", host.salt_job.unwrap_or_default())
}

pub fn remove(host: &Host) -> Steps<Start> {
    let mut steps = Steps::default();
    steps.add("remove the watcher", host.system.init.remove_watcher(&host.disk));
    steps
}

pub fn is_hand_over(action: &Action) -> bool {
    matches!(action, Action::HandOver(_))
}

/// A run of this program that can run after we have gone, with the actions that put the program in place.
pub fn own_command(host: &Host, arguments: &[&str]) -> (Vec<Action>, Command) {
    let layout = &host.layout;
    let (program, copy) = match layout.own_copy() {
        Some(path) if host.has_this_program => (path.into(), Vec::new()),
        Some(path) => (path.into(), vec![Action::Keep(path.into()), Action::CopySelf(path.into())]),
        None => {
            (layout.state().join("minion-bootstrap"), vec![Action::CopySelf(layout.state().join("minion-bootstrap"))])
        }
    };
    let command = match &layout.prefix {
        Some(prefix) => Command::new(program).args(arguments).arg("--prefix").arg(prefix),
        None if layout.config == layout.usual.config => Command::new(program).args(arguments),
        None => Command::new("/usr/bin/env")
            .arg(format!("BS_SALT_ETC_DIR={}", layout.config.display()))
            .arg(program)
            .args(arguments),
    };
    (copy, command)
}
