//! The full log of a run, which root alone may read.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::os::clock::{self, Stopwatch};
use crate::os::files::{self, File};

/// A log that has grown past this is moved to `.1`.
const ROTATE_AT: u64 = 4 * 1024 * 1024;

#[derive(Default)]
pub struct Log {
    file: Option<(File, PathBuf)>,
    /// What was said before the log was opened.
    early: String,
}

pub fn stamp(start: Stopwatch) -> String {
    format!("[{:4.1}s] ", start.elapsed().as_secs_f64())
}

impl Log {
    pub fn open(&mut self, path: &Path) -> Result<()> {
        if self.file.is_some() {
            return Ok(());
        }
        let mut file = open_private(path).with_context(|| format!("could not open the log {}", path.display()))?;
        let (version, now) = (env!("CARGO_PKG_VERSION"), clock::now().strftime("%a, %d %b %Y %H:%M:%S GMT"));
        let _ = write!(file, "=== minion-bootstrap {version}, {now}\n{}", self.early);
        self.file = Some((file, path.into()));
        Ok(())
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(_, path)| path.as_path())
    }

    pub fn write(&mut self, start: Stopwatch, text: &str) {
        let lines: String = text.lines().map(|line| format!("{}{line}\n", stamp(start))).collect();
        match &mut self.file {
            Some((file, _)) => _ = file.write_all(lines.as_bytes()),
            None => self.early += &lines,
        }
    }
}

fn open_private(path: &Path) -> Result<File> {
    files::make_folders(path.parent().unwrap_or(path))?;
    if files::length(path).is_ok_and(|length| length > ROTATE_AT) {
        files::rename(path, &path.with_added_extension("1"))?;
    }
    files::open_private(path)
}
