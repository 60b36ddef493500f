//! Where things are, on the system or under a `--prefix`.

use std::path::{Path, PathBuf};

use crate::base::shell::quote;
use crate::model::distro::Distro;

/// Where the vendor's packages and archive put Salt.
pub const ONEDIR: &str = "/opt/saltstack/salt";

/// Where a system install leaves this program.
pub const OWN_PATH: &str = "/usr/local/sbin/minion-bootstrap";

#[derive(Clone)]
pub struct Layout {
    pub prefix: Option<PathBuf>,
    /// Salt's configuration.
    pub config: PathBuf,
    /// Where Salt's commands go, when no package puts them there.
    pub commands: PathBuf,
}

impl Layout {
    pub fn new(distro: &Distro, prefix: Option<&Path>, config: Option<&Path>) -> Self {
        let (usual_config, commands) = match prefix {
            Some(prefix) => (prefix.join("etc/salt"), prefix.join("bin")),
            None => (distro.config_dir.clone(), distro.commands_dir.clone()),
        };
        Self { prefix: prefix.map(PathBuf::from), config: config.map_or(usual_config, PathBuf::from), commands }
    }

    /// Whether this is the host's own Salt, with its users, packages and init system, and not one under a prefix.
    pub fn is_system(&self) -> bool {
        self.prefix.is_none()
    }

    /// Where an install leaves this program, if anywhere.
    pub fn own_copy(&self) -> Option<&'static Path> {
        self.is_system().then(|| Path::new(OWN_PATH))
    }

    /// An absolute path of the system, or the same path under the prefix.
    pub fn at(&self, path: &str) -> PathBuf {
        self.prefix.as_ref().map_or_else(|| path.into(), |prefix| prefix.join(&path[1..]))
    }

    pub fn state(&self) -> PathBuf {
        self.at("/var/lib/minion-bootstrap")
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

    /// Holds a folder of copies for each change that can still be taken back.
    pub fn changes(&self) -> PathBuf {
        self.state().join("changes")
    }

    pub fn log(&self) -> PathBuf {
        self.at("/var/log/minion-bootstrap.log")
    }

    pub fn lock(&self) -> PathBuf {
        self.at("/var/run/minion-bootstrap.lock")
    }

    pub fn onedir(&self) -> PathBuf {
        self.at(ONEDIR)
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
        format!("minion-bootstrap {arguments}{}", prefix.collect::<String>())
    }

    /// How a person runs one of Salt's commands.
    pub fn command_name(&self, name: &str) -> String {
        if self.prefix.is_some() { quote(&self.commands.join(name).to_string_lossy()) } else { name.into() }
    }
}
