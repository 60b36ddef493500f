//! Reads the folders of `--states` and `--pillar`. States run as root, so the rules for the files of `-c` hold here.

use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::given_files;
use super::system::file_system;
use crate::base::problem::{Problem, refusal};
use crate::base::text::unreadable;
use crate::model::states::{Tree, TreeFile};

const MOST_ENTRIES: usize = 10_000;
const MOST_BYTES: usize = 256 * 1024 * 1024;

/// A link within the folder is read as what it leads to.
pub fn read(given: &Path, option: &str) -> Result<Tree> {
    let origin = given_files::open_origin(given, option)?;
    let name = format!("{option} {}", given.display());
    if !origin.is_dir() {
        return Err(refusal(format!("{name} is not a folder"), "give the folder that holds the .sls files"));
    }
    let is_history = |entry: &walkdir::DirEntry| [".git", ".hg", ".svn"].iter().any(|name| entry.file_name() == *name);
    let walk = WalkDir::new(&origin).min_depth(1).follow_links(true).sort_by_file_name();
    let (mut files, mut bytes) = (Vec::new(), 0);
    for (count, entry) in walk.into_iter().filter_entry(|entry| !is_history(entry)).enumerate() {
        let entry = entry.map_err(|error| unreadable(&name, &error))?;
        if !entry.file_type().is_dir() {
            let file = read_file(&origin, &entry)
                .map_err(|error| if Problem::within(&error).is_some() { error } else { unreadable(&name, &error) })?;
            bytes += file.contents.len();
            files.push(file);
        }
        if count >= MOST_ENTRIES || bytes > MOST_BYTES {
            let message = format!("{name} is over the limit of 10,000 files and folders, or of 256 MiB");
            return Err(refusal(message, "leave bulky files out, and have the states download them"));
        }
    }
    if files.is_empty() {
        return Err(refusal(format!("{name} holds no file"), "give the folder that holds the .sls files"));
    }
    Ok(Tree { origin, files })
}

fn read_file(origin: &Path, entry: &walkdir::DirEntry) -> Result<TreeFile> {
    let path = entry.path();
    // The receipt, which is JSON, has to name it.
    if path.to_str().is_none() {
        return Err(refusal(format!("the name of {} is not UTF-8", path.display()), "rename it"));
    }
    Ok(TreeFile {
        name: path.strip_prefix(origin)?.into(),
        contents: given_files::read_trusted(origin, path)?,
        is_program: file_system::is_program(&fs_err::metadata(path)?),
    })
}
