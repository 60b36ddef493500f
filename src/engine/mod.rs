//! Carries out every command that changes a host: lock, look, plan, apply, verify, report. `task.rs` has that order.
//!
//! No other part changes the host, apart from the log.

mod backups;
pub mod bundle_file;
mod change_store;
mod commands;
pub mod decision;
mod executor;
mod fetch;
pub mod forecast;
mod labels;
mod lock;
mod performer;
mod receipt_store;
mod run;
mod salt_folder;
pub mod situation;
mod task;
#[cfg(test)]
mod tests;
mod unpack;
mod waiting;

pub use self::executor::log_file;
pub use self::lock::hold_watcher_lock;
pub use self::performer::{ExpectedSalt, Performer};
pub use self::run::{Run, scratch_in};
pub use self::situation::Situation;
#[cfg(test)]
pub use self::task::plan;
pub use self::task::{Target, Task, note_failure, run, run_aside};
