//! Which of Salt's loaders reads a file, and why it may refuse one.

use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Loader {
    /// Salt's own, for configuration: a duplicate key is a fault, dates are text, and 0755 is 755.
    Salt,
    /// PyYAML's safe loader, written in Python, for the file `grains`.
    Plain,
}

/// Why a file does not load.
#[derive(Clone, Debug)]
pub struct Fault {
    pub line: usize,
    pub cause: Rc<str>,
    /// Salt would not get past it even in a file that it skips when the YAML is bad.
    pub is_fatal: bool,
}

impl Fault {
    pub(super) fn new(line: usize, cause: impl AsRef<str>) -> Self {
        Self { line, cause: cause.as_ref().into(), is_fatal: false }
    }

    pub(super) fn fatal(self) -> Self {
        Self { is_fatal: true, ..self }
    }
}
