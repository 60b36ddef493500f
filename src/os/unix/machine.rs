//! Facts about the machine that no file in a plan stands for.

use std::env::consts::ARCH;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use crate::model::places::Places;

pub const OS_RELEASE_FILES: &[&str] = &["/etc/os-release", "/usr/lib/os-release"];
/// Whether TLS should have the system judge a certificate, since its list of roots is not whole.
pub const JUDGES_CERTIFICATES: bool = false;

/// Where this host keeps things. Salt for Unix has its places built in.
pub fn places(usual: Places) -> Places {
    usual
}

/// Whether a policy is loaded, and the host has the tool that applies it to files.
pub fn has_selinux() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| Path::new("/sys/fs/selinux/enforce").exists() && which::which("restorecon").is_ok());
    *ANSWER
}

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

/// Those for Linux need glibc's loader.
pub fn runs_vendor_builds() -> bool {
    if cfg!(target_os = "macos") {
        return true;
    }
    let files = ["/lib", "/lib64"].into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut names = files.filter_map(|file| file.file_name().into_string().ok());
    names.any(|name| name.starts_with("ld-linux") || name.starts_with("ld64.so"))
}

/// What any user can still write there. `None` if the path does not exist.
#[allow(clippy::useless_conversion, reason = "the types differ between systems")]
pub fn free_bytes(path: &Path) -> Option<u64> {
    let found = nix::sys::statvfs::statvfs(path).ok().filter(|found| found.blocks() > 0)?;
    Some(u64::from(found.blocks_available()).saturating_mul(found.fragment_size().into()))
}

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
}
