//! Reads a settings file, YAML or JSON, into JSON text that knows the lines of its keys.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use clap::ArgMatches;
use serde::de::IgnoredAny;

use crate::base::problem::{Problem, refusal};
use crate::base::text;
use crate::cli::address::{Address, is_address};
use crate::cli::variables;
use crate::model::request::Request;
use crate::os::input;
use crate::report::{Report, Style};
use crate::salt::document::Fault;
use crate::salt::document::to_json::{self, Converted, Spelling};
use crate::salt::{json, yaml};

pub struct File {
    /// What messages call it.
    pub name: String,
    /// Where its relative paths begin. `None` if it has come from an address.
    pub folder: Option<PathBuf>,
    /// An object.
    pub json: String,
    /// As in `Converted`. `None` if the file is that JSON itself.
    lines: Option<HashMap<Rc<str>, usize>>,
}

impl File {
    /// `given` is the command line, which may name a proxy.
    pub fn read(path: &Path, given: &ArgMatches) -> Result<Self> {
        let (name, bytes) = match path.to_str() {
            Some("-") => ("standard input".into(), input::standard_input("standard input")?),
            _ if is_address(path) => fetch(path, given)?,
            _ => (path.display().to_string(), input::trusted_bytes(path)?),
        };
        let text = text::decode_input(&bytes, &name)?;
        // It may be 16 MiB.
        drop(bytes);
        // A pipe such as `<(...)` lies in no folder of the caller's.
        let is_for_pipes = |folder: &&Path| ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new).contains(folder);
        let folder = path.parent().filter(|folder| !is_for_pipes(folder)).unwrap_or(Path::new(""));
        let folder = (!is_address(path)).then(|| folder.into());

        let (json, lines) = if is_json(Path::new(&name), &text) {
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

/// Returns its name too. The file tells root what to do, so neither `-I` nor `-l` counts for it.
fn fetch(address: &Path, given: &ArgMatches) -> Result<(String, Vec<u8>)> {
    // The run's own report does not exist yet, since the file may ask for `json` or `debug`.
    let mut report = Report::new(Style::default());
    report.keep_standard_output_for_data();
    let address = Address::parse(address, "--settings", &mut report)?;
    if !address.is_https {
        return Err(refusal("--settings would be fetched without TLS", "give an https address, or a file"));
    }
    let mut request = Request::default();
    request.network.proxy = given.get_one::<String>("http_proxy").filter(|proxy| !proxy.is_empty()).cloned();
    variables::fill_request(&mut request);
    let bytes = address.read(request.network, &mut report).map_err(|error| match error.downcast::<Problem>() {
        Ok(problem) => Problem { message: report.secrets.hide(&problem.message), ..problem }.into(),
        Err(other) => other,
    })?;
    Ok((address.shown, bytes))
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
        _ if cause.contains("fence") => "remove the lines of backticks",
        _ if cause.contains("follows the colon") => "retype it as a plain space",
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
