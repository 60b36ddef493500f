//! Makes `bootstrap-salt.sh`. One that carries its binaries has each under a `# PLATFORM` line.
//!
//! salt-cloud renders it with Jinja, so it must never hold `{{`, `{%` or `{#`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::binaries::{Binary, ByPlatform};
use super::defaults::{Defaults, commands};
use super::template::{LINE_WIDTH, fill, pack, without_comments_and_indentation};
use crate::base::checksum::sha256;
use crate::base::problem::refusal;
use crate::base::shell;

const FRAME: &str = include_str!("frame.sh");
const UNPACK: &str = include_str!("unpack.sh");
const DOWNLOAD: &str = include_str!("download.sh");

/// A script that carries its binaries runs nothing unless it ends with this line.
const LAST_LINE: &str = "# end of bootstrap-salt.sh";

/// Twice what dash, the greediest shell, reads from a pipe beyond the command that it is running.
const READ_AHEAD: usize = 16 * 1024;

/// The most bytes that a script made with `--url` may have.
const SMALL: usize = 4000;

pub fn script(
    binaries: &ByPlatform,
    base: Option<&str>,
    defaults: &Defaults,
    command_line: &clap::Command,
) -> Result<String> {
    let defaults = set_defaults(defaults, command_line);
    match base {
        Some(base) => downloading(binaries, base, &defaults),
        None => carrying(binaries, &defaults),
    }
}

fn carrying(binaries: &ByPlatform, defaults: &str) -> Result<String> {
    let template = frame(binaries, "unpacks from the end of this file", UNPACK);
    let mut script = fill(&template, &[("@LAST_LINE@", LAST_LINE), ("@SET_DEFAULTS@", defaults)]);
    script += "\n# Filler, for shells that read ahead in a pipe.\n";
    script += &format!("{}\n", "#".repeat(LINE_WIDTH)).repeat(READ_AHEAD / LINE_WIDTH);
    for (platform, binary) in binaries {
        script += &format!("# {platform}\n{}", pack(&binary.bytes)?);
    }
    Ok(script + LAST_LINE + "\n")
}

fn downloading(binaries: &ByPlatform, base: &str, defaults: &str) -> Result<String> {
    let mut cases = Vec::new();
    for (platform, Binary { name, bytes }) in binaries {
        if binaries.values().filter(|other| other.name == *name).count() > 1 {
            return Err(refusal(format!("two binaries are named {name}, and would have one address"), "rename one"));
        }
        cases.push(format!("{platform}) file={name} sum={}", sha256(bytes)));
    }
    let template = without_comments_and_indentation(&frame(binaries, "downloads and checks", DOWNLOAD));
    let script = fill(
        &template,
        &[("@DOWNLOADS@)", &cases.join(" ;;\n")), ("@BASE@", &quote(base)), ("@SET_DEFAULTS@", defaults)],
    );
    if script.len() > SMALL {
        let message = format!("the script would have {} bytes, and may have {SMALL}", script.len());
        return Err(refusal(message, "shorten --default-args, or give fewer binaries"));
    }
    Ok(script)
}

/// `method` completes "which it", and `get_program` defines the shell function of that name.
fn frame(binaries: &ByPlatform, method: &str, get_program: &str) -> String {
    let platforms: Vec<&str> = binaries.keys().map(String::as_str).collect();
    let function: Vec<&str> = get_program.lines().filter(|line| !line.starts_with("# shellcheck")).collect();
    FRAME
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@METHOD@", method)
        .replace("@PLATFORMS@", &platforms.join(" "))
        .replace("@GET_PROGRAM@", &function.join("\n    "))
}

/// An empty pair of quotes means nothing to the shell, and keeps Jinja from seeing a tag.
fn quote(word: &str) -> String {
    shell::quote(word).replace('{', "{''")
}

/// The line of shell that puts the defaults first. A command such as `upgrade` gets those that it takes.
fn set_defaults(defaults: &Defaults, command_line: &clap::Command) -> String {
    if defaults.words.is_empty() {
        return String::new();
    }
    let quoted = |words: &[String]| words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    // Commands that get the same share a case, since a script from `--url` has little room.
    let mut cases: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for command in commands(command_line) {
        let taken = defaults.for_commands.iter().find(|(name, _)| *name == command);
        let action = taken.map(|(_, words)| format!(r#"task=$1; shift; set -- "$task" {} "$@""#, quoted(words)));
        cases.entry(action.unwrap_or_default()).or_default().push(command);
    }
    let cases: String = cases.iter().map(|(action, names)| format!("{}) {action};; ", names.join("|"))).collect();
    format!(r#"case ${{1-}} in {cases}*) set -- {} "$@" ;; esac"#, quoted(&defaults.words))
}
