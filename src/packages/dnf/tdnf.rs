//! Where tdnf differs from dnf: it pins by locking an installed package, and takes no option for one repository.

use std::path::PathBuf;

use super::repository;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::packages::{Context, Pin, names};

const LOCKS: &str = "/etc/tdnf/locks.d/salt.conf";

/// For a host without the program `rpm`.
pub fn inventory() -> Command {
    Command::new("tdnf").args(["--disablerepo=*", "list", "installed"])
}

/// Turns each line of that listing, `NAME.ARCH VERSION @System`, into one of rpm's, and leaves rpm's own as they are.
pub fn as_rpm_lists(output: &str) -> String {
    let line = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [package, version, "@System"] => {
            Some(format!("{} {}\n", package.rsplit_once('.')?.0, version.rsplit(':').next()?))
        }
        [name, version] => Some(format!("{name} {version}\n")),
        _ => None,
    };
    output.lines().filter_map(line).collect()
}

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

/// A run with TLS settings of its own works on a copy of the sources, so that they do not outlast it.
fn copied_sources(context: &Context) -> Option<PathBuf> {
    let is_needed = repository::is_defined(context.disk) && !repository::transport_settings(context).is_empty();
    is_needed.then(|| context.scratch.join("repositories"))
}

pub fn copy_sources(context: &Context) -> Vec<Action> {
    let (Some(copy), Some(ours)) = (copied_sources(context), context.disk.text(repository::FILE)) else {
        return Vec::new();
    };
    let settings = repository::transport_settings(context).join("\n");
    let with_settings = Action::write_untracked(copy.join("salt.repo"), format!("{ours}{settings}\n"), Access::Owner);
    vec![Action::Copy { from: repository::FOLDER.into(), to: copy }, with_settings]
}

pub fn use_copied_sources(context: &Context) -> Option<String> {
    copied_sources(context).map(|copy| format!("--setopt=reposdir={}", copy.display()))
}
