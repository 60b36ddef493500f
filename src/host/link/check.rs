//! The check: logs and sockets show that a minion once connected, and only a job shows that it works now.

use std::time::Duration;

use anyhow::Result;

use super::LinkProbe;
use super::logged::log_text;
use super::reach::{Attempts, REACH_LIMIT};
use crate::model::daemon::Daemon;
use crate::model::link::{Cause, Check, Link, Verdict};
use crate::os::clock::{self, Stopwatch};
use crate::os::{probe, processes, signals};
use crate::salt::check::{self, Minion, Reply};
use crate::salt::log::Log;

/// A busy machine needs seconds for the job.
const LIMIT: Duration = Duration::from_secs(25);
/// The same, if we cannot reach the master ourselves. The minion might, from another address.
const LIMIT_IF_UNREACHABLE: Duration = Duration::from_secs(4);
/// Against a silent master a job's process lingers, so checks are no closer together than this.
const LEAST_INTERVAL: Duration = Duration::from_secs(10);

impl LinkProbe<'_> {
    /// Checks a minion that seems accepted, once.
    pub fn check(&mut self, verdict: Verdict) -> Result<Verdict> {
        if verdict.link == Link::Accepted { self.check_accepted(verdict, Duration::ZERO) } else { Ok(verdict) }
    }

    /// Has `wait` wait for an acceptance, and checks the minion. Does both again for as long as that may help.
    pub fn wait_until_checked(
        &mut self,
        limit: Duration,
        needs_proof: bool,
        mut wait: impl FnMut(&mut Self, Duration) -> Result<Verdict>,
    ) -> Result<Verdict> {
        let start = Stopwatch::start();
        let time_left = || limit.saturating_sub(start.elapsed());
        loop {
            let verdict = wait(self, time_left())?;
            if verdict.link != Link::Accepted {
                return Ok(verdict);
            }
            let began = Stopwatch::start();
            let mut verdict = self.check_accepted(verdict, time_left())?;
            if let (Check::Obstructed(why), true) = (&verdict.check, needs_proof) {
                verdict = verdict.clone().with(Check::Failed(Cause::NoProof(why.clone())));
            }
            let pause = LEAST_INTERVAL.saturating_sub(began.elapsed());
            if !verdict.may_pass_later() || time_left() <= pause {
                return Ok(verdict);
            }
            clock::sleep(pause)?;
        }
    }

    fn check_accepted(&mut self, verdict: Verdict, time_left: Duration) -> Result<Verdict> {
        let host = self.host;
        let has_python = host.salt_interpreter().is_some_and(|file| host.disk.exists(file));
        // A minion with its files at hand does that job without a master.
        let reads_local_files = self.settings.text("file_client").as_deref() == Some("local");
        let python = match host.salt_python(Daemon::Minion) {
            Some(python) if has_python && !reads_local_files => python,
            _ => return Ok(verdict),
        };
        let is_unreachable = self.closed_port(&verdict, None)?.is_some();
        let limit = if is_unreachable { time_left.clamp(LIMIT_IF_UNREACHABLE, LIMIT) } else { LIMIT };
        let process = host.main_process(Daemon::Minion)?;
        let config = host.other_minion_folder().unwrap_or(&host.layout.config);
        let minion = Minion { config, id: host.minion_id(), process: process.map(|process| process.id) };
        let ended = probe::run(check::command(python, minion, limit, self.asks_for_version));
        signals::check()?;
        let reply = match ended {
            Ok(ended) => Reply::parse(&ended.stdout).ok_or_else(|| {
                let last_line = ended.stderr.lines().last().unwrap_or_default();
                format!("Salt's Python {}: {last_line}", ended.how())
            }),
            Err(error) => Err(format!("{error:#}")),
        };
        let has_died = process.is_some_and(|process| !processes::is_alive(&process));
        let cause = match reply {
            _ if has_died => Cause::Died,
            Ok(Reply::Passed { other_version }) => match self.obstacle_to_published_jobs(&verdict, is_unreachable)? {
                Some(cause) => cause,
                None => return Ok(Verdict { other_version, ..verdict.with(Check::Passed) }),
            },
            Ok(Reply::Forbidden) => return Ok(verdict),
            Ok(Reply::NoBus) => return Ok(verdict.with(Check::Obstructed("its event bus does not answer".into()))),
            Err(why) => return Ok(verdict.with(Check::Obstructed(why))),
            Ok(Reply::Disk { folder, error }) => Cause::Disk { folder, error },
            Ok(Reply::Failed { process }) => {
                let error = Log::of(&log_text(host), &[process]).last_error();
                self.cause_of(&verdict, error, Cause::Error)?
            }
            Ok(Reply::TimedOut) => self.cause_of(&verdict, None, |_| Cause::Timeout(limit))?,
        };
        // The job may have made the minion sign in again, and so have brought a refusal to light.
        let now = self.look()?;
        let is_explained = !matches!(now.link, Link::Accepted | Link::Unknown);
        Ok(if is_explained { now } else { verdict }.with(Check::Failed(cause)))
    }

    fn cause_of(
        &mut self,
        verdict: &Verdict,
        error: Option<String>,
        otherwise: impl FnOnce(Option<String>) -> Cause,
    ) -> Result<Cause> {
        if let Some(failure) = self.closed_port(verdict, None)? {
            return Ok(Cause::Port(failure));
        }
        let running = self.host.processes_of(&self.host.service_as_run())?;
        let daemons_error = Log::of(&log_text(self.host), &running).last_error();
        let is_protocol = error.iter().chain(&daemons_error).any(|error| crate::salt::log::is_refused_protocol(error));
        Ok(if is_protocol { Cause::Protocol } else { otherwise(error) })
    }

    /// The check's job is a scheduled one, and so takes another way to the minion than the master's own.
    fn obstacle_to_published_jobs(&mut self, verdict: &Verdict, is_unreachable: bool) -> Result<Option<Cause>> {
        let is_in_force = !self.host.needs_restart(Daemon::Minion) && self.host.other_minion_folder().is_none();
        if let Some((key, wanted)) = self.settings.setting_that_stops_jobs().filter(|_| is_in_force) {
            return Ok(Some(Cause::Setting(format!("{} must be {wanted}", self.settings.describe(key)))));
        }
        Ok(if is_unreachable { None } else { self.closed_publish_port(verdict)?.map(Cause::Port) })
    }

    /// The job does not use the port on which the master's own jobs arrive, and a connection that a firewall has cut
    /// looks alive for minutes. A port counts as closed only after two tries, since one packet may be lost.
    fn closed_publish_port(&mut self, verdict: &Verdict) -> Result<Option<String>> {
        let port = self.settings.port("publish_port", 4505);
        let peers = self.peers(&self.host.processes_of(&self.host.service_as_run())?)?;
        if !peers.iter().any(|peer| peer.port() == port) || self.closed_port(verdict, Some(port))?.is_none() {
            return Ok(None);
        }
        self.attempts = Attempts::default();
        self.closed_port(verdict, Some(port))
    }

    /// Why a port cannot be reached, if that is so on every master that has accepted the minion. The default is each
    /// master's port for requests.
    fn closed_port(&mut self, verdict: &Verdict, port: Option<u16>) -> Result<Option<String>> {
        let accepting = verdict.links.iter().filter(|(_, link)| *link == Link::Accepted);
        let places: Vec<(&str, u16)> = accepting.map(|(master, _)| self.address(master)).collect();
        let reaches = clock::poll(REACH_LIMIT * 2, || {
            let reaches: Vec<_> =
                places.iter().map(|(name, usual)| self.attempts.latest(name, port.unwrap_or(*usual))).collect();
            Ok(reaches.iter().all(|reach| reach.is_known()).then_some(reaches))
        })?;
        let failures: Option<Vec<String>> = reaches.into_iter().flatten().map(|reach| reach.failure).collect();
        Ok(failures.filter(|failures| !failures.is_empty()).map(|failures| failures.join("; ")))
    }
}
