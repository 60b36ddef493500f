//! FreeBSD's rc.

use anyhow::Result;

use super::{Init, control, watcher};
use crate::base::shell::quote;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::{Disk, probe, processes};

const WATCHER_SCRIPT: &str = "/usr/local/etc/rc.d/minion_bootstrap_watcher";

pub struct Rc;

impl Init for Rc {
    fn name(&self) -> &'static str {
        "rc"
    }

    /// Its scripts need no process of its own, so they work in a jail too.
    fn is_running(&self) -> bool {
        self.is_installed()
    }

    fn is_installed(&self) -> bool {
        cfg!(target_os = "freebsd")
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        let defined = disk.exists(script_of(service));
        let ask = |verb| anyhow::Ok(defined && probe::succeeds(run(verb, service))?);
        // The port's script goes by a command line that Salt changes, so it may not find its own daemon.
        let process = processes::of(service, None)?.first().copied();
        let running = process.is_some() || ask("onestatus")?;
        Ok(State { defined, enabled: ask("enabled")?, running, process, ..State::default() })
    }

    /// Under daemon(8), since rc knows a process by its command line and Salt changes its own.
    fn define(&self, service: &Service) -> Vec<Action> {
        let name = &service.name;
        let script = format!(
            "#!/bin/sh\n# PROVIDE: {name}\n# REQUIRE: LOGIN\n# KEYWORD: shutdown\n\n. /etc/rc.subr\n\n\
             name={name}\nrcvar={name}_enable\nload_rc_config $name\n: \"${{{name}_enable:=NO}}\"\n\n\
             pidfile=/var/run/{name}.pid\ncommand=/usr/sbin/daemon\ncommand_args={}\n\
             export PATH=\"$PATH:/usr/local/sbin:/usr/local/bin\"\n\nrun_rc_command \"$1\"\n",
            quote(&format!("-f -P /var/run/{name}.pid {}", service.command.line())),
        );
        vec![Action::write(script_of(service), script, Access::Program)]
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![control("sysrc").arg(format!("{}_enable=YES", service.name)).into()]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![control("sysrc").arg("-x").arg(format!("{}_enable", service.name)).into()]
    }

    fn start(&self, service: &Service) -> Vec<Action> {
        vec![run("onestart", service).into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![run("onestop", service).may_fail().into(), Action::Terminate(service.clone())]
    }

    /// A script that cannot find its daemon would start a second.
    fn restart(&self, _service: &Service) -> Option<Command> {
        None
    }

    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let script = format!(
            "#!/bin/sh\n# PROVIDE: minion_bootstrap_watcher\n# REQUIRE: LOGIN salt_minion\n\n. /etc/rc.subr\n\n\
             name=minion_bootstrap_watcher\nstart_cmd={}\nstop_cmd=:\n\
             export PATH=\"$PATH:/usr/local/sbin:/usr/local/bin\"\n\nrun_rc_command \"$1\"\n",
            quote(&format!("/usr/sbin/daemon -f {}", command.line())),
        );
        vec![watcher::write_script(WATCHER_SCRIPT, script), self.detach(command)]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        watcher::remove(disk, WATCHER_SCRIPT, [])
    }
}

fn script_of(service: &Service) -> String {
    format!("/usr/local/etc/rc.d/{}", service.name)
}

fn run(verb: &str, service: &Service) -> Command {
    control("service").args([&service.name, verb])
}
