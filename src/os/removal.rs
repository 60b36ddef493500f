//! Removes and replaces files and trees, for every feature.
//!
//! Nothing here follows a link within a tree or enters a mount, and a read-only folder is no obstacle. Which entries of
//! a folder are ours is for `Host::sweep` to say.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;

use super::system::file_system::{self, rename, sync_all_under};
use super::system::pinning::pin;

fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// The place that `entry` would have in `folder`.
fn moved_to(folder: &Path, entry: &Path) -> PathBuf {
    folder.join(entry.file_name().unwrap_or_default())
}

/// The folder that `path` is or links to. Anything else stands for itself.
fn folder_behind(path: &Path) -> io::Result<PathBuf> {
    if path.is_dir() && !is_folder(path) { file_system::canonicalize(path) } else { Ok(path.into()) }
}

/// The mount points at and below `folder`, spelled from `folder` on. If `folder` itself is a link, it is followed.
pub fn mounts_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(real) = file_system::canonicalize(folder) else { return Vec::new() };
    let spelled = |mount: PathBuf| Some(folder.iter().chain(mount.strip_prefix(&real).ok()?).collect());
    file_system::mount_points(&real).into_iter().filter_map(spelled).collect()
}

fn refuse_mounts_in(path: &Path) -> io::Result<()> {
    let mounts = if is_folder(path) { mounts_in(path) } else { Vec::new() };
    match mounts.first() {
        Some(mount) => Err(io::Error::other(format!("{} is a mount point, and we remove none", mount.display()))),
        None => Ok(()),
    }
}

/// Removes a file, a link or a tree, if it is there. A tree that holds a mount is an error, and stays whole.
pub fn remove(path: &Path) -> io::Result<()> {
    refuse_mounts_in(path)?;
    match pin(path).and_then(|pinned| remove_pinned(&pinned.path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

fn remove_pinned(path: &Path) -> io::Result<()> {
    let attempt = || if is_folder(path) { file_system::remove_tree(path) } else { file_system::remove_file(path) };
    match attempt() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => despite_modes(path, attempt),
        other => other,
    }
}

/// Opens the folders in `path` for good, and the one that holds it for the attempt alone.
fn despite_modes(path: &Path, attempt: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let mut closed = vec![path.to_path_buf()];
    while let Some(folder) = closed.pop() {
        if is_folder(&folder) && file_system::open_to_its_owner(&folder).is_ok() {
            closed.extend(list(&folder)?);
        }
    }
    let parent = path.parent().unwrap_or(path);
    let before = file_system::open_to_its_owner(parent);
    let outcome = attempt();
    before.map_or(Ok(()), |before| fs::set_permissions(parent, before)).and(outcome)
}

/// Returns whether the folder is gone. A link, a mount point and a folder that holds anything stay.
pub fn remove_if_empty(folder: &Path) -> bool {
    is_folder(folder) && pin(folder).and_then(|pinned| fs::remove_dir(&pinned.path)).is_ok()
}

/// Where the next version of `path` is built. The name is always the same, so crashes do not pile up drafts.
fn draft_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{}.minion-bootstrap", &name[..name.floor_char_boundary(200)]))
}

/// Has `make` build a file or a tree at the path that it is given, and then puts that in the place of `path`.
pub fn replace(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let pinned = pin(path)?;
    with_draft(&pinned.path, |draft| make(draft).and_then(|()| Ok(swap_in(draft, &pinned.path)?)))
}

fn with_draft(path: &Path, work: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let draft = draft_of(path);
    remove(&draft)?;
    work(&draft).inspect_err(|_| _ = remove(&draft))
}

/// What is at `place` goes only once `new` stands there: in one step, where the system can exchange two paths.
fn swap_in(new: &Path, place: &Path) -> io::Result<()> {
    // Only a file can be renamed over a file, and nothing over a tree.
    if !exists(place) || !(is_folder(place) || is_folder(new)) {
        return rename(new, place);
    }
    refuse_mounts_in(place)?;
    if file_system::exchange(new, place)? {
        return remove(new);
    }
    let old = new.with_added_extension("old");
    remove(&old)?;
    match rename(place, &old) {
        // An overlay cannot rename a folder of its lower layer.
        Err(error) if error.kind() == ErrorKind::CrossesDevices => remove(place)?,
        other => other?,
    }
    rename(new, place).inspect_err(|_| _ = rename(&old, place))?;
    remove(&old)
}

/// Moves the tree `new` to `place`. If that is a link to a folder, or a mount point, it stays one. So do the entries
/// that `kept` names in it, which are in `place` at every moment.
pub fn replace_tree(new: &Path, place: &Path, kept: &[PathBuf]) -> Result<()> {
    let place = &folder_behind(place)?;
    let kept: Vec<PathBuf> = kept.iter().map(|entry| moved_to(place, entry)).collect();
    let mounts = if is_folder(place) { mounts_in(place) } else { Vec::new() };
    let is_in_the_way = |mount: &&PathBuf| *mount != place && !kept.iter().any(|entry| mount.starts_with(entry));
    if let Some(mount) = mounts.iter().find(is_in_the_way) {
        bail!("{} is a mount point, and we replace none", mount.display());
    }
    if mounts.is_empty() && kept.is_empty() {
        return Ok(swap_in(new, place)?);
    }
    if !mounts.is_empty() || !exchange_keeping(new, place, &kept)? {
        replace_entries(new, place, &kept)?;
    }
    Ok(remove(new)?)
}

/// False if the system cannot exchange the two.
fn exchange_keeping(new: &Path, place: &Path, kept: &[PathBuf]) -> Result<bool> {
    for entry in kept {
        remove(&moved_to(new, entry))?;
        copy_tree(entry, &moved_to(new, entry), &[], share_file)?;
    }
    sync_all_under(new)?;
    if !file_system::exchange(new, place)? {
        return Ok(false);
    }
    // The copies stand in for a moment only: the originals have their labels, access lists and sockets.
    for entry in kept.iter().filter(|entry| is_folder(entry)) {
        file_system::exchange(&moved_to(new, entry), entry)?;
    }
    Ok(true)
}

/// For a folder that cannot be swapped as a whole. After a crash it has to be done again.
fn replace_entries(new: &Path, place: &Path, kept: &[PathBuf]) -> Result<()> {
    let mut coming: Vec<PathBuf> = list(new)?.iter().map(|entry| moved_to(place, entry)).collect();
    coming.retain(|entry| !kept.contains(entry));
    let mut going = list(place)?;
    going.retain(|entry| !kept.contains(entry) && !coming.contains(entry));
    // All of it is on the folder's file system first, so that a full disk leaves the old tree whole.
    let arrive = |entry: &PathBuf| {
        remove(&draft_of(entry))?;
        copy_tree(&moved_to(new, entry), &draft_of(entry), &[], share_file)
    };
    let arrived = coming.iter().try_for_each(arrive).and_then(|()| Ok(sync_all_under(place)?));
    arrived.inspect_err(|_| coming.iter().for_each(|entry| _ = remove(&draft_of(entry))))?;
    coming.iter().try_for_each(|entry| swap_in(&draft_of(entry), entry))?;
    Ok(going.iter().try_for_each(|entry| remove(entry))?)
}

/// Copies a file, a link or a tree over `to`. A mount within the tree is left out.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let mounts = if is_folder(from) { mounts_in(from) } else { Vec::new() };
    replace(to, |draft| copy_tree(from, draft, &mounts, copy_file))
}

/// Makes the folder `to` a copy of the folder `from`, by `replace_tree`, and with hard links where it can. That is safe
/// for trees whose files are replaced and never edited, and costs neither time nor space. The entries that `others`
/// names, in either folder, are neither copied nor replaced.
pub fn copy_sharing(from: &Path, to: &Path, others: &[PathBuf]) -> Result<()> {
    if !from.is_dir() {
        return copy(from, to);
    }
    let (from, to) = (&folder_behind(from)?, &folder_behind(to)?);
    let mut left_out = mounts_in(from);
    left_out.extend(others.iter().map(|entry| moved_to(from, entry)));
    let kept: Vec<PathBuf> = others.iter().map(|entry| moved_to(to, entry)).filter(|entry| exists(entry)).collect();
    with_draft(to, |draft| {
        copy_tree(from, draft, &left_out, share_file)?;
        sync_all_under(draft)?;
        replace_tree(draft, to, &kept)
    })
}

/// Gives `folder` whatever it lacks of its earlier copy `from`. Salt's packages give files to their user, so its folders
/// and its unchanged files get their owners back too.
pub fn fill_in(from: &Path, folder: &Path) -> Result<()> {
    let mut mounts = mounts_in(folder);
    mounts.retain(|mount| mount != folder);
    fill_in_beside(from, folder, &mounts)
}

fn fill_in_beside(from: &Path, folder: &Path, mounts: &[PathBuf]) -> Result<()> {
    file_system::open_to_its_owner(folder)?;
    for entry in list(from)? {
        let place = moved_to(folder, &entry);
        if !exists(&place) {
            copy(&entry, &place)?;
        } else if mounts.contains(&place) {
            continue;
        } else if is_folder(&entry) && is_folder(&place) {
            fill_in_beside(&entry, &place, mounts)?;
        } else if have_same_contents(&entry, &place)? {
            file_system::copy_owner(&fs::metadata(&entry)?, &place)?;
        }
    }
    finish_folder(&fs::metadata(from)?, folder)
}

fn have_same_contents(one: &Path, other: &Path) -> io::Result<bool> {
    let (first, second) = (fs::symlink_metadata(one)?, fs::symlink_metadata(other)?);
    Ok(first.is_file() && second.is_file() && first.len() == second.len() && fs::read(one)? == fs::read(other)?)
}

type CopyFile = fn(&Path, &Path) -> Result<()>;

fn share_file(from: &Path, to: &Path) -> Result<()> {
    Ok(file_system::share(from, to)?)
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to)?;
    let copy = file_system::open_to_sync(to)?;
    copy.file().set_modified(fs::metadata(from)?.modified()?)?;
    Ok(copy.sync_all()?)
}

fn copy_tree(from: &Path, to: &Path, left_out: &[PathBuf], copy_file: CopyFile) -> Result<()> {
    let original = fs::symlink_metadata(from)?;
    if original.is_dir() {
        fs::create_dir_all(to)?;
        for entry in list(from)?.iter().filter(|entry| !left_out.contains(entry)) {
            copy_tree(entry, &moved_to(to, entry), left_out, copy_file)?;
        }
        // Last, since the mode may forbid writing.
        return finish_folder(&original, to);
    }
    if original.is_symlink() {
        file_system::link(&fs::read_link(from)?, to)?;
    } else if original.is_file() {
        copy_file(from, to)?;
    } else {
        return Ok(());
    }
    Ok(file_system::copy_owner(&original, to)?)
}

fn finish_folder(original: &Metadata, folder: &Path) -> Result<()> {
    fs::set_permissions(folder, original.permissions())?;
    Ok(file_system::copy_owner(original, folder)?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{MetadataExt, symlink};

    use super::*;

    /// Each file holds its own name.
    fn folder_with(files: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for name in files {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), name).unwrap();
        }
        root
    }

    /// Each file as `path=contents`.
    fn contents(root: &Path) -> Vec<String> {
        let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter().map(Result::unwrap);
        let shown = |path: &Path| {
            format!("{}={}", path.strip_prefix(root).unwrap().display(), fs::read_to_string(path).unwrap())
        };
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| shown(entry.path())).collect()
    }

    #[test]
    fn a_tree_goes_without_what_its_links_lead_to() {
        let root = folder_with(&["tree/file", "theirs/file"]);
        symlink("../theirs", root.path().join("tree/link")).unwrap();
        remove(&root.path().join("tree")).unwrap();
        assert_eq!(contents(root.path()), ["theirs/file=theirs/file"]);
    }

    #[test]
    fn a_replaced_tree_keeps_the_link_to_it_and_the_very_entries_that_were_named() {
        type Replace = fn(&Path, &Path, &[PathBuf]) -> Result<()>;
        let one_by_one: Replace = |new, place, kept| replace_entries(new, place, kept).and_then(|()| Ok(remove(new)?));
        for replace in [replace_tree, one_by_one] {
            let root = folder_with(&["disk/bin/old", "disk/gone", "disk/.ssh/key", "new/bin/new", "new/.ssh/other"]);
            let [new, place, kept] = ["new", "place", "place/.ssh"].map(|name| root.path().join(name));
            symlink("disk", &place).unwrap();
            let inode = kept.metadata().unwrap().ino();

            replace(&new, &place, std::slice::from_ref(&kept)).unwrap();

            assert_eq!(contents(root.path()), ["disk/.ssh/key=disk/.ssh/key", "disk/bin/new=new/bin/new"]);
            assert!(place.is_symlink() && kept.metadata().unwrap().ino() == inode);
        }
    }

    #[test]
    fn a_replacement_that_fails_leaves_the_old_tree_and_no_draft() {
        let root = folder_with(&["tree/file"]);
        let half_made = |draft: &Path| fs::create_dir(draft).map_err(Into::into).and_then(|()| bail!("no space"));
        assert!(replace(&root.path().join("tree"), half_made).is_err());
        assert_eq!(list(root.path()).unwrap().len(), 1);
        assert_eq!(contents(root.path()), ["tree/file=tree/file"]);
    }

    #[test]
    fn filling_in_adds_what_is_missing_and_replaces_nothing() {
        let root = folder_with(&["copy/a/lost", "copy/a/edited", "now/a/edited", "now/new"]);
        fill_in(&root.path().join("copy"), &root.path().join("now")).unwrap();
        assert_eq!(contents(&root.path().join("now")), ["a/edited=now/a/edited", "a/lost=copy/a/lost", "new=now/new"]);
    }
}
