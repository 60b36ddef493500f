//! OpenRC.

use std::path::Path;

use anyhow::Result;

use super::{Init, control, watcher};
use crate::base::shell::quote;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::{Disk, env, files, probe, processes};

pub struct OpenRc;

impl Init for OpenRc {
    fn name(&self) -> &'static str {
        "openrc"
    }

    fn is_running(&self) -> bool {
        files::exists(Path::new("/run/openrc/softlevel")) && !processes::in_chroot()
    }

    fn is_installed(&self) -> bool {
        env::has_program("openrc-run")
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        // Salt's Debian packages put a SysV script there, which cannot stop its daemon.
        let script = disk.text(script_of(service)).unwrap_or_default();
        let defined = script.lines().next().is_some_and(|line| line.contains("openrc-run"));
        Ok(State {
            defined,
            enabled: disk.exists(format!("/etc/runlevels/default/{}", service.name)),
            running: defined && probe::succeeds(rc_service(service, "status"))?,
            ..State::default()
        })
    }

    fn define(&self, service: &Service) -> Vec<Action> {
        let words: Vec<String> = service.command.argv.iter().map(|word| quote(word)).collect();
        let script = format!(
            "#!/sbin/openrc-run\ndescription='Salt {}'\nsupervisor=supervise-daemon\ncommand={}\ncommand_args={}\n\
             retry=TERM/60/KILL/5\nrespawn_delay=10\n\ndepend() {{\n\tuse net\n\tafter {}\n}}\n",
            service.daemon.name(),
            words[0],
            quote(&words[1..].join(" ")),
            service.master_before().unwrap_or_else(|| "firewall".into()),
        );
        vec![Action::write(script_of(service), script, Access::Program)]
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![control("rc-update").args(["add", &service.name, "default"]).into()]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![control("rc-update").args(["del", &service.name, "default"]).into()]
    }

    /// The package's SysV script may have started a daemon. `restart` also covers a service that has crashed, which
    /// OpenRC counts as started.
    fn start(&self, service: &Service) -> Vec<Action> {
        vec![Action::Terminate(service.clone()), rc_service(service, "restart").into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![rc_service(service, "stop").into()]
    }

    fn restart(&self, service: &Service) -> Option<Command> {
        Some(rc_service(service, "restart"))
    }

    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let script = format!(
            "#!/sbin/openrc-run\ndescription='Keep or roll back the last change of minion-bootstrap'\n\n\
             depend() {{\n\tuse net\n\tafter salt-minion\n}}\n\nstart() {{\n\t{}\n}}\n",
            watcher::in_background(&command),
        );
        vec![
            watcher::write_script(watcher_script(), script),
            control("rc-update").args(["add", watcher::NAME, "default"]).into(),
            self.detach(command),
        ]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        let link = Path::new("/etc/runlevels/default").join(watcher::NAME);
        watcher::remove(disk, watcher_script(), [Action::Remove(link)])
    }
}

fn watcher_script() -> String {
    format!("/etc/init.d/{}", watcher::NAME)
}

fn script_of(service: &Service) -> String {
    format!("/etc/init.d/{}", service.name)
}

fn rc_service(service: &Service, verb: &str) -> Command {
    control("rc-service").args([&service.name, verb])
}
