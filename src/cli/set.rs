//! `--set` and `--unset`, and their twins for the master. No message quotes a value, which may be secret.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::flags::Configuration;
use super::values;
use crate::base::problem::refusal;
use crate::configure::types;
use crate::model::daemon::Daemon;
use crate::model::request::{Request, SingleSettings};
use crate::salt::json;

const LIMIT: usize = 1024 * 1024;
const LONGEST_KEY: usize = 200;

/// clap's names for the two options that change the same drop-in as this one.
pub fn twins_of(long_name: &str) -> Option<[&'static str; 2]> {
    match long_name {
        "set" | "unset" => Some(["set", "unset"]),
        "set-master" | "unset-master" => Some(["set_master", "unset_master"]),
        _ => None,
    }
}

/// Of `KEY=VALUE`, or of `KEY`.
pub fn key_of(word: &str) -> &str {
    word.split_once('=').map_or(word, |(key, _)| key)
}

pub fn check_size(bytes: usize, origin: &str) -> Result<()> {
    if bytes > LIMIT {
        return Err(refusal(format!("{origin} is larger than the limit of 1 MiB"), "give so much with -j or -J"));
    }
    Ok(())
}

pub fn take(given: &Configuration, request: &mut Request) -> Result<()> {
    let options = [
        (Daemon::Minion, ("--set", &given.set), ("--unset", &given.unset)),
        (Daemon::Master, ("--set-master", &given.set_master), ("--unset-master", &given.unset_master)),
    ];
    for (daemon, (set, pairs), (unset, keys)) in options {
        check_size(pairs.iter().map(String::len).sum(), set)?;
        let mut settings = SingleSettings::new();
        for pair in pairs {
            let no_value =
                || refusal(format!("{set} takes KEY=VALUE, and one has no `=`"), "write log_level=info, say");
            let (key, text) = pair.split_once('=').ok_or_else(no_value)?;
            let origin = format!("{set} {}", checked_key(key, set)?);
            let mut value = value(text, &origin)?;
            if types::is_unclear(text) && !value.is_boolean() {
                value = text.into();
                request.unclear_settings.insert((daemon, key.into()));
            } else {
                request.unclear_settings.remove(&(daemon, key.into()));
            }
            if daemon == Daemon::Minion && key == "id" {
                values::id(value.as_str().unwrap_or(text), set)?;
            }
            settings.insert(key.into(), Some(value));
        }
        for key in keys {
            if settings.insert(checked_key(key, unset)?.into(), None).flatten().is_some() {
                return Err(refusal(format!("{set} and {unset} both name {key}"), "leave one of them out"));
            }
        }
        request.single_settings.extend((!settings.is_empty()).then_some((daemon, settings)));
    }
    Ok(())
}

fn checked_key<'a>(key: &'a str, option: &str) -> Result<&'a str> {
    let is_plain = key.chars().all(|c| c.is_alphanumeric() || "_-.:/@".contains(c));
    if key.is_empty() || key.len() > LONGEST_KEY || !is_plain {
        let hint = "give the name of one setting, such as log_level, with no spaces or quotes";
        return Err(refusal(format!("a key in {option} is not the name of a setting"), hint));
    }
    Ok(key)
}

fn value(text: &str, origin: &str) -> Result<Value> {
    if serde_json::from_str::<IgnoredAny>(text).is_err() {
        return Ok(match text {
            "True" | "TRUE" => true.into(),
            "False" | "FALSE" => false.into(),
            _ => text.into(),
        });
    }
    // The checks of -j: duplicate keys, depth, and the size of integers. Its limit is one level past the parser's own.
    json::to_yaml(&format!("{{\"\":[{text}]}}"), origin, None)?;
    Ok(serde_json::from_str(text)?)
}
