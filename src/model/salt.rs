//! A Salt on a host.

use std::path::PathBuf;

use super::distro::PackageNames;
use super::source::InstalledForm;

#[derive(Clone)]
pub struct Salt {
    pub form: InstalledForm,
    /// As its source spells it.
    pub version: String,
    /// The folder that holds it with a Python of its own. A distribution's package has none.
    pub home: Option<PathBuf>,
    pub names: Option<&'static PackageNames>,
}
