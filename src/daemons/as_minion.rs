//! Runs Salt's Python in the minion's place, as the user of its service.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::access;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::salt::sign_in;

pub fn python(host: &Host) -> PathBuf {
    host.salt_interpreter().unwrap_or_else(|| "python3".into())
}

/// Makes a folder for Salt's Python to write in. That runs as the user of the minion's service, who may be able to
/// change it.
pub fn private_folder(host: &Host, path: &Path) -> Vec<Action> {
    let mut actions = vec![Action::MakeFolder { path: path.into(), access: Access::Owner }];
    if let Some(user) = host.service_user(Daemon::Minion)
        && access::is_in_bounds(host, Daemon::Minion, path, true)
    {
        let (owner, access) = (user.clone(), Access::Owner);
        actions.push(Action::SetAccess { path: path.into(), owner, group_of: user, access, is_folder: true });
    }
    actions
}

/// One sign-in with the minion's files as they are on disk. Its output is a `sign_in::Reply`.
pub fn sign_in(host: &Host, scratch: &Path) -> Vec<Action> {
    let user = host.service_user(Daemon::Minion);
    // Another user cannot enter our scratch folder.
    let work = if user.is_some() { host.settings(Daemon::Minion).pki() } else { scratch.into() }.join(".sign-in");
    let command = sign_in::command(&python(host), &host.layout.config, &work, Duration::ZERO).may_fail().run_as(user);
    [private_folder(host, &work), vec![command.into(), Action::Remove(work)]].concat()
}
