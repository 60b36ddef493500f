//! Finds files as Python's `glob.glob` does, on the disk as a plan leaves it.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::os::{Disk, files};

/// The characters that make a path a pattern.
pub const WILDCARDS: [char; 3] = ['*', '?', '['];

/// In the order in which Salt reads them.
pub fn matching(disk: &Disk, pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern.components() {
        found = found.iter().flat_map(|folder| entries_matching(disk, folder, part)).collect();
    }
    found.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    found
}

fn entries_matching(disk: &Disk, folder: &Path, part: Component) -> Vec<PathBuf> {
    let name = part.as_os_str().to_string_lossy();
    match part {
        // Planned files are known by paths without `..`.
        Component::ParentDir => vec![disk.behind_link(folder).parent().unwrap_or(folder).into()],
        Component::Normal(_) if name.contains(WILDCARDS) => {
            let Some(pattern) = compile(&name) else { return Vec::new() };
            let options = MatchOptions {
                require_literal_leading_dot: true,
                case_sensitive: !files::IGNORES_CASE,
                ..MatchOptions::new()
            };
            let mut entries = disk.list(folder);
            entries.retain(|path| {
                let entry = path.file_name().unwrap_or_default().to_string_lossy();
                pattern.matches_with(&entry, options) && (name.starts_with('.') || !entry.starts_with('.'))
            });
            entries
        }
        Component::Normal(_) if !disk.exists(folder.join(part)) => Vec::new(),
        _ => vec![folder.join(part)],
    }
}

/// To Python, `**` is one `*`, and a `[` that is never closed stands for itself.
fn compile(name: &str) -> Option<Pattern> {
    let mut characters: Vec<char> = name.chars().collect();
    characters.dedup_by(|one, other| (*one, *other) == ('*', '*'));
    let name = String::from_iter(characters);
    Pattern::new(&name).or_else(|_| Pattern::new(&name.replace('[', "[[]"))).ok()
}
