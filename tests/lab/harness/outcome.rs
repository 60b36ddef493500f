//! How a command ended, and what a scenario may expect of it.

use std::fmt;
use std::panic::resume_unwind;
use std::process::Command;
use std::thread::{self, JoinHandle};

pub struct Outcome {
    pub(super) command: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A command that goes on while the scenario does something else.
pub struct Running(JoinHandle<Outcome>);

impl Running {
    pub(super) fn start(run: impl FnOnce() -> Outcome + Send + 'static) -> Self {
        Self(thread::spawn(run))
    }

    /// Has `check` look at the outcome at once, even if the scenario is busy. Its panic is raised by `wait`.
    pub(super) fn then(self, check: impl FnOnce(&Outcome) + Send + 'static) -> Self {
        Self(thread::spawn(move || {
            let outcome = self.wait();
            check(&outcome);
            outcome
        }))
    }

    pub fn has_ended(&self) -> bool {
        self.0.is_finished()
    }

    pub fn wait(self) -> Outcome {
        self.0.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Outcome {
    /// Runs a command on the machine itself.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("could not run {command:?}: {error}"));
        Self {
            command: format!("{command:?}"),
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(self.status == status, "expected status {status}\n{self}");
        self
    }

    /// Looks at standard output and standard error alike.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "did not expect {text:?}\n{self}");
        self
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Standard output, which must be one JSON document.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("expected JSON: {error}\n{self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nexited with {}\n{}", self.command, self.status, self.output())
    }
}
