//! A system with no `/proc` of Linux's kind. No process is found, so callers rely on the init system.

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

pub fn of(_service: &Service) -> Vec<i32> {
    Vec::new()
}

pub fn salt_job(_minion: &Service) -> Option<i32> {
    None
}

pub fn sockets(_processes: &[i32]) -> Sockets {
    Sockets::default()
}
