//! A program that lives as long as we talk to it: it answers each line that we write with one line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};

use super::system::children;
use crate::model::command::Command;

pub struct Dialogue {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Dialogue {
    /// The program has to end when its input does, which is also how it learns of our death.
    pub fn start(command: &Command) -> Result<Self> {
        let mut process = std::process::Command::new(&command.argv[0]);
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child =
            children::spawn_detached(process, command).with_context(|| format!("could not run {}", command.argv[0]))?;
        let answers = BufReader::new(child.stdout.take().context("the program has no output")?);
        Ok(Self { child, answers })
    }

    pub fn ask(&mut self, line: &str) -> Result<String> {
        writeln!(self.child.stdin.as_mut().context("the program has no input")?, "{line}")?;
        let mut answer = String::new();
        ensure!(self.answers.read_line(&mut answer)? > 0, "the program has ended");
        Ok(answer)
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        // `wait` closes its input first.
        let _ = self.child.wait();
    }
}
