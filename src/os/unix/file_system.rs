//! Modes, owners and links.

use std::ffi::{CStr, CString, OsString};
use std::fs::{DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fs_err as fs;
use fs_err::File;
use fs_err::os::unix::fs::{OpenOptionsExt, lchown, symlink};
pub use fs_err::{canonicalize, remove_dir_all as remove_tree, remove_file};
use jiff::Timestamp;

use super::accounts::{Account, we_are_root};
use super::pinning::pin;
use crate::base::problem::refusal;
use crate::model::access::Access;
use crate::os::env;

/// Whether Python's patterns for file names ignore case.
pub const IGNORES_CASE: bool = false;

/// A file that these options make is closed to other users.
pub fn private_options() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    options.mode(0o600);
    options
}

/// Opens a file of ours in a folder that anyone may write to, such as `/tmp`.
pub fn open_private(path: &Path) -> Result<File> {
    let file =
        private_options().append(true).create(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let found = file.metadata()?;
    if !found.is_file() || found.nlink() > 1 || found.uid() != nix::unistd::geteuid().as_raw() {
        return Err(refusal("another user's file is in its place", "remove it, or give another folder with -T"));
    }
    file.set_permissions(Permissions::from_mode(0o600))?;
    Ok(file)
}

/// Follows no link, and a pipe cannot make it wait.
pub fn open_itself(path: &Path) -> io::Result<File> {
    fs::OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

pub fn open_to_sync(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// It is closed to others until `finish_draft`.
pub fn create_draft(path: &Path, _access: Access) -> io::Result<File> {
    private_options().write(true).create_new(true).open(path)
}

/// `before` describes the file whose access it is to keep.
pub fn finish_draft(file: &File, access: Access, before: Option<Metadata>) -> io::Result<()> {
    file.set_permissions(before.map_or(Permissions::from_mode(access.mode(false)), |before| before.permissions()))
}

pub fn make_folder(path: &Path, access: Access) -> io::Result<()> {
    DirBuilder::new().mode(access.mode(true)).create(path)
}

pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    symlink(target, path)
}

pub fn share(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

pub fn copy_owner(original: &Metadata, copy: &Path) -> io::Result<()> {
    if we_are_root() { lchown(copy, Some(original.uid()), Some(original.gid())) } else { Ok(()) }
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    File::open(to.parent().unwrap_or(to))?.sync_all()
}

/// Swaps two paths in one step. False, with nothing done, where the system or the file system cannot.
pub fn exchange(one: &Path, other: &Path) -> io::Result<bool> {
    let [from, to] = [one, other].map(|path| CString::new(path.as_os_str().as_encoded_bytes()));
    if !exchange_paths(&from?, &to?) {
        return Ok(false);
    }
    File::open(other.parent().unwrap_or(other))?.sync_all().map(|()| true)
}

#[cfg(target_os = "linux")]
fn exchange_paths(one: &CStr, other: &CStr) -> bool {
    let (here, flags) = (libc::AT_FDCWD, libc::RENAME_EXCHANGE);
    // SAFETY: both paths end in a zero. Not every libc has a function for this call.
    unsafe { libc::syscall(libc::SYS_renameat2, here, one.as_ptr(), here, other.as_ptr(), flags) == 0 }
}

#[cfg(target_os = "macos")]
fn exchange_paths(one: &CStr, other: &CStr) -> bool {
    // SAFETY: both paths end in a zero.
    unsafe { libc::renamex_np(one.as_ptr(), other.as_ptr(), libc::RENAME_SWAP) == 0 }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange_paths(_one: &CStr, _other: &CStr) -> bool {
    false
}

/// The mount points at and below `folder`, a path without links.
pub fn mount_points(folder: &Path) -> Vec<PathBuf> {
    // Only Linux's table shows a bind mount within one file system.
    if let Ok(table) = std::fs::read("/proc/self/mountinfo") {
        return mount_points_in(&table).filter(|mount| mount.starts_with(folder)).collect();
    }
    let device = |path: &Path| fs::metadata(path).map(|found| found.dev()).ok();
    let outer = device(folder.parent().unwrap_or(folder));
    let is_mount = |path: &Path| device(path) != if path == folder { outer } else { device(folder) };
    let entries = walkdir::WalkDir::new(folder).same_file_system(true).into_iter().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
    folders.filter(|path| is_mount(path)).collect()
}

/// The fifth word of each line, in which a backslash and three octal digits stand for a byte.
fn mount_points_in(table: &[u8]) -> impl Iterator<Item = PathBuf> {
    let unescaped = |word: &[u8]| {
        let mut pieces = word.split(|byte| *byte == b'\\');
        let mut path = pieces.next()?.to_vec();
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(3)?;
            path.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?);
            path.extend(rest);
        }
        Some(OsString::from_vec(path).into())
    };
    table.split(|byte| *byte == b'\n').filter_map(move |line| unescaped(line.split(|byte| *byte == b' ').nth(4)?))
}

/// Lets the owner of a folder change its entries. Returns the permissions that it had.
pub fn open_to_its_owner(folder: &Path) -> io::Result<Permissions> {
    let before = fs::metadata(folder)?.permissions();
    if before.mode() & 0o700 != 0o700 {
        fs::set_permissions(folder, Permissions::from_mode(before.mode() | 0o700))?;
    }
    Ok(before)
}

/// Follows no link, since the daemon's user may own the folder and could have planted one.
pub fn set_access(path: &Path, owner: Account, access: Access) -> Result<()> {
    let pinned = pin(path)?;
    let file = open_itself(&pinned.path)?;
    file.set_permissions(Permissions::from_mode(access.mode(file.metadata()?.is_dir())))?;
    fchown(&file, Some(owner.user), Some(owner.group))
        .with_context(|| format!("could not change the owner of {}", path.display()))
}

/// Syncs everything on the file system that holds `folder`: far quicker, for thousands of files, than one by one.
pub fn sync_all_under(folder: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(nix::unistd::syncfs(File::open(folder)?)?);
    #[cfg(not(target_os = "linux"))]
    return File::open(folder).map(|_| nix::unistd::sync());
}

pub fn unzip(file: &Path, _into: &Path) -> Result<()> {
    bail!("{} is an archive for Windows", file.display())
}

/// The owner, the group and the mode.
pub fn ownership(found: &Metadata) -> (Account, u32) {
    (Account { user: found.uid(), group: found.gid() }, found.mode() & 0o7777)
}

/// The device and the inode, which see through bind mounts as well as links.
pub fn identity(path: &Path) -> io::Result<(u64, u64)> {
    fs::metadata(path).map(|found| (found.dev(), found.ino()))
}

pub fn changed_at(found: &Metadata) -> Option<Timestamp> {
    Timestamp::new(found.ctime(), found.ctime_nsec() as i32).ok()
}

/// Whether another user could have put this name for someone else's file into `folder`.
pub fn may_be_planted_link(file: &File, folder: &Path) -> io::Result<bool> {
    Ok(fs::metadata(folder)?.mode() & 0o002 != 0 && file.metadata()?.nlink() > 1)
}

/// Refuses what belongs to a user who is neither root nor the caller. A link is judged itself.
pub fn check_owner(path: &Path) -> Result<()> {
    check_user(path, fs::symlink_metadata(path)?.uid())
}

pub fn check_owner_of_open(file: &File, path: &Path) -> Result<()> {
    check_user(path, file.metadata()?.uid())
}

fn check_user(path: &Path, owner: u32) -> Result<()> {
    let sudo_caller = ["SUDO_UID", "PKEXEC_UID"].into_iter().find_map(|name| env::variable(name)?.parse().ok());
    if [Some(0), Some(nix::unistd::geteuid().as_raw()), sudo_caller].contains(&Some(owner)) {
        return Ok(());
    }
    let message = format!(
        "{} belongs to user {owner}, who is neither root nor the caller, and could have planted it",
        path.display()
    );
    Err(refusal(message, "remove it; or check it, and give it to root with chown"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_is_read_whatever_bytes_its_name_has() {
        let mut random = fastrand::Rng::with_seed(23);
        for _ in 0..2000 {
            let name: Vec<u8> = (0..random.usize(1..8)).map(|_| *random.choice(b"a047/ \t\n\\\xff").unwrap()).collect();
            let escaped = name.iter().flat_map(|&byte| match byte {
                b' ' | b'\t' | b'\n' | b'\\' => format!("\\{byte:03o}").into_bytes(),
                _ => vec![byte],
            });
            let table = [&b"36 35 98:0 /from "[..], &escaped.collect::<Vec<_>>(), b" rw - ext4 /dev/a rw\n"].concat();
            assert_eq!(mount_points_in(&table).map(OsString::from).collect::<Vec<_>>(), [OsString::from_vec(name)]);
        }
    }
}
