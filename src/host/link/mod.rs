//! How the running minion stands with each of its masters, told from its sockets and its log. No key is ever sent.

mod check;
mod evidence;
mod keys;
mod logged;
mod reach;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;

use self::evidence::{Contact, Evidence, Logged};
pub use self::keys::{
    empty_key_files, fingerprint, has_fingerprint_to_compare, is_accepted_here, master_finger, translated_finger,
    whole_fingerprints,
};
use self::logged::log_text;
pub use self::logged::{has_given_up, last_answer};
use self::reach::{Attempts, REACH_LIMIT};
use super::Host;
use crate::base::network::split_port;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
pub use crate::model::link::{Cause, Check, Link, Verdict};
use crate::model::service::State;
use crate::os::clock::{self, Stopwatch};
use crate::os::{probe, processes};
use crate::salt::Settings;
use crate::salt::log::Log;

/// How much longer a brief look goes on when the minion is just about to ask again.
const OVERTIME: Duration = Duration::from_secs(4);

pub struct LinkProbe<'a> {
    host: &'a Host,
    settings: Settings,
    /// `None` if we cannot know which masters the minion was started with.
    masters: Option<Vec<String>>,
    attempts: Attempts,
    /// The last look that found no subscription. One that is found later is newer than that.
    last_unsubscribed: Option<Stopwatch>,
    about_to_change: bool,
    /// Whether a minion that passes its check is also asked which Salt it runs.
    pub asks_for_version: bool,
}

impl<'a> LinkProbe<'a> {
    pub fn new(host: &'a Host) -> Self {
        let (settings, masters) = (host.settings(Daemon::Minion), host.minion_masters());
        Self {
            host,
            settings,
            masters,
            attempts: Attempts::default(),
            last_unsubscribed: None,
            about_to_change: false,
            asks_for_version: false,
        }
    }

    /// Looks until every master has answered, or `limit` has passed.
    pub fn look_briefly(&mut self, limit: Duration) -> Result<Verdict> {
        let host = self.host;
        let is_final = |verdict: &Verdict| {
            // A key that the master on this host holds will be accepted in a moment.
            let will_be_accepted = verdict.link == Link::Pending && is_accepted_here(host);
            let mut links = verdict.links.iter().map(|(_, link)| link).chain([&verdict.link]);
            !will_be_accepted && links.all(|link| *link != Link::Unknown)
        };
        let verdict = self.until(limit, is_final)?;
        if self.about_to_change && verdict.link == Link::Unknown { self.until(OVERTIME, is_final) } else { Ok(verdict) }
    }

    /// Looks until the minion has come as far as any master.
    pub fn await_answer(&mut self, limit: Duration) -> Result<()> {
        self.until(limit, |verdict| verdict.link != Link::Unknown).map(drop)
    }

    /// Looks until a master has accepted the minion, or none ever can.
    pub fn wait(&mut self, limit: Duration) -> Result<Verdict> {
        let verdict =
            self.until(limit.max(REACH_LIMIT), |verdict| verdict.link.is_healthy() || verdict.link.is_hopeless())?;
        // The other masters may be a moment behind the first.
        if verdict.link == Link::Accepted && verdict.links.len() > 1 {
            self.look_briefly(REACH_LIMIT * 2)
        } else {
            Ok(verdict)
        }
    }

    /// As `wait`, but a master that has the key as pending ends it too.
    pub fn wait_for_any_answer(&mut self, limit: Duration) -> Result<Verdict> {
        let is_answer = |link: &Link| link.is_healthy() || link.is_hopeless() || *link == Link::Pending;
        self.until(limit.max(REACH_LIMIT), |verdict| is_answer(&verdict.link))
    }

    fn until(&mut self, limit: Duration, is_final: impl Fn(&Verdict) -> bool) -> Result<Verdict> {
        let mut verdict = Verdict::best_of(Vec::new());
        clock::poll(limit, || {
            verdict = self.look()?;
            Ok(is_final(&verdict).then_some(()))
        })?;
        if verdict.link == Link::Rejected && keys::filed_here(self.host, "minions_denied").is_some() {
            verdict = Verdict::for_all(self.masters.as_deref().unwrap_or_default(), Link::Denied);
        }
        Ok(verdict)
    }

    fn look(&mut self) -> Result<Verdict> {
        let (host, service) = (self.host, self.host.service_as_run());
        let state = if host.has(Daemon::Minion) { host.state_now(&service)? } else { State::default() };
        // A minion that is being stopped keeps its connections for a while.
        let running = if state.restarting { Vec::new() } else { processes::of(&service, state.process)? };
        let is_running = state.running || !running.is_empty();
        let peers = self.peers(&running)?;
        let text = log_text(host);
        let log = Log::of(&text, &running);

        let mut verdict = match self.masters.clone() {
            masters if !is_running => {
                let last = log.answers().into_iter().next().map(|answer| answer.link);
                let (masters, link) =
                    (masters.unwrap_or_default(), last.filter(Link::is_refused).unwrap_or(Link::Stopped));
                // The log does not say which of several masters refused it.
                let each = if masters.len() == 1 { link.clone() } else { Link::Stopped };
                Verdict { link, ..Verdict::for_all(&masters, each) }
            }
            Some(masters) if masters.is_empty() && self.has_no_master() => Verdict::for_all(&[], Link::Masterless),
            Some(masters) if !masters.is_empty() => self.weigh(&masters, &peers, &log),
            _ => {
                let masters = self.names_of(&peers);
                self.weigh(&masters, &peers, &log)
            }
        };
        if matches!(verdict.link, Link::Unknown | Link::Stopped) {
            verdict.log_error = log.last_error();
        }
        Ok(verdict)
    }

    /// An empty list of masters otherwise means that a function of the user's chooses them.
    fn has_no_master(&self) -> bool {
        self.settings.is_masterless() || self.host.needs_restart(Daemon::Minion)
    }

    fn weigh(&mut self, masters: &[String], peers: &[SocketAddr], log: &Log) -> Verdict {
        let contacts: Vec<Contact> = masters.iter().map(|master| self.contact(master, masters, peers)).collect();
        if !contacts.contains(&Contact::Subscribed) {
            self.last_unsubscribed = Some(Stopwatch::start());
        }
        let age_of = |path: &std::path::Path| {
            Duration::try_from(clock::now().duration_since(self.host.disk.modified_at(path)?)).ok()
        };
        let log_age = age_of(&self.host.log_of(Daemon::Minion)).unwrap_or_default();
        // Salt caches the master's key when the minion is first accepted.
        let first_accepted = age_of(&self.settings.pki().join("minion_master.pub"));
        let logged = log.answers().into_iter().map(|answer| Logged {
            link: answer.link,
            master: answer.master.and_then(|named| {
                masters.iter().find(|master| **master == named || split_port(master).0 == named).cloned()
            }),
            age: log_age + answer.before_last_entry,
        });
        let seconds =
            |key| self.settings.text(key).and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
        let shortest = seconds("acceptance_wait_time").unwrap_or(Duration::from_secs(10));
        // The wait doubles with each answer, up to the longest.
        let doubled = shortest.saturating_mul(2u32.saturating_pow(log.answers().len() as u32));
        let longest = seconds("acceptance_wait_time_max").unwrap_or_default().clamp(shortest, doubled);
        let evidence = Evidence {
            masters: masters.iter().cloned().zip(contacts).collect(),
            logged: logged.collect(),
            accepted_ago: [first_accepted, self.last_unsubscribed.map(Stopwatch::elapsed)].into_iter().flatten().min(),
            retry: (shortest, longest),
            retries_when_rejected: self.settings.is_on("rejected_retry"),
            fails_over: self.settings.text("master_type").as_deref() == Some("failover"),
        }
        .without_outdated_answers(first_accepted);
        self.about_to_change = evidence.is_about_to_change();
        evidence.verdict()
    }

    fn contact(&mut self, master: &str, masters: &[String], peers: &[SocketAddr]) -> Contact {
        let (name, port) = self.address(master);
        let mut peers = peers.to_vec();
        // With one master every connection is to that one, even if its name now resolves to something else.
        if masters.len() > 1 {
            let addresses = self.attempts.latest(name, port).addresses;
            peers.retain(|peer| addresses.contains(&peer.ip()));
        }
        let request_ports: Vec<u16> = masters.iter().map(|master| self.address(master).1).collect();
        let is_asking = peers.iter().any(|peer| peer.port() == port);
        let shares_its_host = masters.iter().any(|other| other != master && self.address(other).0 == name);
        if (is_asking || !shares_its_host)
            && peers.iter().any(|peer| self.is_subscription(peer, &peers, &request_ports))
        {
            return Contact::Subscribed;
        }

        // A minion that has been accepted and does not subscribe may be cut off from the publish port. Only a master
        // that has not moved its other port is likely to have that one where we expect it.
        let was_accepted = self.host.disk.exists(self.settings.pki().join("minion_master.pub"));
        let failure = match is_asking {
            true if was_accepted && port == 4506 => {
                self.attempts.latest(name, self.settings.port("publish_port", 4505)).failure
            }
            true => None,
            false => self.attempts.latest(name, port).failure,
        };
        failure.map_or(if is_asking { Contact::Asking } else { Contact::None }, Contact::Unreachable)
    }

    /// The master tells the minion its publish port, so any second port on a master's address counts too.
    fn is_subscription(&self, peer: &SocketAddr, peers: &[SocketAddr], request_ports: &[u16]) -> bool {
        let is_beside_requests =
            peers.iter().any(|other| other.ip() == peer.ip() && request_ports.contains(&other.port()));
        // With `ipc_mode: tcp` the minion also talks to itself.
        let own_bus = [self.settings.port("tcp_pub_port", 4510), self.settings.port("tcp_pull_port", 4511)];
        let is_other_port = !request_ports.contains(&peer.port()) && !own_bus.contains(&peer.port());
        let is_to_itself = peer.ip().is_loopback() && self.settings.text("ipc_mode").as_deref() == Some("tcp");
        is_other_port
            && (peer.port() == self.settings.port("publish_port", 4505) || (is_beside_requests && !is_to_itself))
    }

    /// The masters behind the minion's connections: by a name that we know of, or else by their address.
    fn names_of(&mut self, peers: &[SocketAddr]) -> Vec<String> {
        let remembered = self.host.receipt.loaded.get(&Daemon::Minion).map(|loaded| loaded.masters.clone());
        let known = [self.settings.masters(), remembered.unwrap_or_default()].concat();
        let ports = [self.settings.port("publish_port", 4505), self.settings.port("master_port", 4506)];
        let mut names = Vec::new();
        for peer in peers.iter().filter(|peer| ports.contains(&peer.port())) {
            let is_there = |master: &&String| {
                let places = crate::os::net::resolve(self.address(master).0, 0).unwrap_or_default();
                places.iter().any(|place| place.ip().to_canonical() == peer.ip())
            };
            names.push(known.iter().find(is_there).cloned().unwrap_or_else(|| peer.ip().to_string()));
        }
        names.sort();
        names.dedup();
        names
    }

    fn address<'m>(&self, master: &'m str) -> (&'m str, u16) {
        let (name, port) = split_port(master);
        (name, port.and_then(|port| port.parse().ok()).unwrap_or(self.settings.port("master_port", 4506)))
    }

    /// Where a process's own sockets cannot be seen, the host's stand for them.
    fn peers(&self, running: &[i32]) -> Result<Vec<SocketAddr>> {
        if processes::VISIBLE {
            return Ok(processes::sockets(running).peers);
        }
        let table = probe::output(Command::new("netstat").arg("-an"))?;
        let peer = |line: &str| {
            let (address, port) = line.split_whitespace().nth(4)?.rsplit_once('.')?;
            Some(SocketAddr::new(address.parse().ok()?, port.parse().ok()?))
        };
        let ports = [self.settings.port("publish_port", 4505), self.settings.port("master_port", 4506)];
        Ok(table
            .lines()
            .filter(|line| line.contains("ESTABLISHED"))
            .filter_map(peer)
            .filter(|peer| ports.contains(&peer.port()))
            .collect())
    }
}
