//! The Salt that a host already has, found without running it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Host;
use crate::base::path::within;
use crate::model::layout::Layout;
use crate::model::receipt::Unpackaged;
use crate::model::salt::Salt;
use crate::model::source::InstalledForm;
use crate::model::version::Version;
use crate::os::Disk;
use crate::packages::Installed;

/// Python's library on Windows, which has no version in its name.
const FLAT_LIBRARY: &str = "Lib";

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

impl Salt {
    pub fn find(host: &Host) -> Option<Self> {
        Self::packaged(host).or_else(|| Self::unpackaged(host))
    }

    fn packaged(host: &Host) -> Option<Self> {
        let home = Some(host.layout.onedir())
            .filter(|home| host.system.installer.is_some() || host.disk.exists(home.join("salt-call")));
        let (vendor, distro) = (&host.system.distro.vendor_packages, &host.system.distro.distro_packages);
        let likeliest_first = if home.is_some() { [vendor, distro] } else { [distro, vendor] };
        likeliest_first.into_iter().flatten().find_map(|names| {
            let version = host.packages.get(&names.base)?.version.clone();
            Some(Self { form: InstalledForm::Packages, version, home: home.clone(), names: Some(names) })
        })
    }

    /// Without a receipt, this is an archive that something else unpacked.
    fn unpackaged(host: &Host) -> Option<Self> {
        let recorded = host.receipt.unpackaged.as_ref();
        let (form, home) =
            recorded.map_or((InstalledForm::Tarball, host.layout.onedir()), |salt| (salt.form, salt.home.clone()));
        if !host.disk.exists(program(&host.layout, form, &home, "salt-call")) {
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
        let parsed = Version::of_package(&self.version).filter(|_| self.form != InstalledForm::Git);
        parsed.map_or_else(|| self.version.clone(), |version| version.to_string())
    }

    /// The Python that Salt runs on. A distribution's package names it in the first line of each command.
    pub fn interpreter(&self, host: &Host) -> Option<PathBuf> {
        if let Some(home) = &self.home {
            return Some(python_in(&host.layout, &host.disk, home));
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
        let flat = self.home.iter().map(|home| home.join(FLAT_LIBRARY).join("site-packages"));
        sites.chain(flat).chain(extras).flat_map(|folder| distributions_in(disk, &folder)).collect()
    }

    /// Such as `python3.10`, or `python310` where that is the name of its DLL.
    pub fn python(&self, disk: &Disk) -> Option<String> {
        let home = self.home.as_ref()?;
        let dlls = disk
            .list(home.join("Scripts"))
            .into_iter()
            .filter_map(|file| Some(file.file_name()?.to_str()?.strip_suffix(".dll")?.to_string()));
        let by_dll = dlls.filter(|name| name.starts_with("python3")).max();
        by_dll.or_else(|| Some(library(disk, home)?.file_name()?.to_str()?.into()))
    }
}

/// The package that the vendor's installer has left, or had begun to lay out when a run of ours was cut off.
pub fn from_installer(host: &Host) -> Result<Option<(String, Installed)>> {
    let Host { system, layout, disk, receipt, .. } = host;
    let Some((installer, names)) = system.installer.zip(system.distro.vendor_packages.as_ref()) else {
        return Ok(None);
    };
    let is_cut_off = receipt.unfinished && receipt.packages_before.is_some();
    let recorded = installer.recorded_version()?.or(is_cut_off.then(|| "unknown".into()));
    Ok(recorded.map(|recorded| {
        let version = version_in(disk, &layout.onedir()).unwrap_or(recorded);
        (
            names.base.clone(),
            Installed { version, complete: !is_cut_off && installer.has_files(layout, disk), held: false },
        )
    }))
}

/// One of Salt's commands within its home.
pub fn program(layout: &Layout, form: InstalledForm, home: &Path, name: &str) -> PathBuf {
    layout.program_in(
        &if matches!(form, InstalledForm::Pip | InstalledForm::Git) { home.join("bin") } else { home.into() },
        name,
    )
}

pub fn python_in(layout: &Layout, disk: &Disk, home: &Path) -> PathBuf {
    let places: Vec<PathBuf> = layout.distro.onedir_python.iter().map(|python| within(home, python)).collect();
    places.iter().find(|python| disk.exists(python)).unwrap_or(&places[0]).clone()
}

/// An upgrade can leave an older Python's folder behind, so the one that holds Salt counts.
fn library(disk: &Disk, home: &Path) -> Option<PathBuf> {
    let mut folders = disk.list(home.join("lib")).into_iter().filter(|folder| disk.link_target(folder).is_none());
    let holds_salt = |folder: &PathBuf| disk.exists(folder.join("site-packages/salt/__init__.py"));
    folders.rfind(holds_salt).or_else(|| Some(home.join(FLAT_LIBRARY)).filter(holds_salt))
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
