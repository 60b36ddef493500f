//! Work that would end the Salt job that runs us. Another process does it once that job has returned.

use std::time::Duration;

use anyhow::Result;

use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::process::Process;
use crate::model::request::Request;
use crate::model::step::{Phase, Steps};
use crate::os::{clock, input, processes};

/// A job that goes on for longer than this is cut off.
const JOB_LIMIT: Duration = Duration::from_secs(60 * 60);
/// For the job's result to reach the master.
const RESULT_TIME: Duration = Duration::from_secs(2);

/// Returns once none of the processes that `owners` names is alive, and their job's result has had time to leave.
pub fn wait_for(mut owners: impl FnMut() -> Vec<Process>) -> Result<()> {
    let have_ended = || {
        let is_over = !owners().iter().any(processes::is_alive);
        clock::sleep(if is_over { Duration::ZERO } else { Duration::from_millis(200) })?;
        Ok(is_over.then_some(()))
    };
    clock::poll(JOB_LIMIT, have_ended)?;
    clock::sleep(RESULT_TIME)
}

/// For `--after-job`.
pub fn wait_for_process(job: i32) -> Result<()> {
    let job = Vec::from_iter(processes::identify(job));
    wait_for(|| job.clone())
}

/// Runs this program with `arguments`, outside the minion.
pub fn run(host: &Host, arguments: &[&str], summary: &str) -> Steps {
    let ((mut actions, command), mut steps) = (own_command(host, arguments), Steps::new(Phase::Start));
    actions.push(host.system.init.detach(command.arg(option(host))));
    steps.add(format!("{summary} once this job has returned"), actions);
    steps
}

/// For a restart that is part of no change, and so has no watcher.
pub fn restart(host: &Host, request: &Request) -> Steps {
    let apply = request.apply.as_ref().map(|names| format!("--apply={}", names.join(",")));
    let arguments: Vec<&str> =
        ["-C"].into_iter().chain(apply.as_deref()).chain(request.unguarded.then_some("--unguarded")).collect();
    run(host, &arguments, "have the minion restarted")
}

/// Runs the whole command again.
pub fn repeat(host: &Host) -> Result<Steps> {
    if input::has_read_standard_input() {
        let message =
            "this command has to run again once the job has returned, and would not have its standard input then";
        return Err(refusal(message, "give that text in a file"));
    }
    let ((mut actions, command), mut steps) = (own_command(host, &[&option(host)]), Steps::new(Phase::Start));
    actions.push(Action::SpawnWithOurArguments(host.system.init.outside_the_minion(command)));
    steps.add("have this command run again once this job has returned", actions);
    Ok(steps)
}

fn option(host: &Host) -> String {
    format!("--after-job={}", host.salt_job.unwrap_or_default())
}

/// A run of this program that can go on after we have gone, with the actions that put the program in place.
pub fn own_command(host: &Host, arguments: &[&str]) -> (Vec<Action>, Command) {
    let layout = &host.layout;
    let (program, copy) = match layout.own_copy() {
        Some(path) if host.own_copy_is_current => (path.into(), Vec::new()),
        Some(path) => (path.into(), host.pending([Action::Track(path.into()), Action::CopySelf(path.into())])),
        None => {
            let path = layout.state().join("minion-bootstrap");
            (path.clone(), vec![Action::CopySelf(path)])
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
