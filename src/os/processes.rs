//! Salt's processes and their sockets.

pub use super::system::processes::*;
use crate::model::process::Process;

/// `None` once it has ended.
pub fn identify(id: i32) -> Option<Process> {
    Some(Process { id, start_time: start_time(id)? })
}

pub fn own() -> Option<Process> {
    identify(std::process::id() as i32)
}

pub fn is_alive(process: &Process) -> bool {
    identify(process.id) == Some(*process)
}
