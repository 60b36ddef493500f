//! The machine's part of the registry.

use anyhow::{Context, Result};
use windows_registry::{Key, LOCAL_MACHINE};
use windows_sys::Win32::System::Environment::ExpandEnvironmentStringsW;

use super::raw::{text_of, wide};
use crate::model::windows::InstalledProgram;

const PROGRAMS: &str = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall";
pub const ENVIRONMENT: &str = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment";

/// With its variables expanded. An empty value counts as absent.
pub fn text(key: &str, name: &str) -> Option<String> {
    let stored = LOCAL_MACHINE.open(key).ok()?.get_string(name).ok()?;
    Some(expanded(&stored)).filter(|text| !text.is_empty())
}

fn expanded(text: &str) -> String {
    let mut buffer = vec![0; 32 * 1024];
    // SAFETY: the text ends in a zero, and the buffer has the length that is given.
    unsafe { ExpandEnvironmentStringsW(wide(text).as_ptr(), buffer.as_mut_ptr(), buffer.len() as u32) };
    text_of(&buffer)
}

pub fn installed_programs() -> Result<Vec<InstalledProgram>> {
    let list = LOCAL_MACHINE.open(PROGRAMS).context("could not read the list of installed programs")?;
    let program =
        |key: String| Some(InstalledProgram { name: list.open(&key).ok()?.get_string("DisplayName").ok()?, key });
    Ok(list.keys()?.filter_map(program).collect())
}

pub fn set_text(key: &str, name: &str, value: &str) -> Result<()> {
    Ok(LOCAL_MACHINE.create(key)?.set_expand_string(name, value)?)
}

pub fn remove_key(key: &str) -> Result<()> {
    if LOCAL_MACHINE.open(key).is_ok() {
        LOCAL_MACHINE.remove_tree(key)?;
    }
    Ok(())
}

/// The other entries stay as they are spelled.
pub fn set_in_path(folder: &str, is_wanted: bool) -> Result<()> {
    let environment: Key = LOCAL_MACHINE.create(ENVIRONMENT)?;
    let before = environment.get_string("Path")?;
    let is_it = |entry: &&str| expanded(entry).trim_end_matches('\\').eq_ignore_ascii_case(folder);
    let after = match (before.split(';').any(|entry| is_it(&entry)), is_wanted) {
        (false, true) => format!("{};{folder}", before.trim_end_matches(';')),
        (true, false) => before.split(';').filter(|entry| !is_it(entry)).collect::<Vec<_>>().join(";"),
        _ => return Ok(()),
    };
    Ok(environment.set_expand_string("Path", after)?)
}
