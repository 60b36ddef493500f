//! Where Salt comes from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The type that a command line names. Several types give a Salt of the same `InstalledForm`.
#[derive(Clone, Copy, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RequestedType {
    Stable,
    Testing,
    Distro,
    Tarball,
    Pip,
    Git,
}

impl RequestedType {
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

/// What a host shows of how its Salt got there.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InstalledForm {
    Packages,
    Tarball,
    Pip,
    Git,
}

/// Where a file is fetched from.
#[derive(Clone, Hash)]
pub enum Origin {
    Url(String),
    File(PathBuf),
}
