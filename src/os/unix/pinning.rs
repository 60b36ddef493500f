//! Keeps a daemon's user from leading root's writes out of that user's own folders.
//!
//! Such a user can put a link in the place of a folder at any moment, so no look beforehand is enough. We open the
//! folder, see where that has led, and then work through the open handle, which no later link can move.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::RwLock;

/// Those of the daemons that never run as root. Only systemd names any, so `/proc` is there if one is.
static USERS: RwLock<Vec<u32>> = RwLock::new(Vec::new());

pub fn distrust(users: Vec<u32>) {
    *USERS.write().unwrap() = users;
}

/// Stands for a path for as long as it lives.
pub struct Pinned {
    pub path: PathBuf,
    _folder: Option<File>,
}

pub fn pin(path: &Path) -> io::Result<Pinned> {
    pin_against(&USERS.read().unwrap(), path)
}

fn pin_against(users: &[u32], path: &Path) -> io::Result<Pinned> {
    // The outermost owner counts, since only root can change the way to that folder.
    let user_above = |path: &Path| {
        let owners = path.ancestors().filter_map(|folder| Some(fs::metadata(folder).ok()?.uid()));
        owners.filter(|owner| users.contains(owner)).last()
    };
    let place = path.parent().zip(path.file_name()).filter(|_| !users.is_empty());
    let Some((parent, name, user)) = place.and_then(|(parent, name)| Some((parent, name, user_above(parent)?))) else {
        return Ok(Pinned { path: path.into(), _folder: None });
    };
    let folder = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(parent)?;
    let handle = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
    let real = fs::read_link(&handle)?;
    if user_above(&real) != Some(user) {
        let (parent, real) = (parent.display(), real.display());
        return Err(io::Error::other(format!("a link in a folder of user {user} leads {parent} to {real}")));
    }
    Ok(Pinned { path: handle.join(name), _folder: Some(folder) })
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_folder_that_becomes_a_link_is_refused_and_one_that_is_pinned_stays_what_it_was() {
        let top = tempfile::tempdir_in("/tmp").unwrap();
        let (own, keys) = (top.path().join("own"), top.path().join("own/keys"));
        fs::create_dir_all(&keys).unwrap();
        // Root is never distrusted, and so hands the folder to someone who can be.
        _ = std::os::unix::fs::chown(&own, Some(4711), None);
        let users = [fs::metadata(&own).unwrap().uid()];

        let pinned = pin_against(&users, &keys.join("web1")).unwrap();
        fs::rename(&keys, own.join("moved")).unwrap();
        symlink("/usr", &keys).unwrap();

        fs::write(&pinned.path, "key").unwrap();
        assert!(own.join("moved/web1").exists());
        let error = pin_against(&users, &keys.join("web1")).err().unwrap();
        assert!(error.to_string().ends_with("own/keys to /usr"), "{error}");
        symlink("moved", own.join("within")).unwrap();
        let within = pin_against(&users, &own.join("within/web1")).unwrap();
        assert_eq!(fs::read(&within.path).unwrap(), b"key");
    }
}
