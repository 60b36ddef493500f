//! Asks an installed Salt what it makes of its configuration. Our own reading only imitates that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Settings;
use crate::base::checksum::sha256;
use crate::model::answer::Answer;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::os::{Disk, machine};

/// Drop-ins in which a running minion saves what it already has in force.
pub const WRITTEN_BY_SALT: [&str; 2] = ["_schedule.conf", "beacons.conf"];

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Reply {
    /// A daemon would not start with this configuration, for this reason.
    Refused {
        refusal: String,
    },
    /// The user whom Salt was asked as may not read one of the files yet.
    Closed {
        #[serde(rename = "closed")]
        _closed: bool,
    },
    Loaded(Answer),
}

/// This reads no configuration, so it works on a broken one too. Its output is for `parse_types`.
pub fn types_command(python: Command) -> Command {
    python.args(["-I", "-B", "-c", include_str!("ask.py")])
}

pub fn parse_types(output: &str) -> Option<BTreeMap<String, String>> {
    serde_json::from_str(output.lines().last()?).ok()
}

pub fn command(python: Command, config: &Path, daemons: &[Daemon]) -> Command {
    let script = python.args(["-I", "-c", include_str!("ask.py")]);
    // Salt lets these variables name another file, and a daemon does not see ours.
    let script =
        script.env("SALT_MINION_CONFIG", config.join("minion")).env("SALT_MASTER_CONFIG", config.join("master"));
    script.arg(config).args(daemons.iter().map(|daemon| daemon.name()))
}

/// A user's `id_function` may print too, so the last line counts.
pub fn parse(output: &str) -> Result<BTreeMap<Daemon, Reply>> {
    serde_json::from_str(output.lines().last().unwrap_or_default()).context("could not read Salt's answer")
}

/// The parts of a host that an answer depends on.
pub struct Basis<'a> {
    pub disk: &'a Disk,
    /// Our own reading, which finds the files that have come since Salt was asked.
    pub settings: &'a Settings,
    pub salt_version: &'a str,
}

impl Basis<'_> {
    /// Ties a fresh answer to the files as they are now.
    pub fn stamp(&self, answer: Answer) -> Answer {
        Answer { digest: self.digest(&answer), cached_id: self.settings.cached_id().map(String::from), ..answer }
    }

    pub fn supports(&self, answer: &Answer) -> bool {
        let answered_id = answer.values.get("id").and_then(|id| id.as_str()).unwrap_or_default();
        let same_id = match (answer.cached_id.as_deref(), self.settings.cached_id()) {
            // The minion has since written down the id that Salt guessed, which `append_domain` may have lengthened.
            (None, Some(now)) => answered_id == now || answered_id.starts_with(&format!("{now}.")),
            (then, now) => then == now,
        };
        (same_id || !answer.values.contains_key("master")) && answer.digest == self.digest(answer)
    }

    fn digest(&self, answer: &Answer) -> String {
        // With no id given, Salt makes one from the host's name.
        sha256(format!("{} {}", self.digest_of_files(&self.checksums(Some(answer))), machine::host_name()).as_bytes())
    }

    /// Of the configuration's files and Salt's version.
    pub fn digest_of_files(&self, checksums: &BTreeMap<PathBuf, String>) -> String {
        let mut text = format!("{}\n", self.salt_version);
        text.extend(checksums.iter().map(|(file, sum)| format!("{} {sum}\n", file.display())));
        sha256(text.as_bytes())
    }

    pub fn checksums(&self, answer: Option<&Answer>) -> BTreeMap<PathBuf, String> {
        let files = configuration_files(self.settings, answer).into_iter();
        files.filter_map(|file| Some((file.into(), self.disk.inspect(file, sha256)?))).collect()
    }
}

/// The files that we or Salt have read, without those that a minion writes itself, such as `_schedule.conf`.
pub fn configuration_files<'a>(settings: &'a Settings, answer: Option<&'a Answer>) -> BTreeSet<&'a Path> {
    let by_salt = answer.into_iter().flat_map(|answer| &answer.files).map(|file| file.as_path());
    let is_salts_own = |file: &Path| WRITTEN_BY_SALT.iter().any(|name| file.ends_with(name));
    settings.files().chain(by_salt).filter(|file| !is_salts_own(file)).collect()
}
