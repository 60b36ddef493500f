//! Real jobs from a master, at a fraction of the cost of the command `salt`.

use serde_json::Value;

use super::shell::run_in;

/// What the minion returns for a function that takes no arguments. `None` if it has not answered within `seconds`.
/// The master has to be of the image `master`, whose Salt is the one in `/lab/runtime`.
pub(super) fn answer(master: &str, id: &str, function: &str, seconds: u32) -> Option<Value> {
    let script = format!(
        "[ -e /run/jobs.py ] || {{ cat >/run/jobs.$$ && mv /run/jobs.$$ /run/jobs.py; }}
         exec /lab/runtime/bin/python3 -ISB /run/jobs.py {} {function} {seconds}",
        shlex::try_quote(id).unwrap()
    );
    serde_json::from_str(&run_in(master, &script, include_bytes!("jobs.py")).wait().stdout).ok()
}
