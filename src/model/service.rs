//! A daemon as an init system knows it.

use std::path::PathBuf;

use super::command::Command;
use super::daemon::Daemon;

#[derive(Clone)]
pub struct Service {
    pub daemon: Daemon,
    /// Such as `salt-minion` or `salt_minion`.
    pub name: String,
    /// The id of the device that a proxy stands for. Only an init with `runs_proxies` is given one.
    pub proxy_id: Option<String>,
    /// Runs the daemon in the foreground.
    pub command: Command,
}

impl Service {
    /// The service of a master on the same host, which this one starts after.
    pub fn master_before(&self) -> Option<String> {
        (self.daemon != Daemon::Master).then(|| self.name.replace(self.daemon.name(), Daemon::Master.name()))
    }
}

#[derive(Clone, Default)]
pub struct State {
    /// Whether the init system has a definition of the service.
    pub defined: bool,
    pub enabled: bool,
    pub running: bool,
    /// Its main process, if it runs and the init system or a pid file names that.
    pub process: Option<i32>,
    /// It is on its way up or down, or its supervisor will start it again unless it is stopped.
    pub restarting: bool,
    pub masked: bool,
    /// The user that the init system starts it as, if the definition names one.
    pub user: Option<String>,
    /// The configuration folder that the definition names, where the init system can tell.
    pub folder: Option<PathBuf>,
}

impl State {
    pub fn needs_stop(&self) -> bool {
        self.running || self.restarting
    }
}
