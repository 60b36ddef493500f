//! One key of a settings file with its value, as the option that it stands for.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::value::RawValue;

use super::keys::{Form, Key};
use crate::base::problem::refusal;
use crate::cli::{set, values};
use crate::salt::json;

/// For all but maps.
const LONGEST_VALUE: usize = 64 * 1024;

/// These take a name or an address, and also a path.
const MAY_BE_PATHS: [&str; 5] = ["python", "package", "pip-package", "pip-index", "git-url"];

pub struct Entry<'a> {
    pub key: &'a Key,
    /// JSON, in which a number is spelled as the file has it.
    pub value: &'a str,
    /// For messages, as in "host.yaml, line 3".
    pub place: String,
    pub folder: Option<&'a Path>,
}

pub enum Meaning {
    Off,
    /// The option with no value.
    On,
    /// The option once with each of these.
    Values(Vec<String>),
    /// What the option's JSON becomes.
    Yaml(String),
}

impl Entry<'_> {
    pub fn meaning(&self) -> Result<Meaning> {
        let Self { key, value, place, .. } = self;
        let name = &key.name;
        match (key.form, value.as_bytes()[0]) {
            // A map whose lines are all comments.
            (Form::Json | Form::Pairs, b'n') => Ok(Meaning::Off),
            (_, b'n') => {
                let hint = format!("give it {}, or remove it; the word null needs quotes", key.takes());
                Err(refusal(format!("{place}: `{name}` has no value"), hint))
            }
            (Form::Json, b'{') => self.yaml(value),
            (Form::Json, b'"') => match self.text(value)? {
                file if file.starts_with('@') => Ok(Meaning::Values(vec![self.located(file)?])),
                json if json.trim_start().starts_with('{') => self.yaml(&json),
                _ => Err(self.wrong_form()),
            },
            (Form::Pairs, b'{') => self.pairs(),
            (Form::Json | Form::Pairs, _) | (_, b'{') => Err(self.wrong_form()),
            _ if value.len() > LONGEST_VALUE => {
                Err(refusal(format!("{place}: `{name}` is longer than the limit of 64 KiB"), "shorten it"))
            }
            (_, b'[') => self.list(),
            _ => self.scalar(),
        }
    }

    fn yaml(&self, json: &str) -> Result<Meaning> {
        let origin = format!("{}: the value of `{}`", self.place, self.key.name);
        values::json(json, &origin, &self.key.name).map(Meaning::Yaml)
    }

    fn pairs(&self) -> Result<Meaning> {
        set::check_size(self.value.len(), &format!("{}: `{}`", self.place, self.key.name))?;
        let (mut pairs, mut keys) = (Vec::new(), BTreeSet::new());
        json::each_entry(self.value, |key, value| {
            if key.contains('=') || !keys.insert(key.clone()) {
                let message = format!("{}: a key in `{}` has a `=`, or is a duplicate", self.place, self.key.name);
                return Err(refusal(message, "give each setting once, as `KEY: VALUE`"));
            }
            pairs.push(format!("{key}={value}"));
            Ok(())
        })?;
        Ok(Meaning::Values(pairs))
    }

    fn list(&self) -> Result<Meaning> {
        let items: Vec<&RawValue> = serde_json::from_str(self.value)?;
        let items = items.iter().map(|item| self.located(self.text(item.get())?)).collect::<Result<Vec<_>>>()?;
        match self.key.form {
            // No names would mean the highstate.
            Form::Names if items.is_empty() => Ok(Meaning::Off),
            Form::Names => Ok(Meaning::Values(vec![items.join(",")])),
            _ if self.key.is_repeatable => Ok(Meaning::Values(items)),
            _ => Err(self.wrong_form()),
        }
    }

    fn scalar(&self) -> Result<Meaning> {
        let text = self.text(self.value)?;
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" if self.key.name == "new-key" => Err(refusal(
                format!("{}: `new-key` would replace the minion's key at every run", self.place),
                "remove it, and give --new-key on the command line, once",
            )),
            "true" | "yes" | "on" if self.key.may_be_bare => Ok(Meaning::On),
            "false" | "no" | "off" if self.key.may_be_bare => Ok(Meaning::Off),
            _ if self.key.form == Form::Switch => Err(self.wrong_form()),
            _ if self.key.form == Form::Seconds && text.parse::<u32>().is_err() => Err(self.wrong_form()),
            _ => Ok(Meaning::Values(vec![self.located(text)?])),
        }
    }

    fn text(&self, json: &str) -> Result<String> {
        match json.as_bytes()[0] {
            b'"' => serde_json::from_str(json).map_err(|error| json::invalid(json, &self.place, &error)),
            b'{' | b'[' | b'n' => Err(self.wrong_form()),
            _ => Ok(json.into()),
        }
    }

    /// Makes a relative path begin at the file's folder.
    fn located(&self, value: String) -> Result<String> {
        let is_relative = value.starts_with("./") || value.starts_with("../");
        let (sign, path) = match (self.key.form, value.strip_prefix('@')) {
            (Form::Json | Form::Token, Some(file)) if file != "-" => ("@", file),
            (Form::Path, _) if !value.contains("://") => ("", &*value),
            _ if is_relative && MAY_BE_PATHS.contains(&&*self.key.name) => ("", &*value),
            _ => return Ok(value),
        };
        if path.is_empty() || path.starts_with('~') {
            let message = format!("{}: the path in `{}` is empty, or begins with ~", self.place, self.key.name);
            return Err(refusal(message, "give it in full, or from the folder of that file"));
        }
        match self.folder {
            Some(folder) => Ok(format!("{sign}{}", folder.join(path).display())),
            None if Path::new(path).has_root() => Ok(value),
            None => Err(refusal(
                format!(
                    "{}: `{}` names a file beside the settings, which have come from an address",
                    self.place, self.key.name
                ),
                "put its contents into the settings, or give its full path on this host",
            )),
        }
    }

    fn wrong_form(&self) -> anyhow::Error {
        let hint = match &*self.key.name {
            "master" => "`master: true` installs a master; a minion's master is `master-address`",
            _ if matches!(self.key.form, Form::Json | Form::Pairs) => "indent `KEY: VALUE` lines below it",
            _ => "correct it; `minion-bootstrap --help` says what each option takes",
        };
        refusal(format!("{}: `{}` takes {}", self.place, self.key.name, self.key.takes()), hint)
    }
}
