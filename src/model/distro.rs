//! What differs between families of systems, as read from `distros/*.yaml`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;

use super::daemon::Daemon;
use super::places::{ONEDIR, Places};

const FILES: &[&str] = include!(concat!(env!("OUT_DIR"), "/distros.rs"));

pub static ALL: LazyLock<Vec<Distro>> = LazyLock::new(|| {
    FILES.iter().map(|text| serde_yaml::from_str(text).expect("a test reads every file in distros/")).collect()
});

/// What is assumed of a system that no file describes.
pub static UNKNOWN: LazyLock<Distro> = LazyLock::new(Distro::default);

pub static REFUSED: LazyLock<Vec<Refused>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("../../distros/refused.yaml")).expect("a test reads it"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refused {
    pub ids: Vec<String>,
    pub instead: String,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Distro {
    /// For the table in `docs/distributions.md`, as is `tested`.
    pub name: String,
    pub tested: String,
    pub family: Option<String>,
    /// Values of `ID` or `ID_LIKE` in os-release.
    pub ids: Vec<String>,
    /// The first that the host has is used.
    pub package_managers: Vec<String>,
    /// For a host that we cannot look at: the major releases that lack the first, and what they have.
    pub older_managers: BTreeMap<String, String>,
    /// Whether a system of no known `ID` counts as one of these if it has one of their package managers.
    pub fallback: bool,
    /// False where the vendor's builds cannot run.
    pub vendor_builds: bool,
    /// The last day of support, by `ID` and release.
    end_of_life: BTreeMap<String, BTreeMap<String, Date>>,
    /// The init system of a host that we cannot look at.
    pub init: String,
    /// Where the type `stable` takes Salt from.
    pub stable: Option<Stable>,
    pub vendor_packages: Option<PackageNames>,
    pub distro_packages: Option<PackageNames>,
    /// Packages that `pip` and `git` need, to make a virtual environment and build Salt's requirements.
    python: Vec<String>,
    /// Takes the place of `python` on the major releases whose usual Python is too old for Salt.
    newer_python: BTreeMap<String, Vec<String>>,
    pub git: Vec<String>,
    /// The vendor's installer, on a system that has no package manager.
    pub installer: Option<String>,
    /// How the name of the vendor's archive ends, for each architecture that has one.
    pub archives: BTreeMap<String, String>,
    /// Whether the minion is all that the vendor supports there.
    pub minion_only: bool,
    /// Whether Salt can only be in its usual places: under no prefix, and in no virtual environment.
    pub fixed_places: bool,
    /// Whether a program's files cannot be replaced while it runs.
    pub locks_programs: bool,
    /// Whether Salt's root and our own folder are closed as a whole. No file then has an owner or a mode of its own.
    pub private_folders: bool,
    pub program_ending: String,
    /// Where Salt's own Python is within its folder. The first that is there counts.
    pub onedir_python: Vec<String>,
    root_dir: PathBuf,
    config_dir: PathBuf,
    commands_dir: PathBuf,
    onedir: PathBuf,
    own_dir: Option<PathBuf>,
    own_copy: PathBuf,
    /// A link to that copy, for a system whose `sudo` does not look in `/usr/local`.
    pub own_link: Option<PathBuf>,
    /// What hints call this program. It is a whole path where no link can put it within a Salt job's `PATH`.
    pub own_name: String,
    /// `{}` stands for `minion`, `master` and so on.
    pub service_name: String,
    /// Commands that add the system user `salt`, and that remove it.
    pub add_user: Vec<Vec<String>>,
    pub remove_user: Vec<Vec<String>>,
}

impl Default for Distro {
    fn default() -> Self {
        let words = |line: &str| line.split(' ').map(String::from).collect();
        Self {
            name: String::new(),
            tested: "by plan alone".into(),
            family: None,
            ids: Vec::new(),
            package_managers: Vec::new(),
            older_managers: BTreeMap::new(),
            fallback: false,
            vendor_builds: true,
            end_of_life: BTreeMap::new(),
            init: "systemd".into(),
            stable: None,
            vendor_packages: None,
            distro_packages: None,
            python: Vec::new(),
            newer_python: BTreeMap::new(),
            git: words("git"),
            installer: None,
            archives: [("aarch64", "linux-arm64.tar.xz"), ("x86_64", "linux-x86_64.tar.xz")]
                .map(|(arch, ending)| (arch.into(), ending.into()))
                .into(),
            minion_only: false,
            fixed_places: false,
            locks_programs: false,
            private_folders: false,
            program_ending: String::new(),
            onedir_python: words("bin/python3"),
            root_dir: "/".into(),
            onedir: ONEDIR.into(),
            own_dir: None,
            own_copy: "/usr/local/sbin/minion-bootstrap".into(),
            config_dir: "/etc/salt".into(),
            own_link: None,
            own_name: "minion-bootstrap".into(),
            commands_dir: "/usr/bin".into(),
            service_name: "salt-{}".into(),
            add_user: vec![words(
                "useradd --system --user-group --home-dir /opt/saltstack/salt --shell /bin/false salt",
            )],
            remove_user: vec![words("userdel salt")],
        }
    }
}

impl Distro {
    pub fn places(&self) -> Places {
        Places {
            root: self.root_dir.clone(),
            config: self.config_dir.clone(),
            commands: self.commands_dir.clone(),
            onedir: self.onedir.clone(),
            own_folder: self.own_dir.clone(),
            own_copy: self.own_copy.clone(),
        }
    }

    pub fn service_name(&self, daemon: Daemon) -> String {
        self.service_name.replace("{}", daemon.name())
    }

    pub fn usual_manager(&self, release: &str) -> &str {
        let older = release.split('.').next().and_then(|major| self.older_managers.get(major));
        older.or(self.package_managers.first()).map_or("", String::as_str)
    }

    pub fn python_packages(&self, major_release: &str) -> &[String] {
        self.newer_python.get(major_release).unwrap_or(&self.python)
    }

    /// A release that is not listed has ended once a later one has. An entry for `14.1` counts before one for `14`.
    pub fn has_ended(&self, id: &str, release: &str, today: Date) -> bool {
        let numbers = |text: &str| text.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>();
        let release = numbers(release);
        let known = self.end_of_life.get(id).into_iter().flatten();
        let known: Vec<_> = known.map(|(listed, last_day)| (numbers(listed), *last_day < today)).collect();
        let fitting = known.iter().filter(|(listed, _)| release.starts_with(listed));
        match fitting.max_by_key(|(listed, _)| listed.len()) {
            Some((_, ended)) => *ended,
            None => !release.is_empty() && known.iter().any(|(listed, ended)| *ended && release < *listed),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stable {
    Vendor,
    Distro,
    Tarball,
    Installer,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageNames {
    /// The package whose version is Salt's.
    pub base: String,
    /// What each part needs besides `base`. Left out, it is `salt-PART`; an empty map means that `base` holds all.
    parts: Option<BTreeMap<String, Vec<String>>>,
}

/// Everything that may be packaged apart.
pub const PARTS: [&str; 7] = ["minion", "master", "syndic", "api", "proxy", "cloud", "ssh"];

impl PackageNames {
    pub fn of(&self, part: &str) -> Vec<String> {
        match &self.parts {
            Some(parts) => parts.get(part).cloned().unwrap_or_default(),
            // There is no salt-proxy package: the minion's holds it.
            None if part == "proxy" => self.of("minion"),
            None => vec![format!("salt-{part}")],
        }
    }

    pub fn includes(&self, package: &str) -> bool {
        package == self.base || PARTS.iter().flat_map(|part| self.of(part)).any(|name| name == package)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distro(id: &str) -> &'static Distro {
        ALL.iter().find(|distro| distro.ids.iter().any(|known| known == id)).unwrap()
    }

    #[test]
    fn a_minor_release_of_a_bsd_ends_before_its_branch() {
        let has_ended = |id, release| distro(id).has_ended(id, release, jiff::civil::date(2026, 6, 15));
        assert!(has_ended("freebsd", "14.0") && has_ended("freebsd", "14.1") && has_ended("openbsd", "7.7"));
        assert!(!has_ended("freebsd", "14.3") && !has_ended("freebsd", "14.5") && !has_ended("openbsd", "7.9"));
    }

    #[test]
    fn each_part_comes_from_a_package_that_the_distribution_has() {
        let own = |id, part| distro(id).distro_packages.as_ref().unwrap().of(part);
        assert_eq!([own("alpine", "cloud"), own("alpine", "ssh")].concat(), [""; 0]);
        assert_eq!(own("alpine", "proxy"), ["salt-minion"]);
        assert_eq!(own("suse", "proxy"), ["salt-proxy"]);
        assert_eq!(distro("suse").vendor_packages.as_ref().unwrap().of("proxy"), ["salt-minion"]);
    }

    #[test]
    fn a_release_with_an_old_python_gets_a_newer_one() {
        assert_eq!(distro("rhel").python_packages("8")[0], "python3.11");
        assert_eq!(distro("rhel").python_packages("9")[0], "python3");
    }
}
