//! Join tokens: making them on a master, and joining with one on a minion.

mod list_setting;
pub mod master;
pub mod proof;
pub mod tokens;
