//! The facts about a system that no run changes.

use super::distro::Distro;
use super::places::Places;

#[derive(Clone)]
pub struct Platform {
    /// `ID` in os-release.
    pub id: String,
    /// `VERSION_ID` in os-release.
    pub os_release: String,
    /// For people, such as `Debian GNU/Linux 12`.
    pub name: String,
    pub arch: String,
    pub distro: &'static Distro,
    pub places: Places,
    pub cores: usize,
    /// Whether the vendor's builds can run here. Those for Linux need glibc.
    pub vendor_builds: bool,
}

impl Platform {
    pub fn major_release(&self) -> &str {
        self.os_release.split('.').next().unwrap_or_default()
    }
}
