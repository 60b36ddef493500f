//! Adds to one of Salt's lists from a drop-in, without losing what the user has put in that list.
//!
//! Salt joins the lists of drop-ins. They hide the main file's list, and a file that it includes hides them all.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::problem::refusal;
use crate::salt::Settings;

/// What the drop-in `ours` has to set `key` to, so that `items` are added.
pub fn extended(
    settings: &Settings,
    ours: &Path,
    key: &str,
    items: impl IntoIterator<Item = String>,
) -> Result<Vec<String>> {
    let main = hidden_main_file(settings, &[ours], key)?;
    let mut list = main.map(|main| settings.texts_in(&main, key)).unwrap_or_default();
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
    Ok(list)
}

/// The main file, if its `key` would be in force but for our drop-ins. Refuses a `key` that would hide ours.
pub fn hidden_main_file(settings: &Settings, ours: &[&Path], key: &str) -> Result<Option<PathBuf>> {
    let folder = ours[0].parent().unwrap_or(ours[0]);
    let main = folder.with_extension("");
    let others: Vec<&Path> = settings.setters(key).filter(|file| !ours.contains(file)).collect();
    if let Some(included) = others.iter().find(|file| **file != main && !file.starts_with(folder)) {
        return Err(refusal(
            format!("`{key}` in {} would hide the one that join tokens need", included.display()),
            format!("move it to a file in {}", folder.display()),
        ));
    }
    Ok((others == [&*main]).then_some(main))
}
