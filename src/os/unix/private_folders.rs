//! Folders whose own access stands for all that is in them. No layout of a Unix has any: each file has its mode.

use std::path::Path;

use anyhow::Result;

use super::file_system;
use crate::model::access::Access;
use crate::os::Account;

pub fn check(folder: &Path) -> Result<()> {
    if folder.exists() { file_system::check_owner(folder) } else { Ok(()) }
}

pub fn close(folder: &Path) -> Result<()> {
    check(folder)?;
    file_system::set_access(folder, Account { user: 0, group: 0 }, Access::Owner)
}
