//! The last change to a host that had Salt already: what was there before it, and what became of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::daemon::Daemon;
use super::process::Process;
use super::receipt::{Form, Receipt};
use crate::base::problem::failure;

pub const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedState {
    pub format: u32,
    /// Names the folder that holds this change's copies.
    pub number: u64,
    pub outcome: Outcome,
    pub cause: Option<String>,
    pub time: Timestamp,
    pub before: Before,
    /// What was there before earlier runs whose restart is still owed. The running daemons have seen none of those.
    pub earlier: Option<Before>,
    /// Set when the change is kept, so that `revert` can tell what someone has changed since.
    pub after: Option<After>,
    /// Whether the configuration and Salt itself are wholly in place.
    pub applied: bool,
    pub watching: Option<Watching>,
    /// Set before the first step of going back, so that whoever comes next can finish it.
    pub going_back: Option<Reason>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Undecided,
    Kept,
    Reverted,
    /// Going back failed.
    Failed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// A daemon that was running did not survive the change.
    Crash,
    OrRevert,
    /// Someone has run `revert`.
    Asked,
}

/// Each path with its copy, or with none if nothing was there.
pub type Copies = BTreeMap<PathBuf, Option<PathBuf>>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Before {
    pub files: Copies,
    /// Salt's own folders. Their copies share their files with the originals, where the file system allows.
    pub trees: Copies,
    pub receipt: Receipt,
    pub salt: Option<SaltBefore>,
    /// A folder with the files of Salt's packages as they were.
    pub package_files: Option<PathBuf>,
    pub roles: BTreeMap<Daemon, Role>,
    /// The daemons that read anything which the change touched.
    pub affected: BTreeSet<Daemon>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SaltBefore {
    pub form: Form,
    pub version: String,
    pub home: Option<PathBuf>,
    pub packages: BTreeSet<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Role {
    pub running: bool,
    pub enabled: bool,
    pub process: Option<Process>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct After {
    /// The SHA-256 of each file in `Before::files`, or nothing where the change left no file.
    pub files: BTreeMap<PathBuf, Option<String>>,
    pub salt: Option<SaltBefore>,
    pub roles: BTreeSet<Daemon>,
    /// Whether each of those starts at boot.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub enabled: BTreeMap<Daemon, bool>,
}

/// What a watcher needs to finish a change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Watching {
    /// The run, and the Salt job that started it. The watcher acts once these have ended.
    pub waits_for: Vec<Process>,
    /// A digest of the run's arguments, to tell the same command from a different one.
    pub command: String,
    /// The seconds of `--or-revert`.
    pub or_revert: Option<u64>,
    /// When those end. They begin as the new configuration is first tried.
    pub deadline: Option<Timestamp>,
    pub master_finger: Option<String>,
}

impl SavedState {
    /// `bytes` are those of the file at `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let format = serde_json::from_slice::<serde_json::Value>(bytes).ok().and_then(|json| json["format"].as_u64());
        if let Some(format) = format.filter(|format| *format > FORMAT.into()) {
            let message = format!("{} has format {format}, from a later minion-bootstrap", path.display());
            return Err(failure(message, "use that release, or a later one"));
        }
        let hint = "move it away; `revert` will then have nothing to go back to";
        serde_json::from_slice(bytes).map_err(|error| failure(format!("{} is damaged: {error}", path.display()), hint))
    }

    pub fn is_undecided(&self) -> bool {
        self.outcome == Outcome::Undecided
    }

    pub fn or_revert(&self) -> Option<u64> {
        self.watching.as_ref()?.or_revert
    }

    /// What the running daemons were started with: the state before this change and before any that they have not seen.
    pub fn last_in_force(&self) -> Before {
        let Some(mut oldest) = self.earlier.clone() else { return self.before.clone() };
        for (older, newer) in [(&mut oldest.files, &self.before.files), (&mut oldest.trees, &self.before.trees)] {
            newer.iter().for_each(|(path, copy)| _ = older.entry(path.clone()).or_insert(copy.clone()));
        }
        if oldest.salt == self.before.salt {
            oldest.package_files = oldest.package_files.or(self.before.package_files.clone());
        }
        oldest.affected.extend(&self.before.affected);
        oldest
    }

    /// What going back returns to.
    pub fn target(&self, reason: Reason) -> Before {
        let changed_nothing_itself =
            self.before.files.is_empty() && self.before.trees.is_empty() && self.before.package_files.is_none();
        if reason == Reason::Asked && !changed_nothing_itself { self.before.clone() } else { self.last_in_force() }
    }
}

impl Before {
    pub fn copies(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.values().chain(self.trees.values()).chain([&self.package_files]).flatten()
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Undecided => "undecided",
            Self::Kept => "kept",
            Self::Reverted => "reverted",
            Self::Failed => "failed",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<SavedState> {
        SavedState::parse(text.as_bytes(), Path::new("/last-change.json"))
    }

    #[test]
    fn a_format_1_state_opens_whole() {
        let sample = include_str!("../../tests/samples/last-change-1.json");
        let reread = serde_json::to_value(parse(sample).unwrap()).unwrap();
        assert_eq!(reread, serde_json::from_str::<serde_json::Value>(sample).unwrap());
    }

    #[test]
    fn a_later_or_damaged_state_is_named() {
        assert!(parse(r#"{"format": 2}"#).err().unwrap().to_string().contains("from a later"));
        assert!(parse("{").err().unwrap().to_string().contains("damaged"));
    }
}
