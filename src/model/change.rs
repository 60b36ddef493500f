//! The record of the last change to a host that had Salt already.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::change_state::{Event, Reason, State};
use super::guard::{Deadline, Orders};
use super::snapshot::{HostAfter, Snapshot};

pub const FORMAT: u32 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    pub format: u32,
    /// Names the folder in `Layout::changes` that holds this change's backups.
    pub number: u64,
    state: State,
    /// When it came to that state.
    pub time: Timestamp,
    /// Why its rollback began.
    pub cause: Option<String>,
    pub orders: Orders,
    /// Set when the minion is first waited for under a guard.
    pub deadline: Option<Deadline>,
    pub before: Snapshot,
    /// The host before earlier, staged changes. The running daemons have seen none of those.
    pub earlier: Option<Snapshot>,
    /// Set once no run is adding to the change any more.
    pub after: Option<HostAfter>,
}

impl Change {
    pub fn begun(number: u64, orders: Orders, before: Snapshot, earlier: Option<Snapshot>, time: Timestamp) -> Self {
        let (cause, deadline, after) = (None, None, None);
        Self { format: FORMAT, number, state: State::Applying, time, cause, orders, deadline, before, earlier, after }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The only way in which the state changes.
    pub fn advance(&mut self, event: Event, time: Timestamp) -> Result<()> {
        let next = self.state.after(&event);
        self.state = next.with_context(|| format!("change {} is not ready for that step", self.orders.id))?;
        self.time = time;
        match event {
            Event::Resumed(orders) => (self.orders, self.cause, self.deadline, self.after) = (orders, None, None, None),
            Event::Restarting(orders) => (self.orders, self.after) = (orders, None),
            Event::Staged(after) | Event::Proven(after) => self.after = Some(after),
            Event::RollbackBegun { after, cause, orders, .. } => {
                (self.after, self.cause, self.orders) = (Some(after), cause, *orders)
            }
            Event::SeenRunning | Event::Restored | Event::RollbackFailed(_) => (),
        }
        Ok(())
    }

    /// Whether a watcher has to see it to its end, should its owners die.
    pub fn needs_watcher(&self) -> bool {
        match self.state {
            State::Applying => self.orders.guard.is_some(),
            State::Awaiting => self.orders.guard.is_some() || self.orders.restart_is_deferred,
            State::RollingBack(_) | State::Stuck { .. } => true,
            State::Staged | State::Kept | State::RolledBack => false,
        }
    }

    /// The host before this change, and before any staged ones that the daemons had not seen.
    pub fn state_daemons_started_with(&self) -> Snapshot {
        self.earlier.clone().map_or_else(|| self.before.clone(), |earlier| earlier.with(&self.before))
    }

    /// What a rollback returns to. `revert` undoes one change, and a failure all that the daemons have just met.
    pub fn target(&self, reason: Reason) -> Snapshot {
        if reason == Reason::Asked { self.before.clone() } else { self.state_daemons_started_with() }
    }
}
