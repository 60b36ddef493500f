//! A minion's `master_finger` takes neither the fingerprint that Salt 3008's `salt-key` prints, nor a token's
//! SHA-256 if the minion has another `hash_type`.
//!
//! Translating it needs the master's key, which a minion caches as it first meets that master. From 3008.7 on it does
//! not cache one that it distrusts, and we sign in to fetch it.

use std::path::PathBuf;

use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::step::{Phase, Steps};
use crate::salt::{Settings, keys, yaml};

/// Within `minion.d`.
pub const DROP_IN: &str = "99-master-finger.conf";

fn drop_in(host: &Host) -> PathBuf {
    host.layout.config.join("minion.d").join(DROP_IN)
}

/// `given` as this minion wants it, if it is some other form of the fingerprint of `key`.
pub fn as_minion_wants(given: &str, key: &str, minion: &Settings) -> Option<String> {
    let is_that_key = given == keys::fingerprint(key) || keys::translated(given, key).is_some();
    let wanted = keys::fingerprint_as(key, minion.text("hash_type").as_deref().unwrap_or("sha256"))?;
    (is_that_key && wanted != given).then_some(wanted)
}

pub fn write_drop_in(host: &Host, finger: &str, access: Access) -> Action {
    let contents = yaml::from_value(&serde_json::json!({"master_finger": finger}));
    Action::write(drop_in(host), contents, access)
}

/// The minion's `master_finger`, if that comes from our drop-in.
pub fn of_drop_in(host: &Host) -> Option<String> {
    let minion = host.settings(Daemon::Minion);
    let is_ours = minion.place_of("master_finger")?.0 == drop_in(host);
    minion.text("master_finger").filter(|_| is_ours)
}

/// Empty unless the minion has met the right master, and distrusts it only for the form of `given`.
pub fn translate(host: &Host, given: &str) -> Steps {
    let (minion, mut steps) = (host.settings(Daemon::Minion), Steps::new(Phase::Configure));
    if let Some(key) = host.disk.text(minion.pki().join("minion_master.pub"))
        && let Some(finger) = as_minion_wants(given, &key, &minion)
    {
        let actions = [host.note_restarts(&[Daemon::Minion]), write_drop_in(host, &finger, Access::AsBefore)];
        steps.add("write the master's fingerprint in the form that the minion takes", actions);
        steps.add_unshown([Action::AskSalt(vec![Daemon::Minion])]);
    }
    steps
}
