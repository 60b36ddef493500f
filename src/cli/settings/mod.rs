//! `--settings`: a file whose keys become flags, wherever no flag and no variable says otherwise.

mod entry;
mod file;
mod for_minions;
mod keys;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ArgMatches;
use clap::parser::ValueSource;

use self::entry::{Entry, Meaning};
use self::file::File;
pub use self::for_minions::ForMinions;
use self::keys::Key;
pub use self::keys::schema;
use super::flags::{Cli, FromFile, Install, Task};
use super::{set, variables, words};
use crate::base::problem::{Problem, refusal};
use crate::base::text::{listing, nearest};
use crate::salt::json;

/// Editors look for the schema of a JSON file under this key.
const SCHEMA_KEY: &str = "$schema";

#[derive(Default)]
pub struct Settings {
    flags: Vec<String>,
    /// `type` and `version`.
    words: BTreeMap<String, String>,
    maps: BTreeMap<String, String>,
    about: FromFile,
    is_standard_input: bool,
}

/// `None` if the command line names no file.
pub fn read(command_line: &ArgMatches) -> Result<Option<Settings>> {
    let given = match command_line.subcommand() {
        None => command_line,
        Some(("bundle", given)) => given,
        Some(_) => return Ok(None),
    };
    let mut paths = given.get_many::<PathBuf>("settings").into_iter().flatten();
    let Some(path) = paths.next() else { return Ok(None) };
    if paths.next().is_some() {
        return Err(refusal("--settings is given twice", "give one file; flags can overrule it for one host"));
    }
    let (file, keys) = (File::read(path, given)?, keys::all());
    let about = FromFile { name: file.name.clone(), ..FromFile::default() };
    let mut settings = Settings { about, is_standard_input: path == Path::new("-"), ..Settings::default() };
    let mut seen = BTreeSet::new();
    json::each_entry(&file.json, |name, value| {
        // As in Docker Compose, a key that begins with `x-` is there to hold an anchor.
        if name == SCHEMA_KEY || name.starts_with("x-") {
            return Ok(());
        }
        let line = file.line_of(&name, value);
        let place = format!("{}, line {line}", file.name);
        if !seen.insert(name.clone()) {
            return Err(refusal(format!("{place}: the key {name:?} is a duplicate"), "keep one of the two"));
        }
        match keys.iter().find(|key| key.name == name) {
            Some(key) => {
                settings.take(key, Entry { key, value, place, folder: file.folder.as_deref() }.meaning()?, line, given)
            }
            None => return Err(unknown_key(&name, &place, &keys)),
        }
        Ok(())
    })?;
    Ok(Some(settings))
}

fn unknown_key(name: &str, place: &str, keys: &[Key]) -> anyhow::Error {
    let bare = name.trim_start_matches('-');
    let by_letter = keys.iter().find(|key| key.short.is_some_and(|short| bare == short.to_string()));
    let nearest = by_letter.map(|key| &*key.name).or_else(|| nearest(bare, keys.iter().map(|key| &*key.name)));
    refusal(
        format!("{place}: unknown key {:?}", &name[..name.floor_char_boundary(100)]),
        format!(
            "the nearest is `{}`; Salt's own settings go under `set` or `minion-json`",
            nearest.unwrap_or_default()
        ),
    )
}

impl Settings {
    fn take(&mut self, key: &Key, meaning: Meaning, line: usize, given: &ArgMatches) {
        let name = &key.name;
        let single_settings = set::twins_of(name);
        let has_flag = key.id.as_ref().is_some_and(|id| given.value_source(id) == Some(ValueSource::CommandLine));
        if (has_flag && single_settings.is_none()) || variables::overrule(name) {
            return;
        }
        // A flag beats the file for its own setting alone.
        let by_flags = single_settings.into_iter().flatten().filter_map(|id| given.get_many::<String>(id)).flatten();
        let by_flags: BTreeSet<&str> = by_flags.map(|word| set::key_of(word)).collect();
        match meaning {
            Meaning::Off => return,
            Meaning::On => self.flags.push(format!("--{name}")),
            Meaning::Yaml(yaml) => drop(self.maps.insert(name.clone(), yaml)),
            Meaning::Values(values) if key.id.is_none() => drop(self.words.insert(name.clone(), values.concat())),
            Meaning::Values(mut values) => {
                values.retain(|value| !by_flags.contains(set::key_of(value)));
                self.flags.extend(values.iter().map(|value| format!("--{name}={value}")));
            }
        }
        self.about.lines.insert(name.clone(), line);
    }

    /// The command line, with the file's flags where it names the file.
    pub fn added_to(&self, arguments: &[OsString]) -> Vec<OsString> {
        let names_file = |word: &OsString| word.as_encoded_bytes().starts_with(b"--settings");
        let (before, after) = arguments.split_at(arguments.iter().position(names_file).unwrap_or(1));
        before.iter().cloned().chain(self.flags.iter().map(OsString::from)).chain(after.iter().cloned()).collect()
    }

    /// Adds what no flag can carry.
    pub fn fill(mut self, cli: &mut Cli) -> Result<()> {
        let install = match &mut cli.task {
            Some(Task::Bundle { install, .. }) => install,
            _ => &mut cli.install,
        };
        let given = &install.configuration;
        let may_read = [&given.minion_json, &given.master_json, &given.grains, &install.joining.join];
        if self.is_standard_input && may_read.iter().any(|value| value.as_deref() == Some("@-")) {
            return Err(refusal("only one option can read standard input", "give the others as @FILE"));
        }
        self.fill_words(install)?;
        install.configuration.maps = self.maps.into_iter().map(|(name, yaml)| (name, yaml.into())).collect();
        install.from_file = self.about;
        Ok(())
    }

    fn fill_words(&mut self, install: &mut Install) -> Result<()> {
        install.words.retain(|word| !word.trim().is_empty());
        self.words.retain(|_, word| !word.trim().is_empty());
        for (position, name) in ["type", "version"].into_iter().enumerate() {
            let Some(word) = self.words.remove(name) else { continue };
            if install.words.len() < position {
                self.about.version_alone = Some(word);
            } else if install.words.len() == position {
                install.words.push(word);
                words::parse(&install.words, install.configuration.config_only)
                    .with_context(|| unusable(&self.about, name))?;
            }
        }
        Ok(())
    }
}

/// What to say before the cause, when `type` or `version` is refused.
pub fn unusable(file: &FromFile, key: &str) -> String {
    format!("{}, line {}: `{key}` cannot be used", file.name, file.lines[key])
}

/// Refusals speak of flags. This adds the key and the line of each that came from the file.
pub fn with_lines(error: anyhow::Error, file: &FromFile) -> anyhow::Error {
    let Some(problem) = error.downcast_ref::<Problem>().filter(|_| !file.lines.is_empty()) else { return error };
    let words: Vec<&str> = problem.message.split([' ', ',', ':']).collect();
    let place = |key: &Key| {
        let line = file.lines.get(&key.name)?;
        let mut spellings = key.short.map(|short| format!("-{short}")).into_iter().chain([format!("--{}", key.name)]);
        let flag = spellings.find(|flag| words.contains(&flag.as_str()))?;
        Some(format!("{flag} is `{}` on line {line}", key.name))
    };
    let places: Vec<String> = keys::all().iter().filter_map(place).collect();
    if places.is_empty() {
        return error;
    }
    Problem { message: format!("{} (in {}, {})", problem.message, file.name, listing(places)), ..problem.clone() }
        .into()
}
