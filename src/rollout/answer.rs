//! What one minion's JSON documents mean for the rollout.

use serde::Serialize;
use serde_json::Value;

use super::order::{Order, Work};

const LOST: &str = "the job's result was lost, and the minion has no change of this id";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Changed,
    Unchanged,
    Reverted,
    Failed,
    Unreachable,
    Unknown,
    #[serde(rename = "not started")]
    NotStarted,
}

impl Outcome {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Changed | Self::Unchanged)
    }
}

#[derive(Clone, Serialize)]
pub struct MinionResult {
    pub outcome: Outcome,
    pub cause: Option<String>,
    /// The document that the order printed on the minion, if it came back.
    pub result: Option<Value>,
}

impl MinionResult {
    pub fn because(outcome: Outcome, cause: impl Into<String>) -> Self {
        Self { outcome, cause: Some(cause.into()), result: None }
    }

    /// Whether the minion answers, and the order has left no trace on it.
    pub fn is_lost(&self) -> bool {
        self.cause.as_deref() == Some(LOST)
    }
}

fn plain(outcome: Outcome) -> Option<MinionResult> {
    Some(MinionResult { outcome, cause: None, result: None })
}

fn with_cause(outcome: Outcome, cause: &Value) -> Option<MinionResult> {
    Some(MinionResult { outcome, cause: cause.as_str().map(String::from), result: None })
}

/// The outcome of the rollout's own change, if that is the minion's last.
fn own_change<'a>(order: &Order, document: &'a Value) -> Option<&'a str> {
    document["last_change"]["outcome"].as_str().filter(|_| document["last_change"]["id"] == order.id)
}

/// `document` is the order's own. `None` if the outcome is still open.
pub fn of_order(order: &Order, document: &Value) -> Option<MinionResult> {
    let (change, is_ok) = (own_change(order, document), document["ok"] == true);
    let has_looked = document.get("last_change").is_some() && document["changed"] == false;
    match change {
        // `revert` is refused on a minion that the rollout has never changed, or that has been changed again since.
        None if order.work == Work::Revert && has_looked => plain(Outcome::Unchanged),
        Some("reverted") if !is_ok && order.work != Work::Revert && order.changes_minions() => {
            with_cause(Outcome::Reverted, &document["last_change"]["cause"])
        }
        _ if !is_ok => with_cause(Outcome::Failed, &document["error"]),
        _ if document["changed"] != true => plain(Outcome::Unchanged),
        _ if order.is_dry_run => plain(Outcome::Changed),
        Some("undecided") => None,
        None if document["restart_needed"] != false => None,
        _ => plain(Outcome::Changed),
    }
}

/// What to ask a minion whose outcome is open. `first` is the order's document, unless that was lost.
pub fn next_question(order: &Order, first: Option<&Value>) -> Vec<String> {
    let asks_status = order.work == Work::Revert || first.is_some_and(|first| only_restarts(order, first));
    let words = if asks_status { vec!["status", "--json"] } else { vec!["confirm", &order.id, "--json"] };
    words.into_iter().map(String::from).collect()
}

/// A restart with no write is no change, and has no id.
fn only_restarts(order: &Order, first: &Value) -> bool {
    own_change(order, first).is_none() && first["restart_needed"] == true
}

/// `document` is the answer to `next_question`. `None` if the outcome is still open.
pub fn of_question(order: &Order, first: Option<&Value>, document: &Value) -> Option<MinionResult> {
    if first.is_some_and(|first| only_restarts(order, first)) {
        return if document["ok"] == true && document["restart_needed"] == false {
            plain(Outcome::Changed)
        } else {
            None
        };
    }
    let cause = &document["last_change"]["cause"];
    match own_change(order, document) {
        Some("failed") => with_cause(Outcome::Failed, cause),
        Some("reverted") if order.work == Work::Revert => plain(Outcome::Changed),
        Some("reverted") => with_cause(Outcome::Reverted, cause),
        Some("kept") if order.work == Work::Revert => None,
        Some("kept") if order.applies_states && document["watcher_running"] == true => None,
        Some("kept") if order.applies_states && !document["last_failure"].is_null() => {
            with_cause(Outcome::Failed, &document["last_failure"]["cause"])
        }
        Some("kept") => plain(Outcome::Changed),
        None if first.is_none() && document.get("last_change").is_some() => {
            Some(MinionResult::because(Outcome::Unknown, LOST))
        }
        _ => None,
    }
}
