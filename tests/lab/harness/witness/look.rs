//! What Salt, the kernel and the masters' key folders show. The scripts beside this file gather it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::harness::shell::run_in;

/// Which Salt of a host a run was about.
#[derive(Clone, Default)]
pub struct Place {
    pub under_prefix: bool,
    /// The configuration's folder, if it is not the usual one.
    pub folder: Option<String>,
}

/// A host's minion at one moment. Times are seconds since 1970.
#[derive(Clone, Debug, Deserialize)]
pub struct Look {
    pub folder: String,
    /// Of the configuration and of Salt's files. While it stays the same, Salt is not asked again.
    digest: String,
    /// What `ask_salt.py` printed; null if Salt could not run it.
    salt: Value,
    /// When Salt or its configuration last changed.
    pub files_changed: f64,
    pub code_changed: f64,
    pub key: String,
    /// The master's key that the minion has cached.
    pub master_key: String,
    /// Whether any minion runs on the host, under any prefix.
    pub has_process: bool,
    pub bus: Option<EventBus>,
    /// When the minion last wrote to its log or its sockets' folder.
    pub last_active: f64,
    pub was_ever_refused: bool,
    pub connections: Vec<Connection>,
    pub masters: Vec<String>,
    /// Of `masters`, and of the names that were asked about.
    pub addresses: BTreeMap<String, Option<String>>,
}

/// The socket that a running minion listens on. Another inode means another daemon.
#[derive(Clone, Debug, Deserialize)]
pub struct EventBus {
    pub inode: u64,
    id_hash: String,
    pub opened: f64,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Connection {
    pub address: String,
    pub port: u16,
    inode: u64,
}

/// What a master has filed under a minion's id.
#[derive(Debug, Deserialize)]
pub struct Filings {
    pub own_key: String,
    pub filed: Vec<Filing>,
}

#[derive(Debug, Deserialize)]
pub struct Filing {
    pub folder: String,
    pub since: f64,
    pub key: String,
}

impl Look {
    /// `None` if the host is down, or it is not clear which prefix is meant.
    pub fn at(host: &str, place: &Place, names: &[String], earlier: Option<&Look>) -> Option<Self> {
        let question = json!({
            "under_prefix": place.under_prefix,
            "folder": place.folder,
            "names": names,
            "known_digest": earlier.map(|look| &look.digest),
            "known_salt": earlier.map(|look| &look.salt),
            "ask_salt": include_str!("ask_salt.py"),
        });
        python(host, include_str!("minion.py"), &[&question.to_string()])
    }

    pub fn version(&self) -> Option<&str> {
        self.salt["version"].as_str()
    }

    /// As Salt's loader reads it from the files as they are now.
    pub fn setting(&self, name: &str) -> &Value {
        &self.salt["settings"][name]
    }

    pub fn id(&self) -> Option<&str> {
        self.setting("id").as_str()
    }

    /// Whether the running minion has this id. `None` if there is no telling.
    pub fn runs_as(&self, id: &str) -> Option<bool> {
        let bus = self.bus.as_ref().filter(|_| self.setting("hash_type") == "sha256")?;
        Some(hex::encode(ring::digest::digest(&ring::digest::SHA256, id.as_bytes())).starts_with(&bus.id_hash))
    }

    /// Only a minion that a master has accepted connects to its publish port.
    pub fn subscription(&self, address: &str) -> Option<&Connection> {
        let is_publisher = |port: u16| port == 4505 || self.setting("publish_port") == port;
        self.connections.iter().find(|connection| connection.address == address && is_publisher(connection.port))
    }
}

impl Filings {
    pub fn on(host: &str, folder: &str, ids: &[String]) -> Option<Self> {
        let arguments: Vec<&str> = [folder].into_iter().chain(ids.iter().map(String::as_str)).collect();
        python(host, include_str!("master.py"), &arguments)
    }
}

/// Whether systemd is stopping or starting the minion.
pub fn is_between_states(host: &str) -> bool {
    run_in(host, "systemctl is-active salt-minion", b"").wait().stdout.trim().ends_with("activating")
}

pub fn reaches_both_ports(host: &str, address: &str) -> bool {
    let connect = format!("import socket\nfor port in 4505, 4506: socket.create_connection(('{address}', port), 2)");
    run_in(host, "exec /lab/runtime/bin/python3 -ISB -", connect.as_bytes()).wait().status == 0
}

fn python<T: DeserializeOwned>(host: &str, script: &str, arguments: &[&str]) -> Option<T> {
    let arguments = shlex::try_join(arguments.iter().copied()).unwrap();
    let run = run_in(host, &format!("exec /lab/runtime/bin/python3 -ISB - {arguments}"), script.as_bytes()).wait();
    assert!(!run.stderr.contains("File \"<stdin>\""), "the witness's own script failed\n{run}");
    if run.status != 0 || run.stdout.is_empty() {
        return None;
    }
    serde_json::from_value(run.json()).unwrap()
}
