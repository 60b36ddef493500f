//! What we wrote, replaced and still owe. It holds facts, not a journal: recovery is running again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::daemon::Daemon;
use super::process::Loaded;
use super::source::InstalledForm;
use super::version::Wanted;
use crate::base::network::Login;
use crate::base::text::listing;

pub const FORMAT: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub format: u32,
    /// Whether the last run that came to an end succeeded.
    pub ok: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_failure: Option<Failure>,
    /// Salt was not here before we installed it.
    pub installed_by_us: bool,
    /// Set while Salt itself is being installed.
    pub unfinished: bool,
    /// A Salt that no package manager knows of.
    pub unpackaged: Option<Unpackaged>,
    /// Its folder has yet to get the file that marks it as ours.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tree_unmarked: bool,
    pub mirror: Option<String>,
    /// Only while no file of the package manager's holds it. Root alone can read the receipt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mirror_login: Option<Login>,
    #[serde(skip_serializing_if = "Origins::is_empty")]
    pub origins: Origins,
    pub pin: Option<Wanted>,
    /// Each path that we changed, with the copy of what was there first, if anything was.
    pub originals: BTreeMap<PathBuf, Option<PathBuf>>,
    /// The SHA-256, in hex, of what we last wrote to each tracked file. The first release kept none, so no one can
    /// tell whether its files have been edited.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub written: BTreeMap<PathBuf, String>,
    /// The SHA-256 of what a step is about to write. After a kill, the disk shows whether it got that far.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub writing: BTreeMap<PathBuf, String>,
    /// Where each link that we made leads.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub linked: BTreeMap<PathBuf, PathBuf>,
    /// Folders that we made on the way to a file.
    pub folders: BTreeSet<PathBuf>,
    /// Packages that came with our installs.
    pub packages: BTreeSet<String>,
    /// Those of them that we asked for by name.
    pub named_packages: BTreeSet<String>,
    /// What tells our install of each of them from a later one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub arrivals: BTreeMap<String, InstallRecord>,
    /// Those of them that an uninstall has removed. Only their configuration is still ours.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub removed_packages: BTreeSet<String>,
    /// Packages that were ours until someone else installed them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub given_up: BTreeSet<String>,
    /// Names in `-p` that are no package's own, and that the package manager met with another.
    pub provided: BTreeSet<String>,
    /// The host's packages just before an install. It is kept until the packages that the install added are in `packages`.
    pub packages_before: Option<BTreeSet<String>>,
    pub user_added: bool,
    /// `seal` has removed the minion's identity. It may have got a new one since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sealed: bool,
    pub pip: Pip,
    /// What salt-pip had installed when Salt was replaced, until it is known to load in the new Salt's Python.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extras_to_carry: Option<PathBuf>,
    pub owed_restarts: BTreeMap<Daemon, Owed>,
    /// Files in `-c` and `-k` that we moved into place.
    pub consumed: BTreeSet<PathBuf>,
    /// What Salt last said of the minion's and the master's configuration, so that a quiet run starts no Python.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<Daemon, Answer>,
    /// It counts only while the process that it names is running.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub loaded: BTreeMap<Daemon, Loaded>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub time: Timestamp,
    pub cause: String,
    /// The id of the change that the run had worked on, if any.
    pub change: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Unpackaged {
    #[serde(rename = "source")]
    pub form: InstalledForm,
    pub home: PathBuf,
    /// What was asked of the source: a version, or a repository and a ref.
    #[serde(rename = "release")]
    pub version: String,
    /// The `-x` that made the virtual environment.
    pub python: Option<String>,
}

/// Where Salt came from, besides the mirror and pip's indexes. The addresses may hold logins.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origins {
    /// The address or folder of `--installer-url`.
    pub installers: Option<String>,
    /// The `--sha256` that the installed version matched.
    pub sha256: Option<String>,
    /// That of `-g`, if it has a login. `Unpackaged` has it without.
    pub git_url: Option<String>,
    pub is_bundle: bool,
}

impl Origins {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What a package manager says of how a package came to be installed. None of it is compared with a clock.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InstallRecord {
    /// The line in its log on the last fresh install, which an upgrade does not change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logged: Option<String>,
    pub version: Option<String>,
    /// rpm's time of the install, which an upgrade does change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
}

impl InstallRecord {
    /// Whether this is another install than `earlier`, and not that one upgraded. A log that is gone shows nothing.
    pub fn replaces(&self, earlier: &Self) -> bool {
        let logged_anew = self.logged.is_some() && self.logged != earlier.logged;
        let has_other_time = self.time.is_some() && earlier.time.is_some() && self.time != earlier.time;
        logged_anew || (has_other_time && self.version == earlier.version)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pip {
    pub packages: Vec<String>,
    pub index: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extra_indexes: Vec<String>,
    /// The Python that they were installed into.
    pub python: Option<String>,
    /// They have to be installed again, whatever the Python is called.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
}

impl Pip {
    pub fn as_lost(&self) -> Self {
        Self { lost: !self.packages.is_empty(), ..self.clone() }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Owed {
    /// It must come back, even if no one asked for it and it has stopped since.
    pub was_running: bool,
    /// The daemon's process, if the run left the restart for later. A different process id means that the daemon has
    /// been restarted since.
    #[serde(rename = "put_off_for")]
    pub deferred_while_pid: Option<i32>,
}

#[derive(Clone)]
pub enum Fact {
    /// With each daemon, whether it is running.
    RestartsOwed(Vec<(Daemon, bool)>),
    /// The daemon runs on as this process, and its restart is left to a watcher or a person.
    RestartDeferred(Daemon, i32),
    Loaded(Daemon, Loaded),
    NothingOwed(Daemon),
    InstallingPackages {
        named: Vec<String>,
        before: BTreeSet<String>,
    },
    PackagesAdded(BTreeSet<String>),
    Arrivals(BTreeMap<String, InstallRecord>),
    PackagesGivenUp(BTreeSet<String>),
    PackagesRemoved(Vec<String>),
    Provided(Vec<String>),
    InstallBegun {
        first: bool,
    },
    InstallFinished(Option<Unpackaged>),
    TreeMarked,
    Mirror(Option<String>),
    MirrorLogin(Login),
    Origins(Origins),
    ExtrasToCarry(Option<PathBuf>),
    Pin(Wanted),
    Pip(Pip),
    UserAdded,
    Consumed(Vec<PathBuf>),
    Answered(Daemon, Answer),
    /// Nothing was at this path before us, so `uninstall --purge` may remove all that comes to be there.
    WasAbsent(PathBuf),
    /// This path, and all under it, is no longer ours to restore.
    Forgotten(PathBuf),
    SaltRemoved,
    /// `uninstall --all` takes a Salt that we did not install for ours.
    SaltAdopted,
    /// These files are again as this receipt had them.
    FilesRolledBack {
        to: Box<Receipt>,
        files: Vec<PathBuf>,
    },
    /// Salt itself is again as this receipt had it.
    SaltRolledBack(Box<Receipt>),
    /// The minion's identity is gone, and with it these files and kept copies.
    Sealed(Vec<PathBuf>),
}

impl Receipt {
    pub fn empty() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn note(&mut self, fact: &Fact) {
        match fact.clone() {
            Fact::RestartsOwed(daemons) => {
                for (daemon, running) in daemons {
                    let owed = self.owed_restarts.entry(daemon).or_default();
                    *owed = Owed { was_running: owed.was_running || running, deferred_while_pid: None };
                }
            }
            Fact::RestartDeferred(daemon, process) => {
                self.owed_restarts.entry(daemon).or_default().deferred_while_pid = Some(process)
            }
            Fact::Loaded(daemon, loaded) => drop(self.loaded.insert(daemon, loaded)),
            Fact::NothingOwed(daemon) => drop(self.owed_restarts.remove(&daemon)),
            Fact::InstallingPackages { named, before } => {
                // After a crash we install these again, which gives them a new time.
                for (_, arrival) in self.arrivals.iter_mut().filter(|(name, _)| self.unfinished && named.contains(name))
                {
                    arrival.time = None;
                }
                self.named_packages.extend(named.into_iter().filter(|name| !before.contains(name)));
                // One that has been removed since an earlier run began is new, too, if it comes back.
                self.packages_before.get_or_insert(before.clone()).retain(|name| before.contains(name));
            }
            Fact::PackagesAdded(names) => {
                self.arrivals.retain(|name, _| !names.contains(name));
                self.removed_packages.retain(|name| !names.contains(name));
                self.given_up.retain(|name| !names.contains(name));
                self.packages.extend(names);
                self.packages_before = None;
            }
            Fact::Arrivals(arrivals) => self.arrivals.extend(arrivals),
            Fact::PackagesGivenUp(names) => {
                self.arrivals.retain(|name, _| !names.contains(name));
                for claimed in [&mut self.packages, &mut self.named_packages, &mut self.removed_packages] {
                    claimed.retain(|name| !names.contains(name));
                }
                self.given_up.extend(names);
            }
            Fact::PackagesRemoved(names) => self.removed_packages.extend(names),
            Fact::Provided(names) => self.provided.extend(names),
            Fact::InstallBegun { first } => {
                (self.unfinished, self.installed_by_us) = (true, self.installed_by_us || first)
            }
            Fact::InstallFinished(unpackaged) => {
                // Packages came through the package manager, whose own file now holds the login.
                self.mirror_login.take_if(|_| unpackaged.is_none());
                (self.unfinished, self.tree_unmarked, self.unpackaged) = (false, unpackaged.is_some(), unpackaged)
            }
            Fact::SaltAdopted => self.installed_by_us = true,
            Fact::TreeMarked => self.tree_unmarked = false,
            Fact::Mirror(mirror) => {
                self.mirror_login.take_if(|_| mirror != self.mirror);
                self.mirror = mirror
            }
            Fact::MirrorLogin(login) => self.mirror_login = Some(login),
            Fact::Forgotten(path) => self.forget(&path),
            Fact::Origins(origins) => self.origins = origins,
            Fact::ExtrasToCarry(folder) => self.extras_to_carry = folder,
            Fact::Pin(wanted) => self.pin = Some(wanted),
            Fact::Pip(pip) => self.pip = pip,
            Fact::UserAdded => self.user_added = true,
            Fact::Consumed(paths) => self.consumed.extend(paths),
            Fact::Answered(daemon, answer) => drop(self.answers.insert(daemon, answer)),
            Fact::WasAbsent(path) => drop(self.originals.entry(path).or_insert(None)),
            Fact::FilesRolledBack { to, files } => self.restore_files(*to, &files),
            Fact::SaltRolledBack(to) => {
                (self.unpackaged, self.pip) = (to.unpackaged, to.pip);
                (self.origins, self.extras_to_carry) = (to.origins, to.extras_to_carry);
                (self.unfinished, self.installed_by_us) = (false, to.installed_by_us);
            }
            Fact::Sealed(removed) => self.forget_identity(&removed),
            // What a later `--purge` needs stays, and where a later install gets Salt from.
            Fact::SaltRemoved => {
                *self = Self {
                    format: self.format,
                    ok: self.ok,
                    last_failure: self.last_failure.take(),
                    installed_by_us: self.installed_by_us,
                    originals: std::mem::take(&mut self.originals),
                    written: std::mem::take(&mut self.written),
                    linked: std::mem::take(&mut self.linked),
                    folders: std::mem::take(&mut self.folders),
                    packages: std::mem::take(&mut self.packages),
                    named_packages: std::mem::take(&mut self.named_packages),
                    arrivals: std::mem::take(&mut self.arrivals),
                    removed_packages: std::mem::take(&mut self.removed_packages),
                    given_up: std::mem::take(&mut self.given_up),
                    mirror: self.mirror.take(),
                    mirror_login: self.mirror_login.take(),
                    origins: Origins { installers: self.origins.installers.take(), ..Origins::default() },
                    pip: Pip {
                        index: self.pip.index.take(),
                        extra_indexes: std::mem::take(&mut self.pip.extra_indexes),
                        ..Pip::default()
                    },
                    user_added: self.user_added,
                    ..Self::default()
                }
            }
        }
    }

    /// Stops tracking a path, and all that is under it.
    pub fn forget(&mut self, path: &Path) {
        entries_under(&mut self.originals, path);
        entries_under(&mut self.written, path);
        entries_under(&mut self.linked, path);
    }

    fn restore_files(&mut self, mut to: Self, files: &[PathBuf]) {
        fn put_back<T>(now: &mut BTreeMap<PathBuf, T>, then: &mut BTreeMap<PathBuf, T>, path: &Path) {
            now.remove(path);
            now.extend(entries_under(then, path));
        }
        for path in files {
            put_back(&mut self.originals, &mut to.originals, path);
            put_back(&mut self.written, &mut to.written, path);
            put_back(&mut self.linked, &mut to.linked, path);
        }
        (self.mirror, self.mirror_login, self.pin) = (to.mirror, to.mirror_login, to.pin);
    }

    fn forget_identity(&mut self, removed: &[PathBuf]) {
        let is_removed = |path: &Path| removed.iter().any(|removed| path.starts_with(removed));
        self.originals.retain(|path, copy| !is_removed(path) && !copy.as_deref().is_some_and(is_removed));
        self.written.retain(|path, _| !is_removed(path));
        self.sealed = true;
        self.answers.remove(&Daemon::Minion);
        self.loaded.remove(&Daemon::Minion);
        self.owed_restarts.remove(&Daemon::Minion);
    }

    pub fn unpackaged_from(&self, form: InstalledForm) -> Option<&Unpackaged> {
        self.unpackaged.as_ref().filter(|salt| salt.form == form)
    }

    pub fn knows(&self, fact: &Fact) -> bool {
        let mut after = self.clone();
        after.note(fact);
        after == *self
    }
}

/// Takes out the entries for `path` and for all that is within it.
fn entries_under<T>(map: &mut BTreeMap<PathBuf, T>, path: &Path) -> Vec<(PathBuf, T)> {
    let from_it_on = map.range(path.to_path_buf()..).map(|(within, _)| within.clone());
    let paths: Vec<PathBuf> = from_it_on.take_while(|within| within.starts_with(path)).collect();
    paths.iter().filter_map(|within| map.remove_entry(within)).collect()
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RestartsOwed(daemons) => {
                write!(f, "that a start is owed to {}", listing(daemons.iter().map(|(daemon, _)| daemon.name())))
            }
            Self::RestartDeferred(daemon, _) => write!(f, "that the {}'s restart is deferred", daemon.name()),
            Self::Loaded(daemon, _) => write!(f, "what the running {} has read", daemon.name()),
            Self::NothingOwed(daemon) => write!(f, "that nothing is owed to {}", daemon.name()),
            Self::InstallingPackages { .. } => write!(f, "which packages were here before"),
            Self::PackagesAdded(_) => write!(f, "which packages we added"),
            Self::Arrivals(_) => write!(f, "when our packages arrived"),
            Self::PackagesGivenUp(_) => write!(f, "which packages someone else has installed since"),
            Self::PackagesRemoved(_) => write!(f, "which packages are removed"),
            Self::TreeMarked => write!(f, "that Salt's folder is marked"),
            Self::MirrorLogin(_) => write!(f, "the mirror's login"),
            Self::Forgotten(path) => write!(f, "that {} is no longer ours", path.display()),
            Self::Provided(_) => write!(f, "which names other packages provide"),
            Self::InstallBegun { .. } => write!(f, "that the install has begun"),
            Self::InstallFinished(_) => write!(f, "that the install is finished"),
            Self::Mirror(_) => write!(f, "the mirror"),
            Self::Origins(_) => write!(f, "where Salt came from"),
            Self::ExtrasToCarry(_) => write!(f, "whether salt-pip's packages have yet to move"),
            Self::Pin(wanted) => write!(f, "the pin on {wanted}"),
            Self::Pip(_) => write!(f, "the Python packages"),
            Self::UserAdded => write!(f, "that we added the user"),
            Self::Consumed(_) => write!(f, "which files were given"),
            Self::Answered(daemon, _) => write!(f, "what Salt says of the {}'s configuration", daemon.name()),
            Self::WasAbsent(path) => write!(f, "that {} was not there", path.display()),
            Self::FilesRolledBack { .. } => write!(f, "that the files are rolled back"),
            Self::SaltRolledBack(_) => write!(f, "that Salt is rolled back"),
            Self::Sealed(_) => write!(f, "that the minion has no identity"),
            Self::SaltAdopted => write!(f, "that Salt is ours to remove"),
            Self::SaltRemoved => write!(f, "that Salt is removed"),
        }
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn an_uninstall_that_has_ended_leaves_nothing_to_note() {
        let mut receipt = Receipt { unfinished: true, ..Receipt::default() };
        assert!(!receipt.knows(&Fact::SaltRemoved));
        receipt.note(&Fact::SaltRemoved);
        receipt.ok = Some(true);
        assert!(receipt.knows(&Fact::SaltRemoved));
    }
}
