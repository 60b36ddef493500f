//! The vendor's installers, for systems with no package manager. Each is one file that holds the whole of Salt.
//!
//! All of them stop a running minion, and keep the configuration and what salt-pip has installed.

mod macos;
mod windows;

use std::path::Path;

use anyhow::Result;

use crate::model::action::Action;
use crate::model::layout::Layout;
use crate::model::service::Service;
use crate::os::Disk;

pub fn named(name: &str) -> Option<&'static dyn Installer> {
    let all: [&dyn Installer; 2] = [&macos::Pkg, &windows::Setup];
    all.into_iter().find(|installer| installer.name() == name)
}

/// The host as an installer finds it.
pub struct Context<'a> {
    pub layout: &'a Layout,
    pub disk: &'a Disk,
    pub minion: Service,

    /// Whether the Salt that is there came whole from an installer.
    pub is_whole: bool,
    pub scratch: &'a Path,
}

pub trait Installer: Sync {
    /// Also the repository's folder for it.
    fn name(&self) -> &'static str;

    /// `None` if the vendor has none for that architecture.
    fn file_name(&self, version: &str, arch: &str) -> Option<String>;

    /// The version that the system has a record of.
    fn recorded_version(&self) -> Result<Option<String>>;

    /// Whether Salt's files are there too.
    fn has_files(&self, layout: &Layout, disk: &Disk) -> bool;

    /// Whether nothing can keep it from starting the minion.
    fn always_starts(&self) -> bool;

    /// Fails unless the file is signed, where the system can tell.
    fn verify(&self, _file: &Path) -> Vec<Action> {
        Vec::new()
    }

    /// Works over any other version, and leaves the minion enabled.
    fn install(&self, context: &Context, file: &Path) -> Vec<Action>;

    /// Comes once the minion has stopped. The configuration stays.
    fn remove(&self, context: &Context) -> Vec<Action>;
}
