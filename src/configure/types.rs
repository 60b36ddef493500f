//! Values keep the type that Salt needs. Salt only logs a wrong one, and fails later, when it uses the setting.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value as Json;

use super::draft::Draft;
use super::drop_ins::options;
use crate::base::problem::{Problem, Status, refusal};
use crate::engine::Situation;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::os::Disk;
use crate::salt::document::{Document, Loader, Value};
use crate::salt::is_sdb_address;

/// For each setting that the installed Salt knows, Python's names of its types. Empty until Salt has been asked.
pub struct Types<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Types<'a> {
    pub fn of(host: &'a Host) -> Self {
        let groups = host.receipt.answers.values().flat_map(|answer| &answer.types);
        let entries = groups.flat_map(|(types, names)| names.split(' ').map(move |name| (name, types.as_str())));
        Self(entries.collect())
    }

    /// What a text that `is_unclear` means for this key. `None` if the key's type does not tell.
    pub fn meaning(&self, key: &str, text: &str) -> Option<Json> {
        let takes = |name: &str| self.0.get(key).is_some_and(|types| types.split(' ').any(|known| known == name));
        match as_bare_word(text) {
            Some(Value::Bool(truth)) if takes("bool") => Some(truth.into()),
            Some(Value::Null) if takes("NoneType") => Some(Json::Null),
            Some(Value::Integer(number)) if takes("int") || takes("float") => Some(number.into()),
            Some(Value::Float(number)) if takes("float") && number.is_finite() => Some(number.into()),
            _ => takes("str").then(|| text.into()),
        }
    }

    /// What the key needs, if Salt's validator would object to the value.
    fn objection(&self, key: &str, value: &Value) -> Option<String> {
        let types = self.0.get(key)?;
        let is_looked_up = value.as_str().is_some_and(is_sdb_address);
        if is_looked_up || types.split(' ').any(|name| fits(name, value)) {
            return None;
        }
        Some(types.split(' ').map(in_words).collect::<Vec<_>>().join(", or "))
    }
}

/// As Salt's validator has it, which takes most of what Python can convert.
fn fits(type_name: &str, value: &Value) -> bool {
    let is_list = matches!(value, Value::List(_) | Value::LongList);
    let text = value.as_str().map(str::trim);
    match type_name {
        _ if *value == Value::Other => true,
        "NoneType" => *value == Value::Null,
        "bool" => matches!(value, Value::Bool(_)),
        "int" => matches!(value, Value::Integer(_)) || text.is_some_and(|text| text.parse::<i128>().is_ok()),
        "float" => {
            matches!(value, Value::Integer(_) | Value::Float(_)) || text.is_some_and(|text| text.parse::<f64>().is_ok())
        }
        "str" => !is_list && !matches!(value, Value::Map { .. }),
        "list" | "tuple" => is_list,
        "dict" => matches!(value, Value::Map { .. }) || ((is_list || text.is_some()) && !value.is_true()),
        _ => true,
    }
}

fn in_words(type_name: &str) -> &str {
    match type_name {
        "NoneType" => "null",
        "bool" => "true or false",
        "int" => "a whole number",
        "float" => "a number",
        "str" => "text",
        "list" | "tuple" => "a list",
        "dict" => "a map",
        other => other,
    }
}

/// The switch, number or null that someone who knows YAML or Python may mean by a word.
fn as_bare_word(text: &str) -> Option<Value> {
    if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._~".contains(c)) {
        return None;
    }
    if text == "None" {
        return Some(Value::Null);
    }
    let document = Document::read(format!("word: {text}").as_bytes(), Loader::Salt).ok()?;
    match document.get("word")?.0 {
        Value::Text(_) | Value::Other => serde_json::from_str::<f64>(text).ok().map(Value::Float),
        other => Some(other.clone()),
    }
}

/// Whether "JSON, or else text" may give what the caller does not mean: for `no`, `None`, `1.10` or `{a:1}`, say.
pub fn is_unclear(text: &str) -> bool {
    match serde_json::from_str::<serde_json::Number>(text) {
        Ok(number) => number.to_string() != text.trim(),
        Err(_) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => false,
        // An IPv6 address and a log's format have brackets too.
        Err(_) if text.starts_with(['{', '[']) => !text.contains("::") && !text.contains("%("),
        Err(_) => as_bare_word(text).is_some(),
    }
}

/// Comes before the plan, which has to know the types to refuse a wrong one.
pub fn learn(request: &Request, host: &mut Host) {
    let brings_files =
        request.config_inputs.is_some() || request.minion_config.is_some() || request.master_config.is_some();
    if brings_files || !request.single_settings.is_empty() {
        host.learn_types();
    }
}

/// Names each wrong value in the files, as Salt's own log does.
pub fn wrong_values(host: &Host, disk: &Disk) -> Vec<String> {
    let (types, mut warnings) = (Types::of(host), Vec::new());
    for daemon in [Daemon::Minion, Daemon::Master] {
        let settings = host.settings_on(disk, daemon);
        warnings.extend(types.0.keys().filter_map(|key| {
            let needed = types.objection(key, &settings.value(key)?)?;
            Some(format!("{} must be {needed}, or Salt may fail when it uses it", settings.describe(key)))
        }));
    }
    warnings
}

/// For a first install, whose plan had no Salt to ask. It comes before any daemon starts.
pub fn check_once_installed(situation: &Situation) -> Result<()> {
    check_single_settings(situation, Status::Failed)
}

fn check_single_settings(situation: &Situation, status: Status) -> Result<()> {
    let (request, types) = (situation.request, Types::of(situation.host));
    for (daemon, asked) in &request.single_settings {
        for (key, value) in asked {
            let Some(value) = value else { continue };
            if let Some(needed) = types.objection(key, &value.into())
                && !request.unclear_settings.contains(&(*daemon, key.clone()))
            {
                let message = format!("{} {key}: Salt needs {needed}", options(*daemon).0);
                return Err(Problem::new(status, message).hint("correct the value, which is written as JSON").into());
            }
        }
    }
    Ok(())
}

impl Draft<'_> {
    /// A wrong value that a file had before this run is left to its owner, unless the minion could run no job with it.
    pub(super) fn check_types(&self) -> Result<()> {
        check_single_settings(self.situation, Status::Refused)?;
        let types = Types::of(self.situation.host);
        for daemon in [Daemon::Minion, Daemon::Master].into_iter().filter(|daemon| self.changed.contains(daemon)) {
            let (before, after) = (self.situation.host.settings(daemon), self.settings(daemon));
            for key in types.0.keys() {
                let Some(value) = after.value(key) else { continue };
                if let Some(needed) = types.objection(key, &value)
                    && before.value(key) != Some(value)
                {
                    let message = format!("{} must be {needed}", self.describe(&after, key));
                    return Err(refusal(message, "correct that value, or remove it"));
                }
            }
        }
        let minion = self.settings(Daemon::Minion);
        match minion
            .setting_that_stops_jobs()
            .filter(|_| self.situation.request.wants(Daemon::Minion) || self.situation.request.installs())
        {
            Some((key, wanted)) => Err(refusal(
                format!("{} must be {wanted}, or the minion runs no job", self.describe(&minion, key)),
                "correct that value, or remove it",
            )),
            None => Ok(()),
        }
    }
}
