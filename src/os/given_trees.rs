//! Reads the folders of `--states`, `--formula` and `--pillar`. States run as root, so the rules for the files of
//! `-c` hold here.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::system::file_system;
use super::{files, given_files};
use crate::base::checksum::sha256;
use crate::base::problem::{Problem, refusal};
use crate::base::text::unreadable;
use crate::model::contents::Contents;
use crate::model::states::{Entry, Kind, Tree};

const MOST_ENTRIES: usize = 10_000;
const MOST_BYTES: usize = 256 * 1024 * 1024;
const HISTORY: [&str; 3] = [".git", ".hg", ".svn"];

/// A link stays a link if it would mean the same in a copy, or leads nowhere. Any other is read as what it leads to.
pub fn read(given: &Path, option: &str) -> Result<Tree> {
    let origin = given_files::open_origin(given, option)?;
    let label = format!("{option} {}", given.display());
    if !origin.is_dir() {
        return Err(refusal(format!("{label} is not a folder"), "give the folder that holds the .sls files"));
    }
    let mut reader = Reader { option, label: &label, entries: Vec::new(), bytes: 0, open_folders: Vec::new() };
    reader
        .read_folder(&origin, &origin, Path::new(""))
        .map_err(|error| if Problem::within(&error).is_some() { error } else { unreadable(&label, &error) })?;
    if reader.entries.iter().all(|entry| matches!(entry.kind, Kind::Folder)) {
        return Err(refusal(format!("{label} holds no file"), "give the folder that holds the .sls files"));
    }
    Ok(Tree { origin, entries: reader.entries, formulas: Vec::new() })
}

struct Reader<'a> {
    option: &'a str,
    label: &'a str,
    entries: Vec<Entry>,
    bytes: usize,
    /// The real paths of the folders that hold the entry in hand.
    open_folders: Vec<PathBuf>,
}

impl Reader<'_> {
    /// `root` is the real path of the given folder, or of the one that the last link out of it has led to.
    fn read_folder(&mut self, root: &Path, folder: &Path, name: &Path) -> Result<()> {
        self.open_folders.push(folder.into());
        let mut paths = files::list(folder)?;
        paths.sort();
        for path in paths.iter().filter(|path| !HISTORY.iter().any(|history| path.ends_with(history))) {
            // The receipt, which is JSON, has to name it.
            if path.to_str().is_none() {
                return Err(refusal(format!("the name of {} is not UTF-8", path.display()), "rename it"));
            }
            self.read_entry(root, path, name.join(path.strip_prefix(folder)?))?;
        }
        self.open_folders.pop();
        Ok(())
    }

    fn read_entry(&mut self, root: &Path, path: &Path, name: PathBuf) -> Result<()> {
        file_system::check_owner(path)?;
        let found = fs::symlink_metadata(path)?;
        if found.is_symlink() {
            self.read_link(root, path, name)
        } else if found.is_dir() {
            self.add(name.clone(), Kind::Folder)?;
            self.read_folder(root, path, &name)
        } else {
            let bytes = given_files::read_trusted(root, path)?;
            self.bytes += bytes.len();
            let contents = Contents::OfFile { path: path.into(), checksum: sha256(&bytes).into() };
            // The copy is root's, so it must not be setuid.
            self.add(name, Kind::File { contents, mode: file_system::ownership(&found).1 & 0o777 })
        }
    }

    fn read_link(&mut self, root: &Path, path: &Path, name: PathBuf) -> Result<()> {
        let target = fs::read_link(path)?;
        if target.to_str().is_none() {
            return Err(refusal(format!("the target of {} is not UTF-8", path.display()), "make the link anew"));
        }
        if !path.try_exists()? {
            return self.add(name, Kind::Link { target });
        }
        let real = given_files::open_origin(&path.with_file_name(&target), self.option)?;
        if self.open_folders.iter().any(|folder| folder.starts_with(&real)) {
            let message = format!("{} is a link to a folder that holds it, so the tree has no end", path.display());
            return Err(refusal(message, "remove the link"));
        }
        if stays_within(&target, path.strip_prefix(root)?.iter().count() - 1) {
            return self.add(name, Kind::Link { target });
        }
        let new_root = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
        self.read_entry(new_root, &real, name)
    }

    fn add(&mut self, name: PathBuf, kind: Kind) -> Result<()> {
        self.entries.push(Entry { name, kind });
        if self.entries.len() > MOST_ENTRIES || self.bytes > MOST_BYTES {
            let message = format!("{} is over the limit of 10,000 files and folders, or of 256 MiB", self.label);
            return Err(refusal(message, "leave bulky files out, and have the states download them"));
        }
        Ok(())
    }
}

/// Whether `target` goes up by `depth` folders at most, and from there only down.
fn stays_within(target: &Path, depth: usize) -> bool {
    let parts: Vec<Component> = target.components().filter(|part| *part != Component::CurDir).collect();
    let ups = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    ups <= depth && parts[ups..].iter().all(|part| matches!(part, Component::Normal(_)))
}
