//! A file that only the first of several processes gets to write.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use super::files;
use crate::model::access::Access;

/// Returns what the file holds afterwards: `word`, or the word of whoever was first.
pub fn settle(path: &Path, word: &str) -> Result<String> {
    let draft = path.with_extension(std::process::id().to_string());
    files::write_bytes(&draft, Access::Owner, word.as_bytes())?;
    // Unlike a rename, a link fails if the name is taken. No one can see the file before it is whole.
    let linked = fs_err::hard_link(&draft, path);
    files::remove(&draft)?;
    match linked {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(fs_err::read_to_string(path)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_word_stands() {
        let folder = tempfile::tempdir().unwrap();
        let words = ["first", "second"].map(|word| settle(&folder.path().join("decision"), word).unwrap());
        assert_eq!(words, ["first", "first"]);
    }
}
