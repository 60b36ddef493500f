//! A real Salt master: the one that scenarios share, or one of a scenario's own.

use super::shell::run_in;
use super::witness::{self, Witness};
use super::{Host, Outcome, eventually, jobs};

pub(super) const SHARED_HOST: &str = "minion-lab-master";
const PKI: &str = "/etc/salt/pki/master";

pub struct Master {
    own: Option<Host>,
}

/// The ids that a master has keys for, each list sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Keys {
    pub accepted: Vec<String>,
    pub pending: Vec<String>,
    pub rejected: Vec<String>,
    pub denied: Vec<String>,
}

impl Keys {
    pub fn all(self) -> Vec<String> {
        [self.accepted, self.pending, self.rejected, self.denied].concat()
    }
}

impl Master {
    /// Other scenarios use it too: give minions unique ids, and leave its configuration alone.
    pub fn shared() -> Self {
        Self { own: None }
    }

    /// Costs some seconds. For a scenario that counts all keys, or that configures or stops the master.
    pub fn own() -> Self {
        let host = Host::boot("master", &["--master", "127.0.0.1", "--cap-add", "NET_ADMIN"]);
        host.wait_until("ss -Hltn sport = 4506 | grep -q .");
        Self { own: Some(host) }
    }

    /// The host of a scenario's own master.
    pub fn host(&self) -> &Host {
        self.own.as_ref().expect("the shared master is no scenario's to change")
    }

    pub fn address(&self) -> String {
        match &self.own {
            Some(host) => host.address.clone(),
            None => self.sh("hostname -i"),
        }
    }

    /// A fresh Debian host on which the name `salt` is this master.
    pub fn new_host(&self) -> Host {
        Host::boot("debian-12", &["--master", &self.address()])
    }

    fn container(&self) -> &str {
        self.own.as_ref().map_or(SHARED_HOST, |host| &host.name)
    }

    pub fn run(&self, script: &str) -> Outcome {
        run_in(self.container(), script, b"").wait()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).succeeds().stdout.trim().into()
    }

    /// Read from its folders, since `salt-key` takes a second to start.
    pub fn keys(&self) -> Keys {
        let listing = self.sh(&format!("find {PKI} -mindepth 2 -type f -printf '%P\\n' | LC_ALL=C sort"));
        let ids =
            |folder: &str| listing.lines().filter_map(|line| line.strip_prefix(folder)).map(String::from).collect();
        Keys {
            accepted: ids("minions/"),
            pending: ids("minions_pre/"),
            rejected: ids("minions_rejected/"),
            denied: ids("minions_denied/"),
        }
    }

    pub fn knows(&self, id: &str) -> bool {
        self.keys().all().iter().any(|known| known == id)
    }

    #[track_caller]
    pub fn wait_for_key(&self, id: &str) {
        eventually(&format!("the master has a key for {id}"), || self.knows(id));
    }

    /// The public key that it holds for `id`.
    #[track_caller]
    pub fn key_of(&self, id: &str) -> String {
        self.sh(&format!("cat {PKI}/minions*/{id}"))
    }

    #[track_caller]
    pub fn accept(&self, id: &str) {
        self.decide("accept", id);
    }

    #[track_caller]
    pub fn reject(&self, id: &str) {
        self.decide("reject", id);
    }

    /// `salt-key` deletes a key before it files it anew. A minion that asks in between is pending once more.
    #[track_caller]
    fn decide(&self, verdict: &str, id: &str) {
        self.wait_for_key(id);
        eventually(&format!("`salt-key --{verdict} {id}` holds"), || {
            self.sh(&format!("salt-key --yes --{verdict} {id}"));
            !self.keys().pending.iter().any(|pending| pending == id)
        });
    }

    /// Of its own key, as `master_finger` wants it.
    pub fn fingerprint(&self) -> String {
        let finger = format!("import salt.utils.crypt as crypt; print(crypt.pem_finger('{PKI}/master.pub'))");
        self.sh(&format!("/opt/saltstack/salt/bin/python3 -c \"{finger}\""))
    }

    /// Waits until an accepted minion answers `test.ping`.
    #[track_caller]
    pub fn wait_for_ping(&self, id: &str) {
        assert_eq!(self.wait_for_answer(id, "test.ping"), true);
    }

    /// Sends a function that takes no arguments until the minion answers, and returns the answer.
    #[track_caller]
    pub fn wait_for_answer(&self, id: &str, function: &str) -> serde_json::Value {
        let mut answer = None;
        eventually(&format!("{id} answers {function}"), || {
            answer = jobs::answer(self.container(), id, function, 4);
            answer.is_some()
        });
        answer.unwrap()
    }

    /// What one minion returns for a job, as in `salt(id, "grains.get os")`.
    #[track_caller]
    pub fn salt(&self, id: &str, job: &str) -> serde_json::Value {
        let witness = witness::host_of(id).and_then(|host| Witness::of(&host, job));
        let returned =
            self.run(&format!("salt --timeout 120 --static --out json {id} {job}")).succeeds().json()[id].take();
        if let Some(witness) = witness {
            // `cmd.run` returns text, and `cmd.run_all` the two streams.
            let stdout = returned.as_str().or(returned["stdout"].as_str());
            witness.check(stdout.unwrap_or_default(), returned["stderr"].as_str().unwrap_or_default());
        }
        returned
    }
}
