//! Checks `--master-finger` against the new master before a running minion is restarted.
//!
//! The fingerprint may be in the form that Salt 3008's `salt-key` prints, which no minion takes. Translating it needs
//! the master's key, and without this step only a restarted minion would get to see that.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{master_finger, words};
use crate::engine::Performer;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::guard::Guard;
use crate::model::link::{Link, Verdict};
use crate::model::step::{Phase, Steps};
use crate::salt::keys;
use crate::salt::sign_in::{self, Reply};

/// Under a guard that the user has named, it waits for the master to accept the key, and fails if it does not.
pub fn meet(performer: &mut dyn Performer, finger: &str, guard: Option<Guard>, scratch: &Path) -> Result<()> {
    let host = performer.host();
    let restarts_now = host.needs_restart(Daemon::Minion) && host.system.booted && host.salt_job.is_none();
    if restarts_now { fetch_key(performer, finger, guard, scratch) } else { Ok(()) }
}

/// Has the minion trust its master's key, if that has the fingerprint `finger` in any form.
pub fn fetch_key(performer: &mut dyn Performer, finger: &str, guard: Option<Guard>, scratch: &Path) -> Result<()> {
    let limit = guard.map_or(Duration::ZERO, Guard::limit);
    let output = performer.perform(&sign_in(performer.host(), finger, limit, scratch))?;
    // Without a reply, the restarted minion finds out for itself.
    let Some(Ok(reply)) = output.as_deref().map(Reply::parse) else { return Ok(()) };
    match trust(performer.host(), finger, &reply) {
        Ok(steps) => performer.perform(&steps).and_then(|_| performer.look_again(None)),
        Err(verdict) if guard.is_some() => Err(words::not_joined(&verdict, performer.host()).into()),
        Err(_) => Ok(()),
    }
}

/// Empty if the minion has that key already. The output is for `trust`.
fn sign_in(host: &Host, finger: &str, limit: Duration, scratch: &Path) -> Steps {
    let mut steps = Steps::new(Phase::Start);
    let pki = host.settings(Daemon::Minion).pki();
    let cached = host.disk.text(pki.join("minion_master.pub"));
    let is_unmet = cached.is_none_or(|key| keys::contradicts(&key, finger));
    // The sign-in needs root, and the user of such a service may be able to change Salt's Python.
    let runs_as_root = host.service_user(Daemon::Minion).is_none();
    let python = host.salt_interpreter().filter(|_| runs_as_root);
    if let Some(python) = python
        && is_unmet
        && host.disk.exists(pki.join("minion.pem"))
    {
        let work = scratch.join("sign-in");
        let command = sign_in::command(&python, &host.layout.config, &work, limit);
        let actions = [Action::MakeFolder { path: work, access: Access::Owner }, command.into()];
        steps.add_optional("ask the master to accept the minion, and to show its key", actions);
    }
    steps
}

/// The steps that have the minion trust the master's key, or else the verdict that it would come to.
fn trust(host: &Host, given: &str, reply: &Reply) -> Result<Steps, Box<Verdict>> {
    let verdict = |link| Box::new(Verdict::for_all(std::slice::from_ref(&reply.master), link));
    let key = reply.key.as_ref().ok_or_else(|| verdict(reply.link()))?;
    if keys::contradicts(key, given) {
        return Err(verdict(Link::Untrusted("does not have the fingerprint in master_finger")));
    }
    let mut actions =
        vec![Action::write(host.settings(Daemon::Minion).pki().join("minion_master.pub"), key, Access::Everyone)];
    if let Some(finger) = master_finger::as_minion_wants(given, key, &host.settings(Daemon::Minion)) {
        actions.push(master_finger::write_drop_in(host, &finger, Access::AsBefore));
    }
    let mut steps = Steps::new(Phase::Start);
    steps.add(format!("trust the key of {}, which has that fingerprint", reply.master), actions);
    steps.add_unshown([Action::AskSalt(vec![Daemon::Minion])]);
    Ok(steps)
}
