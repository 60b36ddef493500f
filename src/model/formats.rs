//! Opens what we store on a host, whichever release wrote it. Every migration is here.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::change::{self, Change};
use super::change_state::{Reason, Rollback, State};
use super::guard::{Deadline, Guard, GuardKind, Orders};
use super::process::Process;
use super::receipt::{self, Receipt};
use super::snapshot::{HostAfter, Snapshot};
use crate::base::problem::failure;

/// Refuses the JSON of `what` if a later release has written it, and otherwise returns its format.
pub fn check_format(bytes: &[u8], newest: u32, what: &str) -> Result<Option<u32>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    match serde_json::from_slice(bytes) {
        Ok(Versioned { format }) if format > newest => Err(failure(
            format!("{what} has format {format}, from a later minion-bootstrap"),
            "use that release, or a later one",
        )),
        read => Ok(read.ok().map(|read| read.format)),
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8], path: &Path, remedy: &str) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| failure(format!("{} is damaged: {error}", path.display()), remedy))
}

/// A field that an earlier release did not write is empty.
pub fn open_receipt(bytes: &[u8], path: &Path) -> Result<Receipt> {
    check_format(bytes, receipt::FORMAT, &path.display().to_string())?;
    parse(bytes, path, "restore it, or move it away; `uninstall` will then not know of earlier runs")
}

pub fn open_change(bytes: &[u8], path: &Path) -> Result<Change> {
    let remedy = "move it away; `revert` will then have nothing to roll back";
    match check_format(bytes, change::FORMAT, &path.display().to_string())? {
        Some(1) => Ok(serde_json::from_value(parse::<Change1>(bytes, path, remedy)?.in_format_2())?),
        _ => parse(bytes, path, remedy),
    }
}

/// Format 1 of the last change, which spread the state over `outcome`, `applied`, `watching` and `going_back`.
#[derive(Deserialize)]
struct Change1 {
    number: u64,
    outcome: Outcome1,
    cause: Option<String>,
    time: Timestamp,
    before: Snapshot,
    earlier: Option<Snapshot>,
    after: Option<HostAfter>,
    applied: bool,
    watching: Option<Watching1>,
    going_back: Option<Reason1>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome1 {
    Undecided,
    Kept,
    Reverted,
    Failed,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reason1 {
    Crash,
    OrRevert,
    Asked,
}

/// It also had `master_finger`, which the minion's own drop-in holds too.
#[derive(Default, Deserialize)]
struct Watching1 {
    waits_for: Vec<Process>,
    command: String,
    or_revert: Option<u64>,
    deadline: Option<Timestamp>,
}

impl Change1 {
    fn state(&self) -> State {
        let reason = match self.going_back {
            Some(Reason1::Crash) => Reason::Crash,
            Some(Reason1::OrRevert) => Reason::Guard,
            Some(Reason1::Asked) | None => Reason::Asked,
        };
        let rollback =
            Rollback { reason, was_kept: self.after.is_some(), restores_salt: true, boot_choices: Default::default() };
        match self.outcome {
            Outcome1::Undecided if self.going_back.is_some() => State::RollingBack(rollback),
            Outcome1::Undecided if self.applied => State::Awaiting,
            Outcome1::Undecided => State::Applying,
            // Format 1 did not tell the two apart. A look at the host moves it on once the daemons run with it.
            Outcome1::Kept => State::Staged,
            Outcome1::Reverted => State::RolledBack,
            Outcome1::Failed => State::Stuck { rollback, failure: self.cause.clone().unwrap_or_default() },
        }
    }

    fn in_format_2(mut self) -> Value {
        let state = self.state();
        // A run that only restarted a daemon had a record of its own, which stood for the changes before it.
        if self.before.files.is_empty() && self.before.trees.is_empty() && self.before.package_files.is_none() {
            self.before = self.earlier.take().map_or(self.before.clone(), |earlier| earlier.with(&self.before));
        }
        let watching = self.watching.unwrap_or_default();
        let orders = Orders {
            id: self.number.to_string(),
            request: watching.command,
            guard: watching.or_revert.map(|seconds| Guard { kind: GuardKind::OrRevert, seconds }),
            // Only a run from a job had a second process to wait for.
            restart_is_deferred: watching.waits_for.len() > 1,
            owners: watching.waits_for,
            ..Orders::default()
        };
        json!({
            "format": change::FORMAT,
            "number": self.number,
            "state": state,
            "time": self.time,
            "cause": self.cause.filter(|_| !matches!(self.outcome, Outcome1::Failed)),
            "orders": orders,
            "deadline": watching.deadline.map(|time| Deadline { time, uptime: None }),
            "before": self.before,
            "earlier": self.earlier,
            "after": self.after,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECEIPT_1: &str = include_str!("../../tests/samples/receipt-1.json");
    const FULL_RECEIPT_1: &str = include_str!("../../tests/samples/receipt-1-full.json");
    const CHANGE_1: &str = include_str!("../../tests/samples/last-change-1.json");
    const CHANGE_2: &str = include_str!("../../tests/samples/last-change-2.json");

    fn value(text: &str) -> Value {
        serde_json::from_str(text).unwrap()
    }

    fn change(text: &str) -> Value {
        json!(open_change(text.as_bytes(), "/last-change.json".as_ref()).unwrap())
    }

    #[test]
    fn the_receipt_of_each_release_opens_whole() {
        for sample in [RECEIPT_1, FULL_RECEIPT_1] {
            assert_eq!(json!(open_receipt(sample.as_bytes(), "/receipt.json".as_ref()).unwrap()), value(sample));
        }
    }

    #[test]
    fn a_change_of_format_2_opens_whole() {
        assert_eq!(change(CHANGE_2), value(CHANGE_2));
    }

    #[test]
    fn a_change_of_format_1_keeps_its_snapshots_its_guard_and_its_deadline() {
        let (old, new) = (value(CHANGE_1), change(CHANGE_1));
        for field in ["number", "time", "cause", "before", "earlier", "after"] {
            assert!(!old[field].is_null() && new[field] == old[field], "{field}");
        }
        assert_eq!(new["orders"]["guard"], json!({"kind": "or_revert", "seconds": 300}));
        assert_eq!(new["orders"]["owners"], old["watching"]["waits_for"]);
        assert_eq!(new["deadline"]["time"], old["watching"]["deadline"]);
    }

    #[test]
    fn a_change_of_format_1_keeps_its_outcome_wherever_it_stood() {
        let cases = [
            ("undecided", false, None, "applying"),
            ("undecided", true, None, "awaiting"),
            ("undecided", true, Some("crash"), "rolling_back"),
            ("kept", true, None, "staged"),
            ("failed", true, None, "stuck"),
            ("reverted", true, None, "rolled_back"),
        ];
        for (outcome, applied, going_back, state) in cases {
            let mut old = value(CHANGE_1);
            (old["outcome"], old["applied"], old["going_back"]) = (json!(outcome), json!(applied), json!(going_back));
            let new = open_change(old.to_string().as_bytes(), "/last-change.json".as_ref()).unwrap();
            assert_eq!((json!(new.state())["name"].as_str(), new.state().outcome()), (Some(state), outcome));
        }
    }

    #[test]
    fn a_later_or_damaged_file_is_named() {
        let path = Path::new("/file");
        for (text, complaint) in [(r#"{"format": 9, "ok": []}"#, "/file has format 9"), ("{", "/file is damaged")] {
            let errors = [open_receipt(text.as_bytes(), path).err(), open_change(text.as_bytes(), path).err()];
            assert!(errors.iter().all(|error| error.as_ref().unwrap().to_string().starts_with(complaint)), "{text}");
        }
    }
}
