//! Reads the files of `-c` and `-k`. They are often in `/tmp`, where anyone could have put one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::system::file_system::{self, check_owner};
use crate::base::problem::refusal;
use crate::base::text;

/// The real path of the folder or archive that `option` names.
pub fn open_origin(given: &Path, option: &str) -> Result<PathBuf> {
    if given.to_string_lossy().contains("://") {
        return Err(refusal(format!("{option} cannot read from a URL"), "download it first, and give the folder"));
    }
    let unreadable = |error| text::unreadable(&format!("{option} {}", given.display()), &error);
    let given: PathBuf = given.components().collect();
    fs::metadata(&given).map_err(unreadable)?;
    let origin = file_system::canonicalize(&given).map_err(unreadable)?;
    for path in [&given, &origin] {
        check_owner(path)?;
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
        check_owner(step)?;
    }
    let name = path.display().to_string();
    let real = file_system::canonicalize(path)?;
    if !real.starts_with(origin) {
        return Err(refusal(
            format!("{name} is a symbolic link out of {}", origin.display()),
            "put the file itself there",
        ));
    }
    // The open file is judged, so it cannot be swapped after the check.
    let file = file_system::open_itself(&real)?;
    file_system::check_owner_of_open(&file, path)?;
    if !file.metadata()?.is_file() || file_system::may_be_planted_link(&file, origin)? {
        return Err(refusal(format!("{name} is a hard link or a special file"), "put a plain copy there"));
    }
    Ok(text::read_limited(file, &name)?.into())
}
