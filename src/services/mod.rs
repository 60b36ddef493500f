//! Init systems. Each turns what we want into actions, and can say how a service stands.

mod launchd;
mod none;
mod openrc;
mod rc;
mod rcctl;
mod runit;
mod scm;
mod spawned;
mod systemd;
mod sysv;
mod watcher;

use std::time::Duration;

use anyhow::Result;

use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::layout::Layout;
use crate::model::service::{Service, State};
use crate::os::Disk;

pub use none::NoInit;

pub use spawned::Spawned;

/// In the order in which they are looked for.
const ALL: &[&dyn Init] = &[
    &scm::Scm,
    &launchd::Launchd,
    &systemd::Systemd,
    &openrc::OpenRc,
    &runit::Runit,
    &sysv::SysV,
    &rc::Rc,
    &rcctl::Rcctl,
];

pub fn named(name: &str) -> &'static dyn Init {
    ALL.iter().copied().find(|init| init.name() == name).unwrap_or(&NoInit)
}

/// Returns the host's init system, and whether it is running.
pub fn detect() -> (&'static dyn Init, bool) {
    match ALL.iter().find(|init| init.is_running()) {
        Some(init) => (*init, true),
        None => (ALL.iter().copied().find(|init| init.is_installed()).unwrap_or(&NoInit), false),
    }
}

/// Longer than any init's own limits on a stop and a start together.
const LIMIT: Duration = Duration::from_secs(240);

/// A command that starts or stops a service, or asks about one.
fn control(program: &str) -> Command {
    Command::new(program).limit(LIMIT)
}

/// The defaults are for a host that starts nothing at boot.
pub trait Init: Sync {
    fn name(&self) -> &'static str;

    /// Whether it manages this root file system now: false in a chroot, and in most containers.
    fn is_running(&self) -> bool;
    fn is_installed(&self) -> bool;

    /// Asks through `os::probe`. It is also called when the init is not running, and for services that do not exist.
    fn state(&self, service: &Service, disk: &Disk) -> Result<State>;

    /// Tracked writes that define the service. Used when Salt did not come from a package, or its package has
    /// no definition for this init. Those already in place are dropped from the plan.
    fn define(&self, _service: &Service) -> Vec<Action> {
        Vec::new()
    }

    /// As `define`, where a definition is no file. Used while the service is absent, and leaves it off at boot.
    fn register(&self, _service: &Service, _layout: &Layout) -> Vec<Action> {
        Vec::new()
    }

    /// Takes `register` back. It must work when nothing is registered.
    fn unregister(&self, _service: &Service, _layout: &Layout) -> Vec<Action> {
        Vec::new()
    }

    /// How a person lets a masked service start again.
    fn how_to_unmask(&self, service: &Service) -> String {
        format!("systemctl unmask {}", service.name)
    }

    /// Has a running init notice definitions that were written or removed.
    fn reload(&self) -> Vec<Action> {
        Vec::new()
    }

    /// Starts it at boot, and not now. Must work when the init is not running.
    fn enable(&self, _service: &Service) -> Vec<Action> {
        Vec::new()
    }

    fn disable(&self, _service: &Service) -> Vec<Action> {
        Vec::new()
    }

    /// Puts back a mask that an installer has lifted.
    fn mask(&self, service: &Service) -> Vec<Action> {
        self.disable(service)
    }

    /// Comes before every start and restart: failures of the past must not keep it from starting.
    fn forget_failures(&self, _service: &Service) -> Vec<Action> {
        Vec::new()
    }

    /// Always follows `enable`.
    fn start(&self, service: &Service) -> Vec<Action>;
    fn stop(&self, service: &Service) -> Vec<Action>;
    /// One command, since it may have to run after we have gone.
    fn restart(&self, service: &Service) -> Option<Command>;

    /// Starts `command` where stopping the minion does not end it, and does not wait for it.
    fn detach(&self, command: Command) -> Action {
        Action::Spawn { command, output: None }
    }

    /// For a command that we spawn ourselves, with our variables and working folder, and that must outlive the minion.
    fn outside_the_minion(&self, command: Command) -> Command {
        command
    }

    /// As `detach`, for the watcher of a change. It also has it started again after a boot.
    fn start_watcher(&self, command: Command) -> Vec<Action> {
        vec![self.detach(command)]
    }

    /// Empty if nothing of a watcher is left. A running one is not stopped: it may be the one who asks.
    fn remove_watcher(&self, _disk: &Disk) -> Vec<Action> {
        Vec::new()
    }

    /// Prints a daemon's last words, where they do not go to its own log file.
    fn last_words(&self, _service: &Service) -> Option<Command> {
        None
    }

    fn runs_proxies(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_init_system_has_the_watcher_back_after_a_boot_and_can_forget_it() {
        for init in ALL {
            let start = init.start_watcher(Command::new("/opt/my tools/minion-bootstrap").arg("watch"));
            let (clean, name) = (Disk::new(false), init.name());
            assert!(init.remove_watcher(&clean).is_empty(), "{name}");
            let mut disk = clean.after(&start);
            if name == "scm" {
                disk.foresee(&[Action::write_untracked(scm::task_file(), "", crate::model::access::Access::Everyone)]);
            }
            let removal = init.remove_watcher(&disk);
            assert!(!removal.is_empty(), "{name}");
            let written = start.iter().filter_map(Action::created_path);
            assert_eq!(written.filter(|path| disk.after(&removal).exists(path)).count(), 0, "{name}");
            assert!(!removal.iter().any(|action| action.to_string().contains("stop")), "{name}");
        }
    }
}
