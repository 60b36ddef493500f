//! The host before a change, and after it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::daemon::Daemon;
use super::process::Process;
use super::receipt::Receipt;
use super::source::InstalledForm;

/// Each path with its backup, or with none if nothing was there.
pub type Backups = BTreeMap<PathBuf, Option<PathBuf>>;

/// What a rollback returns to. It grows as the change goes on: each path is entered before it is first written.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub files: Backups,
    /// Salt's own folders. Their backups share their files with the originals, where the file system allows.
    pub trees: Backups,
    pub receipt: Receipt,
    pub salt: Option<SaltInBrief>,
    /// A folder with the files of Salt's packages as they were.
    pub package_files: Option<PathBuf>,
    pub roles: BTreeMap<Daemon, Role>,
    /// The daemons that read anything which the change touched.
    pub affected: BTreeSet<Daemon>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SaltInBrief {
    pub form: InstalledForm,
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

/// The host as a change has left it. Whatever differs from this later is someone else's work.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HostAfter {
    /// The digest of each path in `Snapshot::files`, or nothing where the change left nothing.
    pub files: BTreeMap<PathBuf, Option<String>>,
    pub salt: Option<SaltInBrief>,
    pub roles: BTreeSet<Daemon>,
    /// Whether each of those starts at boot.
    pub enabled: BTreeMap<Daemon, bool>,
}

impl Snapshot {
    pub fn backups(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.values().chain(self.trees.values()).chain([&self.package_files]).flatten()
    }

    /// This snapshot, with the paths that only a later change has touched.
    pub fn with(mut self, later: &Self) -> Self {
        for (older, newer) in [(&mut self.files, &later.files), (&mut self.trees, &later.trees)] {
            for (path, backup) in newer {
                older.entry(path.clone()).or_insert(backup.clone());
            }
        }
        if self.salt == later.salt {
            self.package_files = self.package_files.or(later.package_files.clone());
        }
        self.affected.extend(&later.affected);
        self
    }
}
