//! Salt's processes and their sockets.

mod command_line;
mod family;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "built here only to see that it compiles"))]
mod other;
#[cfg(any(test, not(target_os = "linux")))]
mod ps;

use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::other::*;

pub fn terminate(process: i32) {
    let _ = signal::kill(Pid::from_raw(process), Signal::SIGTERM);
}

pub fn kill(process: i32) {
    let _ = signal::kill(Pid::from_raw(process), Signal::SIGKILL);
}
