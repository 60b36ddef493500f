//! What a run says of Salt, picked out of its lines or its JSON.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Version(String),
    Id(String),
    /// A minion runs, with this version, and under this id if one is named.
    Runs {
        version: String,
        id: Option<String>,
    },
    /// One of the words of the field `link`. With no master named, it must hold for one of the minion's.
    Link {
        link: String,
        master: Option<String>,
    },
    NoRestartNeeded,
}

/// Words that give a link, and whether the names of masters follow them.
const LINK_WORDS: [(&str, &str, bool); 8] = [
    ("minion has joined ", "accepted", true),
    ("key is pending on ", "pending", true),
    ("key was refused by ", "rejected", true),
    ("key was denied by ", "denied", true),
    ("minion does not trust ", "untrusted", true),
    ("master cannot be reached", "unreachable", false),
    ("minion is not running", "stopped", false),
    ("minion is masterless; ", "masterless", false),
];

pub fn claims_in(stdout: &str, stderr: &str) -> Vec<Claim> {
    let document = serde_json::from_str(stdout).unwrap_or(Value::Null);
    let lines = if document.is_object() { stderr.into() } else { format!("{stdout}\n{stderr}") };
    let lines: Vec<&str> = lines.lines().map(without_time).collect();
    // A run may say how things stood before it took its change back. Only what follows its last step is about now,
    // and not the cause that it then repeats.
    let closing = lines.iter().rposition(|line| is_step(line)).map_or(0, |last| last + 1);
    let mut claims = in_document(&document);
    let before_the_cause = lines[closing..].iter().take_while(|line| !line.contains("the change was rolled back"));
    claims.extend(before_the_cause.flat_map(|line| in_line(line)));
    claims
}

fn without_time(line: &str) -> &str {
    line.strip_prefix('[').and_then(|rest| rest.split_once("s] ")).map_or(line, |(_, text)| text)
}

/// As in `3/12 install: ...`.
fn is_step(line: &str) -> bool {
    line.split_once('/').is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

fn in_document(document: &Value) -> Vec<Claim> {
    let text = |value: &Value| value.as_str().map(String::from);
    let link = |of: &Value| Some(Claim::Link { link: text(&of["link"])?, master: text(&of["master"]) });
    let mut claims = Vec::new();
    claims.extend(text(&document["salt_version"]).map(Claim::Version));
    claims.extend(text(&document["id"]).filter(|_| document.get("link").is_some()).map(Claim::Id));
    claims.extend(link(document));
    claims.extend(document["links"].as_array().into_iter().flatten().filter_map(link));
    claims.extend((document["restart_needed"] == false).then_some(Claim::NoRestartNeeded));
    claims
}

fn in_line(line: &str) -> Vec<Claim> {
    // The table of `status` pads its names.
    if let Some((name, value)) = line.split_once("  ").map(|(name, value)| (name, value.trim())) {
        match name {
            "Salt" if value != "not installed" => return vec![Claim::Version(first_word(value))],
            "id" if value != "unknown" => return vec![Claim::Id(value.into())],
            "link" => {
                let link = Claim::Link { link: first_word(value), master: None };
                return [vec![link], links_in(value)].concat();
            }
            "" if value.starts_with("The ") && line.starts_with(&" ".repeat(12)) => return links_in(value),
            _ => (),
        }
    }
    [what_runs(line), links_in(line)].concat()
}

fn first_word(text: &str) -> String {
    text.split(' ').next().unwrap_or_default().trim_end_matches(['.', ',', ':', ';']).into()
}

/// As in `salt-master and salt-minion 3008.2 are running as web1 (4.2s)`.
fn what_runs(line: &str) -> Vec<Claim> {
    let verbs = [" is running", " are running", " is installed"];
    let Some((subject, rest)) = verbs.iter().find_map(|verb| line.split_once(verb)) else { return Vec::new() };
    let Some((names, version)) = subject.rsplit_once(' ') else { return Vec::new() };
    if !(names == "Salt" || names.starts_with("salt-")) || !version.starts_with(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let id = rest.strip_prefix(" as ").map(|rest| rest.rsplit_once(" (").map_or(rest, |(id, _)| id).to_string());
    if names.ends_with("salt-minion") {
        return vec![Claim::Runs { version: version.into(), id }];
    }
    [Claim::Version(version.into())].into_iter().chain(id.map(Claim::Id)).collect()
}

fn links_in(line: &str) -> Vec<Claim> {
    let line = line.trim_start_matches("error: ");
    let mut claims = Vec::new();
    // Warnings, hints and the output of commands speak of what was, or of what might be.
    if line.starts_with([' ', '\t']) || line.starts_with("warning: ") || line.starts_with("Next, ") {
        return claims;
    }
    for (words, link, names_masters) in LINK_WORDS {
        let Some((_, rest)) = line.split_once(words) else { continue };
        let is_named = names_masters && !rest.starts_with("a master");
        let masters = if is_named { names_at_start(rest).into_iter().map(Some).collect() } else { vec![None] };
        claims.extend(masters.into_iter().map(|master| Claim::Link { link: link.into(), master }));
    }
    claims
}

/// The names in `a, b and c: more words`.
fn names_at_start(text: &str) -> Vec<String> {
    let ends = [": ", "; ", ". ", " (", ", which", ", but", ", and ", ", so "];
    let list = ends.iter().fold(text, |list, end| list.split(end).next().unwrap());
    list.split(", ").flat_map(|names| names.split(" and ")).map(first_word).collect()
}
