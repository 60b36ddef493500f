//! The drop-in of `--set` and `--unset`, whose settings add up over runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::draft::Draft;
use super::drop_ins::SINGLE_SETTINGS;
use crate::base::checksum::sha256;
use crate::base::problem::refusal;
use crate::base::text::{listing, nearest};
use crate::engine::Situation;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::salt::document::to_json;
use crate::salt::{Settings, yaml};

const HEADER: &str = "# minion-bootstrap writes this file. Change it with its options for single settings.\n";

/// The options that set and that unset.
fn options(daemon: Daemon) -> (&'static str, &'static str) {
    if daemon == Daemon::Master { ("--set-master", "--unset-master") } else { ("--set", "--unset") }
}

impl Draft<'_> {
    fn single_settings_file(&self, daemon: Daemon) -> PathBuf {
        self.path(&format!("{}.d/{SINGLE_SETTINGS}", daemon.name()))
    }

    pub(super) fn write_single_settings(&mut self) -> Result<()> {
        let Situation { request, host, .. } = self.situation;
        for (daemon, asked) in &request.single_settings {
            let path = self.single_settings_file(*daemon);
            // Without this copy, an edit by hand could not be told from the settings of earlier runs.
            let copy = host.layout.state().join(format!("{}-settings.conf", daemon.name()));
            let mut settings = self.earlier_settings(&path, &copy)?;
            for (key, value) in asked {
                match value {
                    Some(value) => settings.insert(key.clone(), value.clone()),
                    None => settings.shift_remove(key),
                };
            }
            settings.sort_keys();
            let text = (!settings.is_empty()).then(|| HEADER.to_string() + &yaml::from_value(&settings.into()));
            let (verb, actions) = match text {
                Some(text) => {
                    ("write", [Action::write(&path, &text, Access::Daemon), Action::write(copy, &text, Access::Owner)])
                }
                None => ("set aside", [Action::RemoveTracked(path.clone()), Action::RemoveTracked(copy)]),
            };
            // The copy alone is no reason for a restart.
            if !self.disk.reflects(&actions[0]) || host.drift_of(&path).is_some() {
                self.disk.foresee(&actions);
                self.changed.insert(*daemon);
                self.steps.add(format!("{verb} {}", path.display()), actions);
            }
            self.origins.insert(path, options(*daemon).0.into());
        }
        Ok(())
    }

    /// What we last wrote; or else, where we have no word of that, what the file holds.
    fn earlier_settings(&self, path: &Path, copy: &Path) -> Result<Map<String, Value>> {
        let written = self.situation.host.receipt.written.get(path);
        let ours = self.disk.text(copy).filter(|text| Some(&sha256(text.as_bytes())) == written);
        let text = ours.or_else(|| self.disk.text(path)).unwrap_or_default();
        to_json::settings(&text).map_err(|cause| {
            refusal(format!("cannot add to {}: {cause}", path.display()), "correct that file, or remove it")
        })
    }

    /// Comes once every file is in place.
    pub(super) fn name_overruled_settings(&mut self) {
        for (daemon, asked) in &self.situation.request.single_settings {
            let (settings, ours) = (self.settings(*daemon), self.single_settings_file(*daemon));
            let (set, unset) = options(*daemon);
            self.warnings.extend(asked.iter().filter_map(|(key, value)| match value {
                Some(value) => overruled(&settings, &ours, key, value).map(|effect| format!("{set} {key} {effect}")),
                None => {
                    settings.place_of(key)?;
                    Some(format!("{} stays: {unset} only takes back {set}", settings.describe(key)))
                }
            }));
        }
    }
}

fn overruled(settings: &Settings, ours: &Path, key: &str, value: &Value) -> Option<String> {
    if !settings.files().any(|read| read == ours) {
        return Some(format!(
            "has no effect: with {}, Salt does not read {}",
            settings.describe("default_include"),
            ours.display()
        ));
    }
    let joined = settings.joined_with(ours, key);
    if (value.is_array() || value.is_object()) && !joined.is_empty() && !settings.include_replaces(key) {
        return Some(format!(
            "is not the whole value: Salt joins it with that in {}",
            listing(joined.iter().map(|file| file.display()))
        ));
    }
    (settings.place_of(key)?.0 != ours).then(|| format!("has no effect: {} wins", settings.describe(key)))
}

/// By the names that Salt gave when it was last asked. These are only warnings, since modules may define their own.
pub fn unknown_names(situation: &Situation) -> Vec<String> {
    let mut warnings = Vec::new();
    for (daemon, asked) in &situation.request.single_settings {
        let Some(answer) = situation.host.receipt.answers.get(daemon) else { continue };
        let known = || answer.names.split_whitespace();
        for (key, _) in asked.iter().filter(|(key, value)| value.is_some() && !known().any(|name| name == *key)) {
            warnings.extend(nearest(key, known()).map(|nearest| {
                format!("this Salt has no setting `{key}`, unless a module defines it; the nearest is `{nearest}`")
            }));
        }
    }
    warnings
}
