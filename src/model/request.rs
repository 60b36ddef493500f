//! What the caller asked for, checked, with every input file read. Nothing alters it once it is parsed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use super::daemon::Daemon;
use super::guard::Guard;
use super::manifest::Bundle;
use super::repository::Repository;
use super::source::{Origin, RequestedType};
use super::states::Tree;
use super::token::Token;
use super::version::Wanted;
use crate::base::network::Network;
use crate::base::openpgp::Keyring;
use crate::base::problem::Problem;

/// For `--join` and `--apply`, where `--wait` names no other.
pub const USUAL_WAIT: Duration = Duration::from_secs(300);

/// A key with no value is to be unset.
pub type SingleSettings = BTreeMap<String, Option<serde_json::Value>>;

#[derive(Default, Hash)]
pub struct Request {
    pub daemons: BTreeSet<Daemon>,
    pub cloud: bool,
    pub ssh: bool,
    pub quickstart: bool,
    pub goal: Goal,

    /// `None` when no type was named: `stable`, unless the host's Salt came from elsewhere.
    pub kind: Option<RequestedType>,
    pub version: Option<Wanted>,
    pub git: Git,
    pub python: Option<String>,
    pub virtualenv: Option<PathBuf>,
    pub mirror: Option<Repository>,
    /// Where the vendor's installers are, if not in the repository.
    pub installers: Option<Origin>,
    pub repo_key: Option<Keyring>,
    pub sha256: Option<String>,
    pub bundle: Option<Bundle>,
    pub network: Network,

    pub id: Option<String>,
    pub masters: Vec<String>,
    pub master_finger: Option<String>,
    /// `-j`, `-J` and `--grains`, as YAML.
    pub minion_config: Option<Rc<str>>,
    pub master_config: Option<Rc<str>>,
    pub grains: Option<Rc<str>>,
    /// `--set` and `--unset`, and their twins for the master.
    pub single_settings: BTreeMap<Daemon, SingleSettings>,
    /// The single settings whose text, such as `no` or `1.10`, means what the type of their key needs.
    pub unclear_settings: BTreeSet<(Daemon, String)>,
    pub grain_modules: Vec<Input>,
    pub config_inputs: Option<Inputs>,
    pub key_inputs: Option<Inputs>,
    pub new_key: bool,
    pub force: bool,
    pub keep_inputs: bool,
    pub config_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub tmp_dir: Option<PathBuf>,

    pub packages: Vec<String>,
    pub pip_packages: Vec<String>,
    pub pip_index: Option<String>,
    /// From the `--extra-index-url` lines of a requirements file.
    pub extra_pip_indexes: Vec<String>,
    pub upgrades_system: bool,
    pub skip_repository: bool,
    pub skip_dependencies: bool,
    pub prefer_binaries: bool,

    pub no_start: bool,
    pub no_enable: bool,
    pub enabling_may_fail: bool,
    pub wait: Option<Duration>,
    /// The guard that the command names. A run from a Salt job may have one without.
    pub guard: Option<Guard>,
    pub unguarded: bool,
    /// A Salt job has asked for this, and has returned since.
    pub was_left_by_job: bool,
    pub change_id: Option<String>,
    pub switch_source: bool,
    /// The same for two commands that ask for the same, however they are spelled.
    pub digest: String,

    pub join: Option<Token>,
    /// The file of `--join @FILE`. If it is gone, `join` is `None`, and the host must have joined with it before.
    pub token_file: Option<PathBuf>,
    /// The states to apply. An empty list is the highstate.
    pub apply: Option<Vec<String>>,
    pub states: Option<Tree>,
    pub pillar: Option<Tree>,

    /// Things that were accepted and have no effect.
    pub notices: Vec<String>,
}

/// What should become of Salt itself.
#[derive(Clone, Copy, Default, Hash, PartialEq)]
pub enum Goal {
    /// The daemons that are asked for are installed, enabled and started.
    #[default]
    Install,
    /// Only the version changes. The host keeps its roles, and only running daemons restart.
    Upgrade,
    /// `-C`.
    LeaveAlone,
}

#[derive(Default, Hash)]
pub struct Git {
    pub url: Option<String>,
    pub reference: Option<String>,
    pub partial: bool,
    pub quiet: bool,
    pub checkout: Option<PathBuf>,
}

/// The files of `-c` or `-k`.
#[derive(Hash)]
pub struct Inputs {
    pub origin: PathBuf,
    pub files: Vec<Input>,
}

#[derive(Hash)]
pub struct Input {
    /// Such as `minion` or `_grains/role.py`.
    pub name: String,
    /// For messages, and to remove it once it is in place.
    pub path: PathBuf,
    pub consumable: bool,
    /// A fault counts only if the file is wanted: `/tmp` holds files that are none of our business.
    pub contents: Result<Rc<[u8]>, Problem>,
}

impl Request {
    /// `--master-finger`, which may be in a form that no minion takes. A token's fingerprint never is.
    pub fn finger_to_translate(&self) -> Option<&str> {
        if self.join.is_some() { None } else { self.master_finger.as_deref() }
    }

    /// The daemons asked for, and the master that a syndic or an api cannot work without.
    pub fn needed_daemons(&self) -> BTreeSet<Daemon> {
        let master = self.daemons.iter().map(|daemon| daemon.configured_by()).filter(|by| *by == Daemon::Master);
        master.chain(self.daemons.iter().copied()).collect()
    }

    pub fn installs(&self) -> bool {
        self.goal != Goal::LeaveAlone
    }

    /// Whether to take the newest version that fits, even if the installed one fits too.
    pub fn wants_newest(&self) -> bool {
        self.upgrades_system || (self.goal == Goal::Upgrade && self.version.as_ref().is_none_or(Wanted::is_series))
    }

    pub fn wants(&self, daemon: Daemon) -> bool {
        self.needed_daemons().contains(&daemon)
    }

    /// Names from `distro::PARTS`.
    pub fn parts(&self) -> Vec<&'static str> {
        let tools =
            [(self.cloud, "cloud"), (self.ssh, "ssh")].into_iter().filter_map(|(wanted, name)| wanted.then_some(name));
        self.needed_daemons().into_iter().map(Daemon::name).chain(tools).collect()
    }

    pub fn allows_candidates(&self) -> bool {
        self.kind == Some(RequestedType::Testing) || self.version.as_ref().is_some_and(Wanted::is_candidate)
    }
}
