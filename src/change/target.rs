//! What a rollback returns to, and what it leaves to others.

use std::path::PathBuf;

use super::watcher;
use crate::host::Host;
use crate::model::change::Change;
use crate::model::change_state::{Event, Reason, Rollback};
use crate::model::guard::Orders;
use crate::model::snapshot::{HostAfter, Snapshot};
use crate::model::source::InstalledForm;

pub struct RollbackPlan {
    pub choices: Rollback,
    pub to: Snapshot,
    /// The host as the change left it.
    pub from: HostAfter,
    /// The files that the change had put in place are copied here before they are replaced.
    pub rejected: PathBuf,
}

impl RollbackPlan {
    /// A rollback that has begun goes on as it began, whatever `reason` is.
    pub fn of(change: &Change, reason: Reason, host: &Host) -> Self {
        let from = change.after.clone().unwrap_or_else(|| host.after_change(change));
        let choices = change.state().rollback().cloned().unwrap_or_else(|| {
            let differing = from
                .enabled
                .iter()
                .filter(|(daemon, enabled)| host.is_set_up(**daemon) && host.state(**daemon).enabled != **enabled);
            Rollback {
                reason,
                was_kept: change.state().is_finished(),
                restores_salt: can_restore_salt(&change.target(reason), &from, host),
                boot_choices: differing.map(|(daemon, enabled)| (*daemon, !enabled)).collect(),
            }
        });
        Self { to: change.target(choices.reason), choices, from, rejected: host.layout.rejected(change.number) }
    }

    /// The event that puts this plan on record, in the hands of this process. A rollback keeps its first cause.
    pub fn begun(self, change: &Change, cause: Option<String>, host: &Host) -> Event {
        let cause = if change.state().rollback().is_some() { change.cause.clone() } else { cause };
        let orders = Orders { owners: watcher::owners(host), restart_is_deferred: false, ..change.orders.clone() };
        Event::RollbackBegun { rollback: self.choices, after: self.from, cause, orders: Box::new(orders) }
    }
}

/// Whether someone else has changed Salt's version or packages since the change.
pub fn has_others_salt(to: &Snapshot, from: &HostAfter, host: &Host) -> bool {
    !host.receipt.unfinished && ![&from.salt, &to.salt].contains(&&host.salt_in_brief())
}

fn can_restore_salt(to: &Snapshot, from: &HostAfter, host: &Host) -> bool {
    let Some(before) = to.salt.as_ref().filter(|_| !has_others_salt(to, from, host)) else { return false };
    let is_same = host
        .salt_in_brief()
        .is_some_and(|now| (now.form, &now.version, &now.home) == (before.form, &before.version, &before.home));
    let is_as_it_was = |name: &String| host.packages.get(name).is_some_and(|package| package.complete);
    let (is_whole, backup) = match before.form {
        InstalledForm::Packages => (before.packages.iter().all(is_as_it_was), to.package_files.as_ref()),
        _ => (!host.receipt.unfinished, before.home.as_ref().and_then(|home| to.trees.get(home)?.as_ref())),
    };
    (is_same && is_whole) || backup.is_some_and(|backup| host.disk.exists(backup))
}
