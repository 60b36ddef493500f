//! Which daemons going back stops, restarts, enables and disables.

use std::path::PathBuf;

use super::Way;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::saved_state::Role;
use crate::model::step::{Revert, Steps};
use crate::plan::switch;

impl Way {
    /// A daemon that still runs as the process that it was has seen nothing of the change.
    pub(super) fn daemons_to_restart(&self, host: &Host) -> Vec<(Daemon, bool)> {
        let roles = self.to.roles.iter().filter(|(daemon, _)| self.to.affected.contains(daemon));
        let has_seen_it = |daemon: &Daemon, process| host.processes.get(daemon).is_none_or(|now| Some(*now) != process);
        // `revert` does not start a daemon that someone has disabled and stopped since.
        let must_run =
            |daemon: &Daemon| self.after.is_none() || host.state(*daemon).enabled || !self.to.roles[daemon].enabled;
        roles
            .filter(|(daemon, role)| has_seen_it(daemon, role.process))
            .map(|(daemon, role)| (*daemon, role.running && must_run(daemon)))
            .collect()
    }

    /// Whether the change gave a sealed host its identity.
    pub(super) fn was_sealed(&self, host: &Host) -> bool {
        let was_idle = self.to.roles.get(&Daemon::Minion).is_some_and(|role| !role.running && !role.enabled);
        was_idle && self.to.files.get(&host.settings(Daemon::Minion).pki().join("minion.pem")) == Some(&None)
    }

    /// Those that the change has started, and a minion that would sign in under its new id with its old key.
    pub(super) fn daemons_to_stop(&self, host: &Host, files: &[PathBuf], restarts: &[(Daemon, bool)]) -> Vec<Daemon> {
        let key = host.settings(Daemon::Minion).pki().join("minion.pem");
        let gets_old_key = files.contains(&key) && restarts.contains(&(Daemon::Minion, true));
        let must_stop = |daemon: Daemon, role: &Role| match daemon {
            Daemon::Minion if host.salt_job.is_some() => false,
            Daemon::Minion if gets_old_key || self.was_sealed(host) => true,
            // Once a change is kept, someone else may be the one who has started the daemon.
            _ => !role.running && self.after.is_none(),
        };
        let roles = self.to.roles.iter().rev();
        roles
            .filter(|(daemon, role)| host.state(**daemon).needs_stop() && must_stop(**daemon, role))
            .map(|(daemon, _)| *daemon)
            .collect()
    }

    pub(super) fn added_roles(&self, host: &Host) -> Vec<Daemon> {
        let came_with_it = |daemon: &Daemon| self.after.as_ref().is_none_or(|after| after.roles.contains(daemon));
        let is_added =
            |daemon: &Daemon| host.is_set_up(*daemon) && !self.to.roles.contains_key(daemon) && came_with_it(daemon);
        Daemon::ALL.into_iter().filter(is_added).collect()
    }

    /// Whether the minion has to be down while Salt's own files go back.
    pub fn stops_minion(&self, host: &Host) -> bool {
        (self.to.package_files.is_some() || !self.to.trees.is_empty()) && switch::stops_minion(host)
    }

    /// A service that is no file does not come back with the files.
    pub(super) fn register_as_before(&self, host: &Host) -> Steps<Revert> {
        let mut steps = Steps::default();
        for daemon in self.to.roles.keys().filter(|daemon| host.has(**daemon) && !host.state(**daemon).defined) {
            let service = host.service(*daemon);
            steps
                .add(format!("define the service {}", service.name), host.system.init.register(&service, &host.layout));
        }
        steps
    }

    /// Packages enable and disable their services as they come and go.
    pub(super) fn enable_as_before(&self, host: &Host) -> Steps<Revert> {
        let mut steps = Steps::default();
        if self.after.is_some() && self.to.package_files.is_none() && self.to.trees.is_empty() && !self.was_sealed(host)
        {
            // No package has moved, so whatever differs is someone's later choice.
            return steps;
        }
        for (daemon, role) in self.to.roles.iter().filter(|(daemon, _)| host.has(**daemon)) {
            let (service, init) = (host.service(*daemon), host.system.init);
            match (*self.later_choices.get(daemon).unwrap_or(&role.enabled), host.state(*daemon).enabled) {
                (true, false) => steps.add(format!("enable {} at boot", service.name), init.enable(&service)),
                (false, true) => steps.add(format!("disable {} at boot", service.name), init.disable(&service)),
                _ => (),
            }
        }
        steps
    }
}
