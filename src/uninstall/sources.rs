//! Salt's repositories and pins, where putting back what we replaced is not what is wanted.

use std::path::{Path, PathBuf};

use super::packages;
use crate::base::text::listing;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::step::{Phase, Steps};
use crate::model::version::{Version, Wanted};

const APT_PINS: &str = "/etc/apt/preferences.d";

/// What defines our repository, with the source itself last.
pub fn definition_files(host: &Host) -> Vec<PathBuf> {
    let definition = host.system.manager.and_then(|manager| manager.define_repository(&host.packaging()));
    let actions = definition.map(|definition| definition.files).unwrap_or_default();
    actions.iter().filter_map(|action| action.tracked_path().map(PathBuf::from)).collect()
}

/// The pin that would be in force with our backup of `path` in its place, if the installed Salt does not meet it.
pub fn pin_against_salt(host: &Host, path: &Path) -> Option<Wanted> {
    let (manager, disk) = (host.system.manager?, &host.disk);
    let installed = Version::of_package(&host.salt.as_ref().filter(|salt| salt.names.is_some())?.version)?;
    let backup = disk.read(host.receipt.originals.get(path)?.as_ref()?)?;
    let pin = manager.pinned(&disk.after(&[Action::write_untracked(path, backup, Access::Owner)]))?;
    (!pin.allows(&installed) && manager.pinned(disk).as_ref() != Some(&pin)).then_some(pin)
}

/// For `--all`: every source and pin of Salt's, whoever wrote it. Backups stay until a purge.
pub fn remove_all(host: &Host, already_going: &[PathBuf]) -> Steps {
    let mut steps = Steps::new(Phase::Remove);
    let Some(manager) = host.system.manager else { return steps };
    let context = host.packaging();
    let key = manager.define_repository(&context).map(|definition| definition.key);
    let pins = host.disk.list(APT_PINS).into_iter().filter_map(|path| without_salts_pins(host, path));
    let files = definition_files(host).into_iter().chain(key).map(Action::RemoveTracked);
    let mut changes = host.pending(manager.retire_other_sources(&context).into_iter().chain(files).chain(pins));
    changes.retain(|action| action.tracked_path().is_some_and(|path| !already_going.iter().any(|gone| gone == path)));

    let paths: Vec<PathBuf> = changes.iter().filter_map(Action::tracked_path).map(PathBuf::from).collect();
    // Untracked, or the next uninstall would put them back.
    let untracked = changes.into_iter().map(|action| match action {
        Action::Write(file) => Action::WriteUntracked(file),
        Action::RemoveTracked(path) => Action::Remove(path),
        other => other,
    });
    let summary = format!("remove what is Salt's from {}", listing(paths.iter().map(|path| path.display())));
    steps.add(summary, paths.into_iter().map(Action::BackUp).chain(untracked));
    steps
}

/// Takes the paragraphs that name only Salt's packages out of one of apt's files of pins.
fn without_salts_pins(host: &Host, path: PathBuf) -> Option<Action> {
    let text = host.disk.text(&path)?;
    let names_of = |paragraph: &str| paragraph.lines().find_map(|line| line.strip_prefix("Package:").map(String::from));
    let is_salts = |name: &str| matches!(name, "salt-*" | "salt*") || packages::is_salts(host, name);
    let (salts, others): (Vec<&str>, Vec<&str>) = text
        .split_inclusive("\n\n")
        .partition(|paragraph| names_of(paragraph).is_some_and(|names| names.split_whitespace().all(is_salts)));
    if salts.is_empty() {
        None
    } else if others.iter().any(|paragraph| names_of(paragraph).is_some()) {
        Some(Action::write(path, others.concat(), Access::AsBefore))
    } else {
        Some(Action::RemoveTracked(path))
    }
}
