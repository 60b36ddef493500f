//! Reads a settings file, YAML or JSON, into JSON text that knows the lines of its keys.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use serde::de::IgnoredAny;

use crate::base::problem::refusal;
use crate::base::text;
use crate::os::input;
use crate::salt::document::Fault;
use crate::salt::document::to_json::{self, Converted, Spelling};
use crate::salt::{json, yaml};

pub struct File {
    /// What messages call it.
    pub name: String,
    /// Where its relative paths begin.
    pub folder: PathBuf,
    /// An object.
    pub json: String,
    /// As in `Converted`. `None` if the file is that JSON itself.
    lines: Option<HashMap<Rc<str>, usize>>,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        let is_standard_input = path == Path::new("-");
        let name = if is_standard_input { "standard input".into() } else { path.display().to_string() };
        let bytes = if is_standard_input { input::standard_input(&name)? } else { input::trusted_bytes(path)? };
        let text = text::decode_input(&bytes, &name)?;
        // It may be 16 MiB.
        drop(bytes);
        // A pipe such as `<(...)` lies in no folder of the caller's.
        let is_for_pipes = |folder: &&Path| ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new).contains(folder);
        let folder = path.parent().filter(|folder| !is_for_pipes(folder)).unwrap_or(Path::new("")).into();

        let (json, lines) = if is_json(path, &text) {
            if let Err(error) = serde_json::from_str::<IgnoredAny>(&text) {
                // A parser that reads the values, and does not just skip them, names the mistake better.
                return Err(json::invalid(&text, &name, &yaml::from_json(&text, None).err().unwrap_or(error)));
            }
            (text, None)
        } else {
            let Converted { json, lines } =
                to_json::convert(&text, Spelling::Kept).map_err(|fault| bad_yaml(&name, &text, &fault))?;
            (json, Some(lines))
        };
        // An empty one is more likely a download that failed than a wish for a minion with no settings.
        if !json.trim_start().starts_with('{') {
            return Err(refusal(format!("{name} holds no map of settings"), EXAMPLE));
        }
        Ok(Self { name, folder, json, lines })
    }

    /// The line of a key at the top. Its `value` is a slice of `json`.
    pub fn line_of(&self, key: &str, value: &str) -> usize {
        match &self.lines {
            Some(lines) => lines.get(key).copied().unwrap_or(1),
            None => {
                let offset = value.as_ptr().addr() - self.json.as_ptr().addr();
                self.json[..offset].trim_end_matches([' ', '\t', '\n', ':']).lines().count()
            }
        }
    }
}

const EXAMPLE: &str = "give one `key: value` a line, such as `master-address: salt.example.com`";

/// YAML's parser would take most JSON too, but not all, and would take some mistakes in it for text.
fn is_json(path: &Path, text: &str) -> bool {
    let opens_like_json = text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    opens_like_json
        || (path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) && !text.trim().is_empty())
}

fn bad_yaml(name: &str, text: &str, fault: &Fault) -> anyhow::Error {
    let line = text.lines().nth(fault.line - 1).unwrap_or_default();
    let mut cause = &*fault.cause;
    let hint = match cause {
        _ if line.trim_start_matches(' ').starts_with('\t') => {
            cause = "it is indented with a tab";
            "indent with spaces"
        }
        _ if line.starts_with("```") => {
            cause = "it has a Markdown fence";
            "remove the lines of backticks"
        }
        _ if line.contains(":\u{a0}") => {
            cause = "a non-breaking space follows the colon";
            "retype it as a plain space"
        }
        _ if cause.contains("a word or a switch") => "write true or false, or put the word in quotes",
        _ if cause.contains("spelled otherwise") => "put it in quotes, or write the number plainly, such as 10 or 1.5",
        _ if cause.contains("curly") || cause.contains("invisible") => {
            "retype it; a word processor or a chat changes these"
        }
        _ if cause.contains("limit") => "flatten the data, or move it to pillar",
        _ if cause.contains("duplicate") => "keep one of the two",
        _ if cause.contains("second document") => "remove that `---`, or give each host a file of its own",
        _ if cause.contains("not a map") => EXAMPLE,
        _ => "correct that line, and put quotes around a value that begins with a sign such as @, * or !",
    };
    refusal(format!("{name}, line {}: {cause}", fault.line), hint)
}
