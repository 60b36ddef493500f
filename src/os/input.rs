//! Reads the files that a caller names. A fault in one is bad input, not a failure of the run.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use crate::base::text::{decode_input, read_limited, unreadable};

pub fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| unreadable(&path.display().to_string(), &error))
}

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    read_limited(open(path)?, &path.display().to_string())
}

pub fn text(path: &Path) -> Result<String> {
    decode_input(&bytes(path)?, &path.display().to_string())
}

/// `name` is what messages call it.
pub fn standard_input(name: &str) -> Result<Vec<u8>> {
    read_limited(std::io::stdin(), name)
}
