//! Join tokens: making them on a master, and joining with one on a minion.

mod addresses;
pub mod create;
mod fitness;
pub mod list;
mod list_setting;
pub mod master;
pub mod proof;
pub mod prune;
pub mod revoke;
