//! What the minion's log alone tells of it.

use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::link::Link;
use crate::os::{files, processes};
use crate::salt::log::Log;

const LOG_TAIL: u64 = 256 * 1024;

pub fn log_text(host: &Host) -> String {
    files::tail(&host.log_of(Daemon::Minion), LOG_TAIL).unwrap_or_default()
}

/// The last answer in the log from one of the `running` processes; with none, from the last to have written.
pub fn last_answer(host: &Host, running: &[i32]) -> Option<Link> {
    Log::of(&log_text(host), running).answers().into_iter().next().map(|answer| answer.link)
}

/// Whether the minion runs on but will never ask again. One whose key was refused lingers for up to 20 seconds.
pub fn has_given_up(host: &Host, running: &[i32]) -> bool {
    let settings = || host.settings(Daemon::Minion);
    match last_answer(host, running) {
        Some(Link::Rejected) => !settings().is_on("rejected_retry"),
        // With several masters it may still be working for another.
        Some(Link::Broken(_)) => processes::sockets(running).peers.is_empty(),
        _ => false,
    }
}
