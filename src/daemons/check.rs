//! The check around states, which can end the minion or cut it off however well they succeed.

use std::time::Duration;

use anyhow::Result;

use super::verify::HostFields;
use super::words;
use crate::host::Host;
use crate::host::link::{Cause, Check, Link, LinkProbe, Verdict};
use crate::model::daemon::Daemon;
use crate::os::clock::{self, Stopwatch};
use crate::report::Report;

/// How long a minion may be down before that is no restart. Salt's own unit waits 15 seconds between two.
const DOWN_LIMIT: Duration = Duration::from_secs(20);
/// How long a minion may then take to work again.
const RETURN_LIMIT: Duration = Duration::from_secs(90);
const LOOK_LIMIT: Duration = Duration::from_secs(2);

/// Runs `apply`. A minion that passed its check before has to pass it afterwards too, and the report says how it stands.
pub fn around_states(host: &Host, report: &mut Report, apply: impl FnOnce(&mut Report) -> Result<()>) -> Result<()> {
    let passed_before = host.state(Daemon::Minion).running && look_and_check(host)?.check == Check::Passed;
    let applied = apply(report);
    if !passed_before {
        return applied;
    }
    let (host, verdict) = match wait_out_restart(host) {
        Ok(found) => found,
        Err(error) => return applied.and(Err(error)),
    };
    report.add_fields(&HostFields::of(&host, Some(&verdict)));
    if verdict.link.is_healthy() {
        return applied;
    }
    let mut problem = words::not_joined(&verdict, &host);
    problem.message = format!("the minion worked before the states, and no longer does: {}", problem.message);
    if applied.is_err() {
        report.warn(&problem.message);
    }
    applied.and(Err(problem.into()))
}

fn look_and_check(host: &Host) -> Result<Verdict> {
    let mut probe = LinkProbe::new(host);
    let verdict = probe.look_briefly(LOOK_LIMIT)?;
    probe.check(verdict)
}

fn wait_out_restart(before: &Host) -> Result<(Host, Verdict)> {
    let start = Stopwatch::start();
    loop {
        clock::poll(DOWN_LIMIT, || Ok(before.state_now(&before.service(Daemon::Minion))?.running.then_some(())))?;
        let host = Host::observe(&before.system, &before.layout)?;
        let process = host.main_process(Daemon::Minion)?;
        let verdict = if process == before.processes.get(&Daemon::Minion).copied() {
            look_and_check(&host)?
        } else {
            let time_left = RETURN_LIMIT.saturating_sub(start.elapsed());
            LinkProbe::new(&host).wait_until_checked(time_left, false, LinkProbe::wait)?
        };
        // A restart that a state has left to the background may have begun only now.
        let has_just_gone = host.state(Daemon::Minion).running
            && (verdict.link == Link::Stopped || host.main_process(Daemon::Minion)? != process);
        // A minion takes no job while it loads modules and grains anew, which slow name servers can drag out.
        let may_be_busy = matches!(verdict.check, Check::Failed(Cause::Timeout(_)));
        if verdict.link.is_healthy() || !(has_just_gone || may_be_busy) || start.elapsed() > RETURN_LIMIT {
            return Ok((host, verdict));
        }
    }
}
