//! Checks the program's word. After each run, the id, version and link that it gave are compared with what Salt's
//! loader, the running daemon and the master's key folders show, and the outcome of its check with a real job from the
//! master. A false word fails the scenario, and so does a run in which the witness finds no word to judge.

mod claims;
mod job;
mod judge;
mod look;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, Mutex};
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use claims::{Claim, claims_in, has_succeeded};
use judge::Evidence;
use look::{Look, Place};

use super::master::{Master, SHARED_HOST};

const SILENT_ON_SALT: &[&str] = &[
    "detect",
    "revert",
    "confirm",
    "rollout",
    "seal",
    "watch",
    "uninstall",
    "bundle",
    "launcher",
    "token",
    "completions",
    "-h",
    "--help",
    "-v",
    "--version",
];

static SHARED_ADDRESS: LazyLock<String> = LazyLock::new(|| Master::shared().address());

/// What is known of each host that this process has booted, by its name.
static HOSTS: Mutex<BTreeMap<String, Memory>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Default)]
struct Memory {
    address: String,
    image: String,
    last: Option<Look>,
    /// Every id that its files have given.
    ids: BTreeSet<String>,
    /// Salt's version when each daemon was first seen, by the inode of its event socket.
    versions: BTreeMap<u64, String>,
}

pub(super) fn add_host(name: &str, address: &str, image: &str) {
    let memory = Memory { address: address.into(), image: image.into(), ..Memory::default() };
    let mut hosts = HOSTS.lock().unwrap();
    // A new host may take over the address of one that is gone.
    hosts.retain(|_, other| other.address != address);
    hosts.insert(name.into(), memory);
}

/// Unlike a master that a scenario has installed, which may have any Salt.
fn is_lab_master(host: &str) -> bool {
    host == SHARED_HOST || HOSTS.lock().unwrap()[host].image == "master"
}

fn host_at(address: &str) -> Option<String> {
    if address == *SHARED_ADDRESS {
        return Some(SHARED_HOST.into());
    }
    HOSTS.lock().unwrap().iter().find(|(_, memory)| memory.address == address).map(|(name, _)| name.clone())
}

/// The host whose minion has had this id, if just one has.
pub(super) fn host_of(id: &str) -> Option<String> {
    let hosts = HOSTS.lock().unwrap();
    let mut names = hosts.iter().filter(|(_, memory)| memory.ids.contains(id)).map(|(name, _)| name.clone());
    names.next().filter(|_| names.next().is_none())
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

/// One run of the program, from before it starts.
pub struct Witness {
    host: String,
    place: Place,
    /// When it began, for a run that something else may overtake: `status`, or a job that leaves a watcher behind.
    began: Option<f64>,
    speech: Speech,
}

/// When a run has to say something of an installed Salt.
#[derive(Clone, Copy, PartialEq)]
enum Speech {
    /// `status`.
    Always,
    /// An install.
    OnSuccess,
    /// Another command, one that a job runs, or one whose output the script may have changed.
    Free,
}

impl Witness {
    /// `None` unless `script` runs the program once, for real, and on `host` itself.
    pub fn of(host: &str, script: &str) -> Option<Self> {
        let words: Vec<&str> = script.split(|c: char| c.is_whitespace() || "'\";()".contains(c)).collect();
        let is_program = |word: &&&str| {
            let name = word.rsplit('/').next().unwrap();
            (name == "minion-bootstrap" && !word.starts_with("/var/")) || name == "bootstrap-salt.sh"
        };
        let has = |signs: &[&str]| words.iter().any(|word| signs.contains(word));
        if words.iter().filter(is_program).count() != 1 || has(&["--dry-run", "docker", "chroot", "ssh", "salt-cloud"])
        {
            return None;
        }
        let place = Place {
            under_prefix: script.contains("--prefix"),
            folder: words.iter().find_map(|word| word.strip_prefix("BS_SALT_ETC_DIR=")).map(String::from),
        };
        let may_be_overtaken = has(&["status"]) || script.starts_with("cmd.");
        let is_job_for_another_host = script.contains("cmd.") && !script.starts_with("cmd.");
        let speech = match () {
            _ if script.starts_with("cmd.") || script.contains(['|', '>']) || has(SILENT_ON_SALT) => Speech::Free,
            _ if has(&["status"]) => Speech::Always,
            _ => Speech::OnSuccess,
        };
        (!is_job_for_another_host).then(|| Self { host: host.into(), place, began: may_be_overtaken.then(now), speech })
    }

    /// Each false claim in the output of the run, which has just ended, with what is true instead.
    pub fn falsehoods(&self, stdout: &str, stderr: &str) -> Vec<String> {
        let (claims, said_at) = (claims_in(stdout, stderr), self.began.unwrap_or_else(now));
        if claims.is_empty() {
            return self.silence(stdout).into_iter().collect();
        }
        let mut found = self.compare(&claims, said_at, true);
        if !found.is_empty() {
            // `salt-key` has a key in no folder for a moment, and the digest does not cover files that are included.
            sleep(Duration::from_millis(500));
            found = self.compare(&claims, said_at, false);
        }
        if found.is_empty() { self.compare_with_job(&claims, said_at).into_iter().collect() } else { found }
    }

    /// New words or new fields must not make the witness blind.
    fn silence(&self, stdout: &str) -> Option<String> {
        let is_due = match self.speech {
            // A refusal prints no table, and JSON with no findings.
            Speech::Always if !stdout.starts_with('{') => !stdout.is_empty(),
            Speech::Always | Speech::OnSuccess => has_succeeded(stdout),
            Speech::Free => false,
        };
        let look = is_due.then(|| Look::at(&self.host, &self.place, &[], None))??;
        look.version().map(|version| format!("the witness finds no claim in it, though Salt {version} is installed"))
    }

    fn compare_with_job(&self, claims: &[Claim], said_at: f64) -> Option<String> {
        let works =
            claims.iter().find_map(|claim| if let Claim::Works(works) = claim { Some(*works) } else { None })?;
        let look = HOSTS.lock().unwrap()[&self.host].last.clone()?;
        let truth = job::compare(&self.host, &self.place, &look, said_at, works).err()?;
        Some(format!("it said {:?}, but {truth}", Claim::Works(works)))
    }

    pub(super) fn check(&self, stdout: &str, stderr: &str) {
        let (host, found) = (&self.host, self.falsehoods(stdout, stderr));
        assert!(found.is_empty(), "the program's word on {host} is false:\n{}\n\n{stdout}{stderr}", found.join("\n"));
    }

    fn compare(&self, claims: &[Claim], said_at: f64, is_first_try: bool) -> Vec<String> {
        let (mut names, mut ids) = (Vec::new(), Vec::new());
        for claim in claims {
            match claim {
                Claim::Link { master, .. } => names.extend(master.clone()),
                Claim::Id(id) | Claim::Runs { id: Some(id), .. } => ids.push(id.clone()),
                _ => (),
            }
        }
        let memory = HOSTS.lock().unwrap()[&self.host].clone();
        let earlier = memory.last.as_ref().filter(|_| is_first_try);
        let Some(look) = Look::at(&self.host, &self.place, &names, earlier) else { return Vec::new() };

        let evidence = Evidence { host: &self.host, look: &look, memory: &memory, said_at, ids };
        let falsehood = |claim| evidence.judge(claim).err().map(|truth| format!("it said {claim:?}, but {truth}"));
        let found: Vec<String> = claims.iter().filter_map(falsehood).collect();
        if found.is_empty() {
            HOSTS.lock().unwrap().get_mut(&self.host).unwrap().remember(look);
        }
        found
    }
}

impl Memory {
    fn remember(&mut self, look: Look) {
        self.ids.extend(look.id().map(String::from));
        // Of a daemon that is older than its code, the version on disk says nothing.
        let bus = look.bus.as_ref().filter(|bus| bus.opened > look.code_changed);
        if let Some((bus, version)) = bus.zip(look.version()) {
            self.versions.entry(bus.inode).or_insert(version.into());
        }
        self.last = Some(look);
    }
}
