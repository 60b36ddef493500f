//! What a bundle holds, and for which hosts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::platform::Platform;
use super::request::{Kind, Request};
use super::version::{Version, Wanted};
use crate::base::problem::refusal;
use crate::base::secrets::without_logins;
use crate::base::text;

pub const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    system: Target,
    #[serde(rename = "type")]
    kind: Kind,
    /// As its source spells it.
    #[serde(rename = "release")]
    pub version: String,
    parts: Vec<String>,
    packages: Vec<String>,
    pip_packages: Vec<String>,
    /// The SHA-256 of each file.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Target {
    family: String,
    major_release: String,
    arch: String,
}

impl Target {
    fn of(platform: &Platform) -> Self {
        let family = platform.distro.family.clone().unwrap_or_else(|| platform.id.clone());
        Self { family, major_release: platform.major_release().into(), arch: platform.arch.clone() }
    }

    fn name(&self) -> String {
        format!("{} {} ({})", self.family, self.major_release, self.arch)
    }
}

impl Manifest {
    pub fn describing(request: &Request, platform: &Platform, version: &str) -> Self {
        Self {
            format: FORMAT,
            system: Target::of(platform),
            kind: request.kind.unwrap_or(Kind::Stable),
            version: version.into(),
            parts: request.parts().into_iter().map(String::from).collect(),
            packages: request.packages.clone(),
            pip_packages: request.pip_packages.iter().map(|spec| without_logins(spec)).collect(),
            files: BTreeMap::new(),
        }
    }

    pub fn check_made_for(&self, platform: &Platform) -> Result<()> {
        let (made_for, this) = (&self.system, Target::of(platform));
        let message = format!("the bundle was made for {}, and this is {}", made_for.name(), this.name());
        if *made_for == this { Ok(()) } else { Err(refusal(message, "make one on a host like this one")) }
    }
}

pub struct Bundle {
    pub path: PathBuf,
    pub manifest: Manifest,
}

impl Bundle {
    /// Makes the request one for what this bundle holds, and refuses it if it asks for more.
    pub fn serve(self, request: &mut Request) -> Result<()> {
        let held = &self.manifest;
        let unpackaged = matches!(held.kind, Kind::Tarball | Kind::Pip | Kind::Git);
        let has_part = |part: &&str| unpackaged || held.parts.iter().any(|held| held == part);
        let has_version =
            |wanted: &&Wanted| Version::of_package(&held.version).is_some_and(|version| wanted.allows(&version));
        let mut missing: Vec<String> =
            request.parts().into_iter().filter(|part| !has_part(part)).map(|part| format!("salt-{part}")).collect();
        missing.extend(request.kind.filter(|kind| *kind != held.kind).map(|kind| format!("the type {}", kind.name())));
        missing.extend(
            request.version.iter().filter(|wanted| !has_version(wanted)).map(|wanted| format!("Salt {wanted}")),
        );
        missing.extend(request.packages.iter().filter(|name| !held.packages.contains(name)).cloned());
        missing.extend(
            request.pip_packages.iter().filter(|spec| !held.pip_packages.contains(&without_logins(spec))).cloned(),
        );
        if !missing.is_empty() {
            let message =
                format!("the bundle lacks {}; it holds {} {}", text::listing(missing), held.kind.name(), held.version);
            return Err(refusal(message, "make the bundle with the same options as the install"));
        }
        request.kind = Some(held.kind);
        // What is installed must be what was carried here, not an older Salt that the host happens to have.
        request.version =
            request.version.take().or_else(|| Wanted::parse(&Version::of_package(&held.version)?.to_string()));
        (request.packages, request.pip_packages) = (held.packages.clone(), held.pip_packages.clone());
        request.bundle = Some(self);
        Ok(())
    }
}
