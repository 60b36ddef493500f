//! What a bundle holds, and for which hosts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::platform::Platform;
use super::source::RequestedType;
use crate::base::problem::refusal;

pub const FORMAT: u32 = 1;

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub system: Target,
    #[serde(rename = "type")]
    pub kind: RequestedType,
    /// As its source spells it.
    #[serde(rename = "release")]
    pub version: String,
    pub parts: Vec<String>,
    pub packages: Vec<String>,
    pub pip_packages: Vec<String>,
    /// The SHA-256 of each file.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Hash, PartialEq, Serialize, Deserialize)]
pub struct Target {
    family: String,
    major_release: String,
    arch: String,
}

impl Target {
    pub fn of(platform: &Platform) -> Self {
        let family = platform.distro.family.clone().unwrap_or_else(|| platform.id.clone());
        Self { family, major_release: platform.major_release().into(), arch: platform.arch.clone() }
    }

    fn name(&self) -> String {
        format!("{} {} ({})", self.family, self.major_release, self.arch)
    }
}

impl Manifest {
    pub fn check_made_for(&self, platform: &Platform) -> Result<()> {
        let (made_for, this) = (&self.system, Target::of(platform));
        let message = format!("the bundle was made for {}, and this is {}", made_for.name(), this.name());
        if *made_for == this { Ok(()) } else { Err(refusal(message, "make one on a host like this one")) }
    }
}

#[derive(Hash)]
pub struct Bundle {
    pub path: PathBuf,
    pub manifest: Manifest,
}
