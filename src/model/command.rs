//! A program to run, as data. Arguments never pass through a shell, so users' text stays text.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::base::hiding::{has_password, without_logins};
use crate::base::problem::refusal;
use crate::base::secret::Secret;
use crate::base::shell::quote;

const LONGEST_STANDSTILL: Duration = Duration::from_secs(30 * 60);

/// When a command is given up on.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// It has run for this long.
    Total(Duration),
    /// It has printed nothing and done no work for this long. One that makes progress may take any time.
    Standstill(Duration),
}

/// Tells a failure that concerns only some other package or repository, and so is a warning.
#[derive(Clone, Debug)]
pub struct ToleratedFailure {
    /// Such as "a package".
    pub subject: &'static str,
    /// A phrase of the line that names it.
    pub sign: &'static str,
    /// Succeeds if the command has done what we wanted of it all the same.
    pub proof: Option<Command>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Unlike its arguments, other users cannot see a process's variables.
    pub secret_env: Vec<(String, Secret)>,
    /// Whom it runs as, if we are root.
    pub user: Option<String>,
    pub limit: Limit,
    /// Exit statuses besides 0 that mean success.
    pub also_fine: &'static [i32],
    pub may_fail: bool,
    /// Phrases in the output that mean failure, whatever the exit status.
    pub failed: Vec<String>,
    /// Phrases in the output of a failure that mean another process holds a lock: wait, and try again.
    pub busy: &'static [&'static str],
    /// Phrases in the output of a failure that mean a passing network fault: try again a few times.
    pub transient: &'static [&'static str],
    /// Stopping it halfway would damage the host, so SIGINT and SIGTERM wait for it.
    pub uninterruptible: bool,
    /// Phrases of the lines that are worth showing while it runs.
    pub progress: &'static [&'static str],
    pub excuse: Option<Box<ToleratedFailure>>,
    /// For a Windows program that reads its command line by rules of its own: no argument is quoted for it.
    pub is_verbatim: bool,
    /// Folders that it writes to, with the bytes that it needs there. Some tools hide that a disk is full.
    pub needs_room: Vec<(PathBuf, u64)>,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            argv: Vec::new(),
            env: Vec::new(),
            secret_env: Vec::new(),
            user: None,
            needs_room: Vec::new(),
            limit: Limit::Standstill(LONGEST_STANDSTILL),
            also_fine: &[],
            may_fail: false,
            failed: Vec::new(),
            busy: &[],
            transient: &[],
            uninterruptible: false,
            progress: &[],
            excuse: None,
            is_verbatim: false,
        }
        .arg(program)
    }

    /// A fixed script for `sh`. Values go in as further arguments, which it sees as `$1`, `$2` and so on.
    pub fn script(text: &'static str) -> Self {
        Self::new("sh").args(["-c", text, "sh"])
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.argv.push(argument.as_ref().to_string_lossy().into_owned());
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().to_string_lossy().into_owned()));
        self
    }

    pub fn secret_env(mut self, name: &str, value: Secret) -> Self {
        self.secret_env.push((name.into(), value));
        self
    }

    /// Every user can read a process's arguments.
    pub fn refuse_password_in_arguments(&self) -> anyhow::Result<()> {
        match self.argv.iter().find(|word| has_password(word)) {
            Some(word) => Err(refusal(
                format!("{} would show the password in {} to every user", self.argv[0], without_logins(word)),
                "leave the login out of that address, and store it where that program keeps its logins",
            )),
            None => Ok(()),
        }
    }

    pub fn run_as(self, user: Option<String>) -> Self {
        Self { user, ..self }
    }

    pub fn needing_room(mut self, folder: impl Into<PathBuf>, bytes: u64) -> Self {
        self.needs_room.push((folder.into(), bytes));
        self
    }

    pub fn limit(self, limit: Duration) -> Self {
        Self { limit: Limit::Total(limit), ..self }
    }

    pub fn also_fine(self, also_fine: &'static [i32]) -> Self {
        Self { also_fine, ..self }
    }

    pub fn may_fail(self) -> Self {
        Self { may_fail: true, ..self }
    }

    pub fn failed_when(self, phrases: impl IntoIterator<Item = String>) -> Self {
        Self { failed: phrases.into_iter().collect(), ..self }
    }

    pub fn busy_when(self, busy: &'static [&'static str]) -> Self {
        Self { busy, ..self }
    }

    pub fn transient_when(self, transient: &'static [&'static str]) -> Self {
        Self { transient, ..self }
    }

    pub fn uninterruptible(self) -> Self {
        Self { uninterruptible: true, ..self }
    }

    pub fn verbatim(self) -> Self {
        Self { is_verbatim: true, ..self }
    }

    pub fn showing(self, progress: &'static [&'static str]) -> Self {
        Self { progress, ..self }
    }

    pub fn excused_when(self, sign: &'static str, proof: Option<Command>) -> Self {
        Self { excuse: Some(Box::new(ToleratedFailure { subject: "a package", sign, proof })), ..self }
    }

    pub fn excused_for_a_repository_when(self, sign: &'static str) -> Self {
        Self { excuse: Some(Box::new(ToleratedFailure { subject: "a repository", sign, proof: None })), ..self }
    }

    /// Has `wrapper` run this command, whose words become its last arguments. All else about the command stays.
    pub fn run_by(self, wrapper: Command) -> Self {
        Self { argv: [wrapper.argv, self.argv].concat(), ..self }
    }

    /// The command for an error message, without its `-o` settings and scripts. The log has all of it.
    pub fn in_brief(&self) -> String {
        let is_setting = |at: usize| self.argv[at] == "-o" || (at > 0 && self.argv[at - 1] == "-o");
        let words = self.argv.iter().enumerate().filter(|(at, _)| !is_setting(*at));
        words
            .map(|(_, word)| if word.contains('\n') { "...".into() } else { self.shown(word) })
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The command as a shell would take it, without its variables, which may hold secrets.
    pub fn line(&self) -> String {
        self.argv.iter().map(|word| self.shown(word)).collect::<Vec<_>>().join(" ")
    }

    fn shown(&self, word: &str) -> String {
        if self.is_verbatim { word.into() } else { quote(word) }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.env {
            write!(f, "{name}={} ", quote(value))?;
        }
        for (name, secret) in &self.secret_env {
            write!(f, "{name}={secret:?} ")?;
        }
        f.write_str(&self.line())
    }
}
