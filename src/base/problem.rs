//! Errors that know their exit status and their remedy.

use std::fmt;

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Status {
    Done = 0,
    Failed = 1,
    /// Bad arguments or input: the host is untouched.
    Refused = 2,
    NotJoined = 3,
    /// Salt is installed, and `--apply` did not succeed.
    StatesFailed = 4,
}

#[derive(Clone, Debug, Hash)]
pub struct Problem {
    pub message: String,
    pub hint: Option<String>,
    pub status: Status,
}

impl Problem {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, status }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Status::Failed, message)
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn within(error: &anyhow::Error) -> Option<&Self> {
        error.chain().find_map(|cause| cause.downcast_ref())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// Bad input, with what to do instead.
pub fn refusal(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem::new(Status::Refused, message).hint(hint).into()
}

/// A failure, with its remedy.
pub fn failure(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem::failed(message).hint(hint).into()
}

impl Status {
    pub fn of(error: &anyhow::Error) -> Self {
        Problem::within(error).map_or(Self::Failed, |problem| problem.status)
    }
}
