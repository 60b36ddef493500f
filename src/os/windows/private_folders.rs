//! Folders that Administrators and SYSTEM alone may enter, and whose access list stands for all that is in them.
//!
//! Any user may make a folder in ProgramData or at the top of a drive, and so be there before us.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::file_system::{check_security, security_of};
use super::security::{self, Private};

/// Refuses a folder that another user has made, has put something into, or could swap for another.
pub fn check(folder: &Path) -> Result<()> {
    // For a dry run without those rights, a private folder is only hidden.
    if !security::we_are_elevated() {
        return Ok(());
    }
    for above in folder.ancestors().filter(|above| above.parent().is_some()) {
        check_if_there(above)?;
    }
    if folder.exists() && security_of(folder)?.inherits { check_contents(folder) } else { Ok(()) }
}

/// A list that inherits nothing is someone's choice, and may let in the account that the service runs as.
pub fn close(folder: &Path) -> Result<()> {
    check(folder)?;
    let failed = || format!("could not close {} to other users", folder.display());
    security::give_to_administrators(folder).with_context(failed)?;
    if security_of(folder)?.inherits {
        Private::new()?.apply_to(folder).with_context(failed)?;
        // It was open until this moment.
        check_contents(folder)?;
    }
    Ok(())
}

fn check_contents(folder: &Path) -> Result<()> {
    for entry in WalkDir::new(folder) {
        match entry {
            // A running minion removes files of its own.
            Err(error) if error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound) => (),
            entry => check_if_there(entry?.path())?,
        }
    }
    Ok(())
}

fn check_if_there(path: &Path) -> Result<()> {
    match security_of(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        security => check_security(path, &security?),
    }
}
