//! Which system this is: its distribution, package manager, init and architecture.

use std::env::consts::ARCH;
use std::ops::Deref;
use std::path::Path;

use anyhow::Result;
use jiff::tz::TimeZone;

use super::os_release::OsRelease;
use crate::base::problem::refusal;
use crate::model::distro::{self, Distro};
use crate::model::platform::Platform;
use crate::os::{Disk, clock, env, input, machine};
use crate::packages::installers::{self, Installer};
use crate::packages::{self, PackageManager};
use crate::services::{self, Init};

#[derive(Clone)]
pub struct System {
    pub platform: Platform,
    pub manager: Option<&'static dyn PackageManager>,
    /// Takes the package manager's place for Salt itself, on a system that has none.
    pub installer: Option<&'static dyn Installer>,
    /// The init system that is installed, which in a container or a chroot may not be running.
    pub init: &'static dyn Init,
    pub booted: bool,
    /// What to do instead, on a system that nothing can be installed on.
    pub read_only: Option<String>,
    /// A warning, once the release is past its end of life.
    pub end_of_life: Option<String>,
    /// False for a system that a file describes: nothing on this machine then counts.
    pub real: bool,
}

impl Deref for System {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        &self.platform
    }
}

impl System {
    pub fn detect(os_release: Option<&Path>) -> Result<Self> {
        match os_release {
            Some(path) => Self::described_by(&input::text(path)?),
            None => Self::this_one(),
        }
    }

    pub fn described_by(os_release: &str) -> Result<Self> {
        let os_release = OsRelease::parse(os_release);
        if os_release.get("ID").or(os_release.get("NAME")).is_none() {
            return Err(refusal("the os-release file has no ID line", "give a copy of a host's /etc/os-release"));
        }
        Ok(Self::assumed(&os_release, os_release.distro()))
    }

    fn this_one() -> Result<Self> {
        let disk = Disk::new(true);
        let os_release = OsRelease::of_this_host(&disk)?;
        let by_manager = || distro::ALL.iter().find(|distro| distro.fallback && manager_of(distro).is_some());
        let assumed = Self::assumed(&os_release, os_release.distro().or_else(by_manager));
        let (init, booted) = services::detect();
        Ok(Self {
            manager: manager_of(assumed.distro),
            platform: Platform {
                arch: machine::architecture_of_programs().into(),
                places: machine::places(assumed.places.clone()),
                cores: env::cores(),
                vendor_builds: assumed.vendor_builds && machine::runs_vendor_builds(),
                ..assumed.platform
            },
            init,
            booted,
            // An ostree image can be written to while it is being built.
            read_only: os_release.refusal(assumed.installer.is_none() && disk.exists("/run/ostree-booted")),
            real: true,
            ..assumed
        })
    }

    /// What is usual for a system with this os-release file.
    fn assumed(os_release: &OsRelease, distro: Option<&'static Distro>) -> Self {
        let distro = distro.unwrap_or(&distro::UNKNOWN);
        let warning = || format!("{} is past its end of life, and Salt may no longer work on it", os_release.name());
        Self {
            platform: Platform {
                id: os_release.id().into(),
                os_release: os_release.version().into(),
                name: os_release.name(),
                arch: os_release.architecture().unwrap_or(ARCH).into(),
                distro,
                places: distro.places(),
                cores: 2,
                vendor_builds: distro.vendor_builds,
            },
            manager: packages::named(distro.usual_manager(os_release.version())),
            installer: distro.installer.as_deref().and_then(installers::named),
            init: services::named(&distro.init),
            booted: true,
            read_only: os_release.refusal(os_release.get("OSTREE_VERSION").is_some()),
            end_of_life: os_release.has_ended(TimeZone::UTC.to_datetime(clock::now()).date()).then(warning),
            real: false,
        }
    }
}

fn manager_of(distro: &Distro) -> Option<&'static dyn PackageManager> {
    let is_here = |manager: &&dyn PackageManager| {
        [manager.program(), &manager.inventory().argv[0]].iter().all(|program| env::has_program(program))
    };
    distro.package_managers.iter().filter_map(|name| packages::named(name)).find(is_here)
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_system_is_known_by_its_id_and_then_by_what_it_is_like() {
        let cases = [
            ("ID=debian", Some(("debian", "apt"))),
            ("ID=examplemint\nID_LIKE=\"ubuntu debian\"", Some(("debian", "apt"))),
            ("# A comment\r\n\r\nID='rocky'\r\nVERSION_ID=\"9.6\"\r\n", Some(("rhel", "dnf"))),
            ("ID=rhel\nID_LIKE=fedora\nVERSION_ID=7.9", Some(("rhel", "yum"))),
            ("ID=example\nID_LIKE=\"unheard-of rhel fedora\"", Some(("rhel", "dnf"))),
            ("ID=nobara\nID_LIKE=\"rhel centos fedora\"", Some(("fedora", "dnf"))),
            ("ID=amzn\nID_LIKE=\"centos rhel fedora\"\nVERSION_ID=2", Some(("amazon", "yum"))),
            ("ID=amzn\nID_LIKE=fedora\nVERSION_ID=2023", Some(("amazon", "dnf"))),
            ("ID=openEuler", Some(("rhel", "dnf"))),
            ("ID=azurelinux\nVERSION_ID=3.0", Some(("photon", "tdnf"))),
            ("ID=opensuse-tumbleweed\nID_LIKE=\"opensuse suse\"", Some(("suse", "zypper"))),
            ("ID=example\nID_LIKE=", None),
            ("NAME=Example", None),
        ];
        for (text, expected) in cases {
            let system = System::described_by(text).unwrap();
            assert_eq!(
                system.distro.family.as_deref().zip(system.manager.map(|manager| manager.name())),
                expected,
                "{text}"
            );
        }
        assert!(System::described_by("<html>").is_err());
    }
}
