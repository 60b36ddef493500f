//! Where Salt's packages and archives are served.

use crate::base::network::Login;

/// The vendor's repository, or a mirror of it.
#[derive(Clone)]
pub struct Repository {
    /// Such as `https://mirror/artifactory`, with no login in it.
    pub base: String,
    pub host: String,
    /// From `-R`. It may go only into a file that root alone can read.
    pub login: Option<Login>,
}
