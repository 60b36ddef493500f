//! Where things are, on the system or under a `--prefix`.

use std::path::{Path, PathBuf};

use super::distro::Distro;
use super::places::Places;
use crate::base::path::within;
use crate::base::shell::quote;

/// What Salt's daemons fill as they run, within its root.
const DATA_FOLDERS: [&str; 3] = ["var/cache/salt", "var/log/salt", "var/run/salt"];

#[derive(Clone)]
pub struct Layout {
    pub prefix: Option<PathBuf>,
    /// Salt's configuration.
    pub config: PathBuf,
    /// Where Salt's commands go, when no package puts them there.
    pub commands: PathBuf,
    pub usual: Places,
    pub distro: &'static Distro,
}

impl Layout {
    #[cfg(test)]
    pub fn new(distro: &'static Distro, prefix: Option<&Path>, config: Option<&Path>) -> Self {
        Self::with_places(distro, distro.places(), prefix, config)
    }

    pub fn with_places(distro: &'static Distro, usual: Places, prefix: Option<&Path>, config: Option<&Path>) -> Self {
        let (usual_config, commands) = match prefix {
            Some(prefix) => (prefix.join("etc/salt"), prefix.join("bin")),
            None => (usual.config.clone(), usual.commands.clone()),
        };
        let config = config.map_or(usual_config, PathBuf::from);
        Self { prefix: prefix.map(PathBuf::from), config, commands, usual, distro }
    }

    /// Whether this is the host's own Salt, with its users, packages and init system, and not one under a prefix.
    pub fn is_system(&self) -> bool {
        self.prefix.is_none()
    }

    /// Where an install leaves this program, if anywhere.
    pub fn own_copy(&self) -> Option<&Path> {
        self.is_system().then_some(&self.usual.own_copy)
    }

    /// A path within Salt's root, or the same path under the prefix.
    pub fn at(&self, path: &str) -> PathBuf {
        within(self.prefix.as_ref().unwrap_or(&self.usual.root), path)
    }

    /// Salt's root, where that is closed to other users as a whole.
    pub fn private_root(&self) -> Option<&Path> {
        self.distro.private_folders.then_some(&self.usual.root)
    }

    /// Whether each daemon's files are given to its user.
    pub fn has_owners(&self) -> bool {
        self.is_system() && self.private_root().is_none()
    }

    pub fn data_folders(&self) -> [PathBuf; 3] {
        DATA_FOLDERS.map(|folder| self.at(folder))
    }

    fn own_file(&self, name: &str, usual_place: &str) -> PathBuf {
        self.usual.own_folder.as_ref().map_or_else(|| self.at(usual_place), |folder| folder.join(name))
    }

    pub fn state(&self) -> PathBuf {
        self.own_file("state", "/var/lib/minion-bootstrap")
    }

    pub fn receipt(&self) -> PathBuf {
        self.state().join("receipt.json")
    }

    /// Its name is fixed, so that the next run clears what a crash has left.
    pub fn scratch(&self) -> PathBuf {
        self.state().join("scratch")
    }

    pub fn last_change(&self) -> PathBuf {
        self.state().join("last-change.json")
    }

    /// Holds backups of what others wrote. Nothing prunes it.
    pub fn kept(&self) -> PathBuf {
        self.state().join("kept")
    }

    /// Holds the files that the rollback of a change has taken away, until the next change is finished.
    pub fn rejected(&self, change: u64) -> PathBuf {
        self.kept().join(format!("rejected-{change}"))
    }

    /// A watcher holds this for as long as it lives.
    pub fn watcher_lock(&self) -> PathBuf {
        self.own_file("watcher.lock", "/var/run/minion-bootstrap-watcher.lock")
    }

    /// Holds a folder of backups for each change that can still be rolled back.
    pub fn changes(&self) -> PathBuf {
        self.state().join("changes")
    }

    pub fn log(&self) -> PathBuf {
        self.own_file("minion-bootstrap.log", "/var/log/minion-bootstrap.log")
    }

    pub fn lock(&self) -> PathBuf {
        self.own_file("minion-bootstrap.lock", "/var/run/minion-bootstrap.lock")
    }

    pub fn onedir(&self) -> PathBuf {
        self.prefix.as_ref().map_or_else(|| self.usual.onedir.clone(), |prefix| within(prefix, &self.usual.onedir))
    }

    /// The file of one of Salt's commands in `folder`.
    pub fn program_in(&self, folder: &Path, name: &str) -> PathBuf {
        folder.join(format!("{name}{}", self.distro.program_ending))
    }

    pub fn command(&self, name: &str) -> PathBuf {
        self.program_in(&self.commands, name)
    }

    pub fn virtualenv(&self) -> PathBuf {
        self.at("/opt/saltstack/venv")
    }

    pub fn salt_log(&self, name: &str) -> PathBuf {
        self.at("/var/log/salt").join(name)
    }

    /// How a person runs this program on the same Salt. Without the prefix, it would act on the system's.
    pub fn own_command(&self, arguments: &str) -> String {
        let prefix = self.prefix.iter().map(|prefix| format!(" --prefix {}", quote(&prefix.to_string_lossy())));
        let name = if self.is_system() { &self.distro.own_name } else { "minion-bootstrap" };
        format!("{name} {arguments}{}", prefix.collect::<String>())
    }

    /// How a person runs one of Salt's commands.
    pub fn command_name(&self, name: &str) -> String {
        if self.prefix.is_some() { quote(&self.commands.join(name).to_string_lossy()) } else { name.into() }
    }
}
