//! What the caller asked for, checked, with every input file read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::action::Origin;
use crate::model::manifest::Bundle;

use crate::base::network::Network;
use crate::base::openpgp::Keyring;
use crate::base::problem::Problem;
use crate::model::daemon::Daemon;
use crate::model::repository::Repository;
use crate::model::states::Tree;
use crate::model::token::Token;
use crate::model::version::Wanted;

/// For `--join` and `--apply`, where `--wait` names no other.
pub const USUAL_WAIT: Duration = Duration::from_secs(300);

/// A key with no value is to be unset.
pub type SingleSettings = BTreeMap<String, Option<serde_json::Value>>;

#[derive(Default)]
pub struct Request {
    pub daemons: BTreeSet<Daemon>,
    pub cloud: bool,
    pub ssh: bool,
    pub quickstart: bool,
    /// No daemon is asked for: those that the host has stay as they are, and restart if they are running.
    pub keep_roles: bool,
    /// Take the newest version that fits, even if the installed one fits too.
    pub newest: bool,

    /// `None` when no type was named: `stable`, unless the host's Salt came from elsewhere.
    pub kind: Option<Kind>,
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
    pub grain_modules: Vec<Input>,
    pub config_inputs: Option<Inputs>,
    pub key_inputs: Option<Inputs>,
    pub config_only: bool,
    pub new_key: bool,
    pub force: bool,
    pub keep_inputs: bool,
    pub config_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub tmp_dir: Option<PathBuf>,

    pub packages: Vec<String>,
    pub pip_packages: Vec<String>,
    pub pip_index: Option<String>,
    pub upgrade: bool,
    pub skip_repository: bool,
    pub skip_dependencies: bool,
    pub prefer_binaries: bool,

    pub no_start: bool,
    pub no_enable: bool,
    pub enabling_may_fail: bool,
    pub wait: Option<Duration>,
    pub or_revert: Option<Duration>,
    pub switch_source: bool,
    /// The run is the watcher's, which finishes a change that another run has made.
    pub is_watcher: bool,
    /// A digest of the arguments, which tells the same command from a different one.
    pub command: String,

    /// An option has read standard input, which a later run of the same command would not have.
    pub has_read_standard_input: bool,
    pub join: Option<Token>,
    /// The states to apply. An empty list is the highstate.
    pub apply: Option<Vec<String>>,
    pub states: Option<Tree>,
    pub pillar: Option<Tree>,

    /// Things that were accepted and have no effect.
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Stable,
    Testing,
    Distro,
    Tarball,
    Pip,
    Git,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Testing => "testing",
            Self::Distro => "distro",
            Self::Tarball => "tarball",
            Self::Pip => "pip",
            Self::Git => "git",
        }
    }
}

#[derive(Default)]
pub struct Git {
    pub url: Option<String>,
    pub reference: Option<String>,
    pub partial: bool,
    pub quiet: bool,
    pub checkout: Option<PathBuf>,
}

/// The files of `-c` or `-k`.
pub struct Inputs {
    pub origin: PathBuf,
    pub files: Vec<Input>,
}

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
    /// The daemons asked for, and the master that a syndic or an api cannot work without.
    pub fn needed_daemons(&self) -> BTreeSet<Daemon> {
        let master = self.daemons.iter().map(|daemon| daemon.configured_by()).filter(|by| *by == Daemon::Master);
        master.chain(self.daemons.iter().copied()).collect()
    }

    /// Restarts what is owed a restart, and changes nothing else.
    pub fn for_restarts() -> Self {
        Self { config_only: true, keep_roles: true, ..Self::default() }
    }

    /// How long a master has to accept the minion, if the run waits for that.
    pub fn acceptance_limit(&self) -> Option<Duration> {
        self.or_revert.or(self.wait)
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
        self.kind == Some(Kind::Testing) || self.version.as_ref().is_some_and(Wanted::is_candidate)
    }
}
