//! Checks `--master-finger` against the new master before a running minion is restarted.
//!
//! The fingerprint may be in the form that Salt 3008's `salt-key` prints, which no minion takes. Translating it needs
//! the master's key, and without this step only a restarted minion would get to see that.

use std::time::Duration;

use super::drop_ins::MASTER_FINGER;
use crate::engine::Situation;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::link::{Link, Verdict};
use crate::model::step::{Phase, Steps};
use crate::salt::sign_in::{self, Reply};
use crate::salt::{keys, yaml};

/// Empty unless a running minion is about to meet a master whose key it does not have. The output is for `trust`.
pub fn sign_in(situation: &Situation, limit: Duration) -> Steps {
    let (Situation { request, host, .. }, mut steps) = (situation, Steps::new(Phase::Start));
    let pki = host.settings(Daemon::Minion).pki();
    let cached = host.disk.text(pki.join("minion_master.pub"));
    let restarts_now =
        host.needs_restart(Daemon::Minion) && host.system.booted && !request.no_start && host.salt_job.is_none();
    let is_unmet = |finger: &String| cached.is_none_or(|key| keys::contradicts(&key, finger));
    // The sign-in needs root, and the user of such a service may be able to change Salt's Python.
    let runs_as_root = host.service_user(Daemon::Minion).is_none();
    let python = host.salt.as_ref().filter(|_| runs_as_root).and_then(|salt| salt.interpreter(host));
    if let Some(python) = python.filter(|_| {
        restarts_now && request.master_finger.as_ref().is_some_and(is_unmet) && host.disk.exists(pki.join("minion.pem"))
    }) {
        let work = situation.scratch.join("sign-in");
        let command = sign_in::command(&python, &host.layout.config, &work, limit);
        let actions = [Action::MakeFolder { path: work, access: Access::Owner }, command.into()];
        steps.add_optional("ask the new master to accept the minion, which runs on meanwhile", actions);
    }
    steps
}

/// The steps that have the minion trust the master's key, or else the verdict that it would come to.
pub fn trust(situation: &Situation, reply: &Reply) -> Result<Steps, Verdict> {
    let (host, given) = (situation.host, situation.request.master_finger.as_deref().unwrap_or_default());
    let verdict = |link| Verdict::for_all(std::slice::from_ref(&reply.master), link);
    let key = reply.key.as_ref().ok_or_else(|| verdict(reply.link()))?;
    if keys::contradicts(key, given) {
        return Err(verdict(Link::Untrusted("does not have the fingerprint in master_finger")));
    }
    let mut actions =
        vec![Action::write(host.settings(Daemon::Minion).pki().join("minion_master.pub"), key, Access::Everyone)];
    if let Some(finger) = keys::translated(given, key) {
        let drop_in = yaml::from_value(&serde_json::json!({"master_finger": finger}));
        actions.push(Action::write(host.layout.config.join("minion.d").join(MASTER_FINGER), drop_in, Access::Daemon));
    }
    let mut steps = Steps::new(Phase::Start);
    steps.add(format!("trust the key of {}, which has that fingerprint", reply.master), actions);
    Ok(steps)
}
