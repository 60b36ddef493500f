//! Runs a command that may take any time, and passes on what it says while it runs.

use std::fs::File;

use anyhow::Result;

use super::clock::Stopwatch;
use super::programs::{self, Ended};
use super::system::children;
use super::{files, signals};
use crate::model::command::Command;

/// How much of the end of standard error is kept.
const ERROR_TAIL: u64 = 64 * 1024;

/// `each_line` gets the lines of standard error as they come. The command keeps the caller's language settings.
pub fn run(command: &Command, mut each_line: impl FnMut(&str)) -> Result<Ended> {
    let (stdout, stderr) = (children::output_file()?, children::output_file()?);
    let mut child = programs::spawn(command, Some((&stdout, &stderr)))?;
    let (start, mut lines) = (Stopwatch::start(), Lines { file: &stderr, read: 0, unfinished: Vec::new() });
    let status = loop {
        let status = child.try_wait()?;
        lines.pass_on(&mut each_line)?;
        if let Some(status) = status {
            break status;
        }
        if let Err(interruption) = signals::check() {
            programs::end(&mut child)?;
            return Err(interruption);
        }
        start.pause();
    };
    let (stdout, stderr) = (files::tail_of(stdout, u64::MAX)?, files::tail_of(stderr, ERROR_TAIL)?);
    Ok(Ended { status, timed_out: false, stdout, stderr })
}

struct Lines<'a> {
    file: &'a File,
    read: u64,
    unfinished: Vec<u8>,
}

impl Lines<'_> {
    fn pass_on(&mut self, each_line: &mut impl FnMut(&str)) -> Result<()> {
        loop {
            let bytes = children::read_output(self.file, self.read..self.read + 8192)?;
            if bytes.is_empty() {
                return Ok(());
            }
            self.read += bytes.len() as u64;
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                self.unfinished.extend(piece);
                if piece.ends_with(b"\n") {
                    each_line(String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).trim_end());
                }
            }
        }
    }
}
