//! Has `salt-call` apply states, and reads what it says.
//!
//! Commands, their output, differences and rendered text may hold pillar's secrets, so none of them is passed on.

use std::path::Path;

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

/// No `names` means the highstate. With `queue`, Salt waits for states that are already running.
pub fn command(salt_call: &Path, names: &[String], masterless: bool, queue: bool) -> Command {
    Command::new(salt_call)
        .args(masterless.then_some("--local"))
        .args(["--out=json", "--out-indent=-1", "--no-color", "--log-level=info", "state.apply"])
        // Salt reads its arguments as YAML, and would take the name 1.10 for a number.
        .args((!names.is_empty()).then(|| format!("mods={}", json!(names))))
        .args(queue.then_some("queue=True"))
}

/// The state that begins with this line of Salt's log, as in `pkg.installed nginx`.
pub fn begun(line: &str) -> Option<String> {
    let (function, name) = line.split_once("Executing state ")?.1.split_once(" for [")?;
    let name = name.strip_suffix(']').unwrap_or(name);
    Some(if function.starts_with("cmd.") { function.into() } else { format!("{function} {}", without_queries(name)) })
}

/// `None` if Salt printed no result. A state may print too, so the last line counts.
pub fn parse(output: &str) -> Option<Outcome> {
    let document: Value = serde_json::from_str(output.lines().next_back()?).ok()?;
    let mut outcome = Outcome::default();
    let states = match document.get("local")? {
        Value::Object(states) => states,
        Value::Array(errors) => return Some(Outcome { errors: errors.iter().map(opening).collect(), ..outcome }),
        error => return Some(Outcome { errors: vec![opening(error)], ..outcome }),
    };
    let mut states: Vec<(&String, &Value)> = states.iter().filter(|(key, _)| *key != NO_STATES).collect();
    states.sort_by_key(|(_, state)| state["__run_num__"].as_u64());
    for (key, state) in states {
        outcome.changed += usize::from(state["changes"].as_object().is_some_and(|changes| !changes.is_empty()));
        match state["result"] {
            Value::Bool(true) => outcome.succeeded += 1,
            _ => outcome.failed.push(failure(key, state)),
        }
    }
    Some(outcome)
}

/// `key` is `MODULE_|-ID_|-NAME_|-FUNCTION`.
fn failure(key: &str, state: &Value) -> Failure {
    let parts: Vec<&str> = key.split("_|-").collect();
    // A state with no `name` takes its id for one.
    let id_is_command = parts[0] == "cmd" && parts.get(1) == parts.get(2);
    let cause = match state["changes"]["retcode"].as_i64() {
        _ if state["result"].is_null() => "it was only tested, since `test` is set".into(),
        Some(status) => format!("its command exited with status {status}"),
        None => opening(&state["comment"]),
    };
    Failure {
        id: parts.get(1).copied().filter(|_| !id_is_command).unwrap_or("a command").into(),
        sls: state["__sls__"].as_str().unwrap_or_default().into(),
        function: format!("{}.{}", parts[0], parts[parts.len() - 1]),
        cause,
    }
}

/// The first lines of a message. After a blank line, Salt quotes the text that it could not render.
fn opening(message: &Value) -> String {
    let text = message.as_str().map_or_else(|| message.to_string(), String::from);
    let lines = text.trim().lines().take_while(|line| !line.trim().is_empty()).take(3);
    without_queries(&lines.map(str::trim).collect::<Vec<_>>().join(" "))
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
