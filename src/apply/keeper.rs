//! Keeps the saved state on disk. Each copy, and the record of it, is made before the change that it is for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::layout::Layout;
use crate::model::receipt::Fact;
use crate::model::saved_state::{Outcome, SavedState};
use crate::os::{clock, files};

pub struct Keeper {
    pub state: SavedState,
    /// Whether `state` is on disk. A run that replaces nothing leaves the last change as it is.
    pub is_written: bool,
    /// False once the way back has begun, whose own steps must not be saved.
    pub is_saving: bool,
    /// What was on disk when the run began.
    found: Option<SavedState>,
    layout: Layout,
}

impl Keeper {
    pub fn new(host: &Host, state: SavedState) -> Self {
        let is_written = host.last_change.as_ref().is_some_and(|last| last.number == state.number);
        Self { state, is_written, is_saving: true, found: host.last_change.clone(), layout: host.layout.clone() }
    }

    fn folder(&self) -> PathBuf {
        self.layout.changes().join(self.state.number.to_string())
    }

    /// Saves what these actions are about to replace.
    pub fn save_before(&mut self, actions: &[Action], scratch: &Path) -> Result<()> {
        if !self.is_saving {
            return Ok(());
        }
        let mut has_news = false;
        for action in actions {
            has_news |= match action {
                // `Keep` only says that something else will change a path, which is then no file of the configuration.
                Action::Keep(_) => false,
                Action::Restore(path) => self.save_file(path)?,
                Action::Note(Fact::RestartsOwed(daemons)) => {
                    self.state.before.affected.extend(daemons.iter().map(|(daemon, _)| *daemon));
                    self.is_written
                }
                Action::Note(Fact::InstallBegun { .. } | Fact::Pip(_)) => true,
                // A restart puts the changes of earlier runs in force, and has to be able to take those back.
                Action::AwaitDaemon(_) => self.state.earlier.is_some(),
                other => other
                    .tracked_path()
                    .filter(|path| !path.starts_with(scratch))
                    .map_or(Ok(false), |path| self.save_file(path))?,
            };
        }
        if has_news { self.write() } else { Ok(()) }
    }

    /// Carries out the actions that are about the saved state itself.
    pub fn perform(&mut self, action: &Action) -> Result<()> {
        match action {
            Action::SaveFile(path) => drop(self.save_file(path)?),
            Action::SaveTree(path) if !self.state.before.trees.contains_key(path) => {
                let copy = self.folder().join(format!("trees/{}", self.state.before.trees.len()));
                let copy = copy_if_there(path, copy, files::copy_sharing)?;
                self.state.before.trees.insert(path.clone(), copy);
            }
            Action::SavedPackages(folder) => self.state.before.package_files = Some(folder.clone()),
            Action::HandOver(watching) => self.state.watching = Some(watching.clone()),
            _ => (),
        }
        self.write()
    }

    /// Returns whether the path is new to the state.
    fn save_file(&mut self, path: &Path) -> Result<bool> {
        if self.state.before.files.contains_key(path) {
            return Ok(false);
        }
        // By number, since a copy under its own path could lead through a saved link to the original.
        let name =
            format!("files/{}-{}", self.state.before.files.len(), path.file_name().unwrap_or_default().display());
        let copy = copy_if_there(path, self.folder().join(&name[..name.floor_char_boundary(200)]), files::copy)?;
        self.state.before.files.insert(path.into(), copy);
        Ok(true)
    }

    pub fn write(&mut self) -> Result<()> {
        self.is_written = true;
        write(&self.layout, &self.state)
    }

    /// Records the outcome, and removes the copies that no way back leads to any more.
    pub fn decide(&mut self, outcome: Outcome, cause: Option<String>, host: &Host) -> Result<()> {
        if !self.is_written {
            return Ok(());
        }
        if outcome == Outcome::Kept {
            self.state.after = Some(host.after_change(&self.state));
        }
        (self.state.outcome, self.state.cause, self.state.time) = (outcome, cause, clock::now());
        (self.state.watching, self.state.going_back) = (None, None);
        self.write()?;
        self.prune(Some(&self.state).filter(|_| outcome != Outcome::Reverted))
    }

    /// For a run that has undone all that it did: the last change is again the one before it.
    pub fn discard(&mut self) -> Result<()> {
        let found = self.found.clone();
        if found.as_ref().is_some_and(SavedState::is_undecided) {
            return Ok(());
        }
        match &found {
            Some(found) if self.is_written => write(&self.layout, found)?,
            None => files::remove(&self.layout.last_change())?,
            Some(_) => (),
        }
        self.is_written = false;

        self.prune(found.as_ref())
    }

    fn prune(&self, needed: Option<&SavedState>) -> Result<()> {
        let copies: Vec<&PathBuf> = needed
            .iter()
            .flat_map(|state| state.earlier.iter().chain([&state.before]))
            .flat_map(|before| before.copies())
            .collect();
        if !files::exists(&self.layout.changes()) {
            return Ok(());
        }
        for folder in files::list(&self.layout.changes())? {
            if !copies.iter().any(|copy| copy.starts_with(&folder)) {
                files::remove(&folder)?;
            }
        }
        files::remove_if_empty(&self.layout.changes());
        Ok(())
    }
}

fn write(layout: &Layout, state: &SavedState) -> Result<()> {
    files::write_bytes(&layout.last_change(), Access::Owner, (serde_json::to_string_pretty(state)? + "\n").as_bytes())
}

fn copy_if_there(path: &Path, copy: PathBuf, make: fn(&Path, &Path) -> Result<()>) -> Result<Option<PathBuf>> {
    if !files::exists(path) {
        return Ok(None);
    }
    files::make_folders(copy.parent().unwrap_or(&copy))?;
    make(path, &copy).with_context(|| format!("could not save a copy of {}", path.display()))?;
    Ok(Some(copy))
}
