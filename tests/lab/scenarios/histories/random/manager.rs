//! What differs between a history on apt and one on dnf 4.

use crate::scenarios::systems_packages::ROCKY;

pub struct Manager {
    pub name: &'static str,
    pub image: &'static str,
    pub os_release: Option<&'static str>,
    /// How the administrator runs it.
    pub script: &'static str,
    pub versions: &'static [&'static str],
    /// A file of the host's own package sources.
    pub sources: &'static str,
    pub removals: [&'static str; 3],
}

pub const APT: Manager = Manager {
    name: "apt",
    image: "debian-12",
    os_release: None,
    script: include_str!("apt.sh"),
    versions: &["3006.8", "3007.1", "3008.1", "3008.2"],
    sources: "/etc/apt/sources.list",
    removals: ["remove salt-common", "purge salt-minion salt-common", "remove salt-minion"],
};

pub const DNF: Manager = Manager {
    name: "dnf",
    image: "managers",
    os_release: Some(ROCKY),
    script: include_str!("dnf.sh"),
    versions: &["3007.1", "3008.1", "3008.2"],
    sources: "/etc/yum.repos.d/base.repo",
    removals: ["remove salt", "remove salt-minion salt", "remove --noautoremove salt-minion"],
};
