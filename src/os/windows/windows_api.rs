//! The registry and the services, as plans and back ends see them.

use anyhow::Result;

pub use super::registry::{installed_programs, text as registry_text};
pub use super::services::status as service_status;
use super::{registry, services};
use crate::model::windows::Change;

pub const IS_HERE: bool = true;

pub fn perform(change: &Change) -> Result<()> {
    match change {
        Change::StartService(name) => services::start(name),
        Change::StopService(name) => services::stop(name),
        Change::SetStart(name, start) => services::set_start(name, *start),
        Change::RemoveService(name) => services::remove(name),
        Change::SetValue { key, name, value } => registry::set_text(key, name, value),
        Change::RemoveKey(key) => registry::remove_key(key),
        Change::AddToPath(folder) => registry::set_in_path(&folder.to_string_lossy(), true),
        Change::RemoveFromPath(folder) => registry::set_in_path(&folder.to_string_lossy(), false),
    }
}
