//! The program as a user runs it, with no root, Docker or network: dry runs, and `-C` under a `--prefix`.

mod archives;
mod configuration;
mod diff;
mod drift;
mod grammar;
mod harness;
mod input;
mod joining;
mod output;
mod set;
mod settings;
mod uninstall;
