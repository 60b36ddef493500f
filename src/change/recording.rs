//! Makes the steps of a run a change: the record is written, and the watcher started, just before the first write.

use anyhow::Result;

use super::{after_job, watcher};
use crate::base::problem::refusal;
use crate::daemons::control::Restarts;
use crate::engine::{ExpectedSalt, Performer};
use crate::host::Host;
use crate::model::action::Action;
use crate::model::change::Change;
use crate::model::change_state::{Event, State};
use crate::model::daemon::Daemon;
use crate::model::guard::{Guard, GuardKind, Orders};
use crate::model::receipt::Fact;
use crate::model::request::{Request, USUAL_WAIT};
use crate::model::step::{Phase, Step, Steps};
use crate::os::random;

/// The guard that the command names, or else the one that a Salt job gets, since no one is there to repair the host.
pub fn guard_of(request: &Request, host: &Host) -> Option<Guard> {
    let is_implied = (host.salt_job.is_some() || request.was_left_by_job) && !request.unguarded && !request.no_start;
    let seconds = request.wait.unwrap_or(USUAL_WAIT).as_secs();
    request.guard.or(is_implied.then_some(Guard { kind: GuardKind::Job, seconds }))
}

/// Hands steps on to a performer. A run that writes nothing leaves the last change alone.
pub struct Recording<'a> {
    performer: &'a mut dyn Performer,
    request: &'a Request,
    /// False for a first install, which is no change.
    is_on: bool,
    /// Set once the change is on record.
    orders: Option<Orders>,
    has_started_watcher: bool,
}

impl<'a> Recording<'a> {
    pub fn new(request: &'a Request, performer: &'a mut dyn Performer) -> Self {
        let is_on = performer.host().can_roll_back() || !request.installs();
        Self { performer, request, is_on, orders: None, has_started_watcher: false }
    }

    /// Comes once every step before the first restart is done.
    pub fn before(&mut self, restarts: &Restarts) -> Result<()> {
        let Some(orders) = self.orders_for(restarts)? else {
            if restarts.waits_for_job {
                self.performer.perform(&after_job::restart(self.host(), self.request))?;
            }
            return Ok(());
        };
        let orders = Orders {
            guard: orders.guard.or(guard_of(self.request, self.host())),
            owners: watcher::owners(self.host()),
            restart_is_deferred: restarts.waits_for_job,
            apply: self.request.apply.clone().or(orders.apply),
            ..orders
        };
        self.record(Action::advance(Event::Restarting(orders.clone())), orders, Phase::Start)
    }

    /// Those of the change that the restarts put in force, if there is one.
    fn orders_for(&mut self, restarts: &Restarts) -> Result<Option<Orders>> {
        if self.orders.is_none()
            && let Some(last) = self.host().last_change.clone()
        {
            let meets = |daemon: &Daemon| last.state_daemons_started_with().affected.contains(daemon);
            match last.state() {
                State::Awaiting if !restarts.running.is_empty() => return Ok(Some(last.orders)),
                State::Staged if restarts.now.iter().chain(&restarts.left).any(meets) && !restarts.are_none() => {
                    return Ok(Some(Orders { guard: None, apply: None, ..last.orders }));
                }
                State::Applying if last.orders.request == self.request.digest => self.open()?,
                State::Applying | State::RollingBack(_) if !restarts.are_none() => self.open()?,
                _ => (),
            }
        }
        Ok(if restarts.are_none() { None } else { self.orders.clone() })
    }

    fn open(&mut self) -> Result<()> {
        let host = self.performer.host();
        let mut orders = Orders {
            id: self.request.change_id.clone().map_or_else(new_id, Ok)?,
            request: self.request.digest.clone(),
            guard: guard_of(self.request, host),
            owners: watcher::owners(host),
            settings: self.request.single_settings.values().flat_map(|settings| settings.keys().cloned()).collect(),
            master_finger: self.request.finger_to_translate().map(Into::into),
            ..Orders::default()
        };
        // While the files are still those that the daemons have read, the receipt learns what is in them.
        let mut steps = Steps::new(Phase::Prepare);
        steps.note(
            host.new_facts(host.loaded_now(Daemon::ALL.into_iter().filter(|daemon| !host.needs_restart(*daemon)))),
        );
        let action = match host.unfinished_change().cloned() {
            None => Action::BeginChange(host.new_change(orders.clone()).into()),
            Some(unfinished) => {
                orders = self.taking_over(&unfinished, orders)?;
                Action::advance(Event::Resumed(orders.clone()))
            }
        };
        self.record(action, orders, Phase::Prepare)?;
        self.performer.perform(&steps).map(drop)
    }

    /// The snapshot stays that of the unfinished change.
    fn taking_over(&mut self, unfinished: &Change, orders: Orders) -> Result<Orders> {
        let theirs = &unfinished.orders;
        let [status, revert] = ["status", "revert"].map(|command| self.host().layout.own_command(command));
        match unfinished.state() {
            State::RollingBack(_) => Err(refusal(
                format!("change {} is still being rolled back", theirs.id),
                format!("wait until `{status}` gives its outcome; if the rollback was interrupted, run `{revert}`"),
            )),
            State::Stuck { .. } => {
                let warning = format!(
                    "the rollback of change {} has failed; its snapshot stays, so `{revert}` undoes both changes",
                    theirs.id
                );
                self.warn(&[warning]);
                Ok(orders)
            }
            _ if theirs.guard.is_some() && theirs.request != orders.request => Err(refusal(
                format!("change {} is still undecided, and a second one could not be rolled back", theirs.id),
                format!(
                    "wait until `{status}` gives its outcome; the same command finishes it, and `{revert}` rolls it back"
                ),
            )),
            _ => Ok(Orders {
                id: self.request.change_id.clone().unwrap_or(theirs.id.clone()),
                guard: theirs.guard.or(orders.guard),
                ..orders
            }),
        }
    }

    fn record(&mut self, action: Action, orders: Orders, phase: Phase) -> Result<()> {
        let mut steps = Steps::new(phase);
        steps.add_unshown([action]);
        if (orders.guard.is_some() || orders.restart_is_deferred) && !self.has_started_watcher {
            steps.add(watcher::START, watcher::start(self.host()));
            self.has_started_watcher = true;
        }
        self.orders = Some(orders);
        self.performer.perform(&steps).map(drop)
    }
}

impl Performer for Recording<'_> {
    fn host(&self) -> &Host {
        self.performer.host()
    }

    fn perform(&mut self, steps: &[Step]) -> Result<Option<String>> {
        let is_waiting = self.is_on && self.orders.is_none();
        let Some(first) = steps.iter().position(|step| is_waiting && step.actions.iter().any(belongs_to_change)) else {
            return self.performer.perform(steps);
        };
        self.performer.perform(&steps[..first])?;
        self.open()?;
        self.performer.perform(&steps[first..])
    }

    fn look_again(&mut self, expected: Option<ExpectedSalt>) -> Result<()> {
        self.performer.look_again(expected)
    }

    fn warn(&mut self, warnings: &[String]) {
        self.performer.warn(warnings);
    }
}

/// Whether a rollback would have to undo it.
fn belongs_to_change(action: &Action) -> bool {
    match action {
        Action::Track(_) => false,
        Action::Note(Fact::RestartsOwed(daemons)) => !daemons.is_empty(),
        Action::Note(Fact::InstallBegun { .. } | Fact::Pip(_)) => true,
        Action::FetchKey { .. } | Action::RestoreOriginal(_) => true,
        Action::BackUp(_) | Action::BackUpTree(_) | Action::PackagesBackedUp(_) => true,
        other => other.tracked_path().is_some(),
    }
}

fn new_id() -> Result<String> {
    Ok(hex::encode(random::bytes::<4>()?))
}
