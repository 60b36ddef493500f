//! What an installed Salt said of its own configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The settings that we need to know, by Salt's names for them. None of them is secret.
    pub values: BTreeMap<String, Value>,
    /// The files that Salt read.
    pub files: Vec<PathBuf>,
    /// The names of all the settings that this Salt knows, with spaces between them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub names: String,
    /// From Python's names of some types to the settings that take those, both with spaces between them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, String>,
    /// Of the configuration and Salt's version. The answer holds for as long as this stays the same.
    pub digest: String,
    /// What `minion_id` held. Salt writes that file itself, so it is not part of the digest.
    pub cached_id: Option<String>,
}
