//! Windows' service control manager. Salt's service is a wrapper, `ssm.exe`, that runs the minion and restarts it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Init, LIMIT, control, watcher};
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::layout::Layout;
use crate::model::service::{Service, State};
use crate::model::windows::{Change, SALT_KEY, Start, set_places, set_service_arguments, wrapper_key};
use crate::os::{Disk, env, processes, windows_api};

/// The vendor's, in milliseconds. The wrapper's own would kill a minion within seconds, and restart one at once.
const WAITS: [[&str; 2]; 3] =
    [["AppStopMethodConsole", "24000"], ["AppStopMethodWindow", "2000"], ["AppRestartDelay", "60000"]];

pub struct Scm;

impl Init for Scm {
    fn name(&self) -> &'static str {
        "scm"
    }

    fn is_running(&self) -> bool {
        windows_api::IS_HERE
    }

    fn is_installed(&self) -> bool {
        windows_api::IS_HERE
    }

    /// The service says that it runs while its minion crashes over and over, so the minion's processes count.
    fn state(&self, service: &Service, _disk: &Disk) -> Result<State> {
        let Some(status) = windows_api::service_status(&service.name)? else { return Ok(State::default()) };
        let running = !status.is_stopping && !processes::of(service, None)?.is_empty();
        let arguments = windows_api::registry_text(&wrapper_key(&service.name), "AppParameters");
        Ok(State {
            defined: true,
            enabled: status.start == Start::AtBoot,
            running,
            process: None,
            restarting: !running && !status.is_stopped,
            masked: status.start == Start::Never,
            user: status.account,
            folder: arguments.as_deref().and_then(folder_in),
        })
    }

    fn register(&self, service: &Service, layout: &Layout) -> Vec<Action> {
        let wrapper = |verb: &str| Command::new(layout.command("ssm")).args([verb, &service.name]).limit(LIMIT);
        let mut actions = set_places(SALT_KEY, layout).map(Action::from).to_vec();
        actions.extend([
            Change::AddToPath(layout.onedir()).into(),
            wrapper("install").arg(&service.command.argv[0]).into(),
            set_service_arguments(&service.name, layout).into(),
        ]);
        actions.extend(WAITS.map(|wait| wrapper("set").args(wait).into()));
        [actions, self.disable(service)].concat()
    }

    fn unregister(&self, service: &Service, layout: &Layout) -> Vec<Action> {
        let changes = [
            Change::RemoveService(service.name.clone()),
            Change::RemoveFromPath(layout.onedir()),
            Change::RemoveKey(SALT_KEY),
        ];
        changes.map(Action::from).into()
    }

    fn how_to_unmask(&self, service: &Service) -> String {
        format!("sc.exe config {} start= demand", service.name)
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![Change::SetStart(service.name.clone(), Start::AtBoot).into()]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![Change::SetStart(service.name.clone(), Start::OnDemand).into()]
    }

    fn mask(&self, service: &Service) -> Vec<Action> {
        vec![Change::SetStart(service.name.clone(), Start::Never).into()]
    }

    /// A wrapper that is waiting to restart its minion has to be stopped first.
    fn start(&self, service: &Service) -> Vec<Action> {
        vec![Change::StopService(service.name.clone()).into(), Change::StartService(service.name.clone()).into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![Change::StopService(service.name.clone()).into()]
    }

    fn restart(&self, _service: &Service) -> Option<Command> {
        None
    }

    /// A scheduled task, since a service could not be removed without stopping it.
    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let line = command.argv.iter().map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" ");
        let task = ["/create", "/f", "/tn", watcher::NAME, "/sc", "onstart", "/ru", "SYSTEM", "/tr", &line];
        vec![schtasks().args(task).into(), self.detach(command)]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        watcher::remove(disk, task_file(), [schtasks().args(["/delete", "/f", "/tn", watcher::NAME]).may_fail().into()])
    }
}

fn system_folder() -> String {
    format!(r"{}\System32", env::variable("SystemRoot").unwrap_or_else(|| r"C:\Windows".into()))
}

fn schtasks() -> Command {
    control(&format!(r"{}\schtasks.exe", system_folder()))
}

pub(super) fn task_file() -> PathBuf {
    format!(r"{}\Tasks\{}", system_folder(), watcher::NAME).into()
}

fn folder_in(arguments: &str) -> Option<PathBuf> {
    let padded = format!(" {arguments}");
    let rest = padded.split_once(" -c ")?.1.trim_start();
    let folder = rest.strip_prefix('"').map_or(rest.split(' '), |quoted| quoted.split('"')).next()?;
    Some(Path::new(folder).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_is_found_among_the_wrappers_arguments() {
        let cases = [
            (r#"-c "C:\Salt Project\conf" -l quiet"#, Some(r"C:\Salt Project\conf")),
            (r#"-E -s "C:\salt\bin\Scripts\salt-minion" -c C:\salt\conf -l quiet"#, Some(r"C:\salt\conf")),
            ("-l quiet", None),
        ];
        for (arguments, folder) in cases {
            assert_eq!(folder_in(arguments).as_deref(), folder.map(Path::new));
        }
    }
}
