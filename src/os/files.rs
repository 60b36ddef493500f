//! Files. Every error names its path, and no write can be left half done: it is made beside its target, synced, and
//! then renamed.

use std::fs::TryLockError;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
pub use fs_err::File;

use super::removal::replace;
pub use super::removal::{copy, remove, remove_if_empty};
use super::system::file_system;
pub use super::system::file_system::{IGNORES_CASE, open_private, rename, set_access, sync_all_under, unzip};
use super::system::pinning::pin;
use crate::model::access::Access;

pub fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

pub fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// Unlike `is_folder`, this follows a link.
pub fn leads_to_folder(path: &Path) -> bool {
    path.is_dir()
}

pub fn leads_to_file(path: &Path) -> bool {
    path.is_file()
}

/// Whether a folder on the way to `path` is closed to this user.
pub fn is_hidden(path: &Path) -> bool {
    path.try_exists().is_err()
}

pub fn length(path: &Path) -> io::Result<u64> {
    Ok(fs::metadata(path)?.len())
}

pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    File::open(path.as_ref())
}

pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// The last `limit` bytes of a file, as text. Empty if there is no such file.
pub fn tail(path: &Path, limit: u64) -> Result<String> {
    // A log may be set to a device or a pipe, which has no end to read.
    if !path.is_file() {
        return Ok(String::new());
    }
    tail_of(open(path)?.into_file(), limit).with_context(|| format!("could not read {}", path.display()))
}

pub fn tail_of(mut file: std::fs::File, limit: u64) -> io::Result<String> {
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(limit)))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// For scratch files, which need not survive a crash.
pub fn create(path: &Path) -> io::Result<File> {
    File::create(path)
}

pub fn open_to_append(path: &Path) -> io::Result<File> {
    file_system::private_options().append(true).create(true).open(path)
}

pub fn write(path: &Path, access: Access, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let before = fs::metadata(path).ok().filter(|_| access == Access::AsBefore);
    replace(path, |draft| {
        let mut file = file_system::create_draft(draft, access)?;
        fill(&mut file)?;
        file_system::finish_draft(&file, access, before)?;
        Ok(file.sync_all()?)
    })
}

pub fn write_bytes(path: &Path, access: Access, bytes: &[u8]) -> Result<()> {
    write(path, access, |file| Ok(file.write_all(bytes)?))
}

/// Makes one folder, whose parent is there.
pub fn make_folder(path: &Path, access: Access) -> Result<()> {
    let made = pin(path).and_then(|pinned| file_system::make_folder(&pinned.path, access));
    made.with_context(|| format!("could not make {}", path.display()))
}

/// Makes a folder and those above it, open to everyone.
pub fn make_folders(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// It goes when it is dropped.
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        let _ = remove(&self.0);
    }
}

/// Its name cannot be guessed, so it is safe in a folder that others share.
pub fn private_folder_in(folder: &Path) -> Result<TemporaryFolder> {
    let path = folder.join(format!("minion-bootstrap.{}", hex::encode(super::random::bytes::<6>()?)));
    let made = file_system::make_folder(&path, Access::Owner);
    made.with_context(|| format!("could not make a scratch folder in {}", folder.display()))?;
    Ok(TemporaryFolder(path))
}

pub fn link(path: &Path, target: &Path) -> Result<()> {
    replace(path, |draft| Ok(file_system::link(target, draft)?))
}

/// Whether a process holds the `LockFile` at `path`.
pub fn is_locked(path: &Path) -> bool {
    open(path).is_ok_and(|file| matches!(file.file().try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Puts all that was written to the file systems of these paths on disk, whoever wrote it.
pub fn sync_file_systems(paths: &[PathBuf]) -> Result<()> {
    let folders = paths.iter().filter_map(|path| path.ancestors().find(|folder| leads_to_folder(folder)));
    let mut synced = Vec::new();
    for folder in folders {
        let (file_system, _) = file_system::identity(folder)?;
        if !synced.contains(&file_system) {
            sync_all_under(folder).with_context(|| format!("could not sync {} to disk", folder.display()))?;
            synced.push(file_system);
        }
    }
    Ok(())
}

/// A file that one process at a time can hold, with one line of text in it.
pub struct LockFile(File);

impl LockFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        make_folders(path.parent().unwrap_or(path))?;
        Ok(Self(file_system::private_options().read(true).write(true).create(true).truncate(false).open(path)?))
    }

    /// False while another process holds it.
    pub fn try_lock(&self) -> Result<bool> {
        match self.0.file().try_lock() {
            Err(TryLockError::WouldBlock) => Ok(false),
            other => other.map(|()| true).with_context(|| format!("could not lock {}", self.0.path().display())),
        }
    }

    pub fn line(&self) -> io::Result<String> {
        // Windows lets no other handle read a locked file.
        Ok(tail_of(self.0.file().try_clone()?, u64::MAX)?.trim().into())
    }

    /// One write of a fixed width, so that a kill cannot leave half a line.
    pub fn set_line(&self, line: &str) -> io::Result<()> {
        let mut file = self.0.file();
        file.rewind()?;
        file.write_all(format!("{line:<40}\n").as_bytes())
    }
}
