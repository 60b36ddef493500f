//! A system with no `/proc` of Linux's kind. Sockets cannot be seen, and `ps` finds the daemons of a `--prefix`.

use std::time::Duration;

use jiff::Timestamp;

use super::Sockets;
use crate::model::service::Service;

pub const VISIBLE: bool = false;

pub fn start_time(_process: i32) -> Option<u64> {
    None
}

pub fn started_at(_process: i32) -> Option<Timestamp> {
    None
}

pub fn in_chroot() -> bool {
    false
}

pub fn name_of_first() -> Option<String> {
    None
}

/// The system's own daemons are left to its init system, since `ps` would show those of its jails too.
pub fn of(service: &Service) -> Vec<i32> {
    if super::own_folder(service).is_some() { super::ps::processes_of(service) } else { Vec::new() }
}

pub fn processor_time_of_session(_session: u32) -> Duration {
    Duration::ZERO
}

pub fn salt_job(_minion: &Service) -> Option<i32> {
    None
}

pub fn sockets(_processes: &[i32]) -> Sockets {
    Sockets::default()
}

pub fn folder_given_to(_service: &Service) -> Option<String> {
    None
}
