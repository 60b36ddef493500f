//! Where a change stands, and the one function that moves it on. `docs/dev/architecture.md` has the same as a table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::daemon::Daemon;
use super::guard::Orders;
use super::snapshot::HostAfter;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum State {
    /// A run is writing files and installing packages, or was when it failed or died.
    Applying,
    /// All is in place, and no daemon has been restarted with it.
    Staged,
    /// The daemons are being restarted with it, and have yet to prove that they work.
    Awaiting,
    Kept,
    RollingBack(Rollback),
    /// The rollback has failed, and will be tried again.
    Stuck {
        rollback: Rollback,
        failure: String,
    },
    RolledBack,
}

/// What is settled as a rollback begins. Later on, its own half-done work could pass for someone else's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rollback {
    pub reason: Reason,
    /// The change had been kept or staged, so others may have worked on the host since.
    pub was_kept: bool,
    /// False if Salt's version has to stay: someone else has changed it, or its files were not saved.
    pub restores_salt: bool,
    /// The daemons that someone has enabled or disabled since the change, and which of the two.
    pub boot_choices: BTreeMap<Daemon, bool>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// A daemon that was running cannot run with the change.
    Crash,
    /// The change has failed under a guard.
    Guard,
    /// Someone has run `revert`.
    Asked,
}

#[derive(Clone)]
pub enum Event {
    /// A later run takes an unfinished change over, and keeps its snapshot.
    Resumed(Orders),
    /// Every step is done, and no daemon is to restart.
    Staged(HostAfter),
    /// Every step before the first restart is done.
    Restarting(Orders),
    /// The daemons run with a staged change, as after a reboot.
    SeenRunning,
    /// The restarted daemons have proved themselves.
    Proven(HostAfter),
    RollbackBegun {
        rollback: Rollback,
        after: HostAfter,
        cause: Option<String>,
        orders: Box<Orders>,
    },
    /// The host equals the snapshot.
    Restored,
    RollbackFailed(String),
}

impl State {
    /// `None` if the event cannot happen in this state.
    pub fn after(&self, event: &Event) -> Option<Self> {
        use State::{Applying, Awaiting, Kept, RolledBack, RollingBack, Staged, Stuck};
        Some(match (self, event) {
            (Applying | Awaiting | Stuck { .. }, Event::Resumed(_)) => Applying,
            (Applying, Event::Staged(_)) => Staged,
            (Applying | Staged | Awaiting, Event::Restarting(_)) => Awaiting,
            (Staged, Event::SeenRunning) | (Awaiting, Event::Proven(_)) => Kept,
            (RolledBack, _) => return None,
            (_, Event::RollbackBegun { rollback, .. }) => RollingBack(rollback.clone()),
            (RollingBack(_), Event::Restored) => RolledBack,
            (RollingBack(rollback), Event::RollbackFailed(failure)) => {
                Stuck { rollback: rollback.clone(), failure: failure.clone() }
            }
            _ => return None,
        })
    }

    /// As `last_change.outcome` gives it.
    pub fn outcome(&self) -> &'static str {
        match self {
            Self::Applying | Self::Awaiting | Self::RollingBack(_) => "undecided",
            Self::Staged | Self::Kept => "kept",
            Self::Stuck { .. } => "failed",
            Self::RolledBack => "reverted",
        }
    }

    /// Whether the next change begins with a snapshot of its own.
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Staged | Self::Kept | Self::RolledBack)
    }

    pub fn rollback(&self) -> Option<&Rollback> {
        match self {
            Self::RollingBack(rollback) | Self::Stuck { rollback, .. } => Some(rollback),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_state_and_event_leads_where_the_table_says() {
        let rollback =
            Rollback { reason: Reason::Asked, was_kept: false, restores_salt: true, boot_choices: BTreeMap::new() };
        let (orders, after) = (Orders::default, HostAfter::default);
        let events = [
            Event::Resumed(orders()),
            Event::Staged(after()),
            Event::Restarting(orders()),
            Event::SeenRunning,
            Event::Proven(after()),
            Event::RollbackBegun { rollback: rollback.clone(), after: after(), cause: None, orders: orders().into() },
            Event::Restored,
            Event::RollbackFailed(String::new()),
        ];
        let stuck = State::Stuck { rollback: rollback.clone(), failure: String::new() };
        let table = [
            (State::Applying, "undecided: applying staged awaiting - - rolling_back - -"),
            (State::Staged, "kept: - - awaiting kept - rolling_back - -"),
            (State::Awaiting, "undecided: applying - awaiting - kept rolling_back - -"),
            (State::Kept, "kept: - - - - - rolling_back - -"),
            (State::RollingBack(rollback), "undecided: - - - - - rolling_back rolled_back stuck"),
            (stuck, "failed: applying - - - - rolling_back - -"),
            (State::RolledBack, "reverted: - - - - - - - -"),
        ];
        let name = |state: Option<State>| serde_json::json!(state)["name"].as_str().unwrap_or("-").to_string();
        for (state, row) in table {
            let next = events.each_ref().map(|event| name(state.after(event)));
            assert_eq!(format!("{}: {}", state.outcome(), next.join(" ")), row);
        }
    }
}
