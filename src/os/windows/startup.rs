//! Makes the process independent of who started it, and of the folder that it lies in.

use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::LibraryLoader::{LOAD_LIBRARY_SEARCH_SYSTEM32, SetDefaultDllDirectories};

/// Must come first in `main`.
pub fn prepare_process() {
    // A folder of downloads may hold anyone's libraries.
    // SAFETY: it only sets a flag of this process.
    unsafe { SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32) };

    // A watcher that inherited our caller's pipes would keep that caller waiting.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: it only clears a flag, and fails harmlessly on a handle that is absent.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}
