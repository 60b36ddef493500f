//! Gives what we put in place the labels of the host's SELinux policy.
//!
//! A new file takes its folder's label, and one that is moved keeps its own. Either may be wrong, and a daemon whose
//! program has the wrong label runs in the wrong domain.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::receipt::Fact;
use crate::os::{files, machine};

const PATHS_PER_COMMAND: usize = 500;

/// What has yet to be labelled. It stays empty on a host without SELinux.
#[derive(Default)]
pub struct Labels {
    single: BTreeSet<PathBuf>,
    trees: BTreeSet<PathBuf>,
}

impl Labels {
    /// Comes before the action, while the folders that it will make are still missing.
    pub fn expect(&mut self, action: &Action, host: &Host) {
        if !machine::has_selinux() {
            return;
        }
        let (path, is_tree) = match action {
            Action::MakeFolder { path, .. } => (Some(path.as_path()), false),
            Action::Copy { to, .. } | Action::Rename { to, .. } | Action::RestoreTree { to, .. } => (Some(&**to), true),
            Action::RestoreOriginal(path) | Action::ReplaceSalt { home: path, .. } => (Some(&**path), true),
            // pip has written these.
            Action::Note(Fact::InstallFinished(Some(salt))) => (Some(&*salt.home), true),
            Action::Note(Fact::Pip(_)) => (host.salt.as_ref().and_then(|salt| salt.home.as_deref()), true),
            other => (other.created_path(), false),
        };
        let Some(path) = path else { return };
        self.single.extend(path.ancestors().skip(1).take_while(|folder| !files::exists(folder)).map(Path::to_path_buf));
        if is_tree { &mut self.trees } else { &mut self.single }.insert(path.into());
    }

    /// The commands that label all of it.
    pub fn take(&mut self) -> Vec<Command> {
        let Self { single, trees } = std::mem::take(self);
        let restorecon = |options: &str, paths: BTreeSet<PathBuf>| {
            let command = |paths: &[PathBuf]| Command::new("restorecon").arg(options).args(paths);
            Vec::from_iter(paths).chunks(PATHS_PER_COMMAND).map(command).collect::<Vec<_>>()
        };
        // -i passes over a path that has gone again.
        [restorecon("-i", single), restorecon("-iR", trees)].concat()
    }
}
