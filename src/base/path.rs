//! Paths that are right on every system.

use std::path::{Component, Path, PathBuf};

/// `path` as it would lie within `folder`, with no root of its own. A drive becomes a folder named by its letter.
pub fn within(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut whole = folder.to_path_buf();
    for part in path.as_ref().components() {
        match part {
            Component::RootDir => (),
            Component::Prefix(drive) => whole.push(drive.as_os_str().to_string_lossy().replace([':', '\\', '?'], "")),
            other => whole.push(other),
        }
    }
    whole
}

/// Whether it begins as `C:` does. Only Windows itself would take that for a root.
pub fn has_drive(path: &Path) -> bool {
    matches!(path.as_os_str().as_encoded_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}
