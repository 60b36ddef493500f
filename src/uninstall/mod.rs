//! `uninstall`: removes what we added, and puts back what we replaced.

mod adoption;
mod daemons;
mod files;
mod folders;
mod packages;
mod plan;
mod sources;
mod task;
#[cfg(test)]
mod tests;

pub use self::task::{Uninstall, run};
