//! The last lines of `-Q`: a first answer from the minion, and the commands to go on with.

use anyhow::Result;

use crate::base::problem::failure;
use crate::base::shell::quote;
use crate::host::Host;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::os::probe;
use crate::report::Report;

/// A job that is sent just as the minion subscribes can pass it by.
const PING_TRIES: usize = 3;

pub fn show_how_to_use(host: &Host, should_ping: bool, report: &mut Report) -> Result<()> {
    let (layout, Some(id)) = (&host.layout, host.minion_id()) else { return Ok(()) };
    if should_ping {
        report.say(&format!("test.ping: {}", ping(host, &id)?));
    }
    report.say(&format!("Try it:   {} {} test.ping", layout.command_name("salt"), quote(&id)));
    if let Some(prefix) = layout.prefix.as_ref().map(|prefix| quote(&prefix.to_string_lossy())) {
        // Salt ends these files with no line break, so `cat` would join two numbers into a third.
        report.say(&format!(
            "Stop it:  kill $(grep -h . {prefix}/var/run/salt-*.pid)    (the same command starts it again)"
        ));
        report.say(&format!("Remove it: {}", layout.own_command("uninstall --purge")));
    }
    Ok(())
}

fn ping(host: &Host, id: &str) -> Result<String> {
    let command =
        Command::new(host.layout.commands.join("salt")).args(["--out=txt", "--timeout=10", "--list", id, "test.ping"]);
    for _ in 0..PING_TRIES {
        let answer = probe::run(command.clone())?.stdout;
        if answer.trim_end().ends_with(": True") {
            return Ok(answer.trim().into());
        }
    }
    let hint = format!("see {}", host.log_of(Daemon::Minion).display());
    Err(failure("the minion is accepted, but does not answer test.ping", hint))
}
