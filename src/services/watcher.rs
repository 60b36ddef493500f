//! What the init systems that run scripts share for the watcher of a change.

use std::path::Path;

use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::os::Disk;

pub const NAME: &str = "minion-bootstrap-watcher";

/// A line of `sh` that leaves `command` running by itself. It gets none of the init system's variables, which would
/// make the services that it starts take themselves for the watcher's.
pub fn in_background(command: &Command) -> String {
    let path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    format!("setsid env -i PATH={path} {} </dev/null >/dev/null 2>&1 &", command.line())
}

pub fn write_script(path: impl AsRef<Path>, text: String) -> Action {
    Action::write_untracked(path.as_ref(), text, Access::Program)
}

/// Nothing, unless `path` is there. It goes last, so that a removal which was cut off is begun again.
pub fn remove(disk: &Disk, path: impl AsRef<Path>, first: impl IntoIterator<Item = Action>) -> Vec<Action> {
    let path = path.as_ref();
    if disk.exists(path) { first.into_iter().chain([Action::Remove(path.into())]).collect() } else { Vec::new() }
}
