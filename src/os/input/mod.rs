//! The one reader of whole files. No file can make it wait for ever, or fill the memory.
//!
//! A file that the caller names may be a pipe, and a fault in it is bad input. Any other has to be a regular file.

pub mod archive;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

use super::given_files;
use super::system::file_system;
use crate::base::problem::refusal;
use crate::base::text::{decode_input, read_at_most, read_limited, too_large, unreadable};
use crate::model::contents::Contents;

/// The YAML that we write for the largest input can be seven times its size.
pub const LARGEST_FILE: u64 = 128 * 1024 * 1024;
/// For a program to open the other end of a named pipe. It may then take as long as it needs.
const WAIT_FOR_WRITER: Duration = Duration::from_secs(3);

static HAS_READ_STANDARD_INPUT: AtomicBool = AtomicBool::new(false);

/// The error names the path. Its kind is `Unsupported` for a pipe or a device, and `FileTooLarge` past the limit.
pub fn regular_file(path: &Path) -> io::Result<Vec<u8>> {
    let read = || {
        // A link to it is the usual way to mask a file.
        if !fs::metadata(path)?.is_file() && fs::canonicalize(path).is_ok_and(|real| real == Path::new("/dev/null")) {
            return Ok(Vec::new());
        }
        let file = open_regular(path)?;
        if file.metadata()?.len() > LARGEST_FILE {
            return Err(too_large(LARGEST_FILE));
        }
        read_at_most(file, LARGEST_FILE)
    };
    read().map_err(|error| io::Error::new(error.kind(), format!("could not read {}: {error}", path.display())))
}

/// Fails if they are a file's, and that has changed since it was first read.
pub fn bytes_of(contents: &Contents) -> io::Result<Rc<[u8]>> {
    match contents {
        Contents::Bytes(bytes) => Ok(bytes.clone()),
        Contents::OfFile { path, .. } => match regular_file(path)? {
            bytes if contents.equals(&bytes) => Ok(bytes.into()),
            _ => Err(io::Error::other(format!("{} has changed during this run", path.display()))),
        },
    }
}

/// Looks before it opens, since opening a pipe waits, and opening a device may set it going.
pub fn open_regular(path: &Path) -> io::Result<File> {
    match fs::metadata(path)? {
        found if found.is_file() => File::open(path),
        found if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::new(ErrorKind::Unsupported, "it is a pipe, a socket or a device")),
    }
}

pub fn open(path: &Path) -> Result<File> {
    let opened = match open_regular(path) {
        Err(error) if error.kind() == ErrorKind::Unsupported => open_pipe(path),
        other => other,
    };
    opened.map_err(|error| unreadable(&path.display().to_string(), &error))
}

fn open_pipe(path: &Path) -> io::Result<File> {
    let ((sender, opened), path) = (mpsc::channel(), path.to_path_buf());
    std::thread::Builder::new().spawn(move || sender.send(File::open(path)))?;
    opened.recv_timeout(WAIT_FOR_WRITER).map_err(|_| io::Error::other("it is a pipe that no program writes to"))?
}

/// As `bytes`, for a file that tells root what to do. It is refused if another user could have written it.
pub fn trusted_bytes(path: &Path) -> Result<Vec<u8>> {
    let (file, name) = (fs_err::File::from_parts(open(path)?, path), path.display().to_string());
    let found = file.metadata()?;
    // A pipe with no name is the caller's own, whichever user the caller was before `sudo` or `su`.
    if found.is_file() || file_system::canonicalize(path).is_ok_and(|real| !real.starts_with("/dev")) {
        let (owner, mode) = file_system::ownership(&found);
        given_files::check_owner(path)?;
        if !given_files::is_behind_sudo(owner.user) {
            file_system::check_owner_of_open(&file, path)?;
        }
        // Many systems give each user a group of the same number, and a umask that lets that group write.
        let is_group_private = [0, owner.user].contains(&owner.group);
        if mode & if is_group_private { 0o002 } else { 0o022 } != 0 {
            return Err(refusal(format!("other users can write to {name}"), "check it, then run `chmod go-w` on it"));
        }
    }
    read_limited(file, &name)
}

/// For an input that is too large to keep in memory. It goes when it is closed.
pub fn nameless_file(folder: Option<&Path>) -> io::Result<fs_err::File> {
    let folder = folder.map_or_else(std::env::temp_dir, Into::into);
    Ok(fs_err::File::from_parts(tempfile::tempfile_in(&folder)?, folder))
}

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    read_limited(open(path)?, &path.display().to_string())
}

pub fn text(path: &Path) -> Result<String> {
    decode_input(&bytes(path)?, &path.display().to_string())
}

/// `name` is what messages call it.
pub fn standard_input(name: &str) -> Result<Vec<u8>> {
    HAS_READ_STANDARD_INPUT.store(true, Ordering::Relaxed);
    read_limited(std::io::stdin(), name)
}

pub fn has_read_standard_input() -> bool {
    HAS_READ_STANDARD_INPUT.load(Ordering::Relaxed)
}
