//! Compiles a Python's library on every core, which neither pip nor Salt's package scripts do.

use std::path::Path;

use crate::model::command::Command;

/// It may fail: some files are not meant to compile, and Python compiles what it lacks as it imports it.
pub fn compile(home: &Path, cores: usize) -> Command {
    Command::script(include_str!("compile.sh")).arg(home).arg(cores.to_string()).may_fail()
}

/// Runs the command that is given as further arguments, and joins in when a package's script compiles the library.
pub fn help_to_compile(home: &Path, helpers: usize) -> Command {
    Command::script(include_str!("help_to_compile.sh")).arg(home).arg(helpers.to_string())
}
