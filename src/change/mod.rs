//! A change to a host that has Salt already: its snapshot, its guard, its watcher and its rollback.
//!
//! `model/change_state.rs` has the states. `recording.rs` begins a change, and `settle.rs` drives it to its end. If the
//! run is killed first, `watch.rs` goes through that same loop in another process.

pub mod after_job;
mod await_confirm;
pub mod confirm;
mod files;
pub mod guard;
mod obstacles;
mod recording;
mod restore;
pub mod revert;
mod roles;
mod rollback;
mod settle;
pub mod snapshot;
mod target;
#[cfg(test)]
mod tests;
pub mod unread_edits;
pub mod watch;
pub mod watcher;
pub mod words;

pub use self::recording::Recording;
pub use self::settle::{settle, with_guard};
