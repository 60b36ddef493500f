//! Says what steps do to files: which edits by hand they replace and, for `--diff`, what changes in each.

use std::collections::BTreeSet;

use serde_json::json;

use super::Report;
use super::diff::{self, FileChange, KeyChange};
use crate::host::Host;
use crate::host::drift::Drift;
use crate::model::action::Action;
use crate::model::step::{self, Step};

pub struct FileChanges {
    warnings: Vec<String>,
    files: Vec<FileChange>,
}

impl Report {
    /// Comes before the steps, while the files are as they were.
    pub fn look_at_files(&self, steps: &[Step], host: &Host) -> FileChanges {
        let replaces = |action: &&Action| matches!(action, Action::Write(_) | Action::RemoveTracked(_));
        let paths: BTreeSet<_> = step::actions(steps).filter(replaces).filter_map(Action::tracked_path).collect();
        let edited = paths.into_iter().filter(|path| host.drift_of(path) == Some(Drift::Edited));
        let kept = host.layout.state().join("kept");
        let warning = |path: &std::path::Path| {
            format!("{} was edited since we wrote it; the edited copy goes under {}", path.display(), kept.display())
        };
        let files = if self.diff.is_some() { diff::of(steps, host) } else { Vec::new() };
        FileChanges { warnings: edited.map(warning).collect(), files }
    }

    pub fn show_files(&mut self, changes: FileChanges) {
        changes.warnings.iter().for_each(|warning| self.warn(warning));
        for mut file in changes.files {
            for value in file.keys.iter_mut().flat_map(|key| [&mut key.before, &mut key.after]).flatten() {
                *value = self.secrets.hide(value);
            }
            self.note(&format!("{:<10} {}", file.change, file.path.display()));
            let lines = file.keys.iter().map(describe).chain(file.note.map(|note| format!("({note})")));
            lines.for_each(|line| self.note(&format!("    {line}")));
            self.diff.get_or_insert_default().push(json!(file));
        }
    }
}

fn describe(change: &KeyChange) -> String {
    let key = &change.key;
    match (&change.before, &change.after) {
        (Some(before), Some(after)) => format!("~ {key} = {before} -> {after}"),
        (Some(before), None) => format!("- {key} = {before}"),
        (None, after) => format!("+ {key} = {}", after.as_deref().unwrap_or_default()),
    }
}
