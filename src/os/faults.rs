//! Lets a test make the Nth action of a run fail, or kill the run there. A release build has none of this.
//!
//! `MINION_BOOTSTRAP_FAULT` names a file that holds `fail N` or `kill N`. The file is removed as the fault strikes, which
//! tells the test that the run had that many actions, and spares the watcher.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};

use super::{env, files, processes};

static ACTIONS: AtomicUsize = AtomicUsize::new(0);

/// Comes before each action.
pub fn strike() -> Result<()> {
    let Some(path) = env::variable("MINION_BOOTSTRAP_FAULT").filter(|_| cfg!(debug_assertions)) else { return Ok(()) };
    let order = std::fs::read_to_string(&path).unwrap_or_default();
    let number = ACTIONS.fetch_add(1, Ordering::Relaxed) + 1;
    let Some((kind, _)) = order.trim().split_once(' ').filter(|(_, at)| at.parse() == Ok(number)) else {
        return Ok(());
    };
    files::remove(path.as_ref())?;
    if kind == "kill" {
        processes::kill(std::process::id() as i32);
    }
    bail!("a test has made this action fail")
}
