//! Decides whether a claim is false. What the evidence leaves open, or what may have changed since, passes.

use super::claims::Claim;
use super::look::{self, Filing, Filings, Look};
use super::{Memory, host_at};

/// How long a minion on a loaded machine may take to act on something, in seconds.
const SLACK: f64 = 20.0;
/// How long it may take to log the answer that a master has just given.
const MOMENT: f64 = 3.0;

pub struct Evidence<'a> {
    pub host: &'a str,
    pub look: &'a Look,
    /// What was seen after earlier runs.
    pub memory: &'a Memory,
    /// What changed after this time may have changed after the program looked.
    pub said_at: f64,
    /// The ids that the run itself named.
    pub ids: Vec<String>,
}

fn unless(holds: bool, truth: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(truth()) }
}

fn same_key(one: &str, other: &str) -> bool {
    let packed = |key: &str| key.split_whitespace().collect::<String>();
    !other.is_empty() && packed(one).contains(&packed(other))
}

/// Salt does not know the packager's count in `3008.1-1`.
fn same_version(said: &str, real: &str) -> bool {
    said == real || said.split_once('-').is_some_and(|(release, _)| release == real)
}

impl Evidence<'_> {
    /// The error says what is true instead.
    pub fn judge(&self, claim: &Claim) -> Result<(), String> {
        match claim {
            Claim::Version(version) => self.installed_version(version),
            Claim::Id(id) => self.id(id),
            Claim::Runs { version, id } => self.runs(version, id.as_deref()),
            Claim::Link { link, master } => self.link(link, master.as_deref()),
            Claim::NoRestartNeeded => self.no_restart_needed(),
            // That takes a job, which is sent once and only when all else holds.
            Claim::Works(_) => Ok(()),
        }
    }

    fn files_changed_since(&self) -> bool {
        self.look.files_changed > self.said_at
    }

    /// Whether the daemon that runs now already ran when the program looked.
    fn is_same_daemon(&self) -> bool {
        self.look.bus.as_ref().is_some_and(|bus| bus.opened < self.said_at)
    }

    /// The version that was installed when the running daemon was first seen.
    fn running_version(&self) -> Option<&str> {
        self.memory.versions.get(&self.look.bus.as_ref()?.inode).map(String::as_str)
    }

    fn installed_version(&self, said: &str) -> Result<(), String> {
        // A package manager that was cut off leaves a package with no commands.
        let holds = self.look.version().is_none_or(|real| same_version(said, real)) || self.files_changed_since();
        unless(holds, || format!("Salt's own word for its version is {}", self.look.version().unwrap()))
    }

    fn id(&self, said: &str) -> Result<(), String> {
        let look = self.look;
        // A refused minion closes its event socket and then lingers, under an id that its files once gave.
        let may_linger = look.bus.is_none() && look.was_ever_refused && self.some_minion_runs().is_ok();
        let holds = look.id().is_none_or(|id| id == said)
            || look.runs_as(said) == Some(true)
            || (may_linger && self.memory.ids.contains(said));
        unless(holds || self.files_changed_since(), || format!("Salt's loader gives the id {}", look.setting("id")))
    }

    fn runs(&self, version: &str, id: Option<&str>) -> Result<(), String> {
        self.some_minion_runs()?;
        match self.running_version() {
            Some(real) => unless(same_version(version, real), || format!("the daemon has run since Salt was {real}"))?,
            None => self.installed_version(version)?,
        }
        let Some(id) = id else { return Ok(()) };
        let has_another = self.is_same_daemon() && self.look.runs_as(id) == Some(false);
        unless(!has_another, || "the daemon's event socket is named after another id".into())?;
        self.id(id)
    }

    fn some_minion_runs(&self) -> Result<(), String> {
        unless(self.look.has_process || self.look.last_active > self.said_at - SLACK, || "no minion runs".into())
    }

    fn no_restart_needed(&self) -> Result<(), String> {
        if !self.is_same_daemon() || self.files_changed_since() {
            return Ok(());
        }
        let has_another_id = self.look.id().is_some_and(|id| self.look.runs_as(id) == Some(false));
        unless(!has_another_id, || "the daemon has another id than its files give".into())?;
        let versions = self.running_version().zip(self.look.version());
        unless(versions.is_none_or(|(running, installed)| running == installed), || {
            format!("the running and the installed version are {:?}", versions.unwrap())
        })
    }

    fn link(&self, link: &str, master: Option<&str>) -> Result<(), String> {
        let look = self.look;
        let is_stale = look.bus.as_ref().is_some_and(|bus| bus.opened < look.files_changed);
        match link {
            "unknown" => return Ok(()),
            "stopped" => {
                let holds = !self.is_same_daemon() || look::is_between_states(self.host);
                return unless(holds, || "a minion listens on its event socket".into());
            }
            "masterless" => {
                let is_local = look.setting("file_client") == "local" && look.setting("use_master_when_local") != true;
                let holds = is_local || look.setting("master_type") == "disable" || look.id().is_none() || is_stale;
                return unless(holds, || format!("Salt's loader gives the masters {:?}", look.masters));
            }
            "accepted" | "pending" => self.some_minion_runs()?,
            _ => (),
        }
        let addresses = match master {
            Some(name) => vec![look.addresses[name].clone()],
            None => self.addresses_in_use(),
        };
        let mut truths = Vec::new();
        for address in addresses {
            let verdict = match address {
                Some(address) => self.link_with(link, &address),
                None => unless(link == "unreachable", || "the master's name does not resolve".into()),
            };
            let Err(truth) = verdict else { return Ok(()) };
            truths.push(truth);
        }
        unless(truths.is_empty(), || truths.join("; "))
    }

    /// A daemon that is older than its files may use other masters than they name.
    fn addresses_in_use(&self) -> Vec<Option<String>> {
        let look = self.look;
        let connected = look.connections.iter().filter(|connection| [4505, 4506].contains(&connection.port));
        let mut addresses: Vec<_> = connected.map(|connection| Some(connection.address.clone())).collect();
        addresses.extend(look.masters.iter().map(|name| look.addresses[name].clone()));
        addresses.sort();
        addresses.dedup();
        addresses
    }

    /// The running daemon's id, or else all that it may have had.
    fn possible_ids(&self) -> Vec<String> {
        let mut ids = self.ids.clone();
        ids.extend(self.memory.ids.iter().cloned().chain(self.look.id().map(String::from)));
        let running = ids.iter().find(|id| self.is_same_daemon() && self.look.runs_as(id) == Some(true));
        running.map_or(ids.clone(), |id| vec![id.clone()])
    }

    fn filings_at(&self, address: &str) -> Option<Filings> {
        let master = if address.starts_with("127.") { self.host.into() } else { host_at(address)? };
        let folder = if master == self.host { &self.look.folder } else { "/etc/salt" };
        Filings::on(&master, folder, &self.possible_ids())
    }

    fn link_with(&self, link: &str, address: &str) -> Result<(), String> {
        let look = self.look;
        let subscription = look.subscription(address);
        let earlier = self.memory.last.as_ref().and_then(|last| last.subscription(address));
        if link == "unreachable" {
            let is_connected = subscription.is_some() && subscription == earlier;
            return unless(!is_connected || !look::reaches_both_ports(self.host, address), || {
                format!("the minion has been subscribed to {address} all along")
            });
        }
        let Some(Filings { own_key, filed }) = self.filings_at(address) else { return Ok(()) };
        let is_ours = |filing: &&Filing| same_key(&filing.key, &look.key);
        let ours_in = |folder: &str| filed.iter().filter(is_ours).find(|filing| filing.folder == folder);
        let seconds = |name: &str| look.setting(name).as_f64().unwrap_or(10.0);
        let between_requests = seconds("acceptance_wait_time").max(seconds("acceptance_wait_time_max"));
        let is_news = |filing: &Filing| filing.since > self.said_at - between_requests - SLACK;
        let has_long_joined = subscription.is_some() && ours_in("minions").is_some_and(|filing| !is_news(filing));

        let holds = match link {
            // A minion learns that its key was deleted only when it next signs in, which makes it pending again.
            "accepted" => match ours_in("minions_pre") {
                _ if look.master_key.is_empty() && subscription.is_none() => false,
                Some(pending) if ours_in("minions").is_none() => pending.since > self.said_at - MOMENT,
                _ => ours_in("minions").is_some() || subscription.is_some(),
            },
            // It learns of a decision only when it next asks.
            "pending" if filed.is_empty() => look.connections.iter().any(|connection| connection.address == address),
            "pending" => filed.iter().any(|filing| filing.folder == "minions_pre" || is_news(filing)),
            // A refused minion never asks again, so its last answer stands when the master has changed its mind.
            "rejected" | "denied" => {
                let is_refusal = |filing: &Filing| ["minions_rejected", "minions_denied"].contains(&&*filing.folder);
                filed.iter().any(is_refusal) || (look.was_ever_refused && !has_long_joined)
            }
            "untrusted" => {
                let has_finger = look.setting("master_finger").as_str().is_some_and(|finger| !finger.is_empty());
                let checks_more = has_finger || look.setting("verify_master_pubkey_sign") == true;
                checks_more || !same_key(&own_key, &look.master_key) || !has_long_joined
            }
            _ => return Err("the reference has no such link".into()),
        };
        unless(holds, || {
            let describe = |filing: &Filing| {
                let whose = if is_ours(&filing) { "this" } else { "another" };
                format!("{whose} key in {} for {:.0} s", filing.folder, self.said_at - filing.since)
            };
            let (keys, ids) = (filed.iter().map(describe).collect::<Vec<_>>(), self.possible_ids());
            format!("for {ids:?} the master {address} has {keys:?}, and the subscription to it is {subscription:?}")
        })
    }
}
