//! The usual places of Salt's files and of ours.

use std::path::PathBuf;

/// Where the vendor's packages and archive put Salt on Linux.
pub const ONEDIR: &str = "/opt/saltstack/salt";

/// Where a system keeps things, unless it is told otherwise.
#[derive(Clone)]
pub struct Places {
    /// Salt's own `root_dir`.
    pub root: PathBuf,
    pub config: PathBuf,
    pub commands: PathBuf,
    pub onedir: PathBuf,
    /// Holds our records, log and lock. Without one they are in the system's usual folders.
    pub own_folder: Option<PathBuf>,
    /// Where a system install leaves this program.
    pub own_copy: PathBuf,
}
