//! One look at the whole host.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Host, System, installed_salt, link, records};
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::salt::Salt;
use crate::os::{accounts, files, own_file, private_folders, probe, processes};

impl Host {
    pub fn observe(system: &System, layout: &Layout) -> Result<Self> {
        let mut host = Self::bare(system.clone(), layout.clone());
        let private = layout.private_root().into_iter().chain(layout.usual.own_folder.as_deref());
        private.filter(|_| system.real).try_for_each(private_folders::check)?;
        host.last_change = records::last_change(&host.disk, layout)?;
        host.receipt = records::receipt(&host.disk, layout, host.last_change.as_ref())?;
        if !layout.is_system() {
            host.caller = accounts::our_name()?;
        }
        if !system.real {
            return Ok(host);
        }
        if let Some(manager) = host.system.manager {
            // Taken for an empty host, every package would count as ours, and `uninstall` would remove it.
            let listing = probe::output(manager.inventory()).context("could not list the host's packages")?;
            host.packages = manager.parse_inventory(&listing);
        }
        host.packages.extend(installed_salt::from_installer(&host)?);
        host.salt = Salt::find(&host);
        host.own_copy_is_current = layout.own_copy().is_some_and(is_this_program_or_newer);
        host.has_watcher = files::is_locked(&layout.watcher_lock());
        for daemon in Daemon::ALL.into_iter().filter(|daemon| host.has(*daemon)).collect::<Vec<_>>() {
            let service = host.service(daemon);
            let state = host.state_now(&service)?;
            let mut running = if state.running { processes::of(&service, state.process)? } else { Vec::new() };
            if daemon == Daemon::Minion {
                host.minion_folder =
                    state.folder.clone().filter(|folder| !host.disk.is_same_file(folder, &layout.config));
            }
            if daemon == Daemon::Minion && state.running {
                if host.minion_folder.is_none() && processes::of(&service, None)?.is_empty() {
                    host.minion_folder = processes::folder_given_to(&service).map(PathBuf::from);
                    running = processes::of(&host.service_as_run(), state.process)?;
                }
                host.minion_gave_up = link::has_given_up(&host, &running);
                if layout.is_system() {
                    host.salt_job = processes::salt_job(&service, &running)?;
                }
            }
            host.processes.extend(running.first().and_then(|first| Some((daemon, processes::identify(*first)?))));
            host.states.insert(daemon, state);
        }
        host.see_staged_change_running()?;
        host.disk.check()?;
        Ok(host)
    }

    /// Apart from `observe`, since only a run that brings whole configuration files needs to know.
    pub fn find_unedited_files(&mut self) -> Result<()> {
        let minion = self.layout.config.join("minion");
        // No record tells an installer's file, but it is all comments.
        let is_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        if self.system.installer.is_some() && self.disk.text(&minion).is_some_and(|text| text.lines().all(is_comment)) {
            self.unedited.insert(minion);
        }
        let Some(manager) = self.system.manager.filter(|_| self.salt.is_some()) else { return Ok(()) };
        for file in ["minion", "master", "proxy", "cloud"].map(|name| self.layout.config.join(name)) {
            let check = manager.is_unedited(&file).filter(|_| self.disk.exists(&file));
            if check.map(probe::succeeds).transpose()? == Some(true) {
                self.unedited.insert(file);
            }
        }
        Ok(())
    }
}

fn is_this_program_or_newer(copy: &Path) -> bool {
    let version = || probe::output(Command::new(copy).arg("--version")).unwrap_or_default();
    files::leads_to_file(copy) && (own_file::is_copied_to(copy).unwrap_or(false) || names_newer_release(&version()))
}

/// `output` is that of `--version`.
fn names_newer_release(output: &str) -> bool {
    let numbers = |version: &str| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>();
    output.trim().strip_prefix("minion-bootstrap ").map(numbers) > Some(numbers(env!("CARGO_PKG_VERSION")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_version_counts_as_newer() {
        let own = concat!("minion-bootstrap ", env!("CARGO_PKG_VERSION"));
        assert!(names_newer_release("minion-bootstrap 10.0.0\n"));
        assert!(["minion-bootstrap 0.1.0", own, "other 10.0.0", ""].iter().all(|line| !names_newer_release(line)));
    }
}
