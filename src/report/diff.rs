//! What some steps change in each file, key by key. A value that may be secret never leaves this module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::base::text;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::contents::Contents;
use crate::model::step::{self, Step};
use crate::os::input;
use crate::salt::document::to_json;
use crate::salt::given::Given;
use crate::salt::shown::may_be_shown;

/// Comparing takes a tree of each side, many times the size of its text.
const LARGEST_COMPARED: u64 = 1024 * 1024;
const LONGEST_NAME: usize = 64;
const HIDDEN: &str = "(hidden)";

/// The lines of a repository's definition or a pin that hold no login.
const PACKAGE_FIELDS: &str = "Types URIs Suites Components Signed-By Enabled Trusted Package Pin Pin-Priority baseurl enabled gpgcheck gpgkey includepkgs exclude";

#[derive(Serialize)]
pub struct FileChange {
    pub path: PathBuf,
    /// `added`, `changed` or `removed`.
    pub change: &'static str,
    pub keys: Vec<KeyChange>,
    /// Why `keys` is empty.
    pub note: Option<&'static str>,
}

/// Each side is JSON, or `HIDDEN`, or `None` where the key is not set.
#[derive(Serialize)]
pub struct KeyChange {
    pub key: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Only for files that the receipt tracks. Scratch files and Salt's own are none of them.
pub fn of(steps: &[Step], host: &Host) -> Vec<FileChange> {
    let Host { disk, receipt, .. } = host;
    let mut outcomes: BTreeMap<&Path, Outcome> = BTreeMap::new();
    for action in step::actions(steps) {
        let is_tracked = |path: &PathBuf| receipt.originals.contains_key(path);
        let (path, outcome) = match action {
            Action::Write(file) => (&file.path, Outcome::Holds(&file.contents)),
            Action::RemoveTracked(path) => (path, Outcome::Gone),
            Action::Remove(path) if is_tracked(path) => (path, Outcome::Gone),
            Action::Copy { from, to } if is_tracked(to) => (to, Outcome::CopyOf(from)),
            Action::RestoreOriginal(path) if is_tracked(path) => {
                (path, receipt.originals[path].as_deref().map_or(Outcome::Gone, Outcome::CopyOf))
            }
            _ => continue,
        };
        outcomes.insert(path, outcome);
    }
    outcomes.retain(|path, _| !path.starts_with(host.layout.state()));
    let change = |(path, outcome): (&Path, Outcome)| {
        let after = match outcome {
            Outcome::Holds(contents) => Some(input::bytes_of(contents).ok()?),
            Outcome::CopyOf(copy) => Some(disk.read(copy)?),
            Outcome::Gone => None,
        };
        let compare = |before: Option<&[u8]>| file_change(host, path, before, after.as_deref());
        disk.inspect(path, |before| compare(Some(before))).unwrap_or_else(|| compare(None))
    };
    outcomes.into_iter().filter_map(change).collect()
}

enum Outcome<'a> {
    Holds(&'a Contents),
    CopyOf(&'a Path),
    Gone,
}

fn file_change(host: &Host, path: &Path, before: Option<&[u8]>, after: Option<&[u8]>) -> Option<FileChange> {
    let change = match (before, after) {
        _ if before == after => return None,
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    let (keys, note) = match keys_of(host, path, [before, after].map(Option::unwrap_or_default)) {
        Ok(keys) => (keys, None),
        Err(note) => (Vec::new(), Some(note)),
    };
    Some(FileChange { path: path.into(), change, keys, note })
}

/// The error says why there are none to show.
fn keys_of(host: &Host, path: &Path, sides: [&[u8]; 2]) -> Result<Vec<KeyChange>, &'static str> {
    const NOT_SHOWN: &str = "its contents are not shown";
    if sides.iter().any(|side| side.len() as u64 > LARGEST_COMPARED) {
        return Err("it is larger than 1 MiB, so its keys are not compared");
    }
    let [before, after] = sides.map(|side| text::decode(side).0);
    let mut keys = Vec::new();
    match path.strip_prefix(&host.layout.config).map(|name| name.to_str().and_then(Given::named)) {
        _ if path == host.layout.config.join("minion_id") => {
            let shown = |id: &str| id.lines().next().map(|id| Value::from(id).to_string());
            keys.push(KeyChange { key: "id".into(), before: shown(&before), after: shown(&after) });
        }
        Ok(Some(Given::MainFile(_) | Given::DropIn(_) | Given::Grains)) => {
            let read = |text| to_json::settings(text).map_err(|_| "it cannot be compared key by key");
            // A grain named `user` is not the setting of that name.
            let top = path.ends_with("grains").then_some("grains");
            compare_maps(&read(&before)?, &read(&after)?, top.map(|top| (top, top)), &mut keys);
            if keys.is_empty() {
                return Err("no setting differs");
            }
        }
        Ok(_) => (),
        Err(_) => keys = compare_package_fields(&before, &after),
    }
    if keys.is_empty() { Err(NOT_SHOWN) } else { Ok(keys) }
}

/// `within` is the setting at the top, and the whole name, of the key that holds these maps.
fn compare_maps(
    before: &Map<String, Value>,
    after: &Map<String, Value>,
    within: Option<(&str, &str)>,
    keys: &mut Vec<KeyChange>,
) {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    for name in names {
        let sides = [before.get(name), after.get(name)];
        if sides[0] == sides[1] {
            continue;
        }
        let shown_name = if is_plain_name(name) { name } else { HIDDEN };
        let (setting, key) =
            within.map_or((&**name, shown_name.into()), |(top, above)| (top, format!("{above}:{shown_name}")));
        let empty = Map::new();
        match sides.map(|side| side.map_or(Some(&empty), Value::as_object)) {
            [Some(before), Some(after)] if before != after => compare_maps(before, after, Some((setting, &key)), keys),
            _ => {
                let shown =
                    |value: &Value| if may_be_shown(setting, value) { value.to_string() } else { HIDDEN.into() };
                keys.push(KeyChange { key, before: sides[0].map(shown), after: sides[1].map(shown) });
            }
        }
    }
}

/// A key may itself be a token, or an address with a login.
fn is_plain_name(name: &str) -> bool {
    let is_word = |word: &str| word.len() <= 20 && word.chars().all(|c| c.is_alphanumeric() || "*%".contains(c));
    name.len() <= LONGEST_NAME && name.split(['_', '-', '.']).all(is_word)
}

fn compare_package_fields(before: &str, after: &str) -> Vec<KeyChange> {
    // Only the lines that differ, since the others may be another repository's.
    let only_in = |text: &str, other: &str, field: &str| {
        let others: BTreeSet<&str> = other.lines().collect();
        let lines = text.lines().filter(|line| !others.contains(line));
        let values: Vec<&str> = lines.filter_map(|line| line.strip_prefix(field)?.strip_prefix([':', '='])).collect();
        (!values.is_empty()).then(|| Value::from(values.join(",").trim()).to_string())
    };
    let changes = PACKAGE_FIELDS.split_whitespace().map(|field| KeyChange {
        key: field.into(),
        before: only_in(before, after, field),
        after: only_in(after, before, field),
    });
    changes.filter(|change| change.before != change.after).collect()
}
