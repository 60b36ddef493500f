//! Has `salt-call` apply states, and reads what it says.
//!
//! Commands, their output, differences and rendered text may hold pillar's secrets, so none of them is passed on.
//! All other text of Salt's goes through the caller's `Blank` first.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::model::command::Command;

/// What Salt returns in place of states when no top file names the minion.
const NO_STATES: &str = "no_|-states_|-states_|-None";

#[derive(Default, Serialize)]
pub struct Outcome {
    pub succeeded: usize,
    /// Those that changed something, whether or not they succeeded.
    pub changed: usize,
    pub failed: Vec<Failure>,
    /// Why Salt ran no state, such as a file that does not render.
    pub errors: Vec<String>,
}

#[derive(Serialize)]
pub struct Failure {
    pub id: String,
    pub sls: String,
    pub function: String,
    pub cause: String,
}

/// Takes secrets out of a text.
pub type Blank<'a> = &'a dyn Fn(&str) -> String;

pub struct SaltCall {
    pub program: PathBuf,
    /// `None` for the usual folder.
    pub config: Option<PathBuf>,
    pub is_masterless: bool,
    /// `None` for root.
    pub user: Option<String>,
}

impl SaltCall {
    fn command(&self) -> Command {
        Command::new(&self.program)
            .run_as(self.user.clone())
            .args(self.config.iter().flat_map(|folder| ["--config-dir".as_ref(), folder.as_os_str()]))
            .args(self.is_masterless.then_some("--local"))
            .args(["--out=json", "--out-indent=-1", "--no-color"])
    }

    /// Its result goes to neither the master nor a returner. Only an empty list overrules the setting `return`.
    fn unreported(&self, function: &str) -> Command {
        self.command().args(["--no-return-event", "--return=,", function])
    }

    /// Fetches custom grains and modules: those of one environment, or else of those that the top file names.
    pub fn sync(&self, environment: Option<&str>) -> Command {
        self.unreported("saltutil.sync_all").args(environment.map(|name| format!("saltenv={name}")))
    }

    pub fn pillar(&self) -> Command {
        self.unreported("pillar.raw")
    }

    /// No `names` means the highstate. Salt's own queue is no use: since 3007 it hands the job to the daemon, if there
    /// is one, and returns at once.
    pub fn apply(&self, names: &[String]) -> Command {
        self.command()
            .args(["--log-level=info", "state.apply"])
            // Salt reads its arguments as YAML, and would take the name 1.10 for a number.
            .args((!names.is_empty()).then(|| format!("mods={}", json!(names))))
            .arg("queue=False")
    }
}

/// The state that begins with this line of Salt's log, as in `pkg.installed nginx`.
pub fn begun(line: &str, blank: Blank) -> Option<String> {
    let (function, name) = line.split_once("Executing state ")?.1.split_once(" for [")?;
    if function.starts_with("cmd.") {
        return Some(function.into());
    }
    // The bracket may be a secret's own last sign.
    let name = blank(name);
    Some(format!("{function} {}", without_queries(name.strip_suffix(']').unwrap_or(&name))))
}

/// What the function has returned. A state may print too, so the last line counts.
pub fn returned(output: &str) -> Option<Value> {
    let mut document: Value = serde_json::from_str(&as_strict_json(output.lines().next_back()?)).ok()?;
    document.get_mut("local").map(Value::take)
}

/// Python also writes `NaN`, `Infinity` and halves of surrogate pairs, none of which JSON has.
fn as_strict_json(text: &str) -> String {
    let surrogate = |text: &str| {
        let unit = u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
        (0xd800..0xe000).contains(&unit).then_some(unit)
    };
    let (mut strict, mut rest, mut in_string) = (String::new(), text, false);
    while let Some(sign) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !in_string && rest.starts_with(word));
        let (length, replacement) = match (word, surrogate(rest)) {
            (Some(word), _) => (word.len(), Some("null")),
            (_, Some(..0xdc00)) if matches!(surrogate(&rest[6..]), Some(0xdc00..)) => (12, None),
            (_, Some(_)) => (6, Some("\u{fffd}")),
            _ if sign == '\\' => (1 + rest[1..].chars().next().map_or(0, char::len_utf8), None),
            _ => (sign.len_utf8(), None),
        };
        in_string ^= sign == '"';
        strict += replacement.unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    strict
}

/// A run of states that is in progress.
pub struct OtherRun {
    pub process: i32,
    pub job: String,
}

/// The runs for whose sake Salt has not begun ours.
pub fn other_runs(returned: &Value) -> Vec<OtherRun> {
    let run = |message: &Value| {
        let (_, rest) = message.as_str()?.strip_prefix("The function ")?.split_once(" is running as PID ")?;
        let (process, job) = (rest.split(' ').next()?.parse().ok()?, rest.rsplit_once(" with jid ")?.1);
        Some(OtherRun { process, job: job.into() })
    };
    returned.as_array().into_iter().flatten().filter_map(run).collect()
}

pub fn outcome(returned: &Value, blank: Blank) -> Outcome {
    let errors = |errors: &[Value]| Outcome {
        errors: errors.iter().map(|error| opening(error, blank)).collect(),
        ..Outcome::default()
    };
    let states = match returned {
        // As when the highstate is disabled: one result, which is no state's.
        Value::Object(result) if result.contains_key("result") => return errors(&[returned["name"].clone()]),
        Value::Object(states) => states,
        Value::Array(messages) => return errors(messages),
        message => return errors(std::slice::from_ref(message)),
    };
    let mut states: Vec<(&String, &Value)> = states.iter().filter(|(key, _)| *key != NO_STATES).collect();
    states.sort_by_key(|(_, state)| state["__run_num__"].as_u64());
    let mut outcome = Outcome::default();
    for (key, state) in states {
        outcome.changed += usize::from(state["changes"].as_object().is_some_and(|changes| !changes.is_empty()));
        match state["result"] {
            Value::Bool(true) => outcome.succeeded += 1,
            _ => outcome.failed.push(failure(key, state, blank)),
        }
    }
    outcome
}

/// `key` is `MODULE_|-ID_|-NAME_|-FUNCTION`.
fn failure(key: &str, state: &Value, blank: Blank) -> Failure {
    let parts: Vec<&str> = key.split("_|-").collect();
    let id = match parts.get(1) {
        // A state with no `name` takes its id for one.
        Some(id) if parts[0] != "cmd" || Some(id) != parts.get(2) => without_queries(&blank(id)),
        _ => "a command".into(),
    };
    let cause = match state["changes"]["retcode"].as_i64() {
        _ if state["result"].is_null() => "it was only tested, since `test` is set".into(),
        Some(status) => format!("its command exited with status {status}"),
        None => opening(&state["comment"], blank),
    };
    Failure {
        id,
        sls: state["__sls__"].as_str().unwrap_or_default().into(),
        function: format!("{}.{}", parts[0], parts[parts.len() - 1]),
        cause,
    }
}

/// The first lines of a message. After a blank line, Salt quotes the text that it could not render.
fn opening(message: &Value, blank: Blank) -> String {
    let text = message.as_str().map_or_else(|| message.to_string(), String::from);
    let lines = text.trim().lines().take_while(|line| !line.trim().is_empty()).take(3);
    without_queries(&blank(&lines.map(str::trim).collect::<Vec<_>>().join(" ")))
}

/// The query of a URL often holds a token.
fn without_queries(text: &str) -> String {
    let hide = |word: &str| match word.split_once('?') {
        Some((address, _)) if address.contains("://") => format!("{address}?***"),
        _ => word.into(),
    };
    text.split(' ').map(hide).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(output: &str) -> Option<Outcome> {
        Some(outcome(&returned(output)?, &|text| text.replace("pa55", "***")))
    }

    #[test]
    fn pythons_own_numbers_and_half_pairs_are_read_and_text_stays() {
        let output = r#"{"local": [NaN, -Infinity, {"a\\": Infinity}, "\"NaN\" \ud83d\ude00 \udc80\ud800 \\udc80"]}"#;
        let expected = json!([null, null, {"a\\": null}, "\"NaN\" \u{1f600} \u{fffd}\u{fffd} \\udc80"]);
        assert_eq!(returned(output), Some(expected));
    }

    #[test]
    fn true_json_is_left_as_it_is_and_no_cut_of_it_panics() {
        let mut random = fastrand::Rng::with_seed(25);
        for _ in 0..500 {
            let pieces = ["\\", "\"", "NaN", "\\ud800", "é", "-Infinity", "\n"];
            let mut text = || (0..5).map(|_| random.choice(pieces).unwrap()).collect::<String>();
            let json = json!({text(): [text(), -1.5, text()]}).to_string();
            assert_eq!(as_strict_json(&json), json);
            json.char_indices().for_each(|(at, _)| drop([&json[..at], &json[at..]].map(as_strict_json)));
        }
    }

    #[test]
    fn ids_names_causes_and_errors_are_blanked() {
        let states = json!({"local": {"file_|-a-pa55_|-/a_|-managed": {"result": false, "comment": "no salt://pa55"}}});
        let failed = parse(&states.to_string()).unwrap().failed;
        assert_eq!([&failed[0].id, &failed[0].cause], ["a-***", "no salt://***"]);
        assert_eq!(parse(r#"{"local": ["no pa55"]}"#).unwrap().errors, ["no ***"]);
        let line = "[INFO    ] Executing state file.managed for [/srv/pa55]";
        assert_eq!(begun(line, &|text| text.replace("pa55", "***")).unwrap(), "file.managed /srv/***");
    }

    #[test]
    fn a_disabled_highstate_is_one_error_and_no_failed_states() {
        let output = json!({"local": {"name": "It is disabled", "result": "False", "comment": "Disabled"}});
        let outcome = parse(&output.to_string()).unwrap();
        assert_eq!((outcome.errors, outcome.failed.len()), (vec!["It is disabled".to_string()], 0));
    }

    #[test]
    fn failures_come_in_order_and_without_their_commands() {
        let states = json!({"local": {
            "file_|-b_|-/b_|-managed": {"result": null, "changes": {}, "__sls__": "web", "__run_num__": 2},
            "cmd_|-a_|-login s3cret_|-run": {"result": false, "comment": "Command \"login s3cret\" run",
                "changes": {"retcode": 7, "stdout": "s3cret"}, "__sls__": "web", "__run_num__": 1},
            "test_|-c_|-c_|-nop": {"result": true, "changes": {}, "__run_num__": 0},
        }});
        let outcome = parse(&format!("a stray line\n{states}\n")).unwrap();
        let failed = json!([
            {"id": "a", "sls": "web", "function": "cmd.run", "cause": "its command exited with status 7"},
            {"id": "b", "sls": "web", "function": "file.managed", "cause": "it was only tested, since `test` is set"},
        ]);
        assert_eq!(json!(outcome), json!({"succeeded": 1, "changed": 1, "failed": failed, "errors": []}));
    }

    #[test]
    fn neither_a_command_that_is_its_states_id_nor_a_query_is_shown() {
        let states = json!({"local": {
            "cmd_|-login s3cret_|-login s3cret_|-run": {"result": false, "changes": {"retcode": 1}},
            "file_|-a_|-/a_|-managed": {"result": false, "comment": "Failed to cache https://a/b?key=s3cret: 404"},
        }});
        let failed = parse(&states.to_string()).unwrap().failed;
        assert_eq!([&failed[0].id, &failed[1].cause], ["a command", "Failed to cache https://a/b?*** 404"]);
    }

    #[test]
    fn an_error_comes_without_the_text_that_salt_quotes() {
        let output = json!({"local": ["Rendering SLS 'base:a' failed: line 2\n\n---\npassword: s3cret\n---"]});
        assert_eq!(parse(&output.to_string()).unwrap().errors, ["Rendering SLS 'base:a' failed: line 2"]);
        assert!(parse("Minion failed to authenticate").is_none());
    }
}
