//! What a run says of Salt: in its JSON if it printed that, and otherwise in its lines.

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
    /// Whether the minion has just passed its check.
    Works(bool),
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
    if document.is_object() {
        return in_document(&document);
    }
    let lines = format!("{stdout}\n{stderr}");
    let lines: Vec<&str> = lines.lines().map(without_time).collect();
    // A run may say how things stood before it took its change back. Only what follows its last step is about now,
    // and not the cause that it then repeats.
    let closing = lines.iter().rposition(|line| is_step(line)).map_or(0, |last| last + 1);
    let before_the_cause = lines[closing..].iter().take_while(|line| !line.contains("the change was rolled back"));
    let mut claims: Vec<Claim> = before_the_cause.flat_map(|line| in_line(line)).collect();
    // States come after the closing lines, and may change all that those say but the version.
    if closing > 0 && lines[closing - 1].contains(" apply: ") {
        claims.extend(claims_in(&lines[..closing - 1].join("\n"), "").into_iter().filter_map(|claim| match claim {
            Claim::Version(version) | Claim::Runs { version, .. } => Some(Claim::Version(version)),
            _ => None,
        }));
    }
    claims
}

/// Whether an install came to its end. Callers rely on these two lines, so they do not change with the other words.
pub fn has_succeeded(stdout: &str) -> bool {
    match serde_json::from_str::<Value>(stdout) {
        Ok(document) => document["ok"] == true,
        Err(_) => ["Salt installed!", "Salt configured!"].iter().any(|line| stdout.trim_end().ends_with(line)),
    }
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
    if document["daemons"]["minion"]["running"] == true && document["restart_needed"] == false {
        claims
            .extend(text(&document["salt_version"]).map(|version| Claim::Runs { version, id: text(&document["id"]) }));
    }
    // A job that was merely slow may be followed by one that is not.
    let has_timed_out = text(&document["error"]).is_some_and(|error| error.contains("had no answer in"));
    if !has_timed_out {
        claims.extend(document["checked"].as_bool().map(Claim::Works));
    }
    claims
}

fn in_line(line: &str) -> Vec<Claim> {
    // The table of `status` pads its names.
    if let Some((name, value)) = line.split_once("  ").map(|(name, value)| (name, value.trim())) {
        match name {
            "Salt" if value != "not installed" => return vec![Claim::Version(first_word(value))],
            "id" if value != "unknown" => return vec![Claim::Id(value.into())],
            "check" if value.starts_with("passed") => return vec![Claim::Works(true)],
            "link" => {
                let link = Claim::Link { link: first_word(value), master: None };
                return [vec![link], links_in(value)].concat();
            }
            "" if value.starts_with("The ") && line.starts_with(&" ".repeat(12)) => return links_in(value),
            _ => (),
        }
    }
    [what_runs(line), links_in(line), in_short_status(line)].concat()
}

/// As in `web1 3008.2 accepted, restart needed`.
fn in_short_status(line: &str) -> Vec<Claim> {
    let words: Vec<&str> = line.split(',').next().unwrap().split(' ').collect();
    let Some(at) = words.iter().rposition(|word| word.starts_with("30")) else { return Vec::new() };
    let is_link = |link: &str| link == "unknown" || LINK_WORDS.iter().any(|(_, known, _)| *known == link);
    match words[at + 1..] {
        [] if line.starts_with("(no minion)") => vec![Claim::Version(words[at].into())],
        [link] if is_link(link) => {
            let id = (!line.starts_with('(')).then(|| Claim::Id(words[..at].join(" ")));
            let link = Claim::Link { link: link.into(), master: None };
            [Claim::Version(words[at].into()), link].into_iter().chain(id).collect()
        }
        _ => Vec::new(),
    }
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
