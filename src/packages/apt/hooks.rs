//! A `/usr` that is read-only, except while apt installs: the host's own hooks of apt's remount it before and after.

use std::path::Path;

use crate::model::action::Action;
use crate::model::command::Command;
use crate::os::Disk;

pub fn are_needed(disk: &Disk) -> bool {
    let mounts = disk.text("/proc/self/mounts").unwrap_or_default();
    let mounts = mounts.lines().map(|line| line.split(' ').collect::<Vec<_>>()).filter(|fields| fields.len() > 3);
    // Of several mounts on one folder, the last counts.
    let nearest =
        mounts.filter(|fields| Path::new("/usr/sbin").starts_with(fields[1])).max_by_key(|fields| fields[1].len());
    nearest.is_some_and(|fields| fields[3].split(',').any(|option| option == "ro"))
}

/// For what we write, or have dpkg write, without apt.
pub fn around(disk: &Disk, actions: Vec<Action>) -> Vec<Action> {
    if actions.is_empty() || !are_needed(disk) {
        return actions;
    }
    let hooks = |when: &str| Command::script(include_str!("hooks.sh")).arg(when).uninterruptible();
    match &actions[..] {
        // These hooks run after a failure too.
        [Action::Run(command)] => vec![command.clone().run_by(hooks("around")).into()],
        _ => [vec![hooks("Pre").into()], actions, vec![hooks("Post").may_fail().into()]].concat(),
    }
}
