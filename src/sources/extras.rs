//! The Python packages that salt-pip installs within Salt's own folder, and that go when that folder does.

use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;

const COPY_PREFIX: &str = "salt-pip-";

pub fn folders(host: &Host) -> Vec<PathBuf> {
    let mut folders =
        host.salt.iter().flat_map(|salt| &salt.home).flat_map(|home| host.disk.list(home)).collect::<Vec<_>>();
    folders.retain(|folder| name_of(folder).starts_with("extras-"));
    folders
}

/// The folders with a package that no `--pip-package` asked for, and that we therefore cannot install again.
pub fn added_by_others(host: &Host) -> Vec<PathBuf> {
    let ours: Vec<String> = host.receipt.pip.packages.iter().map(|spec| project_name(spec)).collect();
    // pip marks what was asked for by name, and not what came as a dependency.
    let is_others = |entry: &PathBuf| match name_of(entry).strip_suffix(".dist-info").and_then(|it| it.split_once('-'))
    {
        _ if ours.is_empty() => true,
        Some((name, _)) => host.disk.exists(entry.join("REQUESTED")) && !ours.contains(&project_name(name)),
        None => false,
    };
    folders(host).into_iter().filter(|folder| host.disk.list(folder).iter().any(is_others)).collect()
}

/// The copies that earlier runs have kept.
pub fn kept_copies(host: &Host) -> Vec<PathBuf> {
    let mut kept = host.disk.list(host.layout.state().join("kept"));
    kept.retain(|folder| name_of(folder).starts_with(COPY_PREFIX));
    kept
}

/// A folder's copy, at a place in `kept` that holds no earlier one.
pub struct KeptCopy {
    pub of: PathBuf,
    pub at: PathBuf,
}

impl KeptCopy {
    pub fn of(folder: PathBuf, host: &Host) -> Self {
        let place = |number: u32| host.layout.state().join("kept").join(format!("{COPY_PREFIX}{number}"));
        let free = (1..).map(place).find(|place| !host.disk.exists(place.join(name_of(&folder))));
        Self { at: free.unwrap_or_default().join(name_of(&folder)), of: folder }
    }

    pub fn actions(&self) -> [Action; 2] {
        let path = self.at.parent().unwrap_or(&self.at).into();
        [
            Action::MakeFolder { path, access: Access::Owner },
            Action::Copy { from: self.of.clone(), to: self.at.clone() },
        ]
    }

    pub fn summary(&self) -> String {
        format!("keep a copy of {}", self.of.display())
    }

    /// `fate` is what happens to the packages, such as "goes with Salt".
    pub fn warning(&self, fate: &str) -> String {
        format!("what someone installed with salt-pip {fate}; a copy is kept in {}", self.at.display())
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// The name that a requirement begins with, as pip spells it in folders.
fn project_name(requirement: &str) -> String {
    let name = requirement.chars().take_while(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c));
    name.collect::<String>().to_lowercase().replace(['-', '.'], "_")
}
