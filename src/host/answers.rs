//! The settings in force: Salt's own answer while it still holds, and otherwise our reading of the files.

use anyhow::{Context, Result};

use super::Host;
use crate::base::problem::failure;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::os::{Disk, probe};
use crate::salt::Settings;
use crate::salt::ask::{self, Basis, Reply};

impl Host {
    pub fn settings(&self, daemon: Daemon) -> Settings {
        self.settings_on(&self.disk, daemon)
    }

    /// With the files of another disk, such as one that a plan would leave.
    pub fn settings_on(&self, disk: &Disk, daemon: Daemon) -> Settings {
        let settings = Settings::load(disk, &self.layout, daemon);
        let answer = self.receipt.answers.get(&daemon.configured_by());
        match answer.filter(|answer| self.basis(disk, &settings).supports(answer)) {
            Some(answer) => settings.with_answer(answer),
            None => settings,
        }
    }

    /// Asks Salt about each of these daemons whose last answer no longer holds. Fails if Salt refuses a configuration.
    pub fn ask_salt(&self, daemons: &[Daemon]) -> Result<Vec<Fact>> {
        let Some(python) = self.salt.as_ref().and_then(|salt| salt.interpreter(self)) else { return Ok(Vec::new()) };
        let reading = |daemon| Settings::load(&self.disk, &self.layout, daemon);
        let is_answered = |daemon: &Daemon| {
            let answer = self.receipt.answers.get(daemon);
            answer.is_some_and(|answer| self.basis(&self.disk, &reading(*daemon)).supports(answer))
        };
        let mut open = vec![Daemon::Master, Daemon::Minion];
        open.retain(|own| {
            self.has(*own) && daemons.iter().any(|daemon| daemon.configured_by() == *own) && !is_answered(own)
        });
        if open.is_empty() {
            return Ok(Vec::new());
        }

        let output =
            probe::output(ask::command(&python, &self.layout.config, &open)).context("Salt's Python does not run")?;
        let fact = |(daemon, reply): (Daemon, Reply)| match reply {
            Reply::Loaded(answer) => Ok(Fact::Answered(daemon, self.basis(&self.disk, &reading(daemon)).stamp(answer))),
            Reply::Refused { refusal } => Err(failure(
                format!("Salt cannot load the {}'s configuration: {}", daemon.name(), without_quoted_lines(&refusal)),
                "correct that file, then run the same command again",
            )),
        };
        ask::parse(&output)?.into_iter().map(fact).collect()
    }

    pub(super) fn basis<'a>(&'a self, disk: &'a Disk, settings: &'a Settings) -> Basis<'a> {
        Basis { disk, settings, salt_version: self.salt.as_ref().map_or("", |salt| &salt.version) }
    }
}

/// The YAML parser quotes the faulty line, deeply indented, and that line may hold a secret.
fn without_quoted_lines(message: &str) -> String {
    message.lines().filter(|line| !line.starts_with("    ")).map(str::trim).collect::<Vec<_>>().join(" ")
}
