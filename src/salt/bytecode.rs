//! Compiles a Python's library on every core, which neither pip nor Salt's package scripts do.

use std::path::Path;

use crate::model::command::Command;

/// compileall's own `-j` hands out one file at a time, and spends a third more CPU than this.
const COMPILE: &str = r#"find "$1/lib" -name '*.py' -print0 |
xargs -0 -r -n 200 -P "$2" "$1/bin/python3" -I -m compileall -qq"#;

/// It may fail: some files are not meant to compile, and Python compiles what it lacks as it imports it.
pub fn compile(home: &Path, cores: usize) -> Command {
    Command::script(COMPILE).arg(home).arg(cores.to_string()).may_fail()
}
