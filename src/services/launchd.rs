//! macOS's launchd. A job is loaded apart from being enabled, and one that is loaded is kept alive.

use anyhow::Result;

use super::{Init, control, watcher};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::service::{Service, State};
use crate::os::{Disk, probe};

/// What `bootout` exits with for a job that is not loaded, or that is still ending.
const GONE_OR_GOING: &[i32] = &[3, 36, 113];

pub struct Launchd;

impl Init for Launchd {
    fn name(&self) -> &'static str {
        "launchd"
    }

    fn is_running(&self) -> bool {
        self.is_installed()
    }

    fn is_installed(&self) -> bool {
        cfg!(target_os = "macos")
    }

    fn state(&self, service: &Service, disk: &Disk) -> Result<State> {
        let Some(definition) = disk.text(file_of(service)) else { return Ok(State::default()) };
        let job = probe::run(launchctl("print", service))?;
        let overrides = probe::output(control("launchctl").args(["print-disabled", "system"]))?;
        Ok(state_of(&service.name, &definition, job.status.success().then_some(&job.stdout), &overrides))
    }

    /// It is off at boot until `enable` overrides that.
    fn define(&self, service: &Service) -> Vec<Action> {
        let words = as_xml(&service.command);
        let definition = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\">\n<dict>\n  \
             <key>Label</key><string>{}</string>\n  \
             <key>ProgramArguments</key><array>{words}</array>\n  \
             <key>Disabled</key><true/>\n  \
             <key>KeepAlive</key><true/>\n  \
             <key>SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>100000</integer></dict>\n\
             </dict>\n</plist>\n",
            service.name,
        );
        vec![Action::write(file_of(service), definition, Access::Everyone)]
    }

    fn enable(&self, service: &Service) -> Vec<Action> {
        vec![launchctl("enable", service).into()]
    }

    fn disable(&self, service: &Service) -> Vec<Action> {
        vec![launchctl("disable", service).into()]
    }

    /// Unlike `bootstrap`, `load -F` takes a job that is disabled. `kickstart` leaves one that runs alone.
    fn start(&self, service: &Service) -> Vec<Action> {
        let load = control("launchctl").args(["load", "-F", &file_of(service)]).may_fail();
        vec![load.into(), launchctl("kickstart", service).into()]
    }

    fn stop(&self, service: &Service) -> Vec<Action> {
        vec![launchctl("bootout", service).also_fine(GONE_OR_GOING).into(), Action::Terminate(service.clone())]
    }

    /// `kickstart -k` would not read a definition that has changed.
    fn restart(&self, _service: &Service) -> Option<Command> {
        None
    }

    /// launchd reads the definition at the next boot, and does not stop a job whose file is removed.
    fn start_watcher(&self, command: Command) -> Vec<Action> {
        let definition = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\">\n<dict>\n  \
             <key>Label</key><string>{}</string>\n  \
             <key>ProgramArguments</key><array>{}</array>\n  \
             <key>RunAtLoad</key><true/>\n  \
             <key>AbandonProcessGroup</key><true/>\n\
             </dict>\n</plist>\n",
            watcher::NAME,
            as_xml(&command),
        );
        vec![Action::write_untracked(watcher_file(), definition, Access::Everyone), self.detach(command)]
    }

    fn remove_watcher(&self, disk: &Disk) -> Vec<Action> {
        watcher::remove(disk, watcher_file(), [])
    }
}

fn watcher_file() -> String {
    format!("/Library/LaunchDaemons/{}.plist", watcher::NAME)
}

fn as_xml(command: &Command) -> String {
    let as_text = |word: &String| word.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    command.argv.iter().map(|word| format!("<string>{}</string>", as_text(word))).collect()
}

/// `job` is what launchd prints of it, if it is loaded.
fn state_of(label: &str, definition: &str, job: Option<&str>, overrides: &str) -> State {
    let process = job.and_then(|job| job.lines().find_map(|line| line.trim().strip_prefix("pid = ")?.parse().ok()));
    let running = process.is_some();
    let overridden = overrides.lines().find_map(|line| line.trim().strip_prefix(&format!("\"{label}\" => ")));
    let is_off_by_itself = definition.split_whitespace().collect::<String>().contains("<key>Disabled</key><true/>");
    // Before macOS 12, the words were `true` for disabled and `false` for enabled.
    let enabled = overridden.map_or(!is_off_by_itself, |word| matches!(word, "enabled" | "false"));
    State { defined: true, enabled, running, process, restarting: job.is_some() && !running, ..State::default() }
}

fn file_of(service: &Service) -> String {
    format!("/Library/LaunchDaemons/{}.plist", service.name)
}

fn launchctl(verb: &str, service: &Service) -> Command {
    control("launchctl").args([verb, &format!("system/{}", service.name)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_override_beats_the_definition() {
        let off = "<key>Disabled</key>\n  <true/>";
        let cases = [
            ("", "", true),
            (off, "", false),
            (off, "\t\"a.b\" => enabled", true),
            ("", "\t\"a.b\" => true", false),
            ("", "\t\"a.b.c\" => disabled", true),
        ];
        for (definition, overrides, enabled) in cases {
            assert_eq!(state_of("a.b", definition, None, overrides).enabled, enabled, "{definition} {overrides}");
        }
    }

    #[test]
    fn a_loaded_job_with_no_process_is_restarting() {
        let state = |job| state_of("a.b", "", job, "");
        assert!(state(Some("\tstate = running\n\tpid = 7\n")).running);
        assert!(state(Some("\tstate = spawn scheduled\n")).restarting);
        assert!(!state(None).needs_stop());
    }
}
