//! Where each master is, and whether its port answers. Nothing is sent.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::os::clock::Stopwatch;
use crate::os::net;

/// A master that is silent for this long counts as unreachable.
pub const REACH_LIMIT: Duration = Duration::from_millis(1500);
/// An answer serves for this long, to spare the master.
const REPEAT_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Reach {
    pub addresses: Vec<IpAddr>,
    /// Why the port cannot be reached. `None` if it can, or if that is not known yet.
    pub failure: Option<String>,
}

impl Reach {
    pub fn is_known(&self) -> bool {
        self.failure.is_some() || !self.addresses.is_empty()
    }
}

struct Attempt {
    began: Stopwatch,
    /// Set as soon as the name has resolved.
    addresses: Arc<OnceLock<Vec<IpAddr>>>,
    outcome: Arc<OnceLock<Reach>>,
    earlier: Reach,
}

/// Each attempt has a thread, since a resolver takes no time limit.
#[derive(Default)]
pub struct Attempts(BTreeMap<(String, u16), Attempt>);

impl Attempts {
    /// Returns at once, with the latest that is known.
    pub fn latest(&mut self, host: &str, port: u16) -> Reach {
        let attempt = self.0.entry((host.into(), port)).or_insert_with(|| Attempt::begin(host, port, Reach::default()));
        match attempt.outcome.get().cloned() {
            Some(reach) => {
                if attempt.began.elapsed() > REPEAT_AFTER {
                    *attempt = Attempt::begin(host, port, reach.clone());
                }
                reach
            }
            None if attempt.began.elapsed() < REACH_LIMIT => attempt.earlier.clone(),
            None => match attempt.addresses.get().cloned() {
                Some(addresses) => {
                    Reach { addresses, failure: Some(format!("{host} does not answer on port {port}: timed out")) }
                }
                None => Reach {
                    failure: Some(format!("the name {host} does not resolve: no name server has answered")),
                    ..attempt.earlier.clone()
                },
            },
        }
    }
}

impl Attempt {
    fn begin(host: &str, port: u16, earlier: Reach) -> Self {
        let (host, outcome) = (host.to_string(), Arc::<OnceLock<Reach>>::default());
        let addresses = Arc::<OnceLock<Vec<IpAddr>>>::default();
        let (slot, resolved) = (outcome.clone(), addresses.clone());
        std::thread::spawn(move || slot.set(try_connect(&host, port, &resolved)));
        Self { began: Stopwatch::start(), addresses, outcome, earlier }
    }
}

fn try_connect(host: &str, port: u16, resolved: &OnceLock<Vec<IpAddr>>) -> Reach {
    let Ok(places) = net::resolve(host, port) else {
        return Reach { addresses: Vec::new(), failure: Some(format!("the name {host} does not resolve")) };
    };
    let addresses = resolved.get_or_init(|| places.iter().map(|place| place.ip().to_canonical()).collect()).clone();
    let error = net::try_connect(&places, REACH_LIMIT * 2).err();
    let why = error.map(|error| match error.kind() {
        // Linux gives these for a route of the type `blackhole` or `prohibit`, and for its own firewall.
        ErrorKind::InvalidInput | ErrorKind::PermissionDenied => "this host's routes or firewall forbid it".into(),
        other => other.to_string(),
    });
    Reach { addresses, failure: why.map(|why| format!("{host} does not answer on port {port}: {why}")) }
}
