//! Salt's own formats and habits: its configuration, its keys and its log.

pub mod ask;
pub mod bytecode;
pub mod json;
pub mod keys;
pub mod log;
mod settings;
pub mod yaml;

pub use settings::{Settings, block};
