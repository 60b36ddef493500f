//! systemd.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Init, LIMIT};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::service::{Service, State};
use crate::os::{Disk, env, files, probe, processes};

const UNITS: &str = "/etc/systemd/system";
const AFTER_A_JOB: &str = "--description=minion-bootstrap, once a Salt job has returned";
const WATCHER: &str = "minion-bootstrap-watcher.service";

pub struct Systemd;

impl Init for Systemd {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn is_running(&self) -> bool {
        // A chroot can have the outer `/run`, and process ids of its own. Its first process is then no systemd.
        let is_first = processes::name_of_first().is_none_or(|name| name == "systemd");
        files::exists(Path::new("/run/systemd/system")) && !processes::in_chroot() && is_first
    }

    fn is_installed(&self) -> bool {
        env::has_program("systemctl")
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        // Its exit status only repeats the word that it prints.
        let is_booted = self.is_running();
        let ask = systemctl("is-enabled", service);
        let at_boot = probe::run(if is_booted { ask } else { ask.env("SYSTEMD_OFFLINE", "1") })?.stdout;
        let at_boot = at_boot.trim();
        let defined = !matches!(at_boot, "" | "not-found");
        let mut properties = String::new();
        // A daemon runs on when its unit's file is removed.
        if is_booted {
            properties = probe::output(
                systemctl("show", service)
                    .arg("--property=ActiveState,MainPID,User,ExecStart,Environment,EnvironmentFiles"),
            )?;
        }
        let property = |name: &str| properties.lines().find_map(|line| line.strip_prefix(name));
        let files = properties.lines().filter_map(|line| line.strip_prefix("EnvironmentFiles=")?.rsplit_once(" ("));
        let mut variables = property("Environment=").unwrap_or_default().to_string();
        for text in files.filter_map(|(file, _)| disk.text(file)) {
            variables.extend(text.lines().filter(|line| line.starts_with("SALT_")).map(|line| format!(" {line}")));
        }
        Ok(State {
            defined,
            enabled: at_boot == "enabled",
            running: matches!(property("ActiveState="), Some("active" | "reloading")),
            process: property("MainPID=").and_then(|id| id.parse().ok()).filter(|id| *id != 0),
            restarting: matches!(property("ActiveState="), Some("activating" | "deactivating")),
            masked: at_boot.starts_with("masked"),
            user: property("User=").filter(|user| !user.is_empty()).map(String::from),
            folder: folder_named(property("ExecStart=").unwrap_or_default(), &variables),
        })
    }

    fn define(&self, service: &Service) -> Vec<Action> {
        let mut words: Vec<String> = service.command.argv.iter().map(|word| unit_word(word)).collect();
        let mut file = service.name.clone();
        if service.daemon == Daemon::Proxy {
            words.push("--proxyid=%i".into());
            file.push('@');
        }
        let after = if service.daemon == Daemon::Master { "" } else { " salt-master.service" };
        // A rejected minion exits with status 0, and stays down as the vendor's does.
        let unit = format!(
            "[Unit]\nDescription=Salt {}\nAfter=network.target{after}\n\
             StartLimitIntervalSec=300\nStartLimitBurst=10\n\n\
             [Service]\nExecStart={}\nRestart=on-failure\nRestartSec=15\nKillMode=mixed\nLimitNOFILE=100000\n\n\
             [Install]\nWantedBy=multi-user.target\n",
            service.daemon.name(),
            words.join(" "),
        );
        vec![Action::write(format!("{UNITS}/{file}.service"), unit, Access::Everyone)]
    }

    fn reload(&self) -> Vec<Action> {
        vec![Command::new("systemctl").arg("daemon-reload").limit(LIMIT).into()]
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![systemctl("enable", service).into()]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![systemctl("disable", service).into()]
    }

    /// It fails for a unit that is not loaded, which has no failures either.
    fn forget_failures(&self, service: &Service) -> Vec<Action> {
        vec![systemctl("reset-failed", service).may_fail().into()]
    }

    fn start(&self, service: &Service) -> Vec<Action> {
        vec![systemctl("start", service).into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![systemctl("stop", service).into()]
    }

    fn restart(&self, service: &Service) -> Option<Command> {
        Some(systemctl("restart", service))
    }

    /// A process of our own would be in the minion's cgroup, and die with it.
    fn detach(&self, command: Command) -> Action {
        // systemd expands variables in the command of a transient unit too.
        let words = command.argv.iter().map(|word| word.replace('$', "$$"));
        Command::new("systemd-run").args(["--quiet", AFTER_A_JOB]).args(words).limit(LIMIT).into()
    }

    fn outside_the_minion(&self, command: Command) -> Command {
        command.run_by(Command::new("systemd-run").args(["--scope", "--quiet", AFTER_A_JOB]))
    }

    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let words: Vec<String> = command.argv.iter().map(|word| unit_word(word)).collect();
        // KillMode spares a package manager that the watcher has started.
        let unit = format!(
            "[Unit]\nDescription=Keep or take back the last change of minion-bootstrap\nAfter=network.target\n\n\
 [Service]\nExecStart={}\nRestart=on-abnormal\nRestartSec=3\nKillMode=process\n",
            words.join(" "),
        );
        let unit_file = Path::new(UNITS).join(WATCHER);
        vec![
            Action::write_untracked(&unit_file, unit, Access::Everyone),
            Command::new("systemctl").args(["add-wants", "multi-user.target", WATCHER]).limit(LIMIT).into(),
            Command::new("sync").arg(UNITS).arg(Path::new(UNITS).join("multi-user.target.wants")).may_fail().into(),
            Command::new("systemctl").args(["restart", WATCHER]).limit(LIMIT).into(),
        ]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        let files = [Path::new(UNITS).join("multi-user.target.wants").join(WATCHER), Path::new(UNITS).join(WATCHER)];
        if disk.exists(&files[1]) { [files.map(Action::Remove).into(), self.reload()].concat() } else { Vec::new() }
    }

    fn last_words(&self, service: &Service) -> Option<Command> {
        Some(Command::new("journalctl").args(["--no-pager", "--output=cat", "--lines=12", "--unit", &unit(service)]))
    }

    fn runs_proxies(&self) -> bool {
        true
    }
}

fn unit(service: &Service) -> String {
    service.proxy_id.as_ref().map_or_else(|| service.name.clone(), |id| format!("{}@{id}", service.name))
}

fn systemctl(verb: &str, service: &Service) -> Command {
    Command::new("systemctl").args([verb, &unit(service)]).limit(LIMIT)
}

fn unit_word(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%").replace('$', "$$");
    if escaped == word && !word.contains([' ', '\'']) { escaped } else { format!("\"{escaped}\"") }
}

/// The configuration folder that a unit gives to Salt, by the properties that `systemctl show` prints.
fn folder_named(exec_start: &str, environment: &str) -> Option<PathBuf> {
    // It prints the words without their quotes, so the folder runs on to the next option.
    let arguments = exec_start.split_once("argv[]=").and_then(|(_, rest)| rest.split(" ; ").next());
    let options = arguments.and_then(|line| line.split_once("/salt-")).map_or("", |(_, options)| options);
    let given = [" -c ", " --config-dir ", " --config-dir="].iter().find_map(|option| options.split_once(option));
    let variables = shlex::split(environment).unwrap_or_default();
    let from_variable = variables.iter().rev().find_map(|variable| variable.strip_prefix("SALT_CONFIG_DIR="));
    let folder = given.and_then(|(_, rest)| rest.split(" -").next()).or(from_variable)?;
    // systemd expands variables only as it starts the daemon.
    (folder.starts_with('/') && !folder.contains('$')).then(|| folder.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_units_folder_is_found_in_its_command_or_its_variables() {
        let found = |line: &str, variables| {
            folder_named(&format!("{{ path=/x ; argv[]={line} ; ignore_errors=no }}"), variables)
                .map(|it| it.display().to_string())
        };
        assert_eq!(found("/usr/bin/salt-minion -c /etc/a b -l debug", "SALT_CONFIG_DIR=/c").unwrap(), "/etc/a b");
        assert_eq!(found("/usr/bin/salt-minion --config-dir=/a", "").unwrap(), "/a");
        assert_eq!(found("/usr/bin/salt-minion", r#"A=b "SALT_CONFIG_DIR=/c d""#).unwrap(), "/c d");
        assert_eq!(
            [found("/bin/sh -c /usr/bin/salt-minion", ""), found("/usr/bin/salt-minion -c $A", "")],
            [None, None]
        );
    }
}
