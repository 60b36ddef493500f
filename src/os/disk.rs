//! A read-only view of the host's files, as they are or as a plan would leave them.
//!
//! A file that cannot be read is not a file that is absent. The view remembers its first failed look, and `check`
//! returns it; no plan is carried out, and no verdict given, before `check` has passed.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use fs_err as fs;
use jiff::Timestamp;

use super::system::file_system;
use super::{Account, accounts, input};
use crate::base::problem::{Problem, Status};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::contents::Contents;

#[derive(Clone, Copy, PartialEq)]
struct Ownership {
    user: u32,
    group: u32,
    mode: u32,
}

#[derive(Clone, Default)]
pub struct Disk {
    /// Without this, the disk holds the planned files alone.
    real: bool,
    /// `None` is a file that will be gone.
    planned: BTreeMap<PathBuf, Option<Contents>>,
    /// Who may read the planned files, all of which root writes.
    planned_access: BTreeMap<PathBuf, Access>,
    /// Shared by every view that is made from this one.
    failed_look: Rc<OnceCell<Problem>>,
}

impl Disk {
    pub fn new(real: bool) -> Self {
        Self { real, ..Self::default() }
    }

    pub fn check(&self) -> Result<()> {
        self.failed_look.get().map_or(Ok(()), |problem| Err(problem.clone().into()))
    }

    /// For after a package's scripts, which may give any of the planned files to another user.
    pub fn forget_planned_access(&mut self) {
        self.planned_access.clear();
    }

    pub fn after<'a>(&self, actions: impl IntoIterator<Item = &'a Action>) -> Self {
        let mut disk = self.clone();
        disk.foresee(actions);
        disk
    }

    /// As `after`, without a copy of all that is planned so far.
    pub fn foresee<'a>(&mut self, actions: impl IntoIterator<Item = &'a Action>) {
        for action in actions {
            match action {
                Action::Write(file) | Action::WriteUntracked(file) => {
                    self.planned_access.insert(file.path.clone(), file.access);
                    self.planned.insert(file.path.clone(), Some(file.contents.clone()))
                }
                Action::RemoveTracked(path) | Action::Remove(path) => {
                    let from_it_on = self.planned.range(path.clone()..).map(|(planned, _)| planned.clone());
                    let within: Vec<PathBuf> = from_it_on.take_while(|planned| planned.starts_with(path)).collect();
                    self.planned.extend(within.into_iter().map(|planned| (planned, None)));
                    self.planned.insert(path.clone(), None)
                }
                Action::Copy { from, to } => {
                    // The copy is made without this view, so a file that it cannot hold, such as an installer, is no fault.
                    let is_plain = |found: std::fs::Metadata| found.is_file() && found.len() <= input::LARGEST_FILE;
                    let can_hold =
                        self.planned.contains_key(from) || self.look(|| fs::metadata(from)).is_some_and(is_plain);
                    let contents = if can_hold { self.read(from) } else { None };
                    self.planned.insert(to.clone(), Some(Contents::Bytes(contents.unwrap_or_default())))
                }
                _ => None,
            };
        }
    }

    /// Whether `action` would leave everything as it already is.
    pub fn reflects(&self, action: &Action) -> bool {
        match action {
            Action::Write(file) | Action::WriteUntracked(file) => {
                self.inspect(&file.path, |now| file.contents.equals(now)) == Some(true)
            }
            Action::Link { path, target } => self.link_target(path).as_ref() == Some(target),
            Action::RemoveTracked(path) | Action::Remove(path) | Action::RemoveIfEmpty(path) => !self.exists(path),
            Action::MakeFolder { path, .. } => self.exists(path),
            Action::SetAccess { path, owner, group_of, access, is_folder } => {
                let account = |name| Account::named(name).inspect_err(|error| self.note_failure(error)).ok().flatten();
                self.ownership(path).is_some_and(|now| {
                    account(owner).zip(account(group_of)).is_some_and(|(owner, member)| {
                        now == Ownership { user: owner.user, group: member.group, mode: access.mode(*is_folder) }
                    })
                })
            }
            _ => false,
        }
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Option<Rc<[u8]>> {
        match self.planned.get(path.as_ref()) {
            Some(planned) => input::bytes_of(planned.as_ref()?).inspect_err(|error| self.note_failure(error)).ok(),
            None => self.look(|| input::regular_file(path.as_ref())).map(Rc::from),
        }
    }

    /// As `read`, without a second copy of what may be a large file.
    pub fn inspect<T>(&self, path: &Path, inspect: impl FnOnce(&[u8]) -> T) -> Option<T> {
        match self.planned.get(path) {
            Some(_) => self.read(path).as_deref().map(inspect),
            None => self.look(|| input::regular_file(path)).as_deref().map(inspect),
        }
    }

    pub fn text(&self, path: impl AsRef<Path>) -> Option<String> {
        self.read(path).map(|bytes| crate::base::text::decode(&bytes).0)
    }

    /// True for a dangling link too.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        match self.planned.get(path) {
            Some(planned) => planned.is_some(),
            None => self.look(|| fs::symlink_metadata(path)).is_some() || self.planned_under(path).next().is_some(),
        }
    }

    /// A folder's entries, sorted.
    pub fn list(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let folder = folder.as_ref();
        if matches!(self.planned.get(folder), Some(None)) {
            return self.planned_under(folder).collect();
        }
        let there = self.look(|| super::files::list(folder)).into_iter().flatten();
        let all: BTreeSet<PathBuf> = there.chain(self.planned_under(folder)).collect();
        all.into_iter().filter(|path| !matches!(self.planned.get(path), Some(None))).collect()
    }

    pub fn link_target(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.look(|| fs::symlink_metadata(path.as_ref())).filter(|found| found.is_symlink())?;
        self.look(|| fs::read_link(path.as_ref()))
    }

    /// What a link leads to in the end. Any other path stands for itself.
    pub fn behind_link(&self, path: &Path) -> PathBuf {
        self.link_target(path)
            .and_then(|_| self.look(|| file_system::canonicalize(path)))
            .unwrap_or_else(|| path.into())
    }

    /// Where an entry really is: no folder above it is a link, though it may be one itself.
    pub fn real_place(&self, path: &Path) -> PathBuf {
        let folder = path.parent().and_then(|folder| self.look(|| file_system::canonicalize(folder)));
        folder.zip(path.file_name()).map_or_else(|| path.into(), |(folder, name)| folder.join(name))
    }

    /// It sees through mounts as well as links.
    pub fn is_same_file(&self, one: &Path, other: &Path) -> bool {
        let identity = |path| self.look(|| file_system::identity(path));
        identity(one).is_some_and(|one| Some(one) == identity(other))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.look(|| fs::metadata(path)).is_some_and(|found| found.is_dir())
            || self.planned_under(path).next().is_some()
    }

    /// Whether it is a link that leads to nothing, and that no plan replaces.
    pub fn is_dangling(&self, path: &Path) -> bool {
        !self.planned.contains_key(path) && self.link_target(path).is_some() && self.ownership(path).is_none()
    }

    /// A user's number.
    pub fn owner(&self, path: &Path) -> Option<u32> {
        self.ownership(path).map(|ownership| ownership.user)
    }

    pub fn has_access(&self, path: &Path, access: Access) -> bool {
        self.ownership(path).is_some_and(|now| now.mode == access.mode(self.is_folder(path)))
    }

    pub fn modified_at(&self, path: &Path) -> Option<Timestamp> {
        self.look(|| fs::metadata(path)?.modified())?.try_into().ok()
    }

    /// `None` where the file system does not keep it.
    pub fn created_at(&self, path: &Path) -> Option<Timestamp> {
        self.look(|| fs::metadata(path))?.created().ok()?.try_into().ok()
    }

    /// When its contents, name or owner last changed. Unlike the time of modification, `cp -p` cannot set this back.
    pub fn changed_at(&self, path: &Path) -> Option<Timestamp> {
        file_system::changed_at(&self.look(|| fs::metadata(path))?)
    }

    fn ownership(&self, path: &Path) -> Option<Ownership> {
        if self.planned.contains_key(path) {
            return self.planned_access.get(path).map(|access| Ownership {
                user: 0,
                group: 0,
                mode: access.mode(false),
            });
        }
        let (Account { user, group }, mode) = file_system::ownership(&self.look(|| fs::metadata(path))?);
        Some(Ownership { user, group, mode })
    }

    fn planned_under<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        let below = self.planned.range(folder.to_path_buf()..).take_while(move |(path, _)| path.starts_with(folder));
        below
            .filter(|(_, contents)| contents.is_some())
            .filter_map(move |(path, _)| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?)))
    }

    fn look<T>(&self, read: impl FnOnce() -> io::Result<T>) -> Option<T> {
        let error = match self.real.then(read)? {
            Ok(found) => return Some(found),
            Err(error) => error,
        };
        match error.kind() {
            // There is nothing of the kind that was asked for: no file, no folder or no link.
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory | ErrorKind::InvalidInput => (),
            // Any user may ask for a dry run, which then warns that files are hidden.
            ErrorKind::PermissionDenied if !accounts::we_are_root() => (),
            ErrorKind::Unsupported | ErrorKind::FileTooLarge => {
                let hint = "remove that file, or the setting that names it, then run the same command again";
                self.failed_look.get_or_init(|| Problem::new(Status::Refused, error.to_string()).hint(hint));
            }
            _ => self.note_failure(&error),
        }
        None
    }

    fn note_failure(&self, error: &impl std::fmt::Display) {
        let hint = "make that file readable or remove it, then run the same command again";
        self.failed_look.get_or_init(|| Problem::failed(error.to_string()).hint(hint));
    }
}
