//! Goes through a run without doing anything, on a host that changes as the steps are expected to change it.
//!
//! `--dry-run` prints the result. A real run makes one first, so that whatever a plan refuses leaves the host untouched.

use anyhow::Result;

use super::performer::{ExpectedSalt, Performer};
use crate::host::Host;
use crate::host::installed_salt::{COMMANDS, program};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::service::State;
use crate::model::step::{self, Step};
use crate::packages::Installed;

/// Stands for the version in a forecast, which cannot ask the repository.
pub const UNKNOWN_VERSION: &str = "VERSION";

pub struct Forecast {
    host: Host,
    pub steps: Vec<Step>,
    /// How many of `steps` the host reflects.
    seen: usize,
    pub warnings: Vec<String>,
}

impl Forecast {
    /// `run` is an order of steps, such as `Task::steps`.
    pub fn of<T>(host: &Host, run: impl FnOnce(&mut dyn Performer) -> Result<T>) -> Result<Self> {
        let mut forecast = Self { host: host.clone(), steps: Vec::new(), seen: 0, warnings: Vec::new() };
        let outcome = run(&mut forecast);
        // A refusal that rests on a file which could not be read would mislead.
        host.disk.check()?;
        outcome.map(|_| forecast)
    }

    fn add_salt(&mut self, ExpectedSalt { salt, packages }: ExpectedSalt) {
        let host = &mut self.host;
        if let Some(old) = host.salt_in_brief().filter(|old| old.form != salt.form) {
            // A switch has removed it, and its services with it.
            host.packages.retain(|name, _| !old.packages.contains(name));
            let stays_enabled = host.system.installer.is_none();
            host.states
                .values_mut()
                .for_each(|state| (state.defined, state.enabled) = (false, state.enabled && stays_enabled));
            host.salt = None;
        }
        let had: Vec<Daemon> = Daemon::ALL.into_iter().filter(|daemon| host.has(*daemon)).collect();
        if let Some(home) = &salt.home {
            let programs = COMMANDS
                .iter()
                .map(|name| program(&host.layout, salt.form, home, name))
                .filter(|path| !host.disk.exists(path));
            host.disk = host
                .disk
                .after(&programs.map(|path| Action::write_untracked(path, "", Access::Program)).collect::<Vec<_>>());
        }
        for package in &packages {
            let held = host.packages.get(&package.name).is_some_and(|now| now.held && now.version == salt.version);
            host.packages
                .insert(package.name.clone(), Installed { version: salt.version.clone(), complete: true, held });
        }
        host.salt = Some(salt);
        if packages.is_empty() {
            return;
        }
        host.disk.forget_planned_access();
        let enabled =
            host.system.installer.is_some() || host.system.manager.is_some_and(|manager| manager.enables_services());
        for daemon in Daemon::ALL {
            if daemon != Daemon::Proxy && host.has(daemon) && !had.contains(&daemon) {
                host.states.insert(daemon, State { defined: true, enabled, ..host.state(daemon) });
            }
        }
        if host.system.installer.is_some_and(|installer| installer.always_starts()) {
            host.states.entry(Daemon::Minion).or_default().running = true;
        }
    }
}

impl Performer for Forecast {
    fn host(&self) -> &Host {
        &self.host
    }

    fn perform(&mut self, steps: &[Step]) -> Result<Option<String>> {
        for action in step::actions(steps) {
            if let Action::Run(command) = action {
                command.refuse_password_in_arguments()?;
            }
        }
        self.steps.extend_from_slice(steps);
        Ok(None)
    }

    fn look_again(&mut self, expected: Option<ExpectedSalt>) -> Result<()> {
        let actions = step::actions(&self.steps[self.seen..]);
        // The receipt would have each tracked path, with a copy if something is there.
        for path in actions.clone().filter_map(Action::tracked_path) {
            let copy = self.host.disk.exists(path).then(|| path.into());
            self.host.receipt.originals.entry(path.into()).or_insert(copy);
        }
        self.host = self.host.after(actions.clone());
        for action in actions {
            if let Action::AwaitStop(service) = action {
                self.host
                    .states
                    .entry(service.daemon)
                    .and_modify(|state| (state.running, state.restarting) = (false, false));
            }
        }
        self.seen = self.steps.len();
        expected.into_iter().for_each(|expected| self.add_salt(expected));
        Ok(())
    }

    fn warn(&mut self, warnings: &[String]) {
        self.warnings.extend_from_slice(warnings);
    }
}
