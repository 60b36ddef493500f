//! The daemons of a `--prefix`, which we start ourselves and which no boot brings back.

use std::path::Path;

use anyhow::Result;

use super::Init;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::{Disk, processes};

pub struct Spawned;

impl Init for Spawned {
    fn name(&self) -> &'static str {
        "none"
    }

    fn is_running(&self) -> bool {
        true
    }

    fn is_installed(&self) -> bool {
        true
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        let running = !processes::of(service, None)?.is_empty();
        // Every program is there, so a daemon counts as set up once it has been started.
        Ok(State { defined: running || disk.exists(output(service)), running, ..State::default() })
    }

    fn start(&self, service: &Service) -> Vec<Action> {
        vec![Action::Spawn { command: service.command.clone(), output: Some(output(service)) }]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![Action::Terminate(service.clone())]
    }

    fn restart(&self, _service: &Service) -> Option<Command> {
        None
    }

    fn last_words(&self, service: &Service) -> Option<Command> {
        Some(Command::new("tail").args(["-n", "12"]).arg(output(service)))
    }
}

/// The command's last word is the prefix's `etc/salt`.
fn output(service: &Service) -> std::path::PathBuf {
    let config = Path::new(service.command.argv.last().map_or("", String::as_str));
    config.ancestors().nth(2).unwrap_or(config).join(format!("var/log/salt/{}.out", service.daemon.name()))
}
