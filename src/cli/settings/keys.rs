//! The keys of a settings file. They are read off the definition of the flags, so that the two cannot differ.

use std::any::TypeId;
use std::path::PathBuf;

use clap::{Arg, ArgAction, CommandFactory};
use serde_json::{Map, Value, json};

use crate::cli::flags::Cli;
use crate::cli::words;

pub struct Key {
    /// The option's long name.
    pub name: String,
    /// clap's name for it. `None` for `type` and `version`, which are no options.
    pub id: Option<String>,
    pub short: Option<char>,
    pub form: Form,
    pub is_repeatable: bool,
    /// `true` gives the option with no value.
    pub may_be_bare: bool,
    help: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Switch,
    Text,
    /// Text, or a list that stands for its items with commas between them.
    Names,
    Seconds,
    Path,
    /// Text, or `@FILE`.
    Token,
    /// A map, JSON text, or `@FILE`.
    Json,
    /// A map, each of whose entries is one use of the option.
    Pairs,
}

pub fn all() -> Vec<Key> {
    let word = |name: &str, help: &str| Key {
        name: name.into(),
        id: None,
        short: None,
        form: Form::Text,
        is_repeatable: false,
        may_be_bare: false,
        help: help.into(),
    };
    let words = [
        word("type", "Where Salt comes from"),
        word("version", "Salt's version or git ref; with no type, Salt keeps its source, or else it is stable"),
    ];
    words.into_iter().chain(Cli::command().get_arguments().filter_map(Key::of)).collect()
}

impl Key {
    fn of(option: &Arg) -> Option<Self> {
        let name = option
            .get_long()
            .filter(|name| !["settings", "version", "help"].contains(name) && !option.is_hide_set())?;
        let parsed_as = option.get_value_parser().type_id();
        let form = match option.get_value_names().and_then(|names| names.first()).map(|name| name.as_str()) {
            _ if matches!(option.get_action(), ArgAction::SetTrue) => Form::Switch,
            _ if parsed_as == TypeId::of::<PathBuf>() => Form::Path,
            _ if parsed_as == TypeId::of::<u32>() => Form::Seconds,
            Some("JSON") => Form::Json,
            Some("KEY=VALUE") => Form::Pairs,
            Some("TOKEN") => Form::Token,
            Some(name) if name.ends_with(",...") => Form::Names,
            _ => Form::Text,
        };
        Some(Self {
            name: name.into(),
            id: Some(option.get_id().to_string()),
            short: option.get_short(),
            form,
            is_repeatable: matches!(option.get_action(), ArgAction::Append),
            may_be_bare: form == Form::Switch || option.get_num_args().is_some_and(|count| count.min_values() == 0),
            help: option.get_help().map(ToString::to_string).unwrap_or_default(),
        })
    }

    /// Completes "`key` takes".
    pub fn takes(&self) -> &'static str {
        match self.form {
            Form::Switch => "true or false",
            Form::Seconds => "true, false or a whole number of seconds",
            Form::Names => "true, false or a list of names",
            Form::Json => "a map, or \"@FILE\"",
            Form::Pairs => "a map",
            Form::Path if self.is_repeatable => "a path, or a list of paths",
            Form::Path => "one path",
            _ if self.is_repeatable => "one value, or a list of values",
            _ => "one value",
        }
    }

    fn schema(&self) -> Value {
        // A value such as 3008 is a number to an editor, though we read it as it is spelled.
        let text = json!({"type": ["string", "number"]});
        let list = json!({"type": "array", "items": text});
        let mut schema = match self.form {
            _ if self.name == "type" => json!({"enum": words::TYPES.map(|(word, _)| word)}),
            _ if self.name == "new-key" => json!({"type": "boolean", "const": false}),
            Form::Switch => json!({"type": "boolean"}),
            Form::Seconds => json!({"type": ["boolean", "integer"], "minimum": 0, "maximum": u32::MAX}),
            Form::Names => json!({"anyOf": [{"type": "boolean"}, text, list]}),
            Form::Json => json!({"type": ["object", "string", "null"]}),
            Form::Pairs => json!({"type": ["object", "null"]}),
            _ if self.is_repeatable => json!({"anyOf": [text, list]}),
            _ => text,
        };
        schema["description"] = self.help.as_str().into();
        schema
    }
}

/// For editors.
pub fn schema() -> Value {
    let mut properties: Map<String, Value> = all().iter().map(|key| (key.name.clone(), key.schema())).collect();
    properties.insert(
        super::SCHEMA_KEY.into(),
        json!({"type": "string", "description": "Where an editor finds this schema"}),
    );
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Settings of minion-bootstrap",
        "type": "object",
        "properties": properties,
        "patternProperties": {"^x-": {}},
        "additionalProperties": false,
    })
}
