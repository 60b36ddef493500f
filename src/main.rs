//! Turns a fresh host into a Salt minion or master: configured first, started once.
//!
//! `docs/architecture.md` says what each part does, and which others it may import.

mod apply;
mod base;
mod cli;
mod host;
mod model;
mod os;
mod packages;
mod plan;
mod report;
mod salt;
mod services;

use std::process::ExitCode;

fn main() -> ExitCode {
    os::startup::prepare_process();
    ExitCode::from(cli::run() as u8)
}
