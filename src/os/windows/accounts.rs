//! Who we are. Salt's daemons do not change their user on Windows, so no other account is looked up.

use anyhow::Result;

use super::security;

/// For a run that needs `we_are_root`: what is wrong, and what to do.
pub const NEEDS_ROOT: (&str, &str) =
    ("this needs an elevated prompt", "open PowerShell with `Run as administrator`; --dry-run needs no such rights");

#[derive(Clone, Copy)]
pub struct Account {
    pub user: u32,
    pub group: u32,
}

impl Account {
    pub fn named(_name: &str) -> Result<Option<Self>> {
        Ok(None)
    }
}

pub fn our_name() -> Result<String> {
    Ok(security::our_sid()?)
}

pub fn we_are_root() -> bool {
    security::we_are_elevated()
}
