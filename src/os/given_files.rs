//! Reads the files of `-c` and `-k`. They are often in `/tmp`, where anyone could have put one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::system::file_system;
use super::{Account, env};
use crate::base::problem::refusal;
use crate::base::text;

/// Numbers from here on are those of people, and lower ones those of services.
const FIRST_LOGIN_USER: u32 = 1000;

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
        check_owner(path).or_else(|error| excuse(&origin, path, error))?;
    }
    Ok(origin)
}

pub fn names_in(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = fs::read_dir(folder).map_err(|error| text::unreadable(&folder.display().to_string(), &error))?;
    Ok(entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}

/// Reads a file within `origin`, unless another user could have put it there.
pub fn read_trusted(origin: &Path, path: &Path) -> Result<Rc<[u8]>> {
    let path = &key_behind_link(path);
    for step in path.ancestors().take_while(|step| *step != origin) {
        check_owner(step).or_else(|error| excuse(origin, step, error))?;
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
    file_system::check_owner_of_open(&file, path).or_else(|error| {
        let owner = file_system::ownership(&file.metadata()?).0.user;
        if is_behind_sudo(owner) { Ok(()) } else { excuse(origin, &real, error) }
    })?;
    if !file.metadata()?.is_file() || file_system::may_be_planted_link(&file, origin)? {
        return Err(refusal(format!("{name} is a hard link or a special file"), "put a plain copy there"));
    }
    Ok(text::read_limited(file, &name)?.into())
}

/// Whether the folder is a copy of `/etc/salt`, or of a master's `pki` folder. In one that anyone can write to, such
/// as `/tmp`, folders of these names may be another program's.
pub fn is_backup(origin: &Path) -> bool {
    let holds = |name: &str| origin.join(name).is_dir();
    let is_pki = holds("minions") && fs::symlink_metadata(origin.join("master.pem")).is_ok();
    let is_ours = |name| !is_shared(origin) || check_owner(&origin.join(name)).is_ok();
    (is_pki && is_ours("minions")) || ((holds("pki/master") || holds("pki/minion")) && is_ours("pki"))
}

/// A master of 3008 links `master.pem` to a file beside it, by a full path that still leads into `/etc/salt`.
fn key_behind_link(path: &Path) -> PathBuf {
    let is_key = path.extension().is_some_and(|end| end == "pem" || end == "pub");
    let target = fs::read_link(path).ok().filter(|target| is_key && target.has_root());
    let beside = target.and_then(|target| Some(path.with_file_name(target.file_name()?)));
    beside.filter(|beside| fs::symlink_metadata(beside).is_ok()).unwrap_or_else(|| path.into())
}

/// Refuses what belongs to a user who is neither root nor the caller. A link is judged itself.
pub fn check_owner(path: &Path) -> Result<()> {
    file_system::check_owner(path)
        .or_else(|error| if owner(path).is_some_and(is_behind_sudo) { Ok(()) } else { Err(error) })
}

fn owner(path: &Path) -> Option<u32> {
    fs::symlink_metadata(path).ok().map(|found| file_system::ownership(&found).0.user)
}

fn is_shared(folder: &Path) -> bool {
    fs::metadata(folder).is_ok_and(|found| file_system::ownership(&found).1 & 0o002 != 0)
}

/// A backup keeps the number that the user `salt` had on the old host. That is no sign of planting, if only root or
/// the caller could have put the backup where it is.
fn excuse(origin: &Path, path: &Path, error: anyhow::Error) -> Result<()> {
    let is_nobodys_login = |user: u32| {
        user != 0 && (user < FIRST_LOGIN_USER || Account::named(&user.to_string()).is_ok_and(|found| found.is_none()))
    };
    let mut foreign = path.ancestors().take_while(|step| check_owner(step).is_err());
    let container = path.ancestors().find(|step| check_owner(step).is_ok());
    let is_excused = is_backup(origin)
        && container.is_some_and(|folder| !is_shared(folder))
        && foreign.all(|step| owner(step).is_some_and(is_nobodys_login));
    if is_excused { Ok(()) } else { Err(error) }
}

/// Whether this user ran the outer `sudo`, where one runs inside another and so names root as its caller. Only Linux
/// shows the variables of the processes above us.
pub(super) fn is_behind_sudo(user: u32) -> bool {
    if env::variable("SUDO_UID").as_deref() != Some("0") {
        return false;
    }
    let field = |process: &str, file: &str, name: &str| {
        let text = fs::read(format!("/proc/{process}/{file}")).ok()?;
        let separator = if file == "environ" { '\0' } else { '\n' };
        String::from_utf8_lossy(&text)
            .split(separator)
            .find_map(|line| Some(line.strip_prefix(name)?.trim().to_string()))
    };
    let above = std::iter::successors(Some("self".to_string()), |process| field(process, "status", "PPid:"));
    let mut callers = above.filter_map(|process| field(&process, "environ", "SUDO_UID="));
    callers.find(|caller| caller != "0") == Some(user.to_string())
}
