//! Makes `bootstrap-salt.ps1`.
//!
//! It is ASCII throughout, since PowerShell 5.1 reads a file that has no byte order mark in the host's code page.

use anyhow::Result;
use clap::Arg;

use super::binaries::Binary;
use super::defaults::{Defaults, commands};
use super::template::{fill, pack, without_comments_and_indentation};
use crate::base::checksum::sha256;
use crate::base::problem::refusal;

const FRAME: &str = include_str!("frame.ps1");
const UNPACK: &str = include_str!("unpack.ps1");
const DOWNLOAD: &str = include_str!("download.ps1");

/// The most bytes that a script made with `--url` may have. EC2 takes 16,384 of user data, with its tags.
const SMALL: usize = 16_000;

pub fn script(
    program: &Binary,
    base: Option<&str>,
    defaults: &Defaults,
    command_line: &clap::Command,
) -> Result<String> {
    let (template, placeholder, source) = match base {
        Some(base) => {
            let template = without_comments_and_indentation(&frame("downloads and checks", DOWNLOAD));
            (template, "@URL@", literal(&format!("{base}/{}", program.name)))
        }
        None => (frame("unpacks from this file", UNPACK), "@PACKED@", pack(&program.bytes)?),
    };
    let values = [
        ("@COMMANDS@", list(&commands(command_line))),
        ("@OPTIONS_WITH_VALUE@", list(&options_with_value(command_line))),
        ("@SHA256@", sha256(&program.bytes)),
        ("@DEFAULTS@", list(&defaults.words)),
        ("@DEFAULTS_FOR_COMMANDS@", for_commands(defaults)),
        ("@DEFAULTS_WITHOUT_VERSION@", without_version(defaults)),
        ("@DEFAULTS_HAVE_TYPE@", defaults.has_type.to_string()),
        ("@DEFAULTS_HAVE_CONFIG_DIR@", defaults.has_config_dir.to_string()),
        (placeholder, source),
    ];
    let script = fill(&template, &values.each_ref().map(|(placeholder, value)| (*placeholder, value.as_str())));
    if base.is_some() && script.len() > SMALL {
        let message = format!("the script would have {} bytes, and may have {SMALL}", script.len());
        return Err(refusal(message, "shorten --default-args"));
    }
    Ok(script)
}

/// `method` completes "which it", and `get_program` defines the function `Get-Program`.
fn frame(method: &str, get_program: &str) -> String {
    let function: Vec<&str> = get_program.lines().collect();
    FRAME
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@METHOD@", method)
        .replace("@GET_PROGRAM@", &function.join("\n    "))
}

/// The script must tell the value in `--id git` from the type `git`.
fn options_with_value(command_line: &clap::Command) -> Vec<String> {
    let takes_next_word = |option: &&Arg| option.get_action().takes_values() && !option.is_require_equals_set();
    command_line
        .get_arguments()
        .filter(takes_next_word)
        .filter_map(Arg::get_long)
        .map(|name| format!("--{name}"))
        .collect()
}

/// An expression for the positions of the default words that stay when the caller gives `-Version`.
fn without_version(defaults: &Defaults) -> String {
    let version = defaults.words.iter().rposition(|word| Some(word) == defaults.version.as_ref());
    (0..defaults.words.len())
        .filter(|index| Some(*index) != version)
        .map(|index| index.to_string())
        .collect::<Vec<_>>()
        .join(",")
}

/// The entries of a hash table.
fn for_commands(defaults: &Defaults) -> String {
    let entry = |(name, words): &(String, Vec<String>)| format!("{} = @({})", literal(name), list(words));
    defaults.for_commands.iter().map(entry).collect::<Vec<_>>().join("; ")
}

fn list(words: &[String]) -> String {
    words.iter().map(|word| literal(word)).collect::<Vec<_>>().join(", ")
}

/// An expression for `word`. It has nothing that would end a string, or a tag in user data, or begin one in a template.
fn literal(word: &str) -> String {
    let is_plain = |c: char| matches!(c, ' '..='~') && !"'<>&{".contains(c);
    if word.chars().all(is_plain) {
        return format!("'{word}'");
    }
    let escape = |unit: u16| match char::from_u32(unit.into()) {
        Some(c) if is_plain(c) && c != '\\' => c.to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("[regex]::Unescape('{}')", word.encode_utf16().map(escape).collect::<String>())
}
