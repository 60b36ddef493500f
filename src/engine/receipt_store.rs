//! Keeps the receipt on disk. It is saved before the change that it records.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::backups::Author;
use crate::base::checksum::sha256;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::layout::Layout;
use crate::model::receipt::Receipt;
use crate::os::{Disk, files};

pub struct ReceiptStore {
    pub receipt: Receipt,
    saved: Receipt,
    /// As the run found it.
    found: Receipt,
    path: PathBuf,
}

impl ReceiptStore {
    pub fn new(receipt: &Receipt, layout: &Layout) -> Self {
        Self { receipt: receipt.clone(), saved: receipt.clone(), found: receipt.clone(), path: layout.receipt() }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// It holds copies of keys, so it is closed to others; the folders above it are not.
    pub fn make_own_folder(&self) -> Result<()> {
        let folder = self.folder();
        if files::exists(folder) {
            return Ok(());
        }
        files::make_folders(folder.parent().unwrap_or(folder))?;
        files::make_folder(folder, Access::Owner)
    }

    pub fn save(&mut self) -> Result<()> {
        if self.receipt != self.saved {
            self.make_own_folder()?;
            let json = serde_json::to_string_pretty(&self.receipt)? + "\n";
            files::write_bytes(&self.path, Access::Owner, json.as_bytes())
                .with_context(|| format!("could not write {}", self.path.display()))?;
            self.saved = self.receipt.clone();
        }
        Ok(())
    }

    /// Ours, if all that is at `path` is exactly as we wrote it.
    pub fn author_of(&self, path: &Path) -> Author {
        let (disk, receipt) = (Disk::new(true), &self.receipt);
        let is_ours = if files::is_folder(path) {
            let has_written_there = || {
                let next = receipt.written.range(path.to_path_buf()..).next();
                next.is_some_and(|(file, _)| file.starts_with(path))
            };
            (has_written_there() || receipt.folders.contains(path))
                && disk.list(path).iter().all(|entry| self.author_of(entry) == Author::Us)
        } else if let Some(target) = disk.link_target(path) {
            receipt.linked.get(path) == Some(&target)
        } else {
            receipt.written.get(path).is_some_and(|digest| disk.inspect(path, sha256).as_ref() == Some(digest))
        };
        if is_ours { Author::Us } else { Author::Others }
    }

    /// Enters a tracked action before it is done. `backup` is of what this run found at its path.
    pub fn track(&mut self, path: &Path, action: &Action, backup: Option<PathBuf>) {
        if !self.receipt.originals.contains_key(path) {
            let original = backup.filter(|_| self.author_of(path) == Author::Others);
            self.receipt.originals.insert(path.into(), original);
        }
        if let Action::Write(file) = action {
            self.receipt.writing.insert(path.into(), file.contents.checksum());
        }
    }

    /// Records what a tracked action, which is done, has left on disk.
    pub fn note_done(&mut self, path: &Path, action: &Action) {
        let receipt = &mut self.receipt;
        receipt.written.remove(path);
        receipt.linked.remove(path);
        match action {
            Action::Write(file) => {
                receipt.writing.remove(path);
                receipt.originals.entry(path.into()).or_insert(None);
                receipt.written.insert(path.into(), file.contents.checksum());
            }
            Action::Link { target, .. } => _ = receipt.linked.insert(path.into(), target.clone()),
            // Nothing was there before us and nothing is now, so there is nothing left to restore.
            Action::RemoveTracked(_) if receipt.originals.get(path) == Some(&None) => receipt.forget(path),
            _ => (),
        }
    }

    /// Makes a folder and those above it, and records the ones that were not there.
    pub fn make_folder(&mut self, path: &Path, access: Access, scratch: &Path) -> Result<()> {
        let missing: Vec<&Path> = path.ancestors().take_while(|folder| !files::exists(folder)).collect();
        let is_new = |folder: &&Path| !self.receipt.folders.contains(*folder) && !folder.starts_with(self.folder());
        if !path.starts_with(scratch) && missing.iter().any(is_new) {
            self.receipt.folders.extend(missing.iter().map(PathBuf::from));
            self.save()?;
        }
        for folder in missing.into_iter().rev() {
            files::make_folder(folder, if folder == path { access } else { Access::Everyone })?;
        }
        Ok(())
    }

    /// Records the folders that `path` will need, so that a thousand of them cost one receipt.
    pub fn expect_folders_of(&mut self, path: &Path) {
        let missing = path.ancestors().skip(1).take_while(|folder| !files::exists(folder));
        self.receipt.folders.extend(missing.map(PathBuf::from));
    }

    /// For a run whose files have all been put back.
    pub fn withdraw(&mut self) -> Result<()> {
        let (receipt, found) = (&mut self.receipt, self.found.clone());
        (receipt.originals, receipt.written, receipt.linked) = (found.originals, found.written, found.linked);
        (receipt.owed_restarts, receipt.writing) = (found.owed_restarts, found.writing);
        let made: Vec<PathBuf> = receipt.folders.difference(&found.folders).cloned().collect();
        for folder in made.iter().rev() {
            if files::remove_if_empty(folder) {
                receipt.folders.remove(folder);
            }
        }
        self.forget_missing_folders();
        self.save()
    }

    /// `uninstall` has no use for a folder that we made if its parent is gone too.
    pub fn forget_missing_folders(&mut self) {
        let is_within_ours = |folder: &Path| folder.parent().is_some_and(|parent| self.saved.folders.contains(parent));
        self.receipt.folders.retain(|folder| files::exists(folder) || !is_within_ours(folder));
    }
}
