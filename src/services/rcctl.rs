//! OpenBSD's rc, through rcctl.

use anyhow::Result;

use super::{Init, control, watcher};
use crate::base::shell::quote;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::{Disk, probe};

/// rc makes variables of a name, so it can have no hyphen.
const WATCHER: &str = "minion_bootstrap_watcher";

pub struct Rcctl;

impl Init for Rcctl {
    fn name(&self) -> &'static str {
        "rcctl"
    }

    fn is_running(&self) -> bool {
        self.is_installed()
    }

    fn is_installed(&self) -> bool {
        cfg!(target_os = "openbsd")
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        let defined = disk.exists(script_of(service));
        Ok(State {
            defined,
            enabled: defined && probe::succeeds(rcctl("get", service).arg("status"))?,
            running: defined && probe::succeeds(rcctl("check", service))?,
            ..State::default()
        })
    }

    /// `pexp` allows for the interpreter before the daemon's name, and for what Salt adds after it.
    fn define(&self, service: &Service) -> Vec<Action> {
        let script = format!(
            "#!/bin/ksh\ndaemon={}\n\n. /etc/rc.d/rc.subr\n\npexp='.*python.*/{} .*'\nrc_reload=NO\n\nrc_cmd $1\n",
            quote(&format!("{} --daemon", service.command.line())),
            service.daemon.program(),
        );
        vec![Action::write(script_of(service), script, Access::Program)]
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![rcctl("enable", service).into()]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![rcctl("disable", service).into()]
    }

    fn start(&self, service: &Service) -> Vec<Action> {
        vec![rcctl("start", service).into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![rcctl("stop", service).into()]
    }

    /// `-f` acts on a service that is not enabled too.
    fn restart(&self, service: &Service) -> Option<Command> {
        Some(control("rcctl").args(["-f", "restart", &service.name]))
    }

    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let script = format!(
            "#!/bin/ksh\ndaemon={}\n\n. /etc/rc.d/rc.subr\n\nrc_bg=YES\nrc_reload=NO\n\nrc_cmd $1\n",
            quote(&command.line()),
        );
        vec![
            watcher::write_script(format!("/etc/rc.d/{WATCHER}"), script),
            control("rcctl").args(["enable", WATCHER]).into(),
            self.detach(command),
        ]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        watcher::remove(disk, format!("/etc/rc.d/{WATCHER}"), [control("rcctl").args(["disable", WATCHER]).into()])
    }
}

fn script_of(service: &Service) -> String {
    format!("/etc/rc.d/{}", service.name)
}

fn rcctl(verb: &str, service: &Service) -> Command {
    control("rcctl").args([verb, &service.name])
}
