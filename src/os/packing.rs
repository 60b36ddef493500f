//! Packs texts and the host's files into a tar in memory.

use std::io::{self, Write};
use std::path::Path;

/// Files are packed with their modes, and links are followed. The texts are for the owner alone.
pub fn tar<'a>(
    texts: impl IntoIterator<Item = (&'a str, &'a str)>,
    files: impl IntoIterator<Item = (&'a str, &'a Path)>,
    limit: usize,
) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(Bounded { bytes: Vec::new(), limit });
    builder.sparse(false);
    for (name, text) in texts {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o600);
        builder.append_data(&mut header, name, text.as_bytes())?;
    }
    for (name, path) in files {
        if path.is_dir() { builder.append_dir_all(name, path) } else { builder.append_path_with_name(path, name) }?;
    }
    Ok(builder.into_inner()?.bytes)
}

struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Bounded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + more.len() > self.limit {
            return Err(io::Error::other(format!("they are over the limit of {} MiB", self.limit >> 20)));
        }
        self.bytes.write(more)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
