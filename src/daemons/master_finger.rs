//! The fingerprint that Salt 3008's `salt-key` prints is not the one that a minion's `master_finger` takes.
//!
//! Translating it needs the master's key, which a minion caches only as it first meets that master.

use crate::host::{Host, link};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::step::{Phase, Steps};
use crate::salt::yaml;

/// Within `minion.d`.
pub const DROP_IN: &str = "99-master-finger.conf";

/// Empty unless the minion has met the right master, and distrusts it only for the form of our drop-in's fingerprint.
pub fn translate(host: &Host) -> Steps {
    let (path, mut steps) = (host.layout.config.join("minion.d").join(DROP_IN), Steps::new(Phase::Configure));
    let is_ours = host.settings(Daemon::Minion).place_of("master_finger").is_some_and(|(file, _)| file == path);
    if is_ours && let Some(finger) = link::translated_finger(host) {
        let write =
            Action::write(&path, yaml::from_value(&serde_json::json!({"master_finger": finger})), Access::AsBefore);
        steps.add(format!("write {}", path.display()), [host.note_restarts(&[Daemon::Minion]), write]);
    }
    steps
}
