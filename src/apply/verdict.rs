//! Watches what a run has started, and fails the run unless that stands as the request needs.

use std::time::Duration;

use anyhow::Result;

use super::run::Run;
use crate::host::link::{self, Link, Watch};
use crate::host::readiness;
use crate::model::daemon::Daemon;
use crate::plan::Finish;
use crate::report::closing;

const LINK_CHECK_LIMIT: Duration = Duration::from_secs(2);
/// Vagrant sends a job the moment that we exit, so a minion gets longer to join a master on its own host.
const LOCAL_LINK_CHECK_LIMIT: Duration = Duration::from_secs(30);

pub fn judge(run: &mut Run, finish: &Finish) -> Result<()> {
    run.report.set("salt_version", run.host.salt.as_ref().map(|salt| salt.plain_version()));
    finish.unmet.clone().map_or(Ok(()), Err)?;
    run.link = look_at_link(run, finish)?;

    // A refused minion ends by itself, and that is reported as what it is.
    let refused = |daemon: Daemon| daemon == Daemon::Minion && run.link.as_ref().is_some_and(Link::is_refused);
    for daemon in finish.running.iter().filter(|daemon| run.changed && !refused(**daemon)) {
        let service = run.host.service(*daemon);
        if !readiness::is_running(&run.host, &service)? {
            return Err(readiness::died(&run.host, &service));
        }
    }
    run.host.disk.check()?;
    match &run.link {
        Some(link) if link.is_refused() || (run.request.wait.is_some() && !link.is_healthy()) => {
            closing::say_what_runs(&run.host, run.request, finish, None, run.changed, run.report);
            Err(closing::not_joined(link, &run.host).into())
        }
        _ => Ok(()),
    }
}

/// `None` if there is no minion to look at.
fn look_at_link(run: &mut Run, finish: &Finish) -> Result<Option<Link>> {
    let Run { request, host, report, .. } = run;
    let has_minion = request.wants(Daemon::Minion) && host.has(Daemon::Minion);
    let has_master = finish.running.contains(&Daemon::Master) || host.state(Daemon::Master).running;
    let link = match request.wait {
        Some(limit) => {
            report.say(&format!("Waiting up to {} seconds for a master to accept the minion", limit.as_secs()));
            Some(Watch::new(host).wait(limit)?)
        }
        None if has_minion => {
            Some(Watch::new(host).look_briefly(if has_master { LOCAL_LINK_CHECK_LIMIT } else { LINK_CHECK_LIMIT })?)
        }
        None => None,
    };
    report.set("id", has_minion.then(|| host.settings(Daemon::Minion).id()).flatten().or(request.id.clone()));
    report.set("link", link.as_ref().map(Link::name));
    report.set("fingerprint", has_minion.then(|| link::fingerprint(host)).flatten());
    Ok(link)
}
