//! Salt's processes and their sockets.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;
#[cfg(any(test, not(target_os = "linux")))]
mod ps;

use std::net::SocketAddr;

use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::other::*;
use crate::model::service::Service;

use crate::model::process::Process;

#[derive(Default)]
pub struct Sockets {
    pub listening_ports: Vec<u16>,
    /// The paths of the Unix sockets that are listened on.
    pub listening_paths: Vec<String>,
    /// The far ends of established connections.
    pub peers: Vec<SocketAddr>,
}

/// Whether a command line, with spaces between its words, is that of `service` with the same configuration folder.
fn runs(command_line: &str, service: &Service) -> bool {
    let line = format!("{command_line} ");
    let Some((before, after)) = line.split_once(&format!("/{} ", service.daemon.program())) else { return false };
    let is_python = before.contains("/python") || before.starts_with("python") || !before.contains(' ');
    let their_folder = after.split_once("-c ").map(|(_, rest)| rest);
    let is_usual = |folder: &str| folder.starts_with("/etc/salt") || folder.starts_with("/usr/local/etc/salt");
    let same_configuration = match own_folder(service) {
        Some(ours) => their_folder.is_some_and(|theirs| theirs.starts_with(&format!("{ours} "))),
        None => their_folder.is_none_or(is_usual),
    };
    is_python && same_configuration
}

/// The configuration folder on a service's command line. One that reads the usual folder has none.
fn own_folder(service: &Service) -> Option<&String> {
    service.command.argv.iter().skip_while(|word| *word != "-c").nth(1)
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

pub fn own() -> Option<Process> {
    identify(std::process::id() as i32)
}

pub fn is_alive(process: &Process) -> bool {
    identify(process.id) == Some(*process)
}
