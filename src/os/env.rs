//! What the process was started with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn arguments() -> Vec<OsString> {
    std::env::args_os().collect()
}

pub fn home() -> Option<PathBuf> {
    std::env::home_dir()
}

/// A relative path is taken from the current folder.
pub fn absolute(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()
}

pub fn has_program(name: &str) -> bool {
    which::which(name).is_ok()
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The system's name and release, where it has no os-release file.
pub fn system_name_and_release() -> (String, String) {
    let found = os_info::get();
    (found.os_type().to_string(), found.version().to_string())
}
