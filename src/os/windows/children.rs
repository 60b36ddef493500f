//! What keeps the programs that we run safe from our console and from our death.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::process::CommandExt;
use std::process::Child;

use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_DELETE_ON_CLOSE;
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW};

use super::process_tree;
use super::processes;
use crate::model::command::Command;
use crate::os::random;

/// With a hidden console of its own, neither Ctrl-C nor a closed window reaches a program.
pub fn spawn_detached(mut process: std::process::Command, command: &Command) -> io::Result<Child> {
    for argument in &command.argv[1..] {
        if command.is_verbatim {
            process.raw_arg(argument)
        } else {
            process.arg(argument)
        };
    }
    // ssh and WinRM end every process of their job object with the session. Some forbid leaving it.
    match process.creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).spawn() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => process.creation_flags(CREATE_NO_WINDOW).spawn(),
        spawned => spawned,
    }
}

/// Windows has no polite way to end a program without a window.
pub fn terminate_group(child: &Child) {
    kill_group(child);
}

pub fn kill_group(child: &Child) {
    process_tree::with_descendants(child.id() as i32).into_iter().for_each(processes::kill);
}

/// A pipe would break under an installer if we were killed. No one else can open the file, and it goes with its last
/// handle. It only appends, since a read moves the position that the program shares.
pub fn output_file() -> io::Result<File> {
    let name = format!("minion-bootstrap.{}", hex::encode(random::bytes::<8>().map_err(io::Error::other)?));
    let mut options = File::options();
    options.read(true).append(true).create_new(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    options.open(std::env::temp_dir().join(name))
}

pub fn read_output(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    let length = file.seek_read(&mut bytes, range.start)?;
    bytes.truncate(length);
    Ok(bytes)
}

pub fn as_file(pipe: io::PipeWriter) -> File {
    std::os::windows::io::OwnedHandle::from(pipe).into()
}
