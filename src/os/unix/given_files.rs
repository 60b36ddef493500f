//! Reads the files of `-c` and `-k`. They are often in `/tmp`, where anyone could have put one.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use crate::base::problem::refusal;
use crate::base::text;
use crate::os::env;

/// The real path of the folder or archive that `option` names.
pub fn open_origin(given: &Path, option: &str) -> Result<PathBuf> {
    if given.to_string_lossy().contains("://") {
        return Err(refusal(format!("{option} cannot read from a URL"), "download it first, and give the folder"));
    }
    let unreadable = |error| text::unreadable(&format!("{option} {}", given.display()), &error);
    let given: PathBuf = given.components().collect();
    let origin = fs::canonicalize(&given).map_err(unreadable)?;
    for path in [&given, &origin] {
        check_owner(path, &fs::symlink_metadata(path).map_err(unreadable)?)?;
    }
    Ok(origin)
}

pub fn names_in(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = fs::read_dir(folder).map_err(|error| text::unreadable(&folder.display().to_string(), &error))?;
    Ok(entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}

/// Reads a file within `origin`, unless another user could have put it there.
pub fn read_trusted(origin: &Path, path: &Path) -> Result<Rc<[u8]>> {
    for step in path.ancestors().take_while(|step| *step != origin) {
        check_owner(step, &fs::symlink_metadata(step)?)?;
    }
    let name = path.display().to_string();
    let real = fs::canonicalize(path)?;
    if !real.starts_with(origin) {
        return Err(refusal(
            format!("{name} is a symbolic link out of {}", origin.display()),
            "put the file itself there",
        ));
    }
    // The open file is judged, so it cannot be swapped after the check; and a pipe cannot make us wait.
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(&real)?;
    let metadata = file.metadata()?;
    check_owner(path, &metadata)?;
    let anyone_may_add = fs::metadata(origin)?.mode() & 0o002 != 0;
    if !metadata.is_file() || (anyone_may_add && metadata.nlink() > 1) {
        return Err(refusal(format!("{name} is a hard link or a special file"), "put a plain copy there"));
    }
    Ok(text::read_limited(file, &name)?.into())
}

fn check_owner(path: &Path, metadata: &Metadata) -> Result<()> {
    let sudo_caller = ["SUDO_UID", "PKEXEC_UID"].into_iter().find_map(|name| env::variable(name)?.parse().ok());
    if [Some(0), Some(nix::unistd::geteuid().as_raw()), sudo_caller].contains(&Some(metadata.uid())) {
        return Ok(());
    }
    let message = format!(
        "{} belongs to user {}, who is neither root nor the caller, and could have planted it",
        path.display(),
        metadata.uid()
    );
    Err(refusal(message, "remove it; or check it, and give it to root with chown"))
}
