//! Reads the files that a caller names. A fault in one is bad input, not a failure of the run.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use crate::base::text::{decode_input, read_limited, unreadable};

static HAS_READ_STANDARD_INPUT: AtomicBool = AtomicBool::new(false);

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
    HAS_READ_STANDARD_INPUT.store(true, Ordering::Relaxed);
    read_limited(std::io::stdin(), name)
}

pub fn has_read_standard_input() -> bool {
    HAS_READ_STANDARD_INPUT.load(Ordering::Relaxed)
}
