//! What Windows keeps in its registry and its service manager, where other systems have files.

use std::fmt;
use std::path::PathBuf;

use super::layout::Layout;

/// Where Salt looks for its `root_dir` and `install_dir`. Keys are those of `HKEY_LOCAL_MACHINE`.
pub const SALT_KEY: &str = r"SOFTWARE\Salt Project\Salt";
/// Holds the same two values while the vendor's installer runs, which deletes Salt's key and then guesses them anew.
pub const OWN_KEY: &str = r"SOFTWARE\minion-bootstrap";
/// That installer's entry in the list of programs.
pub const INSTALLER_KEY: &str = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall\Salt Minion";

#[derive(Clone)]
pub enum Change {
    StartService(String),
    /// Waits until its processes have gone. A service that is stopped or absent is no fault.
    StopService(String),
    SetStart(String, Start),
    /// Stops it first. One that is absent is no fault.
    RemoveService(String),
    SetValue {
        key: String,
        name: &'static str,
        value: String,
    },
    RemoveKey(&'static str),
    AddToPath(PathBuf),
    RemoveFromPath(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    AtBoot,
    OnDemand,
    Never,
}

#[cfg_attr(not(windows), allow(dead_code, reason = "only Windows has any"))]
pub struct ServiceStatus {
    pub is_stopped: bool,
    pub is_stopping: bool,
    pub start: Start,
    /// `None` for SYSTEM.
    pub account: Option<String>,
}

#[cfg_attr(not(windows), allow(dead_code, reason = "only Windows has any"))]
pub struct InstalledProgram {
    /// For an MSI package, this is its product code.
    pub key: String,
    pub name: String,
}

/// Without these, Salt would take any `C:\salt` that a user makes for its root.
pub fn set_places(key: &str, layout: &Layout) -> [Change; 2] {
    let set = |(name, path): (&'static str, PathBuf)| Change::SetValue {
        key: key.into(),
        name,
        value: path.display().to_string(),
    };
    [("root_dir", layout.usual.root.clone()), ("install_dir", layout.onedir())].map(set)
}

pub fn set_service_arguments(service: &str, layout: &Layout) -> Change {
    let value = format!("-c \"{}\" -l quiet", layout.config.display());
    Change::SetValue { key: wrapper_key(service), name: "AppParameters", value }
}

/// Holds the settings of `ssm.exe`, the wrapper that runs a daemon as a service.
pub fn wrapper_key(service: &str) -> String {
    format!(r"SYSTEM\CurrentControlSet\Services\{service}\Parameters")
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StartService(name) => write!(f, "start the service {name}"),
            Self::StopService(name) => write!(f, "stop the service {name}"),
            Self::SetStart(name, Start::AtBoot) => write!(f, "set the service {name} to Automatic"),
            Self::SetStart(name, Start::OnDemand) => write!(f, "set the service {name} to Manual"),
            Self::SetStart(name, Start::Never) => write!(f, "set the service {name} to Disabled"),
            Self::RemoveService(name) => write!(f, "remove the service {name}"),
            Self::SetValue { key, name, value } => write!(f, r"set {name} in HKLM\{key} to {value}"),
            Self::RemoveKey(key) => write!(f, r"remove HKLM\{key}"),
            Self::AddToPath(folder) => write!(f, "add {} to the system's PATH", folder.display()),
            Self::RemoveFromPath(folder) => write!(f, "take {} off the system's PATH", folder.display()),
        }
    }
}
