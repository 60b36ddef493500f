//! Values that are good YAML, and that Salt still fails on.

use super::{Flaw, Settings};
use crate::model::daemon::Daemon;
use crate::salt::document::Value;
use crate::salt::is_sdb_address;

#[derive(Clone, Copy)]
enum Wanted {
    Text,
    TextOrNothing,
    /// Text, or what Python takes for false.
    TextOrFalse,
    Number,
    /// A number, in quotes or not.
    Digits,
    /// Anything that Python can look through.
    Collection,
}

const FOR_ALL: &[(&str, Wanted)] = &[
    ("root_dir", Wanted::Text),
    ("pki_dir", Wanted::Text),
    ("cachedir", Wanted::Text),
    ("sock_dir", Wanted::Text),
    ("pidfile", Wanted::Text),
    ("hash_type", Wanted::Text),
    ("append_domain", Wanted::Text),
    ("log_file", Wanted::TextOrNothing),
    ("log_dir", Wanted::TextOrFalse),
    ("extension_modules", Wanted::TextOrFalse),
    ("fileserver_backend", Wanted::Collection),
];
const FOR_MASTERS: &[(&str, Wanted)] = &[("worker_threads", Wanted::Number), ("external_auth", Wanted::Collection)];
const FOR_MINIONS: &[(&str, Wanted)] = &[("append_minionid_config_dirs", Wanted::Collection)];

/// A minion uses these only as it takes or answers a job that the master has published, and that job then dies of a
/// `TypeError`. Salt's validator lets a number in quotes pass.
const FOR_JOBS: &[(&str, Wanted)] = &[
    ("process_count_max", Wanted::Number),
    ("minion_jid_queue_hwm", Wanted::Number),
    ("return_retry_tries", Wanted::Digits),
    ("module_executors", Wanted::Collection),
];

impl Wanted {
    fn fits(self, value: &Value) -> bool {
        let is_text = matches!(value, Value::Text(_));
        let is_number = matches!(value, Value::Integer(_) | Value::Float(_) | Value::Bool(_));
        match self {
            Self::Text => is_text,
            Self::TextOrNothing => is_text || *value == Value::Null,
            Self::TextOrFalse => is_text || !value.is_true(),
            Self::Number => is_number,
            Self::Digits => is_number || value.as_str().is_some_and(|text| text.parse::<u32>().is_ok()),
            Self::Collection => !is_number && *value != Value::Null,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Number => "a number, without quotes",
            Self::Digits => "a number",
            Self::Collection => "a list or a map",
            _ => "text",
        }
    }
}

/// Salt 3008 refuses any other value. Another release may know more, or not read the setting at all.
const ALGORITHMS: &[(&str, [&str; 2])] = &[
    ("encryption_algorithm", ["OAEP-SHA1", "OAEP-SHA224"]),
    ("cluster_encryption_algorithm", ["OAEP-SHA1", "OAEP-SHA224"]),
    ("signing_algorithm", ["PKCS1v15-SHA1", "PKCS1v15-SHA224"]),
    ("publish_signing_algorithm", ["PKCS1v15-SHA1", "PKCS1v15-SHA224"]),
];

impl Settings {
    /// Why `flaws` may not be all.
    pub fn doubt_of_loading(&self) -> Option<String> {
        let is_unknown = |key: &str, known: &[&str]| {
            self.files.get(key).is_some_and(|value| !value.as_str().is_some_and(|name| known.contains(&name)))
        };
        let unknown = ALGORITHMS.iter().find(|(key, known)| is_unknown(key, known));
        let unknown = unknown.map(|(key, [one, other])| format!("{} is neither {one} nor {other}", self.describe(key)));
        self.files.gap.clone().or(unknown)
    }

    /// A setting with which a minion starts and joins, and then answers no job; and what it must be.
    pub fn setting_that_stops_jobs(&self) -> Option<(&'static str, &'static str)> {
        let is_unknown =
            |value: &Value| matches!(value, Value::Null | Value::Other) || value.as_str().is_some_and(is_sdb_address);
        let is_wrong = |(key, wanted): &&(&str, Wanted)| {
            self.files.get(key).is_some_and(|value| !is_unknown(&value) && !wanted.fits(&value))
        };
        FOR_JOBS.iter().find(is_wrong).map(|(key, wanted)| (*key, wanted.name()))
    }

    /// All that Salt would stop at or skip.
    pub fn flaws(&self) -> Vec<Flaw> {
        let own = if self.daemon == Daemon::Master { FOR_MASTERS } else { FOR_MINIONS };
        let mut flaws = self.files.flaws.clone();
        for (key, wanted) in FOR_ALL.iter().chain(own) {
            let is_wrong = self.files.get(key).is_some_and(|value| !wanted.fits(&value));
            if let Some((file, line)) = self.place_of(key).filter(|_| is_wrong && self.files.gap.is_none()) {
                let cause = format!("`{key}` must be {}", wanted.name());
                flaws.push(Flaw { file: file.into(), line: Some(line), cause, stops_daemon: true });
            }
        }
        flaws
    }
}
