//! A host with no init system at all, as most containers are. There is nothing to enable, and nothing is started.

use anyhow::Result;

use super::Init;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::Disk;

pub struct NoInit;

impl Init for NoInit {
    fn name(&self) -> &'static str {
        "none"
    }

    fn is_running(&self) -> bool {
        false
    }

    fn is_installed(&self) -> bool {
        true
    }

    fn state(&self, _service: &Service, _disk: &Disk) -> Result<State> {
        Ok(State::default())
    }

    fn start(&self, _service: &Service) -> Vec<Action> {
        Vec::new()
    }

    fn stop(&self, _service: &Service) -> Vec<Action> {
        Vec::new()
    }

    fn restart(&self, _service: &Service) -> Option<Command> {
        None
    }
}
