//! A system with no `/proc` of Linux's kind. Sockets cannot be seen, and `ps` tells the rest.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::{command_line, family, ps};
use crate::model::process::Sockets;
use crate::model::service::Service;

pub const VISIBLE: bool = false;

/// `ps` on a BSD would show the daemons of its jails too, so there only a pid file tells the system's own.
const TRUSTS_NAMES: bool = cfg!(target_os = "macos");

pub fn start_time(process: i32) -> Option<u64> {
    started_at(process)?.as_second().try_into().ok()
}

pub fn started_at(process: i32) -> Option<Timestamp> {
    ps::started_at(process)
}

pub fn in_chroot() -> bool {
    false
}

pub fn name_of_first() -> Option<String> {
    None
}

pub fn of(service: &Service, main: Option<i32>) -> Result<Vec<i32>> {
    let table = ps::table()?;
    if main.is_some() || TRUSTS_NAMES || command_line::own_folder(service).is_some() {
        return Ok(family::of(&table, service, main));
    }
    let named = ps::named_in(format!("/var/run/{}.pid", service.daemon.program()).as_ref(), &table);
    Ok(named.map(|id| family::of(&table, service, Some(id))).unwrap_or_default())
}

pub fn processor_time_of_session(_session: u32) -> Duration {
    Duration::ZERO
}

pub fn salt_job(_minion: &Service, members: &[i32]) -> Result<Option<i32>> {
    Ok(family::nearest_ancestor(&ps::table()?, members, std::process::id() as i32))
}

pub fn is_our_ancestor(id: i32) -> bool {
    ps::table().is_ok_and(|table| family::nearest_ancestor(&table, &[id], std::process::id() as i32).is_some())
}

pub fn sockets(_processes: &[i32]) -> Sockets {
    Sockets::default()
}

pub fn folder_given_to(_service: &Service) -> Option<String> {
    None
}
