//! Watches what a run has started, and says whether it works.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::control::{self, Wanted};
use super::{admission, master_finger, words};
use crate::engine::{Performer, Run};
use crate::host::link::{self, Link, LinkProbe, Verdict};
use crate::host::{Host, readiness};
use crate::model::daemon::Daemon;
use crate::model::step::{Phase, Steps};
use crate::model::token::Token;
use crate::os::clock;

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
}

/// The fields of `--json` that describe the host after a run.
#[derive(Default, Serialize)]
pub struct HostFields {
    salt_version: Option<String>,
    id: Option<String>,
    link: Option<&'static str>,
    links: Option<serde_json::Value>,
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
    let translation = master_finger::translate(&run.host);
    if !is_untrusted || !may_restart || translation.is_empty() {
        return Ok(standing);
    }
    run.perform(&translation)?;
    run.look_again(None)?;
    let mut restart = Steps::new(Phase::Start);
    control::bring(&run.host, &[Daemon::Minion], Wanted::StartedAnew, &mut restart);
    run.perform(&restart)?;
    look(run, &Expected { started: vec![Daemon::Minion], ..expected.clone() })
}

fn look(run: &mut Run, expected: &Expected) -> Result<Standing> {
    run.look_again(None)?;
    run.note(run.host.loaded_now(expected.started.iter().copied()))?;
    if expected.restarted.contains(&Daemon::Minion) && expected.acceptance.is_none() {
        LinkProbe::new(&run.host).await_answer(FIRST_ANSWER_LIMIT)?;
    }
    let verdict = look_at_link(run, expected)?;
    if !expected.restarted.is_empty() {
        clock::sleep(STEADY)?;
    }
    let fault = find_fault(run, expected, verdict.as_ref())?;
    run.host.disk.check()?;
    Ok(Standing { verdict, fault })
}

fn look_at_link(run: &mut Run, expected: &Expected) -> Result<Option<Verdict>> {
    let Run { host, report, .. } = run;
    if let Some(limit) = expected.acceptance {
        report.say(&format!("Waiting up to {} seconds for a master to accept the minion", limit.as_secs_f64().round()));
        return admission::wait(host, limit, expected.token.is_some(), expected.may_be_pending).map(Some);
    }
    if !(expected.concerns_minion || expected.running.contains(&Daemon::Minion)) || !host.has(Daemon::Minion) {
        return Ok(None);
    }
    let limit = if host.state(Daemon::Master).running { LOCAL_LINK_CHECK_LIMIT } else { LINK_CHECK_LIMIT };
    LinkProbe::new(host).look_briefly(limit).map(Some)
}

fn find_fault(run: &Run, expected: &Expected, verdict: Option<&Verdict>) -> Result<Option<Fault>> {
    let host = &run.host;
    // A refused minion ends by itself, and that is reported as what it is.
    let is_refused = |daemon| daemon == Daemon::Minion && verdict.is_some_and(|verdict| verdict.link.is_refused());
    for &daemon in expected.running.iter().filter(|daemon| run.changed && !is_refused(**daemon)) {
        let service = host.service(daemon);
        if !readiness::is_running(host, &service)? {
            return Ok(Some(Fault {
                error: readiness::died(host, &service),
                crashed: Some(daemon),
                is_only_the_link: false,
            }));
        }
    }
    let Some(verdict) = verdict else { return Ok(None) };
    let has_given_up = matches!(verdict.link, Link::Broken(_));
    let is_good_enough = verdict.link.is_healthy() || (expected.may_be_pending && verdict.link == Link::Pending);
    if !has_given_up && !verdict.link.is_refused() && (is_good_enough || expected.acceptance.is_none()) {
        return Ok(None);
    }
    let error = admission::explain(words::not_joined(verdict, host), expected.token, verdict).into();
    Ok(Some(Fault { error, crashed: has_given_up.then_some(Daemon::Minion), is_only_the_link: !has_given_up }))
}
