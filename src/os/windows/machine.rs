//! Facts about the machine that no file in a plan stands for.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use winapi_util::sysinfo::{ComputerNameKind, get_computer_name};

use super::registry;
use crate::model::places::Places;
use crate::model::windows::{INSTALLER_KEY, OWN_KEY, SALT_KEY};
use crate::os::env;

/// Any user could make a `C:\etc\os-release`.
pub const OS_RELEASE_FILES: &[&str] = &[];
/// Windows fetches most roots only when it first judges a certificate that needs one.
pub const JUDGES_CERTIFICATES: bool = true;

/// Where this host keeps things, by the rules of Salt itself.
pub fn places(usual: Places) -> Places {
    let folder = |variable: &str, usual: &str| PathBuf::from(env::variable(variable).unwrap_or(usual.into()));
    let (data, programs) = (folder("ProgramData", r"C:\ProgramData"), folder("ProgramFiles", r"C:\Program Files"));
    let old_root = PathBuf::from(format!(r"{}\salt", folder("SystemDrive", "C:").display()));
    let registered =
        |name| [OWN_KEY, SALT_KEY].iter().find_map(|key| registry::text(key, name)).map(|path| tidy(&path));
    let beside_uninstaller = || Some(tidy(&registry::text(INSTALLER_KEY, "UninstallString")?).parent()?.into());

    let root = registered("root_dir")
        .or_else(|| old_root.join("conf").is_dir().then_some(old_root))
        .unwrap_or_else(|| data.join(r"Salt Project\Salt"));
    let onedir =
        registered("install_dir").or_else(beside_uninstaller).unwrap_or_else(|| programs.join(r"Salt Project\Salt"));
    Places {
        config: root.join("conf"),
        root,
        commands: onedir.clone(),
        onedir,
        own_folder: Some(data.join("minion-bootstrap")),
        own_copy: folder("SystemRoot", r"C:\Windows").join(usual.own_copy.file_name().unwrap_or_default()),
    }
}

/// Salt's MSI ends its paths in a backslash.
fn tidy(path: &str) -> PathBuf {
    Path::new(path.trim_matches('"')).components().collect()
}

/// Windows on ARM runs this program in an emulator, which shows it the machine that it was built for.
pub fn architecture_of_programs() -> &'static str {
    match registry::text(registry::ENVIRONMENT, "PROCESSOR_ARCHITECTURE").as_deref() {
        Some("ARM64") => "aarch64",
        _ => ARCH,
    }
}

/// The tools that we run here say themselves that a disk is full.
pub fn free_bytes(_path: &Path) -> Option<u64> {
    None
}

pub fn runs_vendor_builds() -> bool {
    true
}

pub fn host_name() -> String {
    get_computer_name(ComputerNameKind::PhysicalDnsHostname).unwrap_or_default().to_string_lossy().into()
}

pub fn has_selinux() -> bool {
    false
}
