//! Files on Windows. One that everyone may read takes its folder's access list; any other is born with a private one.

use std::fs::{Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};
use std::ptr::{null, null_mut};
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use dunce::canonicalize;
use fs_err as fs;
use fs_err::File;
use fs_err::os::windows::fs::OpenOptionsExt;
use jiff::Timestamp;
use windows_sys::Win32::Foundation::GENERIC_WRITE;
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, MOVEFILE_DELAY_UNTIL_REBOOT, MoveFileExW, READ_CONTROL,
};
use zip::ZipArchive;

use super::accounts::Account;
use super::raw::{owned, succeeded, wide};
use super::security::{Private, Security};
use crate::base::problem::refusal;
use crate::model::access::Access;
use crate::os::clock::Stopwatch;
use crate::os::{random, signals};

/// Whether Python's patterns for file names ignore case.
pub const IGNORES_CASE: bool = true;
/// How long a virus scanner may hold a file that was just written, or a process one after it has ended.
const IN_USE_LIMIT: Duration = Duration::from_secs(10);

/// For files within our own folder, which is private.
pub fn private_options() -> fs::OpenOptions {
    fs::OpenOptions::new()
}

/// Opens a file of ours in a folder that anyone may write to.
pub fn open_private(path: &Path) -> Result<File> {
    if fs::symlink_metadata(path).is_err() {
        create_draft(path, Access::Owner)?;
    }
    let file = fs::OpenOptions::new().read(true).append(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)?;
    let is_ours = Security::of(file.file())?.has_trusted_owner()?;
    if !is_ours || !file.metadata()?.is_file() || may_be_planted_link(&file, path)? {
        return Err(refusal("another user's file is in its place", "remove it, or give another folder with -T"));
    }
    Ok(file)
}

/// Follows no link.
pub fn open_itself(path: &Path) -> io::Result<File> {
    fs::OpenOptions::new().read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)
}

/// Windows syncs only what is open for writing, which a copy of a read-only key would refuse.
pub fn open_to_sync(path: &Path) -> io::Result<File> {
    make_writable(path);
    fs::OpenOptions::new().write(true).open(path)
}

fn is_public(access: Access) -> bool {
    matches!(access, Access::Everyone | Access::Program | Access::AsBefore)
}

pub fn create_draft(path: &Path, access: Access) -> io::Result<File> {
    if is_public(access) {
        return fs::OpenOptions::new().write(true).create_new(true).open(path);
    }
    let private = Private::new()?;
    // SAFETY: the path ends in a zero, and the descriptor outlives the call.
    let handle = unsafe {
        owned(CreateFileW(
            long_form(path)?.as_ptr(),
            GENERIC_WRITE,
            0,
            &private.attributes(),
            CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL,
            null_mut(),
        ))
    };
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("could not create {}: {error}", path.display()));
    Ok(File::from_parts(handle.map_err(named)?.into(), path))
}

/// A draft has had its access from the start.
pub fn finish_draft(_file: &File, _access: Access, _before: Option<Metadata>) -> io::Result<()> {
    Ok(())
}

pub fn make_folder(path: &Path, access: Access) -> io::Result<()> {
    if is_public(access) {
        return std::fs::create_dir(path);
    }
    let private = Private::new()?;
    // SAFETY: the path ends in a zero, and the descriptor outlives the call.
    succeeded(unsafe { CreateDirectoryW(long_form(path)?.as_ptr(), &private.attributes()) })
}

/// Any other form of a path may have 260 characters at most.
fn long_form(path: &Path) -> io::Result<Vec<u16>> {
    Ok(wide(fs::canonicalize(path.parent().unwrap_or(path))?.join(path.file_name().unwrap_or_default())))
}

pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    match path.with_file_name(target).is_dir() {
        true => fs::os::windows::fs::symlink_dir(target, path),
        false => fs::os::windows::fs::symlink_file(target, path),
    }
}

/// A hard link would share its access list too, and be in use whenever the original is.
pub fn share(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to).map(drop)
}

/// A copy belongs to whoever makes it, and takes the access list of its folder.
pub fn copy_owner(_original: &Metadata, _copy: &Path) -> io::Result<()> {
    Ok(())
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    make_writable(to);
    match fs::rename(from, to) {
        Err(_) if is_program_file(to) => move_aside(to).and_then(|()| fs::rename(from, to)),
        Err(_) => while_in_use(|| fs::rename(from, to)),
        renamed => renamed,
    }
}

/// Windows cannot swap two paths in one step.
pub fn exchange(_one: &Path, _other: &Path) -> io::Result<bool> {
    Ok(false)
}

/// A mounted volume is a junction, and so counts as a link.
pub fn mount_points(_folder: &Path) -> Vec<PathBuf> {
    Vec::new()
}

/// A folder's read-only attribute does not guard its entries.
pub fn open_to_its_owner(folder: &Path) -> io::Result<Permissions> {
    Ok(fs::metadata(folder)?.permissions())
}

pub fn remove_file(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.file_type().is_symlink_dir() {
        return fs::remove_dir(path);
    }
    make_writable(path);
    match fs::remove_file(path) {
        Err(_) if is_program_file(path) => move_aside(path),
        Err(_) => while_in_use(|| fs::remove_file(path)),
        removed => removed,
    }
}

pub fn remove_tree(path: &Path) -> io::Result<()> {
    while_in_use(|| fs::remove_dir_all(path))
}

fn while_in_use(attempt: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let start = Stopwatch::start();
    loop {
        match attempt() {
            Err(error) if error.kind() != ErrorKind::NotFound && start.elapsed() < IN_USE_LIMIT => start.pause(),
            outcome => return outcome,
        }
    }
}

fn is_program_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("exe")) && path.is_file()
}

/// A program that is running, such as this one, can be renamed but not removed. The next boot removes it.
fn move_aside(program: &Path) -> io::Result<()> {
    let aside = program.with_added_extension(hex::encode(random::bytes::<4>().map_err(io::Error::other)?) + ".old");
    fs::rename(program, &aside)?;
    // SAFETY: the path ends in a zero.
    succeeded(unsafe { MoveFileExW(wide(&aside).as_ptr(), null(), MOVEFILE_DELAY_UNTIL_REBOOT) })
}

/// Salt marks its private key read-only, which on Windows also forbids replacing and removing it.
#[allow(clippy::permissions_set_readonly_false, reason = "on Windows this only clears an attribute")]
fn make_writable(path: &Path) {
    if let Ok(found) = fs::symlink_metadata(path)
        && found.is_file()
        && found.permissions().readonly()
    {
        let mut permissions = found.permissions();
        permissions.set_readonly(false);
        // Whatever needed this fails next, and says why.
        let _ = fs::set_permissions(path, permissions);
    }
}

pub fn set_access(path: &Path, _owner: Account, _access: Access) -> Result<()> {
    bail!("{} cannot be given to a daemon's user on Windows", path.display())
}

/// Syncs the whole drive that holds `folder`, if we may: far quicker, for thousands of files, than one by one.
pub fn sync_all_under(folder: &Path) -> io::Result<()> {
    if let Some(Component::Prefix(drive)) = canonicalize(folder)?.components().next() {
        let volume = fs::OpenOptions::new().write(true).open(format!(r"\\.\{}", drive.as_os_str().display()));
        let _ = volume.and_then(|volume| volume.sync_all());
    }
    Ok(())
}

pub fn unzip(file: &Path, into: &Path) -> Result<()> {
    let mut archive =
        ZipArchive::new(io::BufReader::new(File::open(file)?)).context("the archive is not a whole .zip")?;
    for index in 0..archive.len() {
        signals::check()?;
        let mut entry = archive.by_index(index)?;
        let Some(path) = entry.enclosed_name().filter(|_| !entry.is_symlink()).map(|name| into.join(name)) else {
            bail!("an entry of the archive is a link, or would land outside its folder");
        };
        fs::create_dir_all(if entry.is_dir() { &path } else { path.parent().unwrap_or(into) })?;
        if !entry.is_dir() {
            io::copy(&mut entry, &mut File::create(path)?)?;
        }
    }
    Ok(sync_all_under(into)?)
}

/// As root's file would be on Unix. No plan for Windows sets an owner or a mode.
pub fn ownership(found: &Metadata) -> (Account, u32) {
    (Account { user: 0, group: 0 }, Access::Owner.mode(found.is_dir()))
}

/// The volume and the file's number on it.
pub fn identity(path: &Path) -> io::Result<(u64, u64)> {
    let file = fs::OpenOptions::new().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?;
    let found = winapi_util::file::information(file.file())?;
    Ok((found.volume_serial_number(), found.file_index()))
}

/// A copy keeps its original's time of modification, but has its own time of creation.
pub fn changed_at(found: &Metadata) -> Option<Timestamp> {
    found.created().ok()?.try_into().ok()
}

/// Whether this may be a name that another user has made for someone else's file. Most folders are open to them.
pub fn may_be_planted_link(file: &File, _folder: &Path) -> io::Result<bool> {
    Ok(winapi_util::file::information(file.file())?.number_of_links() > 1)
}

/// Of a file, a folder, or a link itself.
pub fn security_of(path: &Path) -> io::Result<Security> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    Security::of(fs::OpenOptions::new().access_mode(READ_CONTROL).custom_flags(flags).open(path)?.file())
}

/// Refuses what belongs to a user who is neither the system nor the caller. A link is judged itself.
pub fn check_owner(path: &Path) -> Result<()> {
    check_security(path, &security_of(path)?)
}

pub fn check_owner_of_open(file: &File, path: &Path) -> Result<()> {
    check_security(path, &Security::of(file.file())?)
}

pub fn check_security(path: &Path, security: &Security) -> Result<()> {
    if security.has_trusted_owner()? {
        return Ok(());
    }
    let (path, owner) = (path.display(), &security.owner);
    Err(refusal(
        format!(
            "{path} belongs to {owner}, who is not Administrators, SYSTEM or the caller, and could have planted it"
        ),
        format!("remove it; or check all that is in it, and take it over with `takeown /a /r /f \"{path}\"`"),
    ))
}
