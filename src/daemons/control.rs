//! The one way to start, stop, restart, enable and disable daemons.

use crate::host::Host;
use crate::model::action::Action;
use crate::model::change_state::State;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{Phase, Steps};

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Stopped,
    /// As a new process, which has read the files as they are now.
    StartedAnew,
    Enabled,
    Disabled,
}

/// Adds the steps that bring these daemons to the wanted state. One that is in it already needs none.
pub fn bring(host: &Host, daemons: &[Daemon], wanted: Wanted, steps: &mut Steps) {
    let init = host.system.init;
    // systemd would restart the syndic along with its master, and we then once more.
    let restarts =
        |daemon: &Daemon| wanted == Wanted::StartedAnew && daemons.contains(daemon) && host.state(*daemon).running;
    let syndic_waits = [Daemon::Master, Daemon::Syndic].iter().all(restarts);
    if syndic_waits {
        bring(host, &[Daemon::Syndic], Wanted::Stopped, steps);
    }
    for &daemon in daemons {
        let (service, state) = (host.service(daemon), host.state(daemon));
        let name = &service.name;
        match wanted {
            Wanted::Stopped => steps.add(format!("stop {name}"), stop(host, daemon)),
            Wanted::Enabled if !state.enabled => steps.add(format!("enable {name} at boot"), init.enable(&service)),
            Wanted::Disabled if state.enabled => steps.add(format!("disable {name} at boot"), init.disable(&service)),
            Wanted::Enabled | Wanted::Disabled => (),
            Wanted::StartedAnew => {
                let is_running = state.running && !(daemon == Daemon::Syndic && syndic_waits);
                let (verb, mut actions) = match init.restart(&service) {
                    // A start would only wait for the one that its supervisor has planned.
                    _ if state.restarting => ("start", [init.stop(&service), init.start(&service)].concat()),
                    _ if !is_running => ("start", init.start(&service)),
                    Some(restart) => ("restart", vec![restart.into()]),
                    None => ("restart", [init.stop(&service), init.start(&service)].concat()),
                };
                actions.splice(..0, init.forget_failures(&service));
                if daemon == Daemon::Minion && host.minion_gave_up {
                    // It has no master to return a job to, and would ignore a polite stop for a minute and a half.
                    actions.insert(0, Action::Kill(service.clone()));
                }
                actions.extend([Action::AwaitDaemon(service.clone()), Action::Note(Fact::NothingOwed(daemon))]);
                steps.add(format!("{verb} {name}"), actions);
            }
        }
    }
}

/// For a stop that is part of another step. Empty if the daemon is down, and will stay so.
pub fn stop(host: &Host, daemon: Daemon) -> Vec<Action> {
    if !host.state(daemon).needs_stop() {
        return Vec::new();
    }
    let service = host.service(daemon);
    let stop =
        if host.system.booted { host.system.init.stop(&service) } else { vec![Action::Terminate(service.clone())] };
    [stop, vec![Action::AwaitStop(service)]].concat()
}

/// Which daemons have to be running at the end of a run, and which of those have to start anew for it.
#[derive(Clone, Default)]
pub struct Restarts {
    pub running: Vec<Daemon>,
    pub now: Vec<Daemon>,
    /// Those that are due, and are left as they are.
    pub left: Vec<Daemon>,
    /// The minion is among those, because its restart would end the Salt job that runs us, and that job's result.
    pub waits_for_job: bool,
}

impl Restarts {
    /// A daemon starts only if it is down, or if something that it reads has changed. One that is not `asked` for comes
    /// back if it was running before such a change.
    pub fn due(host: &Host, asked: &[Daemon]) -> Self {
        let is_outdated = |daemon: &Daemon| {
            let has_given_up = *daemon == Daemon::Minion && host.minion_gave_up;
            host.owes_restart(*daemon) || (asked.contains(daemon) && (has_given_up || host.needs_restart(*daemon)))
        };
        let is_running = |daemon: &Daemon| host.state(*daemon).running;
        let must_come_back = |daemon: &Daemon| {
            let was_running = host.receipt.owed_restarts.get(daemon).is_some_and(|owed| owed.was_running);
            is_outdated(daemon)
                && (was_running || is_running(daemon))
                && host.has(*daemon)
                && !host.state(*daemon).masked
        };
        // The run that restarted it has ended without seeing it work.
        let awaited = host.last_change.as_ref().filter(|change| *change.state() == State::Awaiting);
        let is_unproven = |daemon: &Daemon| {
            is_running(daemon) && awaited.is_some_and(|it| it.state_daemons_started_with().affected.contains(daemon))
        };
        let is_needed = |daemon: &Daemon| asked.contains(daemon) || must_come_back(daemon) || is_unproven(daemon);
        let running: Vec<Daemon> = Daemon::ALL.into_iter().filter(is_needed).collect();
        let due = running.iter().copied().filter(|daemon| !is_running(daemon) || is_outdated(daemon));
        let (left, now): (Vec<Daemon>, _) =
            due.partition(|daemon| *daemon == Daemon::Minion && host.salt_job.is_some());
        Self { running, now, waits_for_job: !left.is_empty(), left }
    }

    /// For a run that must not, or cannot, start anything.
    pub fn withheld(self) -> Self {
        Self { left: [self.now, self.left].concat(), ..Self::default() }
    }

    pub fn are_none(&self) -> bool {
        self.now.is_empty() && !self.waits_for_job
    }

    pub fn steps(&self, host: &Host) -> Steps {
        let mut steps = Steps::new(Phase::Start);
        bring(host, &self.now, Wanted::StartedAnew, &mut steps);
        steps.note(self.debts(host));
        steps
    }

    /// For the receipt. From now on a new process of a daemon that was left shows that someone has restarted it.
    pub fn debts(&self, host: &Host) -> Vec<Fact> {
        let fact = |daemon: Daemon| match host.processes.get(&daemon) {
            _ if !self.left.contains(&daemon) || !host.state(daemon).running => Some(Fact::NothingOwed(daemon)),
            process => Some(Fact::RestartDeferred(daemon, process?.id)),
        };
        host.new_facts(Daemon::ALL.into_iter().filter_map(fact))
    }
}
