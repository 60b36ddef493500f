//! What the running daemons were started with, which may no longer be what is on disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Host;
use crate::base::checksum::sha256;
use crate::model::daemon::Daemon;
use crate::model::process::{Loaded, Process};
use crate::model::receipt::Fact;
use crate::model::service::{Service, State};
use crate::os::{clock, machine, processes};
use crate::salt::ask::{WRITTEN_BY_SALT, configuration_files};

/// Python takes longer than this to get as far as reading a file, and the kernel's clocks agree more closely.
const CLOCK_SLACK: Duration = Duration::from_millis(150);

const LONGEST_START: Duration = Duration::from_secs(30);

impl Host {
    /// As `state`, but asks the init system anew.
    pub fn state_now(&self, service: &Service) -> Result<State> {
        let mut state = self.system.init.state(service, &self.disk)?;
        // In a container, a supervisor that we do not know may run the minion.
        if !self.system.booted && service.daemon == Daemon::Minion {
            state.running = !processes::of(service, None)?.is_empty();
        }
        Ok(state)
    }

    /// The daemon's processes now, the main one first.
    pub fn processes_of(&self, service: &Service) -> Result<Vec<i32>> {
        processes::of(service, self.system.init.state(service, &self.disk)?.process)
    }

    /// The daemon's main process now, where processes can be seen.
    pub fn main_process(&self, daemon: Daemon) -> Result<Option<Process>> {
        let service = if daemon == Daemon::Minion { self.service_as_run() } else { self.service(daemon) };
        Ok(self.processes_of(&service)?.first().copied().and_then(processes::identify))
    }

    /// Whether `seal` has taken the minion's identity away, and nothing has given it a new one since.
    pub fn is_sealed(&self) -> bool {
        let (settings, state) = (self.settings(Daemon::Minion), self.state(Daemon::Minion));
        let has_identity = self.disk.exists(settings.pki().join("minion.pem")) || self.disk.exists(settings.id_file());
        self.receipt.sealed && !has_identity && !state.needs_stop()
    }

    /// Whether no run of ours has seen this process come up, and it is too young to have shown that it will stay.
    pub fn has_just_started(&self, daemon: Daemon) -> bool {
        let started = self.processes.get(&daemon).and_then(|process| processes::started_at(process.id));
        self.loaded(daemon).is_none() && started.is_some_and(|started| clock::now() < started + LONGEST_START)
    }

    /// Whether the daemon runs with other configuration or code than is on disk.
    pub fn needs_restart(&self, daemon: Daemon) -> bool {
        let reads_our_folder = daemon != Daemon::Minion || self.other_minion_folder().is_none();
        self.state(daemon).running
            && (self.owes_restart(daemon) || (reads_our_folder && self.has_outdated_files(daemon)))
    }

    /// The folder that the running minion reads, if it is not the one that we do.
    pub fn other_minion_folder(&self) -> Option<&Path> {
        self.minion_folder.as_deref().filter(|folder| *folder != self.layout.config)
    }

    /// Whether a run of ours has changed something that the daemon reads, and it has not been started since.
    pub fn owes_restart(&self, daemon: Daemon) -> bool {
        let process = self.processes.get(&daemon).map(|process| process.id);
        self.receipt
            .owed_restarts
            .get(&daemon)
            .is_some_and(|owed| owed.deferred_while_pid.is_none() || owed.deferred_while_pid == process)
    }

    /// For the receipt: that these daemons run with the files as they are now.
    pub fn loaded_now(&self, daemons: impl IntoIterator<Item = Daemon>) -> Vec<Fact> {
        daemons.into_iter().filter_map(|daemon| Some(Fact::Loaded(daemon, self.would_load(daemon)?))).collect()
    }

    /// The id that the minion goes by: that of the running one, or else the one that it would start with.
    pub fn minion_id(&self) -> Option<String> {
        if self.other_minion_folder().is_some() {
            return None;
        }
        let on_disk = self.settings(Daemon::Minion).id();
        if !self.needs_restart(Daemon::Minion) {
            return on_disk;
        }
        if let Some(id) = self.loaded(Daemon::Minion).and_then(|loaded| loaded.id.clone()) {
            return Some(id);
        }
        let remembered = self.receipt.loaded.get(&Daemon::Minion).and_then(|loaded| loaded.id.clone());
        let candidates = [on_disk, remembered, Some(machine::host_name())];
        candidates.into_iter().flatten().find(|id| self.minion_goes_by(id) == Some(true))
    }

    /// The masters that the minion was started with, or would be. `None` if its files have changed since, unseen by us.
    pub fn minion_masters(&self) -> Option<Vec<String>> {
        if self.other_minion_folder().is_some() {
            None
        } else if self.needs_restart(Daemon::Minion) {
            self.loaded(Daemon::Minion).map(|loaded| loaded.masters.clone())
        } else {
            Some(self.settings(Daemon::Minion).masters())
        }
    }

    fn loaded(&self, daemon: Daemon) -> Option<&Loaded> {
        self.receipt.loaded.get(&daemon).filter(|loaded| self.processes.get(&daemon) == Some(&loaded.process))
    }

    fn would_load(&self, daemon: Daemon) -> Option<Loaded> {
        let (process, settings) = (*self.processes.get(&daemon)?, self.settings(daemon));
        let basis = self.basis(&self.disk, &settings);
        let files = basis.checksums(self.receipt.answers.get(&daemon.configured_by()));
        let digest = basis.digest_of_files(&files);
        let mut loaded = Loaded { process, digest, files: Some(files), id: None, masters: Vec::new(), key: None };
        if daemon == Daemon::Minion {
            (loaded.id, loaded.masters) = (settings.id(), settings.masters());
            loaded.key = self.disk.read(settings.pki().join("minion.pem")).map(|key| sha256(&key));
        }
        Some(loaded)
    }

    fn has_outdated_files(&self, daemon: Daemon) -> bool {
        let Some(now) = self.would_load(daemon) else { return false };
        if let Some(then) = self.loaded(daemon) {
            return then.digest != now.digest || differs(&then.id, &now.id) || differs(&then.key, &now.key);
        }
        // Someone else has started it, or the boot has. Only the files' times can tell then.
        let has_other_id = now.id.as_ref().is_some_and(|id| self.minion_goes_by(id) == Some(false));
        has_other_id || !self.newer_files(daemon, &now).is_empty()
    }

    /// The files that have changed since the minion started. A folder stands for a file that has left it.
    pub fn unread_files(&self) -> BTreeSet<PathBuf> {
        let Some(now) = self.would_load(Daemon::Minion) else { return BTreeSet::new() };
        let (then, settings) = (self.loaded(Daemon::Minion), self.settings(Daemon::Minion));
        let mut unread = match (then.and_then(|then| then.files.as_ref()), &now.files) {
            (Some(then), Some(now)) => {
                then.keys().chain(now.keys()).filter(|file| then.get(*file) != now.get(*file)).cloned().collect()
            }
            _ => self.newer_files(Daemon::Minion, &now),
        };
        if then.is_some_and(|then| differs(&then.key, &now.key)) {
            unread.insert(settings.pki().join("minion.pem"));
        }
        if then.is_some_and(|then| differs(&then.id, &now.id)) && settings.text("id").is_none() {
            unread.insert(settings.id_file());
        }
        unread
    }

    /// Those whose times are later than the daemon's start.
    fn newer_files(&self, daemon: Daemon, now: &Loaded) -> BTreeSet<PathBuf> {
        let Some(started) = processes::started_at(now.process.id) else { return BTreeSet::new() };
        let (started, settings, own) = (started + CLOCK_SLACK, self.settings(daemon), daemon.configured_by());
        // A clock that was set back leaves such times, and so does a copy from a machine whose clock is ahead.
        let is_misdated = |path: &Path| {
            let latest = self.disk.changed_at(path).map_or(clock::now(), |changed| changed.min(clock::now()));
            self.disk.modified_at(path) > Some(latest + CLOCK_SLACK)
        };
        let are_as_last_loaded = self.receipt.loaded.get(&daemon).is_some_and(|then| then.digest == now.digest);
        let is_as_we_wrote_it = |path: &Path| {
            self.receipt.written.get(path).is_some_and(|sum| self.disk.inspect(path, sha256).as_ref() == Some(sum))
        };
        let is_newer = |path: &Path| {
            if is_misdated(path) && (are_as_last_loaded || is_as_we_wrote_it(path)) {
                return false;
            }
            let was_written = self.disk.modified_at(path).is_some_and(|written| written > started);
            // `cp -p` leaves only the time of change, which Salt moves too as it sets owners during its start.
            was_written || self.disk.changed_at(path).is_some_and(|changed| changed > started + LONGEST_START)
        };
        let code = self.layout.command(daemon.program());
        let code_is_newer = self.disk.created_at(&code).is_some_and(|made| made > started && made <= clock::now());

        // A file that is gone, or was moved in, has left its time on the folder, unless Salt has written there last.
        let drop_ins = self.layout.config.join(format!("{}.d", own.name()));
        let folder_time = self.disk.modified_at(&drop_ins);
        let explains_folder = |name: &&str| {
            self.disk.modified_at(&drop_ins.join(name)).is_some_and(|time| Some(time + CLOCK_SLACK) >= folder_time)
        };
        let lost_a_file =
            folder_time > Some(started) && !is_misdated(&drop_ins) && !WRITTEN_BY_SALT.iter().any(explains_folder);

        let files = configuration_files(&settings, self.receipt.answers.get(&own)).into_iter();
        let newer = files.filter(|file| is_newer(file)).map(PathBuf::from);
        newer.chain(code_is_newer.then_some(code)).chain(lost_a_file.then_some(drop_ins)).collect()
    }

    /// A minion names its event bus after a hash of its id. `None` if that name cannot be seen, or is made otherwise.
    fn minion_goes_by(&self, id: &str) -> Option<bool> {
        let settings = self.settings(Daemon::Minion);
        if settings.text("hash_type").is_some_and(|hash| hash != "sha256") || settings.text("hash_id").is_some() {
            return None;
        }
        let mut buses = processes::sockets(&self.processes_of(&self.service_as_run()).ok()?).listening_paths;
        buses.retain(|path| path.contains("/minion_event_"));
        let name = format!("/minion_event_{}_", &sha256(id.as_bytes())[..10]);
        (!buses.is_empty()).then(|| buses.iter().any(|path| path.contains(&name)))
    }
}

/// What a minion makes for itself may not have been there yet as it started.
fn differs(then: &Option<String>, now: &Option<String>) -> bool {
    then.is_some() && then != now
}
