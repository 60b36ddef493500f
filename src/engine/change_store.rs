//! The one writer of the last change's record. Each entry is on disk before the step that it is for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::decision;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::change::Change;
use crate::model::change_state::{Event, State};
use crate::model::guard::{Deadline, Uptime};
use crate::model::layout::Layout;
use crate::model::snapshot::Snapshot;
use crate::os::clock::{self, Stopwatch};
use crate::os::{files, random};

/// After a reboot the time may be up before the minion has had its chance.
const LEAST_CHANCE: Duration = Duration::from_secs(30);
/// Room for the log and for small files, beside that for the records themselves.
const RESERVED_BLOCKS: usize = 64;
const BLOCK: usize = 4096;

pub struct ChangeStore {
    change: Option<Change>,
    /// Whether this run has begun the change, or has moved it on.
    is_open: bool,
    has_unsaved_entries: bool,
    /// What was on disk when the run began.
    found: Option<Change>,
    countdown: Option<(Stopwatch, Duration)>,
    layout: Layout,
}

impl ChangeStore {
    pub fn new(host: &Host) -> Self {
        let (change, found) = (host.last_change.clone(), host.last_change.clone());
        Self { change, is_open: false, has_unsaved_entries: false, found, countdown: None, layout: host.layout.clone() }
    }

    pub fn open(&self) -> Option<&Change> {
        self.change.as_ref().filter(|_| self.is_open)
    }

    pub fn take(&mut self) {
        self.is_open = true;
    }

    pub fn is_new(&self) -> bool {
        self.open().map(|change| change.number) != self.found.as_ref().map(|found| found.number)
    }

    pub fn folder(&self) -> Option<PathBuf> {
        self.open().map(|change| self.folder_of(change))
    }

    fn folder_of(&self, change: &Change) -> PathBuf {
        self.layout.changes().join(change.number.to_string())
    }

    pub fn begin(&mut self, change: &Change) -> Result<()> {
        let folder = self.folder_of(change);
        files::make_folders(&folder)?;
        // So that a rollback can begin on a full disk. Not zeros, which some file systems store in no space at all.
        let blocks = RESERVED_BLOCKS + 4 * serde_json::to_vec_pretty(change)?.len().div_ceil(BLOCK);
        let filling = (0..blocks).map(|_| random::bytes::<BLOCK>()).collect::<Result<Vec<_>>>()?.concat();
        files::write_bytes(&folder.join("reserve"), Access::Owner, hex::encode(filling).as_bytes())
            .context("could not reserve space for a rollback")?;
        self.write(change.clone())
    }

    pub fn advance(&mut self, event: Event) -> Result<()> {
        let mut change = self.change.clone().context("there is no change on record")?;
        if matches!(event, Event::Resumed(_)) {
            decision::reopen(&self.layout, &change)?;
        }
        change.advance(event, clock::now())?;
        if matches!(change.state(), State::RollingBack(_)) {
            files::remove(&self.folder_of(&change).join("reserve"))?;
        }
        self.write(change)?;
        if self.change.as_ref().is_some_and(|change| change.state().is_finished()) { self.prune() } else { Ok(()) }
    }

    /// The snapshot, while the steps of this run belong in it. Those of a rollback do not.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        let change = self.open().filter(|change| matches!(change.state(), State::Applying | State::Awaiting))?;
        Some(&change.before)
    }

    /// `save` has to follow before the host is changed.
    pub fn add_to_snapshot(&mut self, add: impl FnOnce(&mut Snapshot)) {
        if self.snapshot().is_some()
            && let Some(change) = &mut self.change
        {
            add(&mut change.before);
            self.has_unsaved_entries = true;
        }
    }

    pub fn save(&mut self) -> Result<()> {
        match &self.change {
            Some(change) if self.has_unsaved_entries => self.write(change.clone()),
            _ => Ok(()),
        }
    }

    pub fn time_left(&mut self) -> Result<Option<Duration>> {
        if self.countdown.is_none() {
            self.countdown = self.time_granted()?.map(|granted| (Stopwatch::start(), granted));
        }
        Ok(self.countdown.map(|(start, granted)| granted.saturating_sub(start.elapsed())))
    }

    /// What this process gets of the guard's time. The first to ask sets the deadline.
    fn time_granted(&mut self) -> Result<Option<Duration>> {
        let Some((mut change, guard)) = self.open().and_then(|change| Some((change.clone(), change.orders.guard?)))
        else {
            return Ok(None);
        };
        let Some(deadline) = &change.deadline else {
            let uptime = clock::uptime().map(|now| Uptime { seconds: now.seconds + guard.seconds, ..now });
            change.deadline = Some(Deadline { time: clock::now() + guard.limit(), uptime });
            return self.write(change).map(|()| Some(guard.limit()));
        };
        let left = match deadline.uptime.as_ref().zip(clock::uptime()) {
            Some((then, now)) if then.boot == now.boot => Duration::from_secs(then.seconds.saturating_sub(now.seconds)),
            _ => Duration::try_from(deadline.time.duration_since(clock::now())).unwrap_or_default(),
        };
        Ok(Some(left.clamp(guard.limit().min(LEAST_CHANCE), guard.limit())))
    }

    /// For a run that has undone all that it did: the record is again as the run found it.
    pub fn withdraw(&mut self) -> Result<()> {
        if !self.is_open {
            return Ok(());
        }
        match self.found.clone() {
            Some(found) => self.write(found)?,
            None => files::remove(&self.layout.last_change())?,
        }
        (self.change, self.is_open) = (self.found.clone(), false);
        self.prune()
    }

    fn write(&mut self, change: Change) -> Result<()> {
        let path = self.layout.last_change();
        files::write_bytes(&path, Access::Owner, (serde_json::to_string_pretty(&change)? + "\n").as_bytes())
            .with_context(|| format!("could not write {}", path.display()))?;
        (self.change, self.is_open, self.has_unsaved_entries) = (Some(change), true, false);
        Ok(())
    }

    /// Removes the backups that no rollback leads to any more, and the files that an earlier rollback took away.
    fn prune(&self) -> Result<()> {
        let replaced =
            self.found.iter().filter(|found| self.change.as_ref().is_some_and(|now| now.number != found.number));
        for found in replaced {
            files::remove(&self.layout.rejected(found.number))?;
        }
        let mut needed = Vec::new();
        if let Some(change) = self.change.as_ref().filter(|change| *change.state() != State::RolledBack) {
            needed.push(self.folder_of(change));
            needed.extend(change.earlier.iter().chain([&change.before]).flat_map(Snapshot::backups).cloned());
        }
        let is_needed = |folder: &Path| needed.iter().any(|backup| backup.starts_with(folder));
        if files::exists(&self.layout.changes()) {
            for folder in files::list(&self.layout.changes())?.into_iter().filter(|folder| !is_needed(folder)) {
                files::remove(&folder)?;
            }
            files::remove_if_empty(&self.layout.changes());
        }
        Ok(())
    }
}
