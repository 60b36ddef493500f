//! The repository that a host gets Salt from.

use super::Host;
use crate::base::network::{Network, authority_of};
use crate::model::repository::{Repository, VENDOR};
use crate::os::Disk;

impl Host {
    /// That of `-R`, or else the one that an earlier run was given, or else the vendor's. It keeps its login.
    pub fn repository(&self, given: Option<&Repository>, plain_http: bool) -> Repository {
        let place = given.map(Repository::place).or(self.receipt.mirror.as_deref()).unwrap_or(VENDOR);
        let base = format!("{}://{place}", if plain_http { "http" } else { "https" });
        let stored = || self.system.manager?.stored_login(&self.disk, &base);
        let in_receipt =
            || self.receipt.mirror_login.clone().filter(|_| self.receipt.mirror.as_deref().unwrap_or(VENDOR) == place);
        let login = given.and_then(|mirror| mirror.login.clone()).or_else(stored).or_else(in_receipt);
        Repository { base, host: authority_of(place), login }
    }

    /// Where only the package manager knows the way to the repository, our own downloads from it go that way too.
    pub fn with_package_managers_proxies(&self, network: Network, repository: &Repository) -> Network {
        // A view of its own, so that a file which cannot be read does not fail the run.
        let disk = Disk::new(self.system.real);
        let proxies = self.system.manager.map(|manager| (repository.base.clone(), manager.proxies(&disk)));
        Network { repository_proxies: proxies, ..network }
    }
}
