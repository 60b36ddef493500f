//! Changes, guards, the watcher and rollbacks, against a stand-in for Salt. It needs Linux and `python3`, and no Docker.
#![cfg(target_os = "linux")]

mod faults;
mod stand_in;
mod stories;
