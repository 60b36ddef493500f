//! Salt's own formats and habits: its configuration, its keys and its log.

pub mod ask;
mod block;
pub mod bytecode;
pub mod check;
pub mod document;
pub mod given;
pub mod glob;
pub mod json;
pub mod key_pair;
pub mod keys;
pub mod log;
pub mod running_jobs;
mod settings;
pub mod shown;
pub mod sign_in;
pub mod states;
pub mod yaml;

pub use self::block::block;
pub use self::settings::{Flaw, Settings};

/// Salt replaces such a value with what its `sdb` finds there, which only a running Salt can know.
pub fn is_sdb_address(text: &str) -> bool {
    text.starts_with("sdb://")
}
