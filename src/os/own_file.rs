//! The file of the program that is running.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

/// A launcher deletes the file that it runs, which then only `/proc` can still open.
pub fn path() -> Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if cfg!(target_os = "linux") && link.exists() {
        Ok(link.into())
    } else {
        std::env::current_exe().context("could not find this program's file")
    }
}

pub fn is_copied_to(copy: &Path) -> Result<bool> {
    let own = path()?;
    let same_length = copy.is_file() && fs::metadata(copy)?.len() == fs::metadata(&own)?.len();
    Ok(same_length && fs::read(copy)? == fs::read(own)?)
}
