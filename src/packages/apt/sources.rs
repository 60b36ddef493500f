//! Salt's entries under `/etc/apt`: the source, its login and the pin.

use std::path::{Path, PathBuf};

use crate::base::openpgp::Encoding;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::repository::Repository;
use crate::model::version::Wanted;
use crate::os::Disk;
use crate::packages::Context;
use crate::packages::Pin;
use crate::packages::RepositoryDefinition;

const SOURCE: &str = "/etc/apt/sources.list.d/salt.sources";
const KEY: &str = "/etc/apt/keyrings/salt-archive-keyring.pgp";
const LOGIN: &str = "/etc/apt/auth.conf.d/salt.conf";
const PIN: &str = "/etc/apt/preferences.d/salt-pin-1001";
/// Sorts before the pin, since apt obeys the first entry that matches.
const NO_CANDIDATES: &str = "/etc/apt/preferences.d/salt-no-release-candidates";

/// Parts of the addresses that Salt's repositories have had, and that mirrors of them keep.
const SALT_ADDRESSES: &[&str] = &["saltproject", "saltstack", "/salt/py3/"];

pub fn define(context: &Context) -> RepositoryDefinition {
    let mut files =
        Vec::from_iter(login_entry(context.repository).map(|entry| Action::write(LOGIN, entry, Access::Owner)));
    files.push(Action::write(SOURCE, entry(context.repository, Path::new(KEY)), Access::Everyone));
    RepositoryDefinition { key: KEY.into(), key_encoding: Encoding::Binary, files, activate: Vec::new() }
}

pub fn entry(repository: &Repository, key: &Path) -> String {
    let (base, key) = (&repository.base, key.display());
    format!("Types: deb\nURIs: {base}/saltproject-deb\nSuites: stable\nComponents: main\nSigned-By: {key}\n")
}

pub fn login_entry(repository: &Repository) -> Option<String> {
    let quoted =
        |word: &str| percent_encoding::utf8_percent_encode(word, percent_encoding::NON_ALPHANUMERIC).to_string();
    let login = repository.login.as_ref()?;
    Some(format!("machine {} login {} password {}\n", repository.base, quoted(&login.user), quoted(&login.password)))
}

/// Every file of sources, with what is left of it without Salt's entries, and whether it had any.
pub fn without_salt(disk: &Disk) -> impl Iterator<Item = (PathBuf, String, bool)> {
    let files = [PathBuf::from("/etc/apt/sources.list")].into_iter().chain(disk.list("/etc/apt/sources.list.d"));
    files.filter_map(|path| {
        let separator = match path.extension()?.to_str()? {
            "list" => "\n",
            "sources" => "\n\n",
            _ => return None,
        };
        let text = disk.text(&path)?;
        // Under these names a source is Salt's, whichever mirror it points to.
        let by_name = matches!(path.file_stem()?.to_str()?, "salt" | "saltstack");
        let is_salts = |entry: &&str| {
            live_lines(entry).any(|line| by_name || SALT_ADDRESSES.iter().any(|address| line.contains(address)))
        };
        let (salts, others): (Vec<&str>, Vec<&str>) = text.split_inclusive(separator).partition(is_salts);
        Some((path, others.concat(), !salts.is_empty()))
    })
}

fn live_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split('#').next()).filter(|line| !line.trim().is_empty())
}

/// A file that also lists other repositories keeps those.
pub fn retire_others(disk: &Disk) -> Vec<Action> {
    without_salt(disk)
        .filter(|(path, _, had_salt)| *had_salt && path != Path::new(SOURCE))
        .map(|(path, rest, _)| match live_lines(&rest).next() {
            Some(_) => Action::write(&path, &rest, Access::AsBefore),
            None => Action::SetAside(path),
        })
        .collect()
}

pub fn pinned(disk: &Disk) -> Option<Wanted> {
    disk.text(PIN)?.lines().find_map(|line| Wanted::parse(line.strip_prefix("Pin: version ")?.trim()))
}

pub fn pin(pin: &Pin) -> Vec<Action> {
    let entry =
        |version: &str, priority: i32| format!("Package: salt-*\nPin: version {version}\nPin-Priority: {priority}\n");
    // The vendor puts release candidates in its stable suite, where a later upgrade would take them.
    let mut actions = vec![match pin.candidates {
        true => Action::SetAside(NO_CANDIDATES.into()),
        false => Action::write(NO_CANDIDATES, entry("*~rc*", -1), Access::Everyone),
    }];
    if let Some(wanted) = pin.wanted {
        let version = if wanted.is_series() { &format!("{wanted}.*") } else { pin.version };
        actions.push(Action::write(PIN, entry(version, 1001), Access::Everyone));
    }
    actions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_salts_entries_are_retired() {
        let debian = "deb https://debian.example.com/debian bookworm main # not saltstack\n";
        let salt = "deb https://repo.saltproject.io/salt/py3/debian/12/amd64/latest bookworm main\n";
        let disk = Disk::default().after(&[
            Action::write("/etc/apt/sources.list", format!("{salt}{debian}"), Access::Everyone),
            Action::write(
                "/etc/apt/sources.list.d/saltstack.list",
                "deb https://old.example.com/x stable main\n",
                Access::Everyone,
            ),
            Action::write("/etc/apt/sources.list.d/ours.list", format!("# Salt\n{salt}"), Access::Everyone),
            Action::write("/etc/apt/sources.list.d/other.list", format!("#{salt}{debian}"), Access::Everyone),
        ]);
        let after = disk.after(&retire_others(&disk));
        assert_eq!(after.text("/etc/apt/sources.list").unwrap(), debian);
        assert_eq!(after.list("/etc/apt/sources.list.d"), [Path::new("/etc/apt/sources.list.d/other.list")]);
        assert!(retire_others(&after).is_empty());
    }
}
