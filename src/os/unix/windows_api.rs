//! What a plan for Windows finds on another system: no registry and no services.

use anyhow::{Result, bail};

use crate::model::windows::{Change, InstalledProgram, ServiceStatus};

pub const IS_HERE: bool = false;

pub fn registry_text(_key: &str, _name: &str) -> Option<String> {
    None
}

pub fn installed_programs() -> Result<Vec<InstalledProgram>> {
    Ok(Vec::new())
}

pub fn service_status(_name: &str) -> Result<Option<ServiceStatus>> {
    Ok(None)
}

pub fn perform(change: &Change) -> Result<()> {
    bail!("only Windows can {change}")
}
