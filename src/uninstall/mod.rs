//! `uninstall`: removes what we added, and puts back what we replaced.

mod daemons;
mod files;
mod packages;
mod plan;
mod task;
#[cfg(test)]
mod tests;

pub use self::task::{Uninstall, run};
