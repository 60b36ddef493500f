//! Brings daemons to a wanted state, and finds out whether they work.

pub mod access;
mod admission;
pub mod as_minion;
pub mod check;
pub mod control;
pub mod master_finger;
pub mod new_master;
pub mod verify;
pub mod words;
