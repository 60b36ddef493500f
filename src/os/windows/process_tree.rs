//! The processes that run, and which of them started which.

use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use super::raw::{owned, succeeded, text_of};

pub struct Entry {
    pub id: i32,
    pub parent: i32,
    /// Of its program's file, in lower case.
    name: String,
}

impl Entry {
    /// `salt-minion.exe` only launches Python, and each job is one more Python.
    fn is_salts(&self) -> bool {
        self.name.starts_with("python") || self.name == "salt-minion.exe"
    }

    /// The id of a parent that has ended may since have gone to a younger process.
    pub fn is_child_of(&self, parent: i32) -> bool {
        self.parent == parent
            && times(parent).zip(times(self.id)).is_some_and(|((older, _), (younger, _))| older <= younger)
    }
}

pub fn all() -> Vec<Entry> {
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

pub fn open(process: i32, access: u32) -> Option<OwnedHandle> {
    // SAFETY: it takes only numbers.
    unsafe { owned(OpenProcess(access, 0, process as u32)) }.ok()
}

/// In ticks: when it started, and how much it has worked. `None` once it has ended.
pub fn times(process: i32) -> Option<(u64, u64)> {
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
