//! Under SELinux, a confined program such as `useradd` may write to its caller's pipe, but not to its caller's file.
//!
//! A pipe that we read ourselves would break under dpkg if we were killed. So `cat` reads it, in a session of its own.

use std::fs::File;
use std::io;
use std::process::{Child, Stdio};
use std::time::Duration;

use super::clock::Stopwatch;
use super::system::{children, machine};
use crate::model::command::Command;

/// A daemon that the program has started may hold the pipe open for good.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);

pub struct Relay {
    /// What the program is to write to. Without SELinux, that is the file itself.
    pub input: File,
    cat: Option<Child>,
}

impl Relay {
    pub fn to(file: &File) -> io::Result<Self> {
        if !machine::has_selinux() {
            return Ok(Self { input: file.try_clone()?, cat: None });
        }
        let ((reader, writer), mut cat) = (io::pipe()?, std::process::Command::new("cat"));
        cat.stdin(reader).stdout(file.try_clone()?).stderr(Stdio::null());
        Ok(Self { input: children::as_file(writer), cat: Some(children::spawn_detached(cat, &Command::new("cat"))?) })
    }

    /// Waits until what the program has written is in the file.
    pub fn finish(self) -> io::Result<()> {
        drop(self.input);
        let (Some(mut cat), start) = (self.cat, Stopwatch::start()) else { return Ok(()) };
        while cat.try_wait()?.is_none() && start.elapsed() < DRAIN_LIMIT {
            start.pause();
        }
        Ok(())
    }
}
