//! The program as a user runs it, with no root, Docker or network: dry runs, and `-C` under a `--prefix`.

mod archives;
mod configuration;
mod grammar;
mod harness;
mod input;
mod joining;
mod output;
mod uninstall;
