//! Salt's processes. They are those below its service, since Windows has no way to rename one.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::time::Duration;

use jiff::Timestamp;
use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
    TerminateProcess, WaitForSingleObject,
};

use super::raw::{owned, succeeded, text_of};
use super::services;
pub use super::sockets::sockets;
use crate::model::service::Service;

pub const VISIBLE: bool = true;
/// Windows counts time in ticks of 100 nanoseconds, from 1601.
const TICKS_BEFORE_1970: i128 = 116_444_736_000_000_000;

struct Entry {
    id: i32,
    parent: i32,
    /// Of its program's file, in lower case.
    name: String,
}

impl Entry {
    /// `salt-minion.exe` only launches Python, and each job is one more Python.
    fn is_salts(&self) -> bool {
        self.name.starts_with("python") || self.name == "salt-minion.exe"
    }

    /// The id of a parent that has ended may since have gone to a younger process.
    fn is_child_of(&self, parent: i32) -> bool {
        self.parent == parent
            && start_time(parent).zip(start_time(self.id)).is_some_and(|(older, younger)| older <= younger)
    }
}

fn all() -> Vec<Entry> {
    let mut entries = Vec::new();
    // SAFETY: the snapshot stays open, and the entry carries its own size.
    unsafe {
        let Ok(snapshot) = owned(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) else { return entries };
        let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
        let mut is_found = Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while is_found != 0 {
            let name = text_of(&entry.szExeFile).to_lowercase();
            entries.push(Entry { id: entry.th32ProcessID as i32, parent: entry.th32ParentProcessID as i32, name });
            is_found = Process32NextW(snapshot.as_raw_handle(), &mut entry);
        }
    }
    entries
}

/// `first`, and then all below it that `counts`. Nothing below a process that does not count is looked at.
fn tree(first: i32, counts: impl Fn(&Entry) -> bool) -> Vec<i32> {
    let (all, mut found, mut next) = (all(), vec![first], 0);
    while let Some(&parent) = found.get(next) {
        let children = all.iter().filter(|entry| entry.id != first && counts(entry) && entry.is_child_of(parent));
        found.extend(children.map(|entry| entry.id));
        next += 1;
    }
    found
}

pub(super) fn with_descendants(process: i32) -> Vec<i32> {
    tree(process, |_| true)
}

/// The wrapper that is the service's own process, and then Salt's, parents first.
pub(super) fn of_service(wrapper: i32) -> Vec<i32> {
    tree(wrapper, Entry::is_salts)
}

/// The processes of a daemon, parents first.
pub fn of(service: &Service) -> Vec<i32> {
    services::process_of(&service.name).map(|wrapper| of_service(wrapper).split_off(1)).unwrap_or_default()
}

/// If a Salt job is running us: the process that must end before the minion may restart.
pub fn salt_job(minion: &Service) -> Option<i32> {
    let (all, members) = (all(), of(minion));
    let parent = |id: &i32| {
        all.iter().find(|entry| entry.id == *id && entry.is_child_of(entry.parent)).map(|entry| entry.parent)
    };
    std::iter::successors(Some(std::process::id() as i32), parent).take(all.len()).find(|id| members.contains(id))
}

fn open(process: i32, access: u32) -> Option<OwnedHandle> {
    // SAFETY: it takes only numbers.
    unsafe { owned(OpenProcess(access, 0, process as u32)) }.ok()
}

/// In ticks: when it started, and how much it has worked. `None` once it has ended.
fn times(process: i32) -> Option<(u64, u64)> {
    let handle = open(process, PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE)?;
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and each time has a place to go.
    let is_alive = unsafe {
        succeeded(GetProcessTimes(handle.as_raw_handle(), &mut start, &mut end, &mut kernel, &mut user)).ok()?;
        WaitForSingleObject(handle.as_raw_handle(), 0) == WAIT_TIMEOUT
    };
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    is_alive.then(|| (ticks(start), ticks(kernel) + ticks(user)))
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
