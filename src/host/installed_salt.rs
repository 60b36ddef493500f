//! The Salt that a host already has, found without running it.

use std::path::{Path, PathBuf};

use super::Host;
use crate::model::distro::PackageNames;
use crate::model::receipt::{Form, Unpackaged};
use crate::model::version::Version;
use crate::os::Disk;

pub const COMMANDS: &[&str] = &[
    "salt",
    "salt-api",
    "salt-call",
    "salt-cloud",
    "salt-cp",
    "salt-key",
    "salt-master",
    "salt-minion",
    "salt-pip",
    "salt-proxy",
    "salt-run",
    "salt-ssh",
    "salt-syndic",
    "spm",
];

#[derive(Clone)]
pub struct Salt {
    pub form: Form,
    /// As its source spells it.
    pub version: String,
    /// The folder that holds it with a Python of its own. A distribution's package has none.
    pub home: Option<PathBuf>,
    pub names: Option<&'static PackageNames>,
}

impl Salt {
    pub fn find(host: &Host) -> Option<Self> {
        Self::packaged(host).or_else(|| Self::unpackaged(host))
    }

    fn packaged(host: &Host) -> Option<Self> {
        let home = Some(host.layout.onedir()).filter(|home| host.disk.exists(home.join("salt-call")));
        let (vendor, distro) = (&host.system.distro.vendor_packages, &host.system.distro.distro_packages);
        let likeliest_first = if home.is_some() { [vendor, distro] } else { [distro, vendor] };
        likeliest_first.into_iter().flatten().find_map(|names| {
            let version = host.packages.get(&names.base)?.version.clone();
            Some(Self { form: Form::Packages, version, home: home.clone(), names: Some(names) })
        })
    }

    /// Without a receipt, this is an archive that something else unpacked.
    fn unpackaged(host: &Host) -> Option<Self> {
        let recorded = host.receipt.unpackaged.as_ref();
        let (form, home) =
            recorded.map_or((Form::Tarball, host.layout.onedir()), |salt| (salt.form, salt.home.clone()));
        if !host.disk.exists(program(form, &home, "salt-call")) {
            return None;
        }
        // Only the receipt knows the packager's count in a version such as 3008.1-1.
        let noted = recorded.map(|salt| salt.version.clone());
        let version = match (version_in(&host.disk, &home), noted) {
            (Some(found), Some(noted)) if noted.starts_with(&format!("{found}-")) => noted,
            (found, noted) => found.or(noted)?,
        };
        Some(Self { form, version, home: Some(home), names: None })
    }

    /// As Salt itself would print it.
    pub fn plain_version(&self) -> String {
        let parsed = Version::of_package(&self.version).filter(|_| self.form != Form::Git);
        parsed.map_or_else(|| self.version.clone(), |version| version.to_string())
    }

    /// The Python that Salt runs on. A distribution's package names it in the first line of each command.
    pub fn interpreter(&self, host: &Host) -> Option<PathBuf> {
        if let Some(home) = &self.home {
            return Some(home.join("bin/python3"));
        }
        let script = host.disk.text(host.layout.commands.join("salt-call"))?;
        let mut words = script.lines().next()?.strip_prefix("#!")?.split_whitespace();
        words.find(|word| word.rsplit('/').next().is_some_and(|name| name.starts_with("python3"))).map(PathBuf::from)
    }

    /// The packages in Salt's Python, with those that salt-pip added.
    pub fn distributions(&self, disk: &Disk) -> Vec<Distribution> {
        let named = |folder: PathBuf, start: &str| -> Vec<PathBuf> {
            let fits =
                |entry: &PathBuf| entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start));
            disk.list(folder).into_iter().filter(fits).collect()
        };
        let roots = self.home.clone().map_or(vec!["/usr".into(), "/usr/local".into()], |home| vec![home]);
        let libraries = roots.iter().flat_map(|root| ["lib", "lib64"].map(|name| named(root.join(name), "python3")));
        let sites =
            libraries.flatten().flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)));
        let extras = self.home.iter().flat_map(|home| named(home.clone(), "extras-"));
        sites.chain(extras).flat_map(|folder| distributions_in(disk, &folder)).collect()
    }

    /// Such as `python3.10`.
    pub fn python(&self, disk: &Disk) -> Option<String> {
        Some(library(disk, self.home.as_ref()?)?.file_name()?.to_str()?.into())
    }
}

/// One of Salt's commands within its home.
pub fn program(form: Form, home: &Path, name: &str) -> PathBuf {
    if matches!(form, Form::Pip | Form::Git) { home.join("bin").join(name) } else { home.join(name) }
}

/// An upgrade can leave an older Python's folder behind, so the one that holds Salt counts.
fn library(disk: &Disk, home: &Path) -> Option<PathBuf> {
    let mut folders = disk.list(home.join("lib")).into_iter().filter(|folder| disk.link_target(folder).is_none());
    folders.rfind(|folder| disk.exists(folder.join("site-packages/salt/__init__.py")))
}

fn version_in(disk: &Disk, home: &Path) -> Option<String> {
    versions_in(disk, home).into_iter().next()
}

/// There are several where one archive was unpacked over another.
fn versions_in(disk: &Disk, home: &Path) -> Vec<String> {
    let found = library(disk, home).map(|library| distributions_in(disk, &library.join("site-packages")));
    found.into_iter().flatten().filter(|found| found.name == "salt").map(|salt| salt.version).collect()
}

/// Whether the folder holds another release of Salt than the receipt says.
pub fn holds_other_than(disk: &Disk, recorded: &Unpackaged) -> bool {
    let release = recorded.version.split('-').next().unwrap_or_default();
    versions_in(disk, &recorded.home).iter().any(|version| version != release)
}

/// A Python package, as the name of its metadata folder spells it.
pub struct Distribution {
    pub name: String,
    pub version: String,
}

fn distributions_in(disk: &Disk, folder: &Path) -> Vec<Distribution> {
    let distribution = |entry: &PathBuf| {
        let name = entry.file_name()?.to_str()?;
        let mut words = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"))?.split('-');
        Some(Distribution { name: words.next()?.into(), version: words.next().unwrap_or_default().into() })
    };
    disk.list(folder).iter().filter_map(distribution).collect()
}
