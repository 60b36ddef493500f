//! Which of a snapshot's files a rollback puts back.

use std::path::{Path, PathBuf};

use super::target::RollbackPlan;
use crate::base::path::within;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::change_state::Reason;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{Phase, Steps};

/// More files than this share one step.
const MOST_SHOWN: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    IsAsBefore,
    GoesBack,
    /// As `GoesBack`, for a private key that the change replaced.
    OldKeyGoesBack,
    /// After a crash, since the one that it replaced may have leaked.
    NewKeyStays,
    IsEdited,
    HasLostItsBackup,
}

pub struct Files<'a> {
    plan: &'a RollbackPlan,
    pub fates: Vec<(&'a Path, Fate)>,
}

impl<'a> Files<'a> {
    /// `salt_differs` says whether Salt itself has yet to go back.
    pub fn of(plan: &'a RollbackPlan, host: &Host, salt_differs: bool) -> Self {
        let to = &plan.to;
        let key_folders = [Daemon::Minion, Daemon::Master].map(|daemon| host.settings(daemon).pki());
        let is_key = |path: &Path| path.parent().is_some_and(|folder| key_folders.iter().any(|keys| keys == folder));
        let is_replaced_pair =
            |path: &Path| is_key(path) && to.files.get(&path.with_extension("pem")).is_some_and(Option::is_some);
        let is_in_tree = |path: &Path| plan.choices.restores_salt && to.trees.keys().any(|tree| path.starts_with(tree));
        // After a switch, the packages that have come back own paths where the change had put our own commands.
        let is_a_packages = |path: &Path| {
            let is_ours = host.receipt.originals.contains_key(path) || path.starts_with(&host.layout.config);
            to.package_files.is_some() && !salt_differs && !is_ours
        };

        let mut fates: Vec<(&Path, Fate)> = Vec::new();
        let mut folder_with_backup: Option<(&Path, Fate)> = None;
        for (path, backup) in &to.files {
            let now = host.digest_of(path);
            // Salt writes keys by itself, so a key that differs is no one's edit. Nor can a missing file hold one.
            let is_edited =
                || now.is_some() && plan.from.files.get(path).is_some_and(|left| *left != now) && !is_key(path);
            let fate = match (backup, folder_with_backup) {
                (_, Some((folder, fate))) if path.starts_with(folder) => {
                    if fate == Fate::IsEdited {
                        continue;
                    } else {
                        Fate::IsAsBefore
                    }
                }
                _ if is_in_tree(path) => Fate::IsAsBefore,
                (None, _) if now.is_none() || is_a_packages(path) => Fate::IsAsBefore,
                (Some(backup), _) if !host.disk.exists(backup) => Fate::HasLostItsBackup,
                (Some(backup), _) if host.digest_of(backup) == now => Fate::IsAsBefore,
                _ if is_edited() => Fate::IsEdited,
                _ if is_replaced_pair(path) && plan.choices.reason == Reason::Crash => Fate::NewKeyStays,
                _ if is_replaced_pair(path) && path.extension() == Some("pem".as_ref()) => Fate::OldKeyGoesBack,
                _ => Fate::GoesBack,
            };
            if backup.is_some() && folder_with_backup.is_none_or(|(folder, _)| !path.starts_with(folder)) {
                folder_with_backup = Some((path, fate));
            }
            fates.push((path, fate));
        }
        Self { plan, fates }
    }

    pub fn due(&self) -> Vec<&'a Path> {
        let due = self.fates.iter().filter(|(_, fate)| matches!(fate, Fate::GoesBack | Fate::OldKeyGoesBack));
        due.map(|(path, _)| *path).collect()
    }

    /// Each file is a step of its own, so that one which cannot be written does not hold up the others.
    pub fn steps(&self, host: &Host) -> Vec<Steps> {
        let due = self.due();
        let step = |summary: String, paths: &[&Path]| {
            let mut steps = Steps::new(Phase::Rollback);
            steps.add(summary, paths.iter().flat_map(|path| self.restore(path, host)));
            steps
        };
        if due.len() > MOST_SHOWN {
            return vec![step(format!("put back {} files", due.len()), &due)];
        }
        let verb = |path: &Path| if self.plan.to.files[path].is_some() { "put back" } else { "remove" };
        due.iter().map(|path| step(format!("{} {}", verb(path), path.display()), &[path])).collect()
    }

    /// Comes once every file is back.
    pub fn finish(&self, host: &Host) -> Vec<Action> {
        let stays = |fate: &Fate| matches!(fate, Fate::NewKeyStays | Fate::IsEdited | Fate::HasLostItsBackup);
        let files = self.fates.iter().filter(|(_, fate)| !stays(fate)).map(|(path, _)| PathBuf::from(path)).collect();
        let to = &self.plan.to.receipt;
        let holds_a_file = |folder: &&PathBuf| {
            self.plan.to.files.range(folder.to_path_buf()..).next().is_some_and(|(path, _)| path.starts_with(folder))
        };
        let new_folders: Vec<&PathBuf> = host.receipt.folders.difference(&to.folders).filter(holds_a_file).collect();
        let removals = new_folders.into_iter().rev().cloned().map(Action::RemoveIfEmpty);
        removals.chain([Action::Note(Fact::FilesRolledBack { to: to.clone().into(), files })]).collect()
    }

    fn restore(&self, path: &Path, host: &Host) -> Vec<Action> {
        let folder_of =
            |path: &Path| Action::MakeFolder { path: path.parent().unwrap_or(path).into(), access: Access::Everyone };
        let mut actions = Vec::new();
        if host.disk.exists(path) {
            let rejected = within(&self.plan.rejected, host.disk.real_place(path));
            actions.extend([folder_of(&rejected), Action::Copy { from: path.into(), to: rejected }]);
        }
        match &self.plan.to.files[path] {
            Some(backup) => actions.extend([folder_of(path), Action::Copy { from: backup.clone(), to: path.into() }]),
            None => actions.push(Action::Remove(path.into())),
        }
        actions
    }
}
