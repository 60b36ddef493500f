//! Turns a fresh host into a Salt minion or master: configured first, started once.
//!
//! `docs/dev/architecture.md` says what each part does, and which others it may import.

mod base;
mod bundle;
mod change;
mod cli;
mod configure;
mod daemons;
mod engine;
mod host;
mod install;
mod join;
mod launcher;
mod model;
mod net;
mod os;
mod packages;
mod report;
mod rollout;
mod salt;
mod seal;
mod services;
mod sources;
mod states;
mod status;
mod uninstall;

use std::process::ExitCode;

fn main() -> ExitCode {
    os::startup::prepare_process();
    ExitCode::from(cli::run() as u8)
}
