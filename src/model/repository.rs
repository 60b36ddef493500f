//! Where Salt's packages and archives are served.

use crate::base::network::Login;

pub const VENDOR: &str = "packages.broadcom.com/artifactory";

/// The vendor's repository, or a mirror of it.
#[derive(Clone, Hash)]
pub struct Repository {
    /// Such as `https://mirror/artifactory`, with no login in it.
    pub base: String,
    pub host: String,
    /// From `-R`. It may go only into a file that root alone can read.
    pub login: Option<Login>,
}

impl Repository {
    /// Its address without the scheme.
    pub fn place(&self) -> &str {
        self.base.split_once("://").map_or(&self.base, |(_, place)| place)
    }

    /// `None` for the vendor's own.
    pub fn mirror_name(&self) -> Option<String> {
        (self.place() != VENDOR).then(|| self.place().into())
    }
}
