//! Facts about the machine that no file in a plan stands for.

use std::env::consts::ARCH;
use std::fs;
use std::io::Read;

/// A 64-bit kernel runs this static program even where all others are 32-bit, as on many a Raspberry Pi.
pub fn architecture_of_programs() -> &'static str {
    let mut header = [0; 5];
    let read = fs::File::open("/bin/sh").and_then(|mut shell| shell.read_exact(&mut header));
    match (ARCH, read.is_ok() && header == *b"\x7fELF\x01") {
        ("x86_64", true) => "x86",
        ("aarch64", true) => "arm",
        _ => ARCH,
    }
}

pub fn has_glibc_loader() -> bool {
    let files = ["/lib", "/lib64"].into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut names = files.filter_map(|file| file.file_name().into_string().ok());
    names.any(|name| name.starts_with("ld-linux") || name.starts_with("ld64.so"))
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
}

/// The system's name and release, where it has no os-release file.
pub fn name_and_release() -> (String, String) {
    let found = os_info::get();
    (found.os_type().to_string(), found.version().to_string())
}
