//! The watcher: this program again, outside the minion, which finishes a change once the run and its job have ended.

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
    let (mut actions, command) = own_command(host, "watch");
    actions.push(Action::HandOver(watching));
    actions.extend(host.system.init.start_watcher(command));
    let mut steps = Steps::default();
    steps.add("start a watcher, which finishes this change if this run cannot", actions);
    steps
}

pub fn remove(host: &Host) -> Steps<Start> {
    let mut steps = Steps::default();
    steps.add("remove the watcher", host.system.init.remove_watcher(&host.disk));
    steps
}

pub fn is_hand_over(action: &Action) -> bool {
    matches!(action, Action::HandOver(_))
}

/// A subcommand of this program that can run after we have gone, with the actions that put the program in place.
pub fn own_command(host: &Host, subcommand: &str) -> (Vec<Action>, Command) {
    let layout = &host.layout;
    let (program, copy) = match layout.own_copy() {
        Some(path) if host.has_this_program => (path.into(), Vec::new()),
        Some(path) => (path.into(), vec![Action::Keep(path.into()), Action::CopySelf(path.into())]),
        None => {
            (layout.state().join("minion-bootstrap"), vec![Action::CopySelf(layout.state().join("minion-bootstrap"))])
        }
    };
    let command = match &layout.prefix {
        Some(prefix) => Command::new(program).args([subcommand, "--prefix"]).arg(prefix),
        None if layout.config == host.system.distro.config_dir => Command::new(program).arg(subcommand),
        None => Command::new("/usr/bin/env")
            .arg(format!("BS_SALT_ETC_DIR={}", layout.config.display()))
            .arg(program)
            .arg(subcommand),
    };
    (copy, command)
}
