//! How tdnf pins: it has no filter for one repository, but can lock an installed package to its version.

use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::packages::Context;
use crate::packages::Pin;
use crate::packages::names;

const LOCKS: &str = "/etc/tdnf/locks.d/salt.conf";

pub fn lock(pin: &Pin) -> Option<Action> {
    let lines: String = names(pin.packages).map(|name| format!("{name}\n")).collect();
    pin.wanted.map(|_| Action::write(LOCKS, lines, Access::Everyone))
}

/// tdnf looks for locks beside its configuration file, so it finds none beside a copy.
pub fn unlocked(context: &Context, tdnf: Command) -> (Option<Action>, Command) {
    if !context.disk.exists(LOCKS) {
        return (None, tdnf);
    }
    let copy = context.scratch.join("tdnf.conf");
    (Some(Action::Copy { from: "/etc/tdnf/tdnf.conf".into(), to: copy.clone() }), tdnf.arg("--config").arg(copy))
}
