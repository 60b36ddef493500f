//! systemd.

use std::path::Path;

use anyhow::Result;

use super::{Init, LIMIT};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::service::{Service, State};
use crate::os::{Disk, env, files, probe, processes};

const UNITS: &str = "/etc/systemd/system";
const WATCHER: &str = "minion-bootstrap-watcher.service";

pub struct Systemd;

impl Init for Systemd {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn is_running(&self) -> bool {
        files::exists(Path::new("/run/systemd/system")) && !processes::in_chroot()
    }

    fn is_installed(&self) -> bool {
        env::has_program("systemctl")
    }

    fn state(&self, service: &Service, _disk: &Disk) -> Result<State> {
        // Its exit status only repeats the word that it prints.
        let at_boot = probe::run(systemctl("is-enabled", service))?.stdout.trim().to_string();
        let defined = !matches!(at_boot.as_str(), "" | "not-found");
        let mut properties = String::new();
        if defined && self.is_running() {
            properties = probe::output(systemctl("show", service).arg("--property=ActiveState,User"))?;
        }
        let property = |name: &str| properties.lines().find_map(|line| line.strip_prefix(name));
        Ok(State {
            defined,
            enabled: at_boot == "enabled",
            running: matches!(property("ActiveState="), Some("active" | "reloading")),
            masked: at_boot.starts_with("masked"),
            user: property("User=").filter(|user| !user.is_empty()).map(String::from),
            ..State::default()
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
            "[Unit]\nDescription=Salt {}\nAfter=network.target{after}\n\n\
             [Service]\nExecStart={}\nKillMode=mixed\nLimitNOFILE=100000\n\n\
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
        Command::new("systemd-run")
            .args(["--quiet", "--description=minion-bootstrap, once a Salt job has returned"])
            .args(words)
            .limit(LIMIT)
            .into()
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

    /// The watcher is not stopped: it ends by itself once the change is decided, and it may be the one who asks.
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
