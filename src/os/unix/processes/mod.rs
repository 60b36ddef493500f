//! Salt's processes and their sockets.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

use std::net::SocketAddr;

use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::other::*;

use crate::model::process::Process;

#[derive(Default)]
pub struct Sockets {
    pub listening_ports: Vec<u16>,
    /// The paths of the Unix sockets that are listened on.
    pub listening_paths: Vec<String>,
    /// The far ends of established connections.
    pub peers: Vec<SocketAddr>,
}

pub fn terminate(process: i32) {
    let _ = signal::kill(Pid::from_raw(process), Signal::SIGTERM);
}

pub fn kill(process: i32) {
    let _ = signal::kill(Pid::from_raw(process), Signal::SIGKILL);
}

/// `None` once it has ended.
pub fn identify(id: i32) -> Option<Process> {
    Some(Process { id, start_time: start_time(id)? })
}
