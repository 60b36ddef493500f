//! Makes the process independent of who started it, and of the host's libc.

use std::env;
use std::path::PathBuf;

use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::stat::{Mode, umask};

/// Must come first in `main`, while there is one thread.
pub fn prepare_process() {
    // Under a caller's strict umask, the user `salt` could not read what pip or we install.
    umask(Mode::from_bits_truncate(0o022));

    reset_signals();

    // cron, `su` and some provisioners leave out the folders that package managers need.
    let mut path: Vec<PathBuf> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    for folder in ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"].map(PathBuf::from) {
        if !path.contains(&folder) {
            path.push(folder);
        }
    }
    if let Ok(path) = env::join_paths(path) {
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var("PATH", path) };
    }

    // These are meant for the caller's own Python. They would break Salt's, or send its packages elsewhere.
    for name in ["PYTHONHOME", "PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_REQUIRE_VIRTUALENV"] {
        // SAFETY: no other thread exists yet.
        unsafe { env::remove_var(name) };
    }

    // Left to itself, glibc raises this limit once a large input is freed, and then never returns such memory.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a number, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20)
    };

    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_name_services();
}

/// Ignored and blocked signals are inherited. With SIGCHLD ignored, neither we nor dpkg could wait for a child.
/// SIGHUP stays as `nohup` has left it.
fn reset_signals() {
    use Signal::{SIGALRM, SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    for inherited in [SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2] {
        // SAFETY: it installs no handler, and replaces none.
        let _ = unsafe { signal(inherited, SigHandler::SigDfl) };
    }
    let _ = SigSet::empty().thread_set_mask();
}

/// A static glibc would load the host's NSS modules, which were built for another glibc, and can crash in them.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
fn use_built_in_name_services() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const libc::c_char, services: *const libc::c_char) -> libc::c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files")] {
        // SAFETY: both strings are static, and no lookup is under way.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
