//! The only code that calls the operating system: files, programs, processes, accounts, signals, the clock and the
//! environment. What differs between systems lives in a folder for each, and is exported here under one name.

pub mod clock;
pub mod dialogue;
mod disk;
pub mod env;
pub mod faults;
pub mod files;
pub mod first_come;
pub mod follow;
pub mod given_files;
pub mod given_trees;
pub mod input;
pub mod net;
pub mod own_file;
pub mod packing;
pub mod probe;
pub mod processes;
pub mod programs;
pub mod random;
mod relay;
pub mod removal;
pub mod signals;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use disk::Disk;
pub use system::accounts::{self, Account};
pub use system::{interfaces, machine, pinning, private_folders, startup, windows_api};
