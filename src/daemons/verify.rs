//! Watches what a run has started, and says whether it works.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::control::{self, Wanted};
use super::{admission, master_finger, new_master, words};
use crate::engine::{Performer, Run};
use crate::host::link::{self, Check, Link, LinkProbe, Verdict};
use crate::host::{Host, readiness};
use crate::model::change_state::State;
use crate::model::daemon::Daemon;
use crate::model::step::{Phase, Steps};
use crate::model::token::Token;
use crate::os::{clock, processes};

const LINK_CHECK_LIMIT: Duration = Duration::from_secs(2);
/// Vagrant sends a job the moment that we exit, so a minion gets longer to join a master on its own host.
const LOCAL_LINK_CHECK_LIMIT: Duration = Duration::from_secs(30);
/// How long a restarted minion may take to get as far as a master, where a bad setting shows at the latest.
const FIRST_ANSWER_LIMIT: Duration = Duration::from_secs(20);
/// How long a restarted daemon then has to stay.
const STEADY: Duration = Duration::from_secs(1);

/// How the daemons have to stand.
#[derive(Clone, Default)]
pub struct Expected<'a> {
    pub running: Vec<Daemon>,
    /// Those of them that this run has started.
    pub started: Vec<Daemon>,
    /// Those of them that ran before a change, so that their crash would roll it back. That is worth waiting for.
    pub restarted: Vec<Daemon>,
    /// Whether the run is about the minion, even if that need not run.
    pub concerns_minion: bool,
    /// How long a master has to accept the minion, if it has to.
    pub acceptance: Option<Duration>,
    /// A master that answers, and has the key as pending, is then good enough.
    pub may_be_pending: bool,
    pub token: Option<&'a Token>,
    /// Checks the minion even if this run has not started it, and does not wait for it.
    pub check: bool,
}

/// What was found.
#[derive(Default)]
pub struct Standing {
    /// `None` if there is no minion to look at.
    pub verdict: Option<Verdict>,
    pub fault: Option<Fault>,
}

pub struct Fault {
    pub error: anyhow::Error,
    /// The daemon that has ended or given up, if one has. A refused key or a silent master is no crash.
    pub crashed: Option<Daemon>,
    /// Every step is done and every daemon works, but no master accepts the minion.
    pub is_only_the_link: bool,
}

impl Fault {
    pub fn of_step(error: anyhow::Error) -> Self {
        Self { error, crashed: None, is_only_the_link: false }
    }

    fn of_crash(daemon: Daemon, error: anyhow::Error) -> Self {
        Self { error, crashed: Some(daemon), is_only_the_link: false }
    }
}

/// The fields of `--json` that describe the host after a run.
#[derive(Default, Serialize)]
pub struct HostFields {
    salt_version: Option<String>,
    id: Option<String>,
    link: Option<&'static str>,
    links: Option<serde_json::Value>,
    checked: Option<bool>,
    restart_needed: Option<bool>,
    fingerprint: Option<String>,
}

impl HostFields {
    pub fn of(host: &Host, verdict: Option<&Verdict>) -> Self {
        Self {
            salt_version: host.salt.as_ref().map(|salt| salt.plain_version()),
            id: verdict.and_then(|_| host.minion_id()),
            link: verdict.map(|verdict| verdict.link.name()),
            links: verdict.map(words::links_as_json),
            checked: verdict.and_then(Verdict::checked),
            restart_needed: Some(Daemon::ALL.iter().any(|daemon| host.needs_restart(*daemon))),
            fingerprint: verdict.and_then(|_| link::fingerprint(host)),
        }
    }

    /// For files that were written for a minion which is not installed yet.
    pub fn with_configured_id(self, host: &Host) -> Self {
        Self { id: host.settings(Daemon::Minion).id(), ..self }
    }
}

pub fn verify(run: &mut Run, expected: &Expected) -> Result<Standing> {
    let standing = look(run, expected)?;
    let is_untrusted = standing.verdict.as_ref().is_some_and(|verdict| matches!(verdict.link, Link::Untrusted(_)));
    let may_restart = expected.running.contains(&Daemon::Minion) && run.host.salt_job.is_none();
    let Some(given) = master_finger::of_drop_in(&run.host).filter(|_| is_untrusted && may_restart) else {
        return Ok(standing);
    };
    run.perform(&master_finger::translate(&run.host, &given))?;
    run.look_again(None)?;
    if master_finger::of_drop_in(&run.host).as_ref() == Some(&given) {
        let scratch = run.host.layout.scratch();
        new_master::fetch_key(run, &given, None, &scratch)?;
    }
    if master_finger::of_drop_in(&run.host) == Some(given) {
        return Ok(standing);
    }
    let mut restart = Steps::new(Phase::Start);
    control::bring(&run.host, &[Daemon::Minion], Wanted::StartedAnew, &mut restart);
    run.perform(&restart)?;
    look(run, &Expected { started: vec![Daemon::Minion], ..expected.clone() })
}

fn look(run: &mut Run, expected: &Expected) -> Result<Standing> {
    run.look_again(None)?;
    if let Some(fault) = find_old_process(&run.host, expected) {
        return Ok(Standing { verdict: None, fault: Some(fault) });
    }
    // A daemon that a supervisor restarts in a loop is always new, and looks well for a moment each time.
    let is_unproven = |daemon: &Daemon| !expected.started.contains(daemon) && run.host.has_just_started(*daemon);
    let unproven: Vec<Daemon> = expected.running.iter().copied().filter(is_unproven).collect();
    for &daemon in &unproven {
        if let Err(error) = readiness::wait_until_up(&run.host, &run.host.service(daemon)) {
            return Ok(Standing { verdict: None, fault: Some(Fault::of_crash(daemon, error)) });
        }
    }
    run.note(run.host.loaded_now(expected.started.iter().copied()))?;
    let must_stay = [unproven, expected.restarted.clone()].concat();
    if must_stay.contains(&Daemon::Minion) && expected.acceptance.is_none() {
        LinkProbe::new(&run.host).await_answer(FIRST_ANSWER_LIMIT)?;
    }
    let verdict = look_at_link(run, expected)?;
    let has_passed = verdict.as_ref().is_some_and(|verdict| verdict.check == Check::Passed);
    if must_stay.iter().any(|daemon| *daemon != Daemon::Minion || !has_passed) {
        clock::sleep(STEADY)?;
    }
    let standing = judge(&run.host, expected, verdict)?;
    run.host.disk.check()?;
    if let Some(verdict) = &standing.verdict {
        words::warn_of_doubts(verdict, &run.host, run.report);
    }
    Ok(standing)
}

/// A daemon that we have started is younger than we are. An older one has not read what we wrote.
fn find_old_process(host: &Host, expected: &Expected) -> Option<Fault> {
    let own = processes::own()?;
    let is_old = |daemon: &&Daemon| {
        let is_named_by_init = host.state(**daemon).process.is_some();
        is_named_by_init && host.processes.get(daemon).is_some_and(|process| process.start_time < own.start_time)
    };
    let service = host.service(*expected.started.iter().find(is_old)?);
    Some(Fault::of_step(readiness::trouble(host, &service, "was not restarted: its old process runs on")))
}

fn look_at_link(run: &mut Run, expected: &Expected) -> Result<Option<Verdict>> {
    let is_guarded =
        run.change().is_some_and(|change| change.orders.guard.is_some() && *change.state() == State::Awaiting);
    let Run { host, report, .. } = run;
    let is_new = expected.started.contains(&Daemon::Minion) || expected.restarted.contains(&Daemon::Minion);
    let mut probe = LinkProbe::new(host);
    probe.asks_for_version = is_new;
    if let Some(limit) = expected.acceptance {
        report.say(&format!("Waiting up to {} seconds for a master to accept the minion", limit.as_secs_f64().round()));
        let wait =
            |_: &mut LinkProbe, limit| admission::wait(host, limit, expected.token.is_some(), expected.may_be_pending);
        return probe.wait_until_checked(limit, is_guarded, wait).map(Some);
    }
    if !(expected.concerns_minion || expected.running.contains(&Daemon::Minion)) || !host.has(Daemon::Minion) {
        return Ok(None);
    }
    let limit = if host.state(Daemon::Master).running { LOCAL_LINK_CHECK_LIMIT } else { LINK_CHECK_LIMIT };
    let verdict = probe.look_briefly(limit)?;
    Ok(Some(if is_new || expected.check { probe.check(verdict)? } else { verdict }))
}

fn judge(host: &Host, expected: &Expected, mut verdict: Option<Verdict>) -> Result<Standing> {
    for &daemon in &expected.running {
        let of_minion = if daemon == Daemon::Minion { verdict.as_mut() } else { None };
        // A refused minion ends by itself, and that is reported as what it is.
        if of_minion.as_ref().is_some_and(|verdict| verdict.link.is_refused()) {
            continue;
        }
        let has_passed = of_minion.as_ref().is_some_and(|verdict| verdict.check == Check::Passed);
        let is_up = match host.processes.get(&daemon) {
            Some(process) if processes::is_alive(process) => continue,
            // Someone may have restarted it during a long wait.
            Some(_) => has_passed && readiness::is_running(host, &host.service(daemon))?,
            None => readiness::is_running(host, &host.service(daemon))?,
        };
        if !is_up {
            if let Some(verdict) = of_minion {
                *verdict = verdict.clone().of_ended_minion();
            }
            let fault = Fault::of_crash(daemon, readiness::died(host, &host.service(daemon)));
            return Ok(Standing { verdict, fault: Some(fault) });
        }
    }
    let fault = verdict.as_ref().and_then(|verdict| fault_of_link(host, expected, verdict));
    Ok(Standing { verdict, fault })
}

fn fault_of_link(host: &Host, expected: &Expected, verdict: &Verdict) -> Option<Fault> {
    if let Some(version) = &verdict.other_version {
        return Some(Fault::of_step(words::runs_another_salt(version, host).into()));
    }
    let must_be_accepted = expected.acceptance.is_some();
    if must_be_accepted && !host.system.booted && host.needs_restart(Daemon::Minion) {
        return Some(Fault {
            error: words::supervisor_must_restart(host).into(),
            crashed: None,
            is_only_the_link: true,
        });
    }
    let is_good_enough = verdict.link.is_healthy() || (expected.may_be_pending && verdict.link == Link::Pending);
    if !verdict.needs_repair() && (is_good_enough || !must_be_accepted) {
        return None;
    }
    let error = admission::explain(words::not_joined(verdict, host), expected.token, verdict).into();
    Some(if verdict.has_crashed() {
        Fault::of_crash(Daemon::Minion, error)
    } else {
        Fault { error, crashed: None, is_only_the_link: true }
    })
}
