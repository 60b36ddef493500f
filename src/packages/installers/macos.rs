//! The vendor's package for macOS. It has no uninstaller, and its script always starts the minion.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Context, Installer};
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::layout::Layout;
use crate::os::{Disk, probe};
use crate::packages::listing::version_fields;

const ID: &str = "com.saltstack.salt";

pub struct Pkg;

impl Installer for Pkg {
    fn name(&self) -> &'static str {
        "macos"
    }

    fn file_name(&self, version: &str, arch: &str) -> Option<String> {
        let arch = arch.replace("aarch64", "arm64");
        ["arm64", "x86_64"].contains(&&*arch).then(|| format!("salt-{version}-py3-{arch}.pkg"))
    }

    /// pkgutil fails for a package that is not installed.
    fn recorded_version(&self) -> Result<Option<String>> {
        let record = probe::run(Command::new("pkgutil").args(["--pkg-info", ID]))?.stdout;
        Ok(version_fields(&record.replace("version:", "Version:")).pop())
    }

    fn has_files(&self, layout: &Layout, disk: &Disk) -> bool {
        disk.exists(layout.onedir().join("salt-minion"))
    }

    fn always_starts(&self) -> bool {
        true
    }

    /// The first checks the signature, and the second that Apple has notarised the package.
    fn verify(&self, file: &Path) -> Vec<Action> {
        let signature = Command::new("pkgutil").arg("--check-signature").arg(file);
        vec![
            signature.failed_when(["no signature", "untrusted", "not trusted", "revoked"].map(String::from)).into(),
            Command::new("spctl").args(["--assess", "--type", "install"]).arg(file).into(),
        ]
    }

    fn install(&self, _context: &Context, file: &Path) -> Vec<Action> {
        vec![Command::new("installer").arg("-pkg").arg(file).args(["-target", "/"]).uninterruptible().into()]
    }

    /// The record goes last, so that a removal which was cut off is begun again.
    fn remove(&self, context: &Context) -> Vec<Action> {
        let (Context { layout, disk, .. }, home) = (context, context.layout.onedir());
        let leads_home = |link: &PathBuf| disk.link_target(link).is_some_and(|target| target.starts_with(&home));
        let links = disk.list(&layout.commands).into_iter().filter(leads_home);
        let jobs = ["api", "master", "minion", "syndic"]
            .map(|name| format!("/Library/LaunchDaemons/{ID}.{name}.plist").into());
        let files = links.chain(jobs).chain(["/etc/paths.d/salt".into()]);
        files.map(Action::Remove).chain([Command::new("pkgutil").args(["--forget", ID]).may_fail().into()]).collect()
    }
}
