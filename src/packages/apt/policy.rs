//! Keeps Debian's package scripts from starting Salt, with a `policy-rc.d` that is harmless if a crash leaves it.

use crate::model::access::Access;
use crate::model::action::Action;
use crate::os::Disk;

/// Set on our own apt and dpkg. Without it the policy forbids nothing.
pub const MARKER: &str = "MINION_BOOTSTRAP_HOLD";

const POLICY: &str = "/usr/sbin/policy-rc.d";
const EARLIER: &str = "/usr/sbin/policy-rc.d.before-minion-bootstrap";

pub fn begin(disk: &Disk) -> Vec<Action> {
    let mut actions = Vec::new();
    if disk.exists(POLICY) && !is_ours(disk) {
        actions.push(Action::Copy { from: POLICY.into(), to: EARLIER.into() });
    }
    actions.push(Action::write_untracked(POLICY, include_str!("policy-rc.d.sh"), Access::Program));
    actions
}

pub fn end(disk: &Disk) -> Vec<Action> {
    match (is_ours(disk), disk.exists(EARLIER)) {
        (true, true) => vec![Action::Rename { from: EARLIER.into(), to: POLICY.into() }],
        (true, false) => vec![Action::Remove(POLICY.into())],
        (false, _) => Vec::new(),
    }
}

fn is_ours(disk: &Disk) -> bool {
    disk.text(POLICY).is_some_and(|script| script.contains(MARKER))
}
