//! Salt's entries under `/etc/apt`: the source, its login and the pin.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::openpgp::Encoding;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::repository::Repository;
use crate::model::version::Wanted;
use crate::os::Disk;
use crate::packages::other_sources::is_salts_address;
use crate::packages::{Context, OtherSource, Pin, RepositoryDefinition};

const SOURCE: &str = "/etc/apt/sources.list.d/salt.sources";
const KEY: &str = "/etc/apt/keyrings/salt-archive-keyring.pgp";
const LOGIN: &str = "/etc/apt/auth.conf.d/salt.conf";
const PIN: &str = "/etc/apt/preferences.d/salt-pin-1001";
/// Sorts before the pin, since apt obeys the first entry that matches.
const UNWANTED: &str = "/etc/apt/preferences.d/salt-no-release-candidates";

pub fn define(context: &Context) -> RepositoryDefinition {
    let mut files =
        Vec::from_iter(login_entry(&context.repository).map(|entry| Action::write(LOGIN, entry, Access::Owner)));
    files.push(Action::write(SOURCE, entry(&context.repository, Path::new(KEY)), Access::Everyone));
    RepositoryDefinition {
        key: KEY.into(),
        key_encoding: Encoding::Binary,
        files,
        activate: Vec::new(),
        deactivate: Vec::new(),
    }
}

pub fn entry(repository: &Repository, key: &Path) -> String {
    let (base, key) = (&repository.base, key.display());
    format!("Types: deb\nURIs: {base}/saltproject-deb\nSuites: stable\nComponents: main\nSigned-By: {key}\n")
}

pub fn login_entry(repository: &Repository) -> Option<String> {
    let quoted =
        |word: &str| percent_encoding::utf8_percent_encode(word, percent_encoding::NON_ALPHANUMERIC).to_string();
    let login = repository.login.as_ref()?;
    Some(format!(
        "machine {} login {} password {}\n",
        repository.base,
        quoted(&login.user),
        quoted(login.password.expose())
    ))
}

/// Every file of sources, whether or not it has an entry of Salt's.
pub fn all(disk: &Disk) -> Vec<OtherSource> {
    let files = [PathBuf::from("/etc/apt/sources.list")].into_iter().chain(disk.list("/etc/apt/sources.list.d"));
    files.filter_map(|path| split(disk, path)).collect()
}

pub fn others(disk: &Disk) -> Vec<OtherSource> {
    all(disk).into_iter().filter(|file| !file.addresses.is_empty() && file.path != Path::new(SOURCE)).collect()
}

fn split(disk: &Disk, path: PathBuf) -> Option<OtherSource> {
    let separator = match path.extension()?.to_str()? {
        "list" => "\n",
        "sources" => "\n\n",
        _ => return None,
    };
    let text = disk.text(&path)?;
    // A file of this name with one repository in it is Salt's, whichever mirror that is.
    let is_salts_file = matches!(path.file_stem()?.to_str()?, "salt" | "saltstack") && addresses(&text).len() == 1;
    let is_salts = |entry: &&str| addresses(entry).iter().any(|address| is_salts_file || is_salts_address(address));
    let (salts, others): (Vec<&str>, Vec<&str>) = text.split_inclusive(separator).partition(is_salts);
    let rest = others.concat();
    let has_others = live_lines(&rest).next().is_some();
    Some(OtherSource { path, addresses: addresses(&salts.concat()).into_iter().collect(), rest, has_others })
}

fn live_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split('#').next()).filter(|line| !line.trim().is_empty())
}

/// In either format, no other word has a colon with a slash after it.
pub fn addresses(text: &str) -> BTreeSet<String> {
    let words = live_lines(text).flat_map(str::split_whitespace);
    words
        .filter(|word| word.contains(":/"))
        .map(|word| word.trim_start_matches("URIs:").trim_matches('"').into())
        .collect()
}

pub fn pinned(disk: &Disk) -> Option<Wanted> {
    disk.text(PIN)?.lines().find_map(|line| Wanted::parse(line.strip_prefix("Pin: version ")?.trim()))
}

pub fn pin(pin: &Pin) -> Vec<Action> {
    let entry =
        |version: &str, priority: i32| format!("Package: salt-*\nPin: version {version}\nPin-Priority: {priority}\n");
    // apt 2.6 takes a pattern that ends in `*` for a plain prefix, so this has to be a regular expression.
    let unwanted = format!("/{}/", pin.unwanted_regex());
    let mut actions = vec![Action::write(UNWANTED, entry(&unwanted, -1), Access::Everyone)];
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
        let after = disk.after(&others(&disk).iter().map(OtherSource::retire).collect::<Vec<_>>());
        assert_eq!(after.text("/etc/apt/sources.list").unwrap(), debian);
        assert_eq!(after.list("/etc/apt/sources.list.d"), [Path::new("/etc/apt/sources.list.d/other.list")]);
        assert!(others(&after).is_empty());
    }

    #[test]
    fn an_entry_is_judged_by_its_address_and_named_by_it() {
        let debian = "Types: deb\nURIs: http://saltstack.corp.example/debian\nSigned-By: /keys/saltproject.gpg\n\n";
        let salt = "Types: deb\nURIs: https://example.com/saltproject-deb\n";
        let file = "/etc/apt/sources.list.d/saltstack.sources";
        let disk = Disk::default().after(&[Action::write(file, format!("{debian}{salt}"), Access::Everyone)]);
        let [found] = &others(&disk)[..] else { panic!("expected one file") };
        assert_eq!(found.to_string(), format!("https://example.com/saltproject-deb in {file}"));
        assert_eq!(found.rest, debian);
    }
}
