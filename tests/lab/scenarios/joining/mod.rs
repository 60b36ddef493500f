//! From a bare host to applied states: join tokens, `--apply`, and masterless hosts.

mod admission;
mod masters;
mod race;
mod states;
mod tokens;
mod trees;

use serde_json::Value;

use crate::harness::{Host, Master, Outcome};

const STORE: &str = "/var/lib/minion-bootstrap-tokens";

/// The token, which must be all that `token create` prints on standard output.
#[track_caller]
fn create_token(master: &Master, options: &str) -> String {
    let made = master.host().bootstrap(&format!("token create {options}")).succeeds();
    assert_eq!(made.stdout.split_whitespace().count(), 1, "{made}");
    made.stdout.trim().into()
}

fn name_of(token: &str) -> &str {
    token.split('.').nth(1).unwrap()
}

/// The token's entry in `token list --json`.
#[track_caller]
fn listed(master: &Master, token: &str) -> Value {
    let list = master.host().bootstrap("token list --json").succeeds().json();
    list["tokens"].as_array().unwrap().iter().find(|entry| entry["name"] == name_of(token)).unwrap().clone()
}

fn joined_with(master: &Master, token: &str) -> Vec<String> {
    let entry = listed(master, token);
    entry["joined"].as_array().unwrap().iter().map(|join| join["id"].as_str().unwrap().into()).collect()
}

/// Waits until the engine has seen a proof from `id` and turned it down, so that staying out is no accident of timing.
#[track_caller]
fn wait_for_refusal(master: &Master, id: &str, reason: &str) {
    let line = format!("'{id}' is not admitted: {reason}");
    master.host().wait_until(&format!("grep -qF {} /var/log/salt/master", shlex::try_quote(&line).unwrap()));
}

/// A join that must end with status 3, and for that reason on the master.
#[track_caller]
fn is_turned_away(master: &Master, host: &Host, id: &str, token: &str, reason: &str) -> Outcome {
    // A minion that is waiting for its master would take seconds to stop.
    host.run("systemctl kill --signal KILL salt-minion; systemctl stop salt-minion");
    let outcome = host.bootstrap(&format!("-i {id} --join {token} --wait=3")).exits(3);
    wait_for_refusal(master, id, reason);
    outcome
}
