//! What a system says of itself.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;

use crate::model::distro::{self, Distro};
use crate::os::{Disk, env, machine};

pub struct OsRelease(BTreeMap<String, String>);

impl OsRelease {
    pub fn parse(text: &str) -> Self {
        let field = |line: &str| {
            let (name, value) = line.split_once('=')?;
            Some((name.trim().into(), shlex::split(value.trim())?.join(" ")))
        };
        Self(text.lines().filter_map(field).collect())
    }

    /// OpenBSD, macOS and Windows have no such file.
    pub fn of_this_host(disk: &Disk) -> Result<Self> {
        let file = machine::OS_RELEASE_FILES.iter().find_map(|path| disk.text(path));
        disk.check()?;
        Ok(file.map(|text| Self::parse(&text)).unwrap_or_else(|| {
            let (name, os_release) = env::system_name_and_release();
            let fields = [("ID", name.to_lowercase().replace(' ', "")), ("NAME", name), ("VERSION_ID", os_release)];
            Self(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
        }))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn id(&self) -> &str {
        self.get("ID").unwrap_or("linux")
    }

    pub fn version(&self) -> &str {
        self.get("VERSION_ID").unwrap_or_default()
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.get("NAME").unwrap_or(self.id()), self.version()).trim().into()
    }

    /// Its own `ID`, then those that it is like, the closest first.
    fn ids(&self) -> impl Iterator<Item = &str> {
        [self.id()].into_iter().chain(self.get("ID_LIKE").unwrap_or_default().split_whitespace())
    }

    pub fn distro(&self) -> Option<&'static Distro> {
        self.ids().find_map(|id| distro::ALL.iter().find(|distro| distro.ids.iter().any(|known| known == id)))
    }

    /// What to do instead, if nothing can be installed on it.
    pub fn refusal(&self, ostree: bool) -> Option<String> {
        let mut ids = self.ids().chain(ostree.then_some("ostree"));
        let refused =
            ids.find_map(|id| distro::REFUSED.iter().find(|refused| refused.ids.iter().any(|known| known == id)));
        refused.map(|refused| refused.instead.clone())
    }

    pub fn has_ended(&self, today: Date) -> bool {
        match self.get("SUPPORT_END").and_then(|day| day.parse::<Date>().ok()) {
            Some(first_day_without) => first_day_without <= today,
            None => self.distro().is_some_and(|distro| distro.has_ended(self.id(), self.version(), today)),
        }
    }

    /// As Rust spells it.
    pub fn architecture(&self) -> Option<&str> {
        self.get("ARCHITECTURE").map(|name| match name {
            "x86-64" => "x86_64",
            "arm64" => "aarch64",
            other => other,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_ends_by_its_own_date_or_by_ours_or_with_a_later_one() {
        let cases = [
            ("ID=debian\nVERSION_ID=11", "2026-08-31", false),
            ("ID=debian\nVERSION_ID=11", "2026-09-01", true),
            ("ID=debian\nVERSION_ID=9", "2026-09-01", true),
            ("ID=debian\nVERSION_ID=14", "2026-09-01", false),
            ("ID=debian", "2026-09-01", false),
            ("ID=ubuntu\nVERSION_ID=23.10", "2026-09-01", true),
            ("ID=ubuntu\nVERSION_ID=22.04", "2026-09-01", false),
            ("ID=alpine\nVERSION_ID=3.9.6", "2026-12-01", true),
            ("ID=rhel\nVERSION_ID=8.10", "2026-09-01", false),
            ("ID=amzn\nVERSION_ID=2023", "2026-09-01", false),
            ("ID=freebsd\nVERSION_ID=13.5", "2026-09-01", true),
            ("ID=fedora\nVERSION_ID=42\nSUPPORT_END=2026-05-13", "2026-09-01", true),
            ("ID=example\nID_LIKE=debian\nVERSION_ID=1", "2026-09-01", false),
        ];
        for (text, today, ended) in cases {
            assert_eq!(OsRelease::parse(text).has_ended(today.parse().unwrap()), ended, "{text} on {today}");
        }
    }
}
