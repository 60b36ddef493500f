//! Which daemons a rollback stops, restarts, enables and disables.

use std::path::Path;

use super::target::RollbackPlan;
use crate::daemons::control::{self, Wanted};
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::snapshot::Role;
use crate::model::step::{Phase, Steps};
use crate::sources::switch;

/// Each with whether it has to run. A daemon that is still the process that it was has seen nothing of the change.
pub fn daemons_to_restart(plan: &RollbackPlan, host: &Host) -> Vec<(Daemon, bool)> {
    let roles = plan.to.roles.iter().filter(|(daemon, _)| plan.to.affected.contains(daemon));
    let has_seen_it = |daemon: &Daemon, process| host.processes.get(daemon).is_none_or(|now| Some(*now) != process);
    // `revert` does not start a daemon that someone has disabled and stopped since.
    let is_retired = |daemon: &Daemon| plan.choices.boot_choices.get(daemon) == Some(&false);
    roles
        .filter(|(daemon, role)| has_seen_it(daemon, role.process))
        .map(|(daemon, role)| (*daemon, role.running && !is_retired(daemon)))
        .collect()
}

/// Whether the change gave a sealed host its identity.
pub fn was_sealed(plan: &RollbackPlan, host: &Host) -> bool {
    let was_idle = plan.to.roles.get(&Daemon::Minion).is_some_and(|role| !role.running && !role.enabled);
    was_idle && plan.to.files.get(&host.settings(Daemon::Minion).pki().join("minion.pem")) == Some(&None)
}

/// Whether the minion has to be down while Salt's own files go back.
pub fn stops_minion(plan: &RollbackPlan, host: &Host) -> bool {
    plan.choices.restores_salt && moves_salt(plan) && switch::stops_minion(host)
}

fn moves_salt(plan: &RollbackPlan) -> bool {
    plan.to.package_files.is_some() || !plan.to.trees.is_empty()
}

/// Those that the change has started, and a minion that would sign in under its new id with its old key.
pub fn daemons_to_stop(plan: &RollbackPlan, host: &Host, files: &[&Path], restarts: &[(Daemon, bool)]) -> Vec<Daemon> {
    let key = host.settings(Daemon::Minion).pki().join("minion.pem");
    let gets_old_key = files.contains(&&*key) && restarts.contains(&(Daemon::Minion, true));
    let must_stop = |daemon: Daemon, role: &Role| match daemon {
        Daemon::Minion if host.salt_job.is_some() => false,
        Daemon::Minion if gets_old_key || was_sealed(plan, host) || stops_minion(plan, host) => true,
        // Once a change is kept, someone else may be the one who has started the daemon.
        _ => !role.running && !plan.choices.was_kept,
    };
    plan.to.roles.iter().rev().filter(|(daemon, role)| must_stop(**daemon, role)).map(|(daemon, _)| *daemon).collect()
}

/// In the order in which they stop.
pub fn added_roles(plan: &RollbackPlan, host: &Host) -> Vec<Daemon> {
    let is_added = |daemon: &Daemon| {
        host.is_set_up(*daemon) && !plan.to.roles.contains_key(daemon) && plan.from.roles.contains(daemon)
    };
    Daemon::ALL.into_iter().rev().filter(is_added).collect()
}

/// Windows services live in the registry, so register them again.
pub fn register_as_before(plan: &RollbackPlan, host: &Host) -> Steps {
    let mut steps = Steps::new(Phase::Rollback);
    for daemon in plan.to.roles.keys().filter(|daemon| host.has(**daemon) && !host.state(**daemon).defined) {
        let service = host.service(*daemon);
        steps.add(format!("define the service {}", service.name), host.system.init.register(&service, &host.layout));
    }
    steps
}

/// Packages enable and disable their services as they come and go.
pub fn enable_as_before(plan: &RollbackPlan, host: &Host) -> Steps {
    let mut steps = Steps::new(Phase::Rollback);
    if plan.choices.was_kept && !moves_salt(plan) && !was_sealed(plan, host) {
        // No package has moved, so whatever differs is someone's later choice.
        return steps;
    }
    for (daemon, role) in plan.to.roles.iter().filter(|(daemon, _)| host.has(**daemon)) {
        let is_enabled = *plan.choices.boot_choices.get(daemon).unwrap_or(&role.enabled);
        control::bring(host, &[*daemon], if is_enabled { Wanted::Enabled } else { Wanted::Disabled }, &mut steps);
    }
    steps
}
