//! The drop-in of `--set` and `--unset`, whose settings add up over runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::draft::Draft;
use super::drop_ins::{SINGLE_SETTINGS, options};
use super::types::Types;
use crate::base::checksum::sha256;
use crate::base::hiding::names_a_secret;
use crate::base::problem::refusal;
use crate::base::text::nearest;
use crate::daemons::access::Operators;
use crate::engine::Situation;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::salt::document::to_json;
use crate::salt::{is_sdb_address, yaml};

const HEADER: &str = "# minion-bootstrap writes this file. Change it with its options for single settings.\n";

const MOST_UNKNOWN_NAMES: usize = 50;

impl Draft<'_> {
    pub(super) fn single_settings_file(&self, daemon: Daemon) -> PathBuf {
        self.path(&format!("{}.d/{SINGLE_SETTINGS}", daemon.name()))
    }

    pub(super) fn write_single_settings(&mut self) -> Result<()> {
        let Situation { request, host, .. } = self.situation;
        let types = Types::of(host);
        for (daemon, asked) in &request.single_settings {
            let path = self.single_settings_file(*daemon);
            // Without this copy, an edit by hand could not be told from the settings of earlier runs.
            let copy = host.layout.state().join(format!("{}-settings.conf", daemon.name()));
            let mut settings = self.earlier_settings(&path, &copy)?;
            for (key, value) in asked {
                match value {
                    Some(Value::String(text)) if request.unclear_settings.contains(&(*daemon, key.clone())) => {
                        let value = types.meaning(key, text).ok_or_else(|| unclear(options(*daemon).0, key, text))?;
                        settings.insert(key.clone(), value)
                    }
                    Some(value) => settings.insert(key.clone(), value.clone()),
                    None => settings.swap_remove(key),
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
                self.add_whole(format!("{verb} {}", path.display()), &[*daemon], actions.into());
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

    /// The drop-in is as open as the main file for the users in `publisher_acl`, whose `salt` has to read it.
    pub(super) fn check_no_secret_is_opened(&self) -> Result<()> {
        let (host, path) = (self.situation.host, self.single_settings_file(Daemon::Master));
        if !self.changed.contains(&Daemon::Master) {
            return Ok(());
        }
        let operators = Operators::by(&self.settings(Daemon::Master), &host.layout);
        if operators.access_to(&self.disk, &path) != Access::Everyone {
            return Ok(());
        }
        let settings = self.disk.text(&path).and_then(|text| to_json::settings(&text).ok()).unwrap_or_default();
        match settings.iter().find(|(key, value)| holds_secret(key, value)) {
            Some((key, _)) => Err(refusal(
                format!("`{key}` holds a secret, and for `publisher_acl` every user has to read {}", path.display()),
                "look the secret up with sdb; or add those users to the master's group, and close its files to others",
            )),
            None => Ok(()),
        }
    }
}

fn holds_secret(key: &str, value: &Value) -> bool {
    match value {
        Value::Object(map) => map.iter().any(|(key, value)| holds_secret(key, value)),
        Value::Array(items) => items.iter().any(|item| holds_secret(key, item)),
        Value::String(text) => names_a_secret(key) && !is_sdb_address(text),
        _ => false,
    }
}

fn unclear(option: &str, key: &str, text: &str) -> anyhow::Error {
    if text.starts_with(['{', '[']) {
        let message = format!("{option} {key}: the value is not valid JSON; a shell may have removed its quotes");
        return refusal(message, "put it in single quotes; if it is text, put double quotes around it as well");
    }
    refusal(
        format!("{option} {key}: the value may be text or not, and no installed Salt says that either fits"),
        format!(r#"write true, false, null or a plain number; or, for text, '{key}="VALUE"'"#),
    )
}

/// By the names that Salt gave when it was last asked. These are only warnings, since modules may define their own.
pub fn unknown_names(situation: &Situation) -> Vec<String> {
    let mut warnings = Vec::new();
    for (daemon, asked) in &situation.request.single_settings {
        let Some(answer) = situation.host.receipt.answers.get(daemon) else { continue };
        let known = || answer.names.split_whitespace();
        let unknown = asked.iter().filter(|(key, value)| value.is_some() && !known().any(|name| name == *key));
        for (key, _) in unknown.take(MOST_UNKNOWN_NAMES) {
            warnings.extend(nearest(key, known()).map(|nearest| {
                format!("this Salt has no setting `{key}`, unless a module defines it; the nearest is `{nearest}`")
            }));
        }
    }
    warnings
}
