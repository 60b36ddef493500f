//! The settings in force: Salt's own answer while it still holds, and otherwise our reading of the files.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Host;
use crate::base::problem::failure;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::os::{Account, Disk, probe};
use crate::salt::Settings;
use crate::salt::ask::{self, Basis, Reply};
use crate::salt::running_jobs::{self, Job};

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

    /// The user that a daemon's service names, unless that is root. Such a daemon never has root's rights.
    pub fn service_user(&self, daemon: Daemon) -> Option<String> {
        self.state(daemon).user.filter(|user| self.layout.has_owners() && user != "root" && user != "0")
    }

    /// The ids of the users that services name.
    pub fn service_accounts(&self) -> Vec<u32> {
        let users = Daemon::ALL.into_iter().filter_map(|daemon| self.service_user(daemon));
        users.filter_map(|user| Some(Account::named(&user).ok()??.user)).collect()
    }

    /// The user who can change Salt's code, unless a daemon runs that code as root anyway. Root must not run it then.
    pub fn keeper_of_salts_code(&self) -> Option<String> {
        let roles = Daemon::ALL.into_iter().filter(|daemon| self.state(*daemon).enabled || self.state(*daemon).running);
        let users: Vec<String> = roles.map(|daemon| self.service_user(daemon)).collect::<Option<_>>()?;
        let owner = self.disk.owner(self.salt.as_ref()?.home.as_ref()?)?;
        users.into_iter().find(|user| Account::named(user).ok().flatten().is_some_and(|account| account.user == owner))
    }

    pub fn salt_interpreter(&self) -> Option<PathBuf> {
        self.salt.as_ref()?.interpreter(self)
    }

    /// What the process of the Salt job that runs us is doing. Empty if Salt's Python cannot tell.
    pub fn own_jobs(&self) -> Vec<Job> {
        let Some((python, job)) = self.salt_python(Daemon::Minion).zip(self.salt_job) else { return Vec::new() };
        running_jobs::of_process(python, &self.settings(Daemon::Minion).cache(), job).unwrap_or_default()
    }

    /// Packages give Salt's Python to the user `salt`, so it runs with no more rights than the daemon has.
    pub fn salt_python(&self, daemon: Daemon) -> Option<Command> {
        let roles = if self.is_set_up(daemon) { &[daemon][..] } else { &Daemon::ALL };
        let user = roles.iter().find_map(|role| self.service_user(*role));
        Some(Command::new(self.salt_interpreter()?).run_as(user))
    }

    /// Adds the types of Salt's settings to the receipt, if no answer has them. A Salt that does not run has none to
    /// tell, and the run may be the one that repairs it.
    pub fn learn_types(&mut self) {
        if self.receipt.answers.values().any(|answer| !answer.types.is_empty()) {
            return;
        }
        let daemon = if self.is_set_up(Daemon::Master) { Daemon::Master } else { Daemon::Minion };
        let output = self.salt_python(daemon).and_then(|python| probe::output(ask::types_command(python)).ok());
        if let Some(types) = output.as_deref().and_then(ask::parse_types) {
            self.receipt.answers.entry(daemon).or_default().types = types;
        }
    }

    /// Asks Salt about each of these daemons whose last answer no longer holds. Fails if Salt refuses a configuration.
    pub fn ask_salt(&self, daemons: &[Daemon]) -> Result<Vec<Fact>> {
        let reading = |daemon| Settings::load(&self.disk, &self.layout, daemon);
        let is_answered = |daemon: &Daemon| {
            let answer = self.receipt.answers.get(daemon);
            answer.is_some_and(|answer| self.basis(&self.disk, &reading(*daemon)).supports(answer))
        };
        let mut open = vec![Daemon::Master, Daemon::Minion];
        open.retain(|own| {
            self.has(*own) && daemons.iter().any(|daemon| daemon.configured_by() == *own) && !is_answered(own)
        });

        let mut facts = Vec::new();
        let user = |daemon: &Daemon| self.salt_python(*daemon).and_then(|python| python.user);
        for group in open.chunk_by(|one, other| user(one) == user(other)) {
            let Some(python) = self.salt_python(group[0]) else { continue };
            let command = ask::command(python, &self.layout.config, group);
            for (daemon, reply) in ask::parse(&probe::output(command).context("Salt's Python does not run")?)? {
                match reply {
                    Reply::Loaded(answer) => {
                        facts.push(Fact::Answered(daemon, self.basis(&self.disk, &reading(daemon)).stamp(answer)))
                    }
                    Reply::Closed { .. } => (),
                    Reply::Refused { refusal } => {
                        let (name, cause) = (daemon.name(), without_quoted_lines(&refusal));
                        let message = format!("Salt cannot load the {name}'s configuration: {cause}");
                        return Err(failure(message, "correct that file, then run the same command again"));
                    }
                }
            }
        }
        Ok(facts)
    }

    pub(super) fn basis<'a>(&'a self, disk: &'a Disk, settings: &'a Settings) -> Basis<'a> {
        Basis { disk, settings, salt_version: self.salt.as_ref().map_or("", |salt| &salt.version) }
    }
}

/// The YAML parser quotes the faulty line, deeply indented, and that line may hold a secret.
fn without_quoted_lines(message: &str) -> String {
    message.lines().filter(|line| !line.starts_with("    ")).map(str::trim).collect::<Vec<_>>().join(" ")
}
