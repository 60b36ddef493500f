//! Keeps Debian's package scripts from starting Salt, with a `policy-rc.d` that is harmless if a crash leaves it.

use crate::model::access::Access;
use crate::model::action::Action;
use crate::os::Disk;

/// Set on our own apt and dpkg. Without it the policy forbids nothing.
pub const MARKER: &str = "MINION_BOOTSTRAP_HOLD";

const POLICY: &str = "/usr/sbin/policy-rc.d";
const EARLIER: &str = "/usr/sbin/policy-rc.d.before-minion-bootstrap";

pub fn begin(disk: &Disk) -> Vec<Action> {
    let script = format!(
        r#"#!/bin/sh
# Written by minion-bootstrap, which starts Salt's daemons itself. It acts on that program's installs alone.
if [ -n "${MARKER}" ]; then
    for word; do case $word in salt-*) exit 101 ;; esac; done
fi
[ ! -x {EARLIER} ] || exec {EARLIER} "$@"
"#
    );
    let mut actions = Vec::new();
    if disk.exists(POLICY) && !is_held(disk) {
        actions.push(Action::Copy { from: POLICY.into(), to: EARLIER.into() });
    }
    actions.push(Action::put(POLICY, script, Access::Program));
    actions
}

pub fn end(disk: &Disk) -> Vec<Action> {
    match (is_held(disk), disk.exists(EARLIER)) {
        (true, true) => vec![Action::Rename { from: EARLIER.into(), to: POLICY.into() }],
        (true, false) => vec![Action::Remove(POLICY.into())],
        (false, _) => Vec::new(),
    }
}

fn is_held(disk: &Disk) -> bool {
    disk.text(POLICY).is_some_and(|script| script.contains(MARKER))
}
