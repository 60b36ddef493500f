//! What keeps the programs that we run safe from our terminal and from our death.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::accounts::{Account, we_are_root};

/// In a session of its own a program has no terminal: it cannot prompt, and neither Ctrl-C nor a hang-up reaches it.
pub fn spawn_detached(mut process: Command, command: &crate::model::command::Command) -> io::Result<Child> {
    if let Some(name) = command.user.as_deref()
        && we_are_root()
    {
        let account = Account::named(name).map_err(io::Error::other)?;
        let account = account.ok_or_else(|| io::Error::other(format!("there is no user {name}")))?;
        // Our own working folder may be closed to that user.
        process.uid(account.user).gid(account.group).current_dir("/");
    }
    // SAFETY: setsid is safe to call between fork and exec.
    unsafe { process.pre_exec(|| nix::unistd::setsid().map(drop).map_err(io::Error::from)) };
    process.args(&command.argv[1..]).spawn()
}

pub fn terminate_group(child: &Child) {
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGTERM);
}

pub fn kill_group(child: &Child) {
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
}

/// A pipe would break under dpkg if we were killed. The file is in memory, so it works on a full disk too.
#[cfg(target_os = "linux")]
pub fn output_file() -> io::Result<File> {
    use nix::sys::memfd::{MFdFlags, memfd_create};
    Ok(memfd_create("output", MFdFlags::MFD_CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
pub fn output_file() -> io::Result<File> {
    tempfile::tempfile()
}

/// Leaves the file's position alone, which the program that writes it shares.
pub fn read_output(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    let length = file.read_at(&mut bytes, range.start)?;
    bytes.truncate(length);
    Ok(bytes)
}

pub fn as_file(pipe: io::PipeWriter) -> File {
    std::os::fd::OwnedFd::from(pipe).into()
}
