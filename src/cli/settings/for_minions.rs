//! A command line and its settings file as a rollout's minions get them: each file that they name is sent along.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgMatches;
use clap::parser::ValueSource;
use serde_json::value::RawValue;

use super::file::File;
use super::keys::{self, Form, Key};
use crate::base::problem::refusal;
use crate::cli::values;
use crate::salt::json;

const SETTINGS_NAME: &str = "settings.json";
/// These are places on the minion.
const NOT_SENT: [&str; 2] = ["tmp-dir", "virtualenv"];
/// The hosts have joined, and a rollout does the waiting and the guarding.
const LEFT_OUT: [&str; 5] = ["join", "wait", "or-revert", "await-confirm", "change-id"];

#[derive(Default)]
pub struct ForMinions {
    pub arguments: Vec<String>,
    /// Each file or folder on the master, by its name on the minion.
    pub files: BTreeMap<String, PathBuf>,
    /// The settings file's name on the minion, and its text.
    pub settings: Option<(String, String)>,
}

impl ForMinions {
    /// `given` is what clap has made of `arguments`.
    pub fn of(arguments: &[String], given: &ArgMatches) -> Result<Self> {
        let (mut sent, keys) = (Self { arguments: arguments.to_vec(), ..Self::default() }, keys::all());
        for (key, id) in keys.iter().filter_map(|key| Some((key, key.id.as_deref()?))) {
            if given.try_contains_id(id).is_err() || given.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            for value in given.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy()) {
                if let Some(name) = sent.send(key, &value, Path::new(""))? {
                    sent.replace(&key.name, key.short, &value, &name);
                }
            }
        }
        if let Some(path) = given.try_get_one::<PathBuf>("settings").ok().flatten() {
            sent.settings = Some((SETTINGS_NAME.into(), sent.rewritten(&File::read(path, given)?, &keys)?));
            sent.replace("settings", None, &path.to_string_lossy(), SETTINGS_NAME);
        }
        Ok(sent)
    }

    /// Values stay as the file spells them, which decides whether one is text or a number.
    fn rewritten(&mut self, file: &File, keys: &[Key]) -> Result<String> {
        let mut entries: BTreeMap<String, Box<RawValue>> = BTreeMap::new();
        json::each_entry(&file.json, |name, value| {
            let Some(key) = keys.iter().find(|key| key.name == name && !LEFT_OUT.contains(&&*name)) else {
                return Ok(());
            };
            let mut send = |text: String| {
                Ok(self.send(key, &text, file.folder.as_deref().unwrap_or(Path::new("")))?.unwrap_or(text))
            };
            let value = match (serde_json::from_str::<String>(value), serde_json::from_str::<Vec<String>>(value)) {
                (Ok(text), _) => serde_json::to_string(&send(text)?)?,
                (_, Ok(texts)) => serde_json::to_string(&texts.into_iter().map(send).collect::<Result<Vec<_>>>()?)?,
                _ => value.into(),
            };
            entries.insert(name, RawValue::from_string(value)?);
            Ok(())
        })?;
        Ok(serde_json::to_string_pretty(&entries)?)
    }

    /// Returns the value for the minion, if this one names a file on the master.
    fn send(&mut self, key: &Key, value: &str, folder: &Path) -> Result<Option<String>> {
        let (sign, path) = match (key.form, value.strip_prefix('@')) {
            (Form::Json, Some("-")) => {
                return Err(refusal("a minion has no standard input", "give that text as @FILE"));
            }
            (Form::Json, Some(path)) => ("@", path),
            (Form::Path, _) if !value.contains("://") && !NOT_SENT.contains(&&*key.name) => ("", value),
            _ if key.name == "pip-package" && value.starts_with('.') => ("", value),
            _ => return Ok(None),
        };
        // The file keeps its name, which may tell what it is.
        let path = values::absolute(&folder.join(path), &key.name)?;
        let name = format!("./{}/{}", self.files.len(), path.file_name().unwrap_or_default().display());
        self.files.insert(name.clone(), path);
        Ok(Some(format!("{sign}{name}")))
    }

    /// An option's value is a word of its own, or ends the option's word.
    fn replace(&mut self, long: &str, short: Option<char>, old: &str, new: &str) {
        let is_short = |word: &str| {
            !word.starts_with("--")
                && word.starts_with('-')
                && short.is_some_and(|short| word.trim_end_matches('=').ends_with(short))
        };
        let is_option = |word: &str| word.trim_end_matches('=').strip_prefix("--") == Some(long) || is_short(word);
        for at in 0..self.arguments.len() {
            let Some(start) = self.arguments[at].strip_suffix(old) else { continue };
            if is_option(start) || (start.is_empty() && at > 0 && is_option(&self.arguments[at - 1])) {
                self.arguments[at] = format!("{start}{new}");
            }
        }
    }
}
