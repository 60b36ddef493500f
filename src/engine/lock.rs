//! One run at a time. The lock also names the command that its holder is running, which outlives a killed holder.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::base::problem::failure;
use crate::model::access::Access;
use crate::model::layout::Layout;
use crate::os::files::{self, LockFile};
use crate::os::{clock, private_folders, processes};
use crate::report::Report;

const LIMIT: Duration = Duration::from_secs(30 * 60);

pub struct Lock(LockFile);

impl Lock {
    pub fn acquire(layout: &Layout, report: &mut Report) -> Result<Self> {
        if let Some(folder) = &layout.usual.own_folder {
            // Whoever has made it meanwhile, `close` judges the folder that is there.
            let made = files::make_folder(folder, Access::Owner);
            if files::exists(folder) { private_folders::close(folder)? } else { made? }
        }
        let path = &layout.lock();
        let file = LockFile::open(path).with_context(|| format!("could not open the lock {}", path.display()))?;
        wait_for("another run of minion-bootstrap", report, || file.try_lock())?;

        let note = file.line()?;
        let left_running =
            note.split_once(' ').and_then(|(process, start)| process.parse().ok().zip(start.parse().ok()));
        if let Some((process, start)) = left_running {
            let what = format!("process {process}, which an interrupted run left running");
            wait_for(&what, report, || Ok(processes::start_time(process) != Some(start)))?;
        }
        Ok(Self(file))
    }

    pub fn note_command(&self, process: u32) {
        let start = processes::start_time(process as i32).unwrap_or_default();
        // If this fails, the next run after a crash only loses its wait for the command.
        let _ = self.0.set_line(&format!("{process} {start}"));
    }
}

fn wait_for(what: &str, report: &mut Report, mut is_over: impl FnMut() -> Result<bool>) -> Result<()> {
    if is_over()? {
        return Ok(());
    }
    report.note(&format!("Waiting for {what}"));
    let waited = clock::poll(LIMIT, || Ok(is_over()?.then_some(())))?;
    waited.ok_or_else(|| {
        failure(format!("gave up after 30 minutes of waiting for {what}"), "see what it is doing; end it if it hangs")
    })
}

/// Waits until no other watcher is alive. Others can tell that this one is for as long as it keeps the file.
pub fn hold_watcher_lock(layout: &Layout) -> Result<LockFile> {
    let file = LockFile::open(&layout.watcher_lock())?;
    clock::poll(Duration::MAX, || Ok(file.try_lock()?.then_some(())))?;
    Ok(file)
}
