//! A system with no `/proc` of Linux's kind. Sockets cannot be seen, and `ps` tells the rest.

use std::time::Duration;

use jiff::Timestamp;

use super::{command_line, ps};
use crate::model::process::Sockets;
use crate::model::service::Service;

pub const VISIBLE: bool = false;

/// `ps` on a BSD would show the daemons of its jails too, so the system's own are left to its init system there.
const TRUSTS_PS: bool = cfg!(target_os = "macos");

pub fn start_time(process: i32) -> Option<u64> {
    started_at(process)?.as_second().try_into().ok()
}

pub fn started_at(process: i32) -> Option<Timestamp> {
    TRUSTS_PS.then(|| ps::started_at(process))?
}

pub fn in_chroot() -> bool {
    false
}

pub fn name_of_first() -> Option<String> {
    None
}

pub fn of(service: &Service) -> Vec<i32> {
    if TRUSTS_PS || command_line::own_folder(service).is_some() { ps::processes_of(service) } else { Vec::new() }
}

pub fn processor_time_of_session(_session: u32) -> Duration {
    Duration::ZERO
}

pub fn salt_job(minion: &Service) -> Option<i32> {
    TRUSTS_PS.then(|| ps::nearest_ancestor_in(minion, std::process::id() as i32))?
}

pub fn sockets(_processes: &[i32]) -> Sockets {
    Sockets::default()
}

pub fn folder_given_to(_service: &Service) -> Option<String> {
    None
}
