//! How the minion stands with its master, told from its sockets and its log. No key is ever sent.

mod reach;

use std::time::Duration;

use anyhow::Result;

pub use crate::model::link::Link;

use crate::base::network::split_port;
use crate::host::Host;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::os::clock::{self, Stopwatch};
use crate::os::files;
use crate::os::probe;
use crate::os::processes;
use crate::salt::Settings;
use crate::salt::keys;
use crate::salt::log;

const REACH_LIMIT: Duration = Duration::from_millis(1500);
const LOG_TAIL: u64 = 256 * 1024;

fn key(host: &Host, name: &str) -> Option<String> {
    host.disk.text(host.settings(Daemon::Minion).pki().join(name))
}

pub fn fingerprint(host: &Host) -> Option<String> {
    Some(keys::fingerprint(&key(host, "minion.pub")?))
}

/// The same key's, as Salt 3008's `salt-key` prints it.
pub fn whole_fingerprint(host: &Host) -> Option<String> {
    Some(keys::whole_fingerprint(&key(host, "minion.pub")?))
}

/// The `master_finger` that the minion wants, if it has met the right master but was given `salt-key`'s form.
pub fn translated_finger(host: &Host) -> Option<String> {
    keys::translated(&host.settings(Daemon::Minion).text("master_finger")?, &key(host, "minion_master.pub")?)
}

pub fn is_accepted_here(host: &Host) -> bool {
    is_filed_here(host, "minions")
}

/// Whether the master on this host has this minion's key in that folder.
fn is_filed_here(host: &Host, folder: &str) -> bool {
    let disk = &host.disk;
    let [minion, master] = [Daemon::Minion, Daemon::Master].map(|daemon| host.settings(daemon));
    let filed = minion.id().and_then(|id| disk.text(master.pki().join(folder).join(id)));
    filed.zip(disk.text(minion.pki().join("minion.pub"))).is_some_and(|(filed, own)| filed.contains(own.trim()))
}

/// Whether the minion's key was refused. Such a minion lingers for up to 20 seconds, but never asks again.
pub fn has_given_up(host: &Host, running: &[i32]) -> bool {
    let watch = Watch::new(host);
    watch.settings.setters("rejected_retry").next().is_none()
        && matches!(watch.logged(running), Some(Link::Rejected | Link::Denied))
}

/// A master's name or address, and a port.
type Address = (String, u16);

struct Attempt {
    at: Stopwatch,
    addresses: Vec<Address>,
    failure: Option<String>,
}

pub struct Watch<'a> {
    host: &'a Host,
    settings: Settings,
    last_attempt: Option<Attempt>,
}

impl<'a> Watch<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, settings: host.settings(Daemon::Minion), last_attempt: None }
    }

    /// Looks until there is an answer, or `limit` has passed. A key that our own master holds will be accepted soon.
    pub fn look_briefly(&mut self, limit: Duration) -> Result<Link> {
        let host = self.host;
        self.until(limit, |link| *link != Link::Unknown && (*link != Link::Pending || !is_accepted_here(host)))
    }

    /// Looks until the minion is accepted, or never can be.
    pub fn wait(&mut self, limit: Duration) -> Result<Link> {
        self.until(limit, |link| link.is_healthy() || link.is_refused() || *link == Link::Stopped)
    }

    fn until(&mut self, limit: Duration, is_final: impl Fn(&Link) -> bool) -> Result<Link> {
        let (mut link, deadline) = (Link::Unknown, (Stopwatch::start(), limit.max(REACH_LIMIT)));
        clock::poll(limit, || {
            link = self.look(deadline);
            Ok(is_final(&link).then_some(()))
        })?;
        Ok(link)
    }

    fn look(&mut self, deadline: (Stopwatch, Duration)) -> Link {
        let service = self.host.service(Daemon::Minion);
        let running = processes::of(&service);
        if running.is_empty()
            && !(self.host.has(Daemon::Minion)
                && self.host.system.init.state(&service, &self.host.disk).is_ok_and(|state| state.running))
        {
            return self.logged(&[]).filter(Link::is_refused).unwrap_or(Link::Stopped);
        }
        if self.settings.is_masterless() {
            return Link::Masterless;
        }
        let (subscribed, connected) = self.connections(&running);
        match self.logged(&running) {
            _ if subscribed => Link::Accepted,
            Some(refused) if refused.is_refused() => refused,
            logged => match self.reach(connected, deadline) {
                Some(cause) => Link::Unreachable(cause),
                None => logged.filter(|link| *link == Link::Pending).unwrap_or(Link::Unknown),
            },
        }
    }

    /// Only an accepted minion subscribes to the master's publish port, whose number the master tells it.
    fn connections(&self, running: &[i32]) -> (bool, bool) {
        let publish_port = self.settings.port("publish_port", 4505);
        if !processes::VISIBLE {
            let table = probe::output(Command::new("netstat").arg("-an")).unwrap_or_default();
            let established = table.lines().filter(|line| line.contains("ESTABLISHED"));
            return (
                established
                    .filter_map(|line| line.split_whitespace().nth(4))
                    .any(|peer| peer.ends_with(&format!(".{publish_port}"))),
                false,
            );
        }
        let ports: Vec<u16> = self.addresses().into_iter().map(|(_, port)| port).collect();
        let (requests, others): (Vec<_>, Vec<_>) =
            processes::sockets(running).peers.into_iter().partition(|peer| ports.contains(&peer.port()));
        // With `ipc_mode: tcp` the minion also talks to itself.
        let own_bus = [self.settings.port("tcp_pub_port", 4510), self.settings.port("tcp_pull_port", 4511)];
        let beside_requests = |peer: &std::net::SocketAddr| {
            requests.iter().any(|request| request.ip() == peer.ip()) && !own_bus.contains(&peer.port())
        };
        (
            self.has_master_key() && others.iter().any(|peer| peer.port() == publish_port || beside_requests(peer)),
            !requests.is_empty(),
        )
    }

    /// It is cached when the minion is first accepted.
    fn has_master_key(&self) -> bool {
        self.host.disk.exists(self.settings.pki().join("minion_master.pub"))
    }

    fn addresses(&self) -> Vec<Address> {
        let usual = self.settings.port("master_port", 4506);
        let address = |master: &String| {
            (split_port(master).0.into(), split_port(master).1.and_then(|port| port.parse().ok()).unwrap_or(usual))
        };
        self.settings.masters().iter().map(address).collect()
    }

    /// Why no master can be reached, if none can. An answer serves for a while, to spare the master.
    fn reach(&mut self, connected: bool, deadline: (Stopwatch, Duration)) -> Option<String> {
        let addresses = if connected { self.publishers()? } else { self.addresses() };
        let has_time = deadline.0.elapsed() + REACH_LIMIT < deadline.1 || (!connected && self.last_attempt.is_none());
        let is_fresh = |last: &Attempt| last.addresses == addresses && last.at.elapsed() < Duration::from_secs(2);
        if has_time && !self.last_attempt.as_ref().is_some_and(is_fresh) {
            let failure = reach::try_connect(&addresses);
            self.last_attempt = Some(Attempt { at: Stopwatch::start(), addresses: addresses.clone(), failure });
        }
        self.last_attempt.as_ref().filter(|last| last.addresses == addresses)?.failure.clone()
    }

    /// Where an accepted minion subscribes. A master that has moved one of its ports may well have moved the other.
    fn publishers(&self) -> Option<Vec<Address>> {
        let publisher = |(master, port)| (port == 4506).then(|| (master, self.settings.port("publish_port", 4505)));
        self.has_master_key().then(|| self.addresses().into_iter().map(publisher).collect())?
    }

    /// The last verdict in the log from one of the `running` processes; with none, from the last to have written.
    pub fn logged(&self, running: &[i32]) -> Option<Link> {
        let path = self.settings.path("log_file", "/var/log/salt/minion".as_ref());
        let link = log::verdict(&files::tail(&path, LOG_TAIL).ok()?, running)?;
        let denied = link == Link::Rejected && is_filed_here(self.host, "minions_denied");
        Some(if denied { Link::Denied } else { link })
    }
}
