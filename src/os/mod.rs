//! The only code that calls the operating system: files, programs, processes, accounts, signals, the clock and the
//! environment. What differs between systems lives in a folder for each, and is exported here under one name.

pub mod clock;
mod disk;
pub mod env;
pub mod follow;
pub mod input;
pub mod net;
pub mod probe;
pub mod programs;
pub mod random;
mod unix;

pub use disk::Disk;
pub use unix::accounts::{self, Account};
pub use unix::{files, given_files, given_trees, interfaces, machine, own_file, processes, signals, startup};
