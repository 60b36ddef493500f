//! Plans for hosts with a history. Each file in `stories/` sets hosts up and runs commands on them, and its snapshot
//! holds what every command would do, warn of or refuse.
//!
//! | Line | Meaning |
//! |---|---|
//! | `host FIELD...` | A fresh host, with these fields in its os-release |
//! | `had VERSION LINE` | The command has run, and has left this version of Salt |
//! | `joined VERSION LINE` | As `had`, and a master has since accepted the minion |
//! | `file PATH TEXT`, `gone PATH` | Someone writes or removes a file. `\n` is a line break |
//! | `input NAME TEXT` | A file in the folder that commands name as `/given` |
//! | `package NAME VERSION`, `state DAEMON WORD...`, `is WORD` | Other things that the host shows |
//! | `$ LINE`, `$$ LINE` | A command to plan, with its steps alone or with their actions too. The host stays as it was |

use std::fs;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use super::{SCRATCH, assert_as_reviewed, forecast, foresee, host, request};
use crate::base::problem::{Problem, Status};
use crate::bundle;
use crate::engine::forecast::Forecast;
use crate::engine::{Performer, Situation};
use crate::host::Host;
use crate::join::master;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::process::Process;
use crate::model::service::State;
use crate::model::step;
use crate::packages::Installed;
use crate::seal::Seal;
use crate::uninstall::Uninstall;

const TOKEN: &str = include_str!("../../../tests/samples/token-1.txt");

struct Story {
    host: Host,
    inputs: TempDir,
    transcript: String,
}

impl Story {
    fn told(text: &str) -> String {
        let mut story =
            Self { host: host("ID=debian"), inputs: tempfile::tempdir().unwrap(), transcript: String::new() };
        text.lines().for_each(|line| story.follow(line));
        story.transcript.replace(story.inputs.path().to_str().unwrap(), "/given")
    }

    fn follow(&mut self, line: &str) {
        self.transcript += &format!("{line}\n");
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (name, value) = rest.split_once(' ').unwrap_or((rest, ""));
        match verb {
            "" | "#" => (),
            "host" => {
                self.host = host(&rest.replace(' ', "\n"));
                self.host.packages.insert("ca-certificates".into(), installed("1"));
                self.change(Action::write_untracked("/etc/ssl/certs/ca-certificates.crt", "roots", Access::Everyone));
                fs::remove_dir_all(self.inputs.path()).and_then(|()| fs::create_dir(self.inputs.path())).unwrap();
            }
            "had" => self.run(name, value),
            "joined" => {
                self.run(name, value);
                for key in ["minion.pem", "minion.pub", "minion_master.pub"] {
                    self.change(Action::write_untracked(format!("/etc/salt/pki/minion/{key}"), key, Access::Owner));
                }
            }
            "file" => self.change(Action::write_untracked(name, value.replace("\\n", "\n"), Access::Everyone)),
            "gone" => self.change(Action::Remove(name.into())),
            "input" => {
                let path = self.inputs.path().join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, value.replace("\\n", "\n")).unwrap();
            }
            "package" => _ = self.host.packages.insert(name.into(), installed(value)),
            "state" => self.set_state(Daemon::ALL.into_iter().find(|daemon| daemon.name() == name).unwrap(), value),
            "is" => match name {
                "job" => self.host.salt_job = Some(-5),
                "unbooted" => self.host.system.booted = false,
                "unfinished" => self.host.receipt.unfinished = true,
                "refused" => self.host.minion_gave_up = true,
                _ => panic!("{line}"),
            },
            "$" | "$$" => match self.plan(rest) {
                Ok(forecast) => self.transcript += &describe(&forecast, verb == "$$"),
                Err(error) => self.transcript += &describe_error(&error),
            },
            _ => panic!("{line}"),
        }
    }

    fn change(&mut self, action: Action) {
        self.host = self.host.after(&[action]);
    }

    fn set_state(&mut self, daemon: Daemon, words: &str) {
        let [enabled, running, masked] = ["enabled", "running", "masked"].map(|word| words.contains(word));
        let user = words.split_once("as ").map(|(_, user)| user.into());
        self.host.states.insert(daemon, State { defined: true, enabled, running, masked, user, ..State::default() });
        self.host.processes.remove(&daemon);
        self.host.processes.extend(running.then_some((daemon, Process { id: -1, start_time: 1 })));
    }

    fn run(&mut self, version: &str, line: &str) {
        let mut forecast = self.plan(line).unwrap();
        forecast.look_again(None).unwrap();
        self.host = Host { own_copy_is_current: true, ..forecast.host().clone() };
        self.host.receipt.ok = Some(true);
        self.host.receipt.loaded.clear();
        self.host.salt.iter_mut().for_each(|salt| salt.version = version.into());
        self.host.packages.values_mut().for_each(|package| package.version = version.into());
        for action in step::actions(&forecast.steps) {
            match action {
                Action::AwaitDaemon(service) => self.set_state(service.daemon, "enabled running"),
                Action::FetchKey { to, .. } => self.change(Action::write_untracked(to, "key", Access::Everyone)),
                Action::Link { path, .. } => self.change(Action::write_untracked(path, "link", Access::Everyone)),
                _ => (),
            }
        }
    }

    fn plan(&self, line: &str) -> Result<Forecast> {
        let line = line.replace("/given", self.inputs.path().to_str().unwrap()).replace("TOKEN", TOKEN.trim());
        let line = line.replace("FINGER", &["ab"; 32].join(":")).replace("CHECKSUM", &"ab".repeat(32));
        let host = &self.host;
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("uninstall", options) => foresee(host, &Uninstall::from_options(options)),
            ("token", _) => Forecast::of(host, master::make_ready),
            ("seal", _) => foresee(host, &Seal),
            ("bundle", options) => {
                let request = request(host, options)?;
                let situation = Situation::new(&request, host, Path::new(SCRATCH));
                Forecast::of(host, |performer| bundle::plan::run(&situation, "/out".as_ref(), performer))
            }
            _ => forecast(host, &line),
        }
    }
}

fn installed(version: &str) -> Installed {
    Installed { version: version.into(), complete: true, held: false }
}

fn describe(forecast: &Forecast, with_actions: bool) -> String {
    let mut lines: Vec<String> = forecast.warnings.iter().map(|warning| format!("warning: {warning}")).collect();
    for step in &forecast.steps {
        lines.extend(step.is_shown().then(|| step.summary.clone()));
        // One of Salt's fourteen commands stands for all.
        let is_dull = |action: &Action| matches!(action, Action::Link { path, .. } if !path.ends_with("salt-call"));
        let actions = step.actions.iter().filter(|action| with_actions && !is_dull(action)).map(describe_action);
        lines.extend(
            actions
                .filter(|text| !step.is_shown() || !text.starts_with(&step.summary))
                .map(|text| format!("  . {text}")),
        );
    }
    lines.iter().map(|line| format!("    {line}\n")).collect()
}

/// The snapshots of whole plans have the commands in full, so here each has only its program and its last words.
fn describe_action(action: &Action) -> String {
    let Action::Run(command) = action else { return action.to_string() };
    let words: Vec<&str> = command.argv.iter().map(String::as_str).filter(|word| word.len() < 60).collect();
    format!("{} {}", words[0], words[words.len().saturating_sub(3).max(1)..].join(" "))
}

fn describe_error(error: &anyhow::Error) -> String {
    let hint = Problem::within(error).and_then(|problem| problem.hint.clone()).unwrap_or_default();
    format!("    exit {}: {error:#}\n    hint: {hint}\n", Status::of(error) as u8)
}

macro_rules! stories {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let text = include_str!(concat!("stories/", stringify!($name), ".txt"));
            assert_as_reviewed(concat!("story-", stringify!($name)), Story::told(text));
        }
    )*};
}

stories!(advice, daemons, given_files, rollback, identity, joining, sources, switching);
