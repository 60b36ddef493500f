//! System V init, with Debian's update-rc.d or Red Hat's chkconfig.

use std::path::Path;

use anyhow::Result;

use super::{Init, control, watcher};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::{Disk, env, files, probe, processes};

const AT_BOOT: &str = include_str!("sysv_boot.sh");

pub struct SysV;

impl Init for SysV {
    fn name(&self) -> &'static str {
        "sysv"
    }

    fn is_running(&self) -> bool {
        processes::name_of_first().as_deref() == Some("init") && self.is_installed()
    }

    /// Debian's containers have update-rc.d too, but no inittab.
    fn is_installed(&self) -> bool {
        files::exists(Path::new("/etc/inittab"))
            && ["update-rc.d", "chkconfig"].iter().any(|tool| env::has_program(tool))
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        let script = disk.text(script_of(service));
        let starts_it = |link: &Path| {
            let name = link.file_name().and_then(|name| name.to_str()?.strip_prefix('S')?.get(2..));
            name == Some(&service.name)
        };
        Ok(State {
            // The script in Salt's Debian packages stops a process by a name that the daemon does not have.
            defined: script.as_ref().is_some_and(|script| !script.contains("--name $NAME")),
            enabled: disk.list("/etc/rc3.d").iter().any(|link| starts_it(link)),
            running: script.is_some() && probe::succeeds(run("status", service))?,
            ..State::default()
        })
    }

    fn define(&self, service: &Service) -> Vec<Action> {
        let script = include_str!("sysv.sh")
            .replace("@NAME@", &service.name)
            .replace("@AFTER@", &service.master_before().unwrap_or_else(|| "$named".into()))
            .replace("@COMMAND@", &service.command.line());
        vec![Action::write(script_of(service), script, Access::Program)]
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![Command::script(AT_BOOT).arg("enable").arg(&service.name).into()]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![Command::script(AT_BOOT).arg("disable").arg(&service.name).into()]
    }

    fn start(&self, service: &Service) -> Vec<Action> {
        vec![run("start", service).into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![run("stop", service).into(), Action::Terminate(service.clone())]
    }

    fn restart(&self, service: &Service) -> Option<Command> {
        Some(run("restart", service))
    }

    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let script = include_str!("sysv_watcher.sh").replace("@START@", &watcher::in_background(&command));
        vec![
            watcher::write_script(watcher_script(), script),
            Command::script(AT_BOOT).args(["enable", watcher::NAME]).into(),
            self.detach(command),
        ]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        watcher::remove(disk, watcher_script(), [Command::script(AT_BOOT).args(["disable", watcher::NAME]).into()])
    }
}

fn watcher_script() -> String {
    format!("/etc/init.d/{}", watcher::NAME)
}

fn script_of(service: &Service) -> String {
    format!("/etc/init.d/{}", service.name)
}

/// Through `service`, which keeps our variables from the daemon.
fn run(verb: &str, service: &Service) -> Command {
    control("service").args([&service.name, verb])
}
