//! The drop-in that makes a minion masterless, and adds our copies to the host's own `file_roots` and `pillar_roots`.
//!
//! Salt merges these maps among drop-ins. Any drop-in hides the main file's, so ours repeats those.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::copies::Copies;
use crate::base::path::within;
use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::salt::document::to_json;
use crate::salt::yaml;

pub const DROP_IN: &str = "minion.d/99-masterless.conf";

/// An option that this run lacks leaves its copies from an earlier one in use.
pub fn drop_in(situation: &Situation) -> Result<Action> {
    let Situation { request, host, .. } = situation;
    let (copies, path) = (Copies::of(&host.layout), within(&host.layout.config, DROP_IN));
    let (mut states, mut pillar) = (Vec::new(), Vec::new());
    if let Some(tree) = &request.states {
        states.extend([copies.states()].into_iter().chain(copies.formulas().take(tree.formulas.len())));
    } else {
        states.extend([copies.states()].into_iter().chain(copies.formulas()).take_while(|copy| host.disk.exists(copy)));
    }
    if request.pillar.is_some() || host.disk.exists(copies.pillar()) {
        pillar.push(copies.pillar());
    }
    let mut settings = json!({"master_type": "disable", "file_client": "local"});
    for (key, ours, tree) in [("file_roots", states, &request.states), ("pillar_roots", pillar, &request.pillar)] {
        let has_top = tree.iter().flat_map(|tree| &tree.entries).any(|entry| entry.name == Path::new("top.sls"));
        if !ours.is_empty() {
            settings[key] = roots(host, &path, key, &ours, has_top)?.into();
        }
    }
    Ok(Action::write(path, yaml::from_value(&settings), Access::Daemon))
}

/// In the environment `base`, ours come before the main file's.
fn roots(host: &Host, drop_in: &Path, key: &str, ours: &[PathBuf], has_top: bool) -> Result<Map<String, Value>> {
    let (settings, main) = (host.settings(Daemon::Minion), host.layout.config.join("minion"));
    let others: Vec<&Path> = settings.setters(key).filter(|file| *file != drop_in).collect();
    if let Some(included) = others.iter().find(|file| **file != main && !file.starts_with(main.with_extension("d"))) {
        let message = format!("`{key}` in {} would hide our copy, {}", included.display(), ours[0].display());
        return Err(refusal(message, "move it to a file in minion.d"));
    }
    for file in others.iter().filter(|file| has_top && **file != main && **file < drop_in) {
        let mut tops = base_of(&environments_in(host, file, key)?).into_iter().map(|root| root.join("top.sls"));
        if let Some(top) = tops.find(|top| host.disk.exists(top)) {
            let message =
                format!("with `{key}` in {}, Salt would use {}, and not the given one", file.display(), top.display());
            return Err(refusal(
                message,
                "remove one of the two, or rename that drop-in so that it begins with a letter",
            ));
        }
    }
    let mut environments = if others == [&*main] { environments_in(host, &main, key)? } else { Map::new() };
    environments.insert("base".into(), json!([ours, &base_of(&environments)].concat()));
    Ok(environments)
}

fn environments_in(host: &Host, file: &Path, key: &str) -> Result<Map<String, Value>> {
    let unusable = |cause: &str| {
        let message = format!("our copy cannot be added to `{key}` in {}: {cause}", file.display());
        refusal(message, "give each environment a list of folders")
    };
    let mut settings =
        to_json::settings(&host.disk.text(file).unwrap_or_default()).map_err(|cause| unusable(&cause))?;
    match settings.remove(key) {
        Some(Value::Object(environments)) => Ok(environments),
        None | Some(Value::Null) => Ok(Map::new()),
        Some(_) => Err(unusable("it is not a map")),
    }
}

/// Salt takes one folder for a list of one.
fn base_of(environments: &Map<String, Value>) -> Vec<PathBuf> {
    let roots = match environments.get("base") {
        Some(Value::Array(roots)) => roots.iter().collect(),
        other => Vec::from_iter(other),
    };
    roots.into_iter().filter_map(Value::as_str).map(PathBuf::from).collect()
}
