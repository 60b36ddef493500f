//! SIGINT and SIGTERM ask a run to stop at the next safe moment. A closed terminal does not stop it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use libc::{SIGINT, SIGTERM};

use crate::base::problem::failure;

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn watch() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
    }
    // Handled rather than ignored, since the programs that we run would inherit an ignored signal.
    #[cfg(unix)]
    signal_hook::flag::register(libc::SIGHUP, Arc::default())?;
    Ok(())
}

pub fn check() -> Result<()> {
    let name = match RECEIVED.load(Ordering::Relaxed) as i32 {
        0 => return Ok(()),
        SIGINT => "SIGINT",
        _ => "SIGTERM",
    };
    Err(failure(format!("interrupted by {name}"), "run the same command again to finish"))
}

pub fn has_come() -> bool {
    RECEIVED.load(Ordering::Relaxed) != 0
}

/// Forgets the signal, so that the steps which clean up after an interruption can run.
pub fn acknowledge() {
    RECEIVED.store(0, Ordering::Relaxed);
}
