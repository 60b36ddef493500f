//! runit.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Init, control, watcher};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::{Disk, env, probe, processes};

/// The folder that `/var/service` or `/etc/service` leads to once the host is up.
const ENABLED: &str = "/etc/runit/runsvdir/default";

pub struct Runit;

impl Init for Runit {
    fn name(&self) -> &'static str {
        "runit"
    }

    fn is_running(&self) -> bool {
        processes::name_of_first().as_deref() == Some("runit")
    }

    fn is_installed(&self) -> bool {
        env::has_program("runit-init")
            || Disk::new(true).link_target("/sbin/init").is_some_and(|init| init.ends_with("runit-init"))
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        let defined = disk.exists(folder(service).join("run"));
        let status = if defined { probe::run(sv("status", service))?.stdout } else { String::new() };
        // What follows a semicolon is about the service's logger.
        let status = status.split(';').next().unwrap_or_default();
        let running = status.starts_with("run:");
        Ok(State {
            defined,
            enabled: disk.exists(link(service)) && !disk.exists(folder(service).join("down")),
            running,
            restarting: !running && status.contains("want up"),
            ..State::default()
        })
    }

    fn define(&self, service: &Service) -> Vec<Action> {
        vec![
            Action::write(
                folder(service).join("run"),
                format!("#!/bin/sh\nexec {}\n", service.command.line()),
                Access::Program,
            ),
            Action::Link {
                path: folder(service).join("supervise"),
                target: format!("/run/supervise.{}", service.name).into(),
            },
        ]
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![
            Command::script(include_str!("runit_enable.sh"))
                .arg(folder(service))
                .arg(link(service))
                .limit(super::LIMIT)
                .into(),
        ]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![Action::Remove(link(service))]
    }

    /// Debian's runit also runs SysV scripts, so there may be a daemon that it does not supervise.
    fn start(&self, service: &Service) -> Vec<Action> {
        vec![Action::Terminate(service.clone()), sv("start", service).into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![sv("stop", service).into()]
    }

    fn restart(&self, service: &Service) -> Option<Command> {
        Some(sv("restart", service))
    }

    /// The service only launches the watcher, since runit stops a service whose folder is removed.
    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let script = format!("#!/bin/sh\n{}\nexec sv once .\n", watcher::in_background(&command));
        vec![watcher::write_script(Path::new(ENABLED).join(watcher::NAME).join("run"), script), self.detach(command)]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        watcher::remove(disk, Path::new(ENABLED).join(watcher::NAME), [])
    }
}

fn folder(service: &Service) -> PathBuf {
    Path::new("/etc/sv").join(&service.name)
}

fn link(service: &Service) -> PathBuf {
    Path::new(ENABLED).join(&service.name)
}

fn sv(verb: &str, service: &Service) -> Command {
    control("sv").args(["-w", "120", verb]).arg(folder(service))
}
