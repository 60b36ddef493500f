//! Keeps the receipt on disk, and a copy of whatever we replace. Both are saved before the change that they record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::checksum::sha256;
use crate::base::path::within;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::layout::Layout;
use crate::model::receipt::Receipt;
use crate::os::Disk;
use crate::os::{clock, files};

pub struct Ledger {
    pub receipt: Receipt,
    saved: Receipt,
    path: PathBuf,
    /// This run's folder for what it replaces.
    kept: PathBuf,
    touched: Vec<Touched>,
    seen: BTreeSet<PathBuf>,
}

/// A path that this run has tracked, as the run found it.
struct Touched {
    path: PathBuf,
    copy: Option<PathBuf>,
    /// No earlier run had tracked it.
    first: bool,
    written: Option<String>,
    linked: Option<PathBuf>,
}

impl Ledger {
    pub fn new(receipt: &Receipt, layout: &Layout) -> Self {
        let now = clock::now().as_second();
        let kept = (now..)
            .map(|name| layout.state().join("kept").join(name.to_string()))
            .find(|folder| !files::exists(folder))
            .unwrap_or_default();
        Self {
            receipt: receipt.clone(),
            saved: receipt.clone(),
            path: layout.receipt(),
            kept,
            touched: Vec::new(),
            seen: BTreeSet::new(),
        }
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

    /// Copies what is at `path` now. The caller saves the receipt before it changes anything.
    pub fn track(&mut self, path: &Path) -> Result<()> {
        // After a crash within the step, neither the old digest nor the new one could be relied on.
        let (written, linked) = (self.receipt.written.remove(path), self.receipt.linked.remove(path));
        if !self.seen.insert(path.into()) {
            return Ok(());
        }
        let copy = self.keep(path)?;
        let first = !self.receipt.originals.contains_key(path);
        self.receipt.originals.entry(path.into()).or_insert(copy.clone());
        self.touched.push(Touched { path: path.into(), copy, first, written, linked });
        Ok(())
    }

    /// Records what the tracked ones among `actions`, which have all been done, have left on disk.
    pub fn note_written(&mut self, actions: &[Action]) {
        let receipt = &mut self.receipt;
        for action in actions {
            let Some(path) = action.tracked_path().filter(|path| receipt.originals.contains_key(*path)) else {
                continue;
            };
            receipt.written.remove(path);
            receipt.linked.remove(path);
            match action {
                Action::Write(file) => _ = receipt.written.insert(path.into(), sha256(&file.contents)),
                Action::Link { target, .. } => _ = receipt.linked.insert(path.into(), target.clone()),
                _ => (),
            }
        }
    }

    fn keep(&self, path: &Path) -> Result<Option<PathBuf>> {
        if !files::exists(path) {
            return Ok(None);
        }
        // The copy is filed under the real path. Otherwise its path could lead through a kept link to the original.
        let copy = within(&self.kept, Disk::new(true).real_place(path));
        // It is there already if this run has kept a folder above it.
        if !files::exists(&copy) {
            self.make_own_folder()?;
            files::make_folders(copy.parent().unwrap_or(&copy))?;
            files::copy(path, &copy).with_context(|| format!("could not keep a copy of {}", path.display()))?;
        }
        Ok(Some(copy))
    }

    /// Makes a folder and those above it, and records the ones that were not there.
    pub fn make_folder(&mut self, path: &Path, access: Access, scratch: &Path) -> Result<()> {
        let missing: Vec<&Path> = path.ancestors().take_while(|folder| !files::exists(folder)).collect();
        if !missing.is_empty() && !path.starts_with(scratch) {
            self.receipt.folders.extend(missing.iter().map(PathBuf::from));
            self.save()?;
        }
        for folder in missing.into_iter().rev() {
            files::make_folder(folder, if folder == path { access } else { Access::Everyone })?;
        }
        Ok(())
    }

    pub fn restore(&mut self, path: &Path) -> Result<()> {
        let Some(original) = self.receipt.originals.get(path).cloned() else { return Ok(()) };
        // Someone may have edited the file since we wrote it.
        if files::leads_to_file(path) {
            self.keep(path)?;
        }
        put_back(path, original.as_deref())?;
        self.receipt.forget(path);
        self.save()
    }

    /// Returns every path that this run has tracked to how this run found it.
    pub fn undo(&mut self) -> Result<()> {
        while let Some(Touched { path, copy, first, written, linked }) = self.touched.pop() {
            put_back(&path, copy.as_deref())?;
            if first {
                self.receipt.originals.remove(&path);
            }
            self.receipt.written.remove(&path);
            self.receipt.linked.remove(&path);
            self.receipt.written.extend(written.map(|digest| (path.clone(), digest)));
            self.receipt.linked.extend(linked.map(|target| (path, target)));
        }
        self.seen.clear();
        let removed: Vec<PathBuf> =
            self.receipt.folders.iter().rev().filter(|folder| files::remove_if_empty(folder)).cloned().collect();
        self.receipt.folders.retain(|folder| !removed.contains(folder));
        self.save()
    }
}

fn put_back(path: &Path, copy: Option<&Path>) -> Result<()> {
    let Some(copy) = copy else { return Ok(files::remove(path)?) };
    files::make_folders(path.parent().unwrap_or(path))?;
    if files::is_folder(copy) && files::is_folder(path) { files::refill(copy, path) } else { files::copy(copy, path) }
}
