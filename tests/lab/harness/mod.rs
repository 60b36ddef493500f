//! The words that scenarios are written in. Whatever goes wrong here panics, with all that is known of the cause.

mod host;
mod jobs;
mod joined;
mod leaks;
mod master;
mod minion;
pub mod mirror;
mod old_script;
mod outcome;
mod proxy;
mod shell;
mod trap;
pub mod windows;
pub mod witness;

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

pub use host::{Host, PROGRAM};
pub use master::Master;
pub use minion::PIP_INDEX;
pub use outcome::{Outcome, Running};
pub use proxy::Proxy;
pub use trap::Trap;

/// Seconds enough for a loaded machine. Only a failing scenario waits this long.
const PATIENCE: u64 = 180;

/// Polls until `condition` holds. `what` completes "waited in vain until".
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(within(PATIENCE, condition), "waited in vain until {what}");
}

/// Whether `condition` comes to hold in that time.
pub fn within(seconds: u64, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed().as_secs() > seconds {
            return false;
        }
        sleep(Duration::from_millis(250));
    }
    true
}

/// A name that no other scenario has, for the master that they share.
pub fn unique(stem: &str) -> String {
    format!("{stem}-{:08x}", fastrand::u32(..))
}

/// Chooses the cases of a scenario that tries only a sample. `lab test` sets it from the program's source.
pub fn seed() -> u64 {
    env::var("LAB_SEED").expect("run this with `tests/lab/lab test`").parse().expect("LAB_SEED is a number")
}

/// How many hosts a scenario that has many cases keeps busy.
pub fn hosts_at_once() -> usize {
    env::var("RUST_TEST_THREADS").map_or(4, |count| count.parse().expect("RUST_TEST_THREADS is a number"))
}

/// The folder that a step in `build/` made.
pub fn built(step: &str) -> PathBuf {
    lab(&["path", step]).succeeds().stdout.trim().into()
}

/// The program under test, on the machine itself: the file that `MINION_BOOTSTRAP` names, or else this checkout's.
pub fn program() -> PathBuf {
    env::var_os("MINION_BOOTSTRAP").map_or(env!("CARGO_BIN_EXE_minion-bootstrap").into(), PathBuf::from)
}

/// Runs `tests/lab/lab`.
pub fn lab(arguments: &[&str]) -> Outcome {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/lab"));
    command.args(arguments).env("MINION_BOOTSTRAP", program());
    Outcome::of(&mut command)
}

/// Tries the cases, `at_once` at a time, and fails at the end if any has failed.
pub fn each_of<T: Sync>(cases: &[T], at_once: usize, attempt: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
            attempt(case);
        }
    };
    thread::scope(|scope| (0..at_once).for_each(|_| drop(scope.spawn(work))));
}
