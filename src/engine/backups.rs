//! The one store of backups. A path is copied once in a run, before the run first changes it.
//!
//! The receipt, the snapshot and a withdrawn run all point at the same copy. What someone else wrote goes under `kept`,
//! and stays. What we wrote ourselves goes with the change's snapshot, and is pruned with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::path::within;
use crate::host::ownership::salt_folder::{self, Origin};
use crate::model::layout::Layout;
use crate::os::{Disk, clock, files, removal};

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Us,
    Others,
}

pub struct Backups {
    /// This run's folders, for what others wrote and for what we did.
    lasting: PathBuf,
    passing: PathBuf,
    /// `None` where nothing was there.
    made: BTreeMap<PathBuf, Option<PathBuf>>,
}

impl Backups {
    /// Until a change begins, what we wrote ourselves is needed only for as long as the run lasts.
    pub fn new(layout: &Layout, scratch: &Path) -> Self {
        Self { lasting: free_folder_in(&layout.kept()), passing: scratch.join("backups"), made: BTreeMap::new() }
    }

    pub fn use_change_folder(&mut self, folder: &Path) {
        if !self.passing.starts_with(folder) {
            self.passing = free_folder_in(folder);
        }
    }

    /// Returns the copy of what this run found at `path`.
    pub fn back_up(&mut self, path: &Path, author: impl FnOnce() -> Author) -> Result<Option<PathBuf>> {
        if let Some(made) = self.made.get(path) {
            return Ok(made.clone());
        }
        let mut backup = None;
        if files::exists(path) {
            let folder = if author() == Author::Us { &self.passing } else { &self.lasting };
            // Under the real path. Otherwise the copy's path could lead through a copied link to the original.
            let copy = within(folder, Disk::new(true).real_place(path));
            // It is there already if this run has backed up a folder above it.
            if !files::exists(&copy) {
                files::make_folders(copy.parent().unwrap_or(&copy))?;
                files::copy(path, &copy).with_context(|| format!("could not back up {}", path.display()))?;
            }
            backup = Some(copy);
        }
        self.made.insert(path.into(), backup.clone());
        Ok(backup)
    }

    /// For Salt's own folders, whose files are replaced and never edited. What others have put beside Salt is left out,
    /// and a folder that holds nothing else counts as absent.
    pub fn back_up_tree(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        let disk = Disk::new(true);
        let has_lost_salt = || salt_folder::entries_from(&disk, path, &[Origin::Salt]).is_empty();
        if !files::exists(path) || (!salt_folder::is_salt_pips(path) && has_lost_salt()) {
            return Ok(None);
        }
        let trees = self.passing.join("trees");
        files::make_folders(&trees)?;
        let copy = free_folder_in(&trees);
        removal::copy_sharing(path, &copy, &salt_folder::others_beside_salt(&disk, path))
            .with_context(|| format!("could not back up {}", path.display()))?;
        Ok(Some(copy))
    }

    /// Returns every path that this run has backed up to how the run found it.
    pub fn put_all_back(&mut self) -> Result<()> {
        while let Some((path, backup)) = self.made.pop_last() {
            // A write that has failed leaves its file as it was, in a place that may take no write at all.
            let (disk, is_there) = (Disk::new(true), files::exists(&path));
            let is_as_found = |backup: &PathBuf| disk.read(backup).is_some_and(|then| Some(then) == disk.read(&path));
            if backup.as_ref().map_or(is_there, |backup| !is_as_found(backup)) {
                put_back(&path, backup.as_deref())?;
            }
        }
        Ok(())
    }
}

/// Named after the time.
fn free_folder_in(parent: &Path) -> PathBuf {
    let names = (clock::now().as_second()..).map(|name| parent.join(name.to_string()));
    names.into_iter().find(|folder| !files::exists(folder)).unwrap_or_default()
}

/// A folder that is still there loses nothing: it gets back what it lacks.
pub fn put_back(path: &Path, backup: Option<&Path>) -> Result<()> {
    let Some(copy) = backup else { return Ok(files::remove(path)?) };
    files::make_folders(path.parent().unwrap_or(path))?;
    if files::is_folder(copy) && files::is_folder(path) {
        removal::fill_in(copy, path)
    } else {
        files::copy(copy, path)
    }
}
