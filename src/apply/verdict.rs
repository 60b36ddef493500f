//! Watches what a run has started, and fails the run unless that stands as the request needs.

use std::time::Duration;

use anyhow::Result;

use super::admission;
use super::run::Run;
use crate::host::link::{self, Link, Verdict, Watch};
use crate::host::readiness;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::os::clock;
use crate::plan::Finish;
use crate::plan::order::Performer;
use crate::report::closing;

const LINK_CHECK_LIMIT: Duration = Duration::from_secs(2);
/// Vagrant sends a job the moment that we exit, so a minion gets longer to join a master on its own host.
const LOCAL_LINK_CHECK_LIMIT: Duration = Duration::from_secs(30);

/// How long a restarted minion may take to get as far as a master, where a bad setting shows at the latest.
const FIRST_ANSWER_LIMIT: Duration = Duration::from_secs(20);
/// How long a restarted daemon then has to stay.
const STEADY: Duration = Duration::from_secs(1);

pub fn judge(run: &mut Run, request: &Request, finish: &Finish) -> Result<()> {
    run.report.set("salt_version", run.host.salt.as_ref().map(|salt| salt.plain_version()));
    finish.unmet.clone().map_or(Ok(()), Err)?;
    let before = run.host.processes.clone();
    run.look_again(None)?;
    let started = run
        .host
        .processes
        .iter()
        .filter(|(daemon, process)| finish.running.contains(daemon) && before.get(daemon) != Some(process));
    run.note(run.host.loaded_now(started.map(|(daemon, _)| *daemon)))?;

    // A crash is worth waiting for where there is a way back from it.
    let was_restarted = |daemon: &Daemon| {
        let stopped_for_install = || run.saved_state()?.before.roles.get(daemon)?.process.as_ref();
        before
            .get(daemon)
            .or_else(stopped_for_install)
            .is_some_and(|process| run.host.processes.get(daemon) != Some(process))
    };
    let can_go_back =
        finish.running.iter().any(was_restarted) && run.saved_state().is_some_and(|state| state.going_back.is_none());
    if can_go_back && was_restarted(&Daemon::Minion) && request.acceptance_limit().is_none() {
        Watch::new(&run.host).await_answer(FIRST_ANSWER_LIMIT)?;
    }
    run.verdict = look_at_link(run, request, finish)?;
    if can_go_back {
        clock::sleep(STEADY)?;
    }
    let link = run.verdict.as_ref().map(|verdict| &verdict.link);
    // A refused minion ends by itself, and that is reported as what it is.
    let refused = |daemon: Daemon| daemon == Daemon::Minion && link.is_some_and(Link::is_refused);
    for daemon in finish.running.iter().filter(|daemon| run.changed && !refused(**daemon)) {
        let service = run.host.service(*daemon);
        if !readiness::is_running(&run.host, &service)? {
            return Err(readiness::died(&run.host, &service));
        }
    }
    run.host.disk.check()?;

    let Some(verdict) = &run.verdict else { return Ok(()) };
    let waits = admission::limit(request, &run.host).is_some();
    let problem = match &verdict.link {
        _ if finish.restart_put_off && request.wait.is_some() => closing::no_verdict_before_restart(&run.host),
        _ if finish.restart_put_off => return Ok(()),
        link if link.is_refused() || matches!(link, Link::Broken(_)) || (waits && !link.is_healthy()) => {
            admission::explain(closing::not_joined(verdict, &run.host), request, verdict)
        }
        _ => return Ok(()),
    };
    // Where the change is about to be taken back, what runs now is not how the host will be left.
    let will_go_back = !finish.restart_put_off
        && (can_go_back && matches!(verdict.link, Link::Broken(_))
            || run.saved_state().is_some_and(|state| state.or_revert().is_some()));
    if !will_go_back {
        closing::say_what_runs(&run.host, finish, Some(verdict), run.changed, run.report);
    }
    Err(problem.into())
}

/// `None` if there is no minion to look at.
fn look_at_link(run: &mut Run, request: &Request, finish: &Finish) -> Result<Option<Verdict>> {
    let limit = admission::limit(request, &run.host).filter(|_| !finish.restart_put_off);
    let limit = limit.map(|limit| run.time_left(limit)).transpose()?;
    let Run { host, report, .. } = run;
    let is_concerned = request.wants(Daemon::Minion) || finish.running.contains(&Daemon::Minion);
    let has_minion = is_concerned && host.has(Daemon::Minion);
    let brief = if host.state(Daemon::Master).running { LOCAL_LINK_CHECK_LIMIT } else { LINK_CHECK_LIMIT };
    let verdict = match limit {
        // The connections that the minion has now say nothing of the configuration that it is about to get.
        _ if finish.restart_put_off => Some(Verdict::for_all(&host.settings(Daemon::Minion).masters(), Link::Unknown)),
        Some(limit) => {
            report.say(&format!(
                "Waiting up to {} seconds for a master to accept the minion",
                limit.as_secs_f64().round()
            ));
            Some(admission::wait(request, host, limit)?)
        }
        None if has_minion => Some(Watch::new(host).look_briefly(brief)?),
        None => None,
    };
    report.set(
        "id",
        if has_minion { host.minion_id() } else { host.settings(Daemon::Minion).id().filter(|_| is_concerned) },
    );
    report.set("link", verdict.as_ref().map(|verdict| verdict.link.name()));
    report.set("links", verdict.as_ref().map(closing::links_as_json));
    report.set("restart_needed", Daemon::ALL.iter().any(|daemon| host.needs_restart(*daemon)));
    report.set("fingerprint", has_minion.then(|| link::fingerprint(host)).flatten());
    Ok(verdict)
}
