//! The time, and waiting.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::signals;
use crate::model::guard::Uptime;

const LONGEST_REST: Duration = Duration::from_millis(400);

pub fn now() -> Timestamp {
    Timestamp::now()
}

/// `None` where the system does not name its boots.
pub fn uptime() -> Option<Uptime> {
    let read = |path| std::fs::read_to_string(path).ok();
    let seconds = read("/proc/uptime")?.split('.').next()?.parse().ok()?;
    Some(Uptime { boot: read("/proc/sys/kernel/random/boot_id")?.trim().into(), seconds })
}

/// Measures time by a clock that no one can set.
#[derive(Clone, Copy)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn elapsed(self) -> Duration {
        self.0.elapsed()
    }

    /// Sleeps between two looks: briefly at first, so that quick work is not held up, and longer as the wait goes on.
    pub fn pause(self) {
        std::thread::sleep((self.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

/// Asks `ready` until it has an answer, the time is up, or a signal comes.
pub fn poll<T>(limit: Duration, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let start = Stopwatch::start();
    loop {
        signals::check()?;
        let look = Stopwatch::start();
        match ready()? {
            None if start.elapsed() < limit => {
                // Listing sockets is costly, and must leave the processor to the daemon that we are waiting for.
                std::thread::sleep((look.elapsed() * 4).min(LONGEST_REST));
                start.pause();
            }
            answer => return Ok(answer),
        }
    }
}

/// A signal cuts it short, with an error.
pub fn sleep(duration: Duration) -> Result<()> {
    poll(duration, || Ok(None::<()>)).map(drop)
}
