//! Salt's processes. They are those below its service, since Windows has no way to rename one.

use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use windows_sys::Win32::System::Threading::{PROCESS_TERMINATE, TerminateProcess};

use super::process_tree::{all, of_service, open, times, with_descendants};
use super::services;
pub use super::sockets::sockets;
use crate::model::service::Service;

pub const VISIBLE: bool = true;
/// Windows counts time in ticks of 100 nanoseconds, from 1601.
const TICKS_BEFORE_1970: i128 = 116_444_736_000_000_000;

/// The processes of a daemon, parents first.
pub fn of(service: &Service, _main: Option<i32>) -> Result<Vec<i32>> {
    Ok(services::process_of(&service.name).map(|wrapper| of_service(wrapper).split_off(1)).unwrap_or_default())
}

/// If a Salt job is running us: the process that must end before the minion may restart.
pub fn salt_job(_minion: &Service, members: &[i32]) -> Result<Option<i32>> {
    Ok(nearest_ancestor(members))
}

pub fn is_our_ancestor(id: i32) -> bool {
    nearest_ancestor(&[id]).is_some()
}

fn nearest_ancestor(members: &[i32]) -> Option<i32> {
    let all = all();
    let parent = |id: &i32| {
        all.iter().find(|entry| entry.id == *id && entry.is_child_of(entry.parent)).map(|entry| entry.parent)
    };
    std::iter::successors(Some(std::process::id() as i32), parent).take(all.len()).find(|id| members.contains(id))
}

/// Together with its id, this names one process for good. `None` once it has ended.
pub fn start_time(process: i32) -> Option<u64> {
    Some(times(process)?.0)
}

/// By the wall clock, to compare with the times of files.
pub fn started_at(process: i32) -> Option<Timestamp> {
    Timestamp::from_nanosecond((i128::from(start_time(process)?) - TICKS_BEFORE_1970) * 100).ok()
}

/// What a program that we started has used, with those that it has started and that are still running.
pub fn processor_time_of_session(first: u32) -> Duration {
    let ticks: u64 = with_descendants(first as i32).into_iter().filter_map(times).map(|(_, work)| work).sum();
    Duration::from_nanos(ticks * 100)
}

pub fn terminate(process: i32) {
    kill(process);
}

pub fn kill(process: i32) {
    if let Some(handle) = open(process, PROCESS_TERMINATE) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(handle.as_raw_handle(), 1) };
    }
}

pub fn in_chroot() -> bool {
    false
}

pub fn name_of_first() -> Option<String> {
    None
}

/// The service's own definition tells that here.
pub fn folder_given_to(_service: &Service) -> Option<String> {
    None
}
