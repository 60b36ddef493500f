//! Repositories of Salt's that someone else has defined, which would compete with ours.

use std::fmt;
use std::path::PathBuf;

use crate::base::network::Url;
use crate::base::text::listing;
use crate::model::access::Access;
use crate::model::action::Action;

/// A file that defines repositories, split into Salt's and the rest.
pub struct OtherSource {
    pub path: PathBuf,
    /// The addresses of Salt's repositories in it.
    pub addresses: Vec<String>,
    /// The file without them.
    pub rest: String,
    /// Whether `rest` defines any repository.
    pub has_others: bool,
}

impl OtherSource {
    pub fn retire(&self) -> Action {
        if self.has_others {
            Action::write(&self.path, &self.rest, Access::AsBefore)
        } else {
            Action::RemoveTracked(self.path.clone())
        }
    }
}

impl fmt::Display for OtherSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", listing(&self.addresses), self.path.display())
    }
}

/// Whether an address is one that Salt's repositories have had, or a mirror's that keeps their path.
/// A host that is merely called `saltstack` may serve anything.
pub fn is_salts_address(address: &str) -> bool {
    let Some(url) = Url::parse(address) else { return false };
    let is_vendors = |name: &str| {
        let dotted = format!(".{}", name.to_lowercase());
        dotted.ends_with(".saltproject.io") || dotted.ends_with(".saltstack.com")
    };
    let folders: Vec<&str> = url.path.split('/').collect();
    let is_salts_folder =
        |folder: &&str| matches!(*folder, "saltproject-deb" | "saltproject-rpm") || is_vendors(folder);
    let is_salts_pair =
        |pair: &[&str]| matches!(pair, ["salt" | "saltstack" | "saltproject", "py3"] | ["saltstack", "salt"]);
    let ends_in_saltstack = url.path.trim_end_matches('/').ends_with("/saltstack");
    is_vendors(&url.host)
        || ends_in_saltstack
        || folders.iter().any(is_salts_folder)
        || folders.windows(2).any(is_salts_pair)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_salts_by_its_vendor_or_its_path_and_not_by_a_word_in_it() {
        for address in [
            "https://packages.broadcom.com/artifactory/saltproject-deb/",
            "https://repo.saltproject.io/salt/py3/debian/12/amd64/latest",
            "http://repo.saltstack.com/yum/redhat/$releasever/$basearch/latest",
            "https://me:pw@mirror.example.com/saltstack/py3/ubuntu/20.04/amd64/3004",
            "https://mirror.example.com/repo.saltproject.io/apt",
            "https://mirror.example.com/apt/saltstack/",
            "http://ppa.launchpad.net/saltstack/salt/ubuntu",
        ] {
            assert!(is_salts_address(address), "{address}");
        }
        for address in [
            "http://saltstack.corp.example/debian",
            "http://saltproject-mirror.example.com/rocky/9/BaseOS",
            "http://mirror.example.com/saltstack-team/tools",
            "http://notsaltstack.com/debian",
        ] {
            assert!(!is_salts_address(address), "{address}");
        }
    }
}
