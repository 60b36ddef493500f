//! `salt.repo`, which holds the pin too: two filters on the repository, for which no plugin is needed.

use std::path::Path;

use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::repository::Repository;
use crate::model::version::Wanted;
use crate::os::Disk;
use crate::packages::Context;
use crate::packages::Pin;
use crate::packages::rpm;

pub const FILE: &str = "/etc/yum.repos.d/salt.repo";

const ONLY: &str = "includepkgs=salt*-";
/// The vendor puts release candidates among its releases, where a later upgrade would take them.
const NO_CANDIDATES: &str = "exclude=salt*-[0-9]*rc*\n";

fn ours(disk: &Disk) -> Option<String> {
    disk.text(FILE).filter(|text| rpm::is_ours(text))
}

pub fn is_defined(disk: &Disk) -> bool {
    ours(disk).is_some()
}

pub fn entry(repository: &Repository, key: &Path) -> String {
    let login =
        repository.login.as_ref().map(|login| format!("username={}\npassword={}\n", login.user, login.password));
    format!("{}skip_if_unavailable=0\n{}", rpm::repository_entry(repository, "", key), login.unwrap_or_default())
}

fn write(text: String) -> Action {
    let access = if rpm::setting(&text, "password").is_some() { Access::Owner } else { Access::Everyone };
    Action::write(FILE, text, access)
}

/// Leaves the pin as it is, or carries it over from the vendor's own file.
pub fn define(context: &Context) -> Action {
    let theirs = || pinned(context.disk).map(|wanted| filter(&wanted, &format!("{wanted}-*")));
    let now = ours(context.disk).or_else(theirs).unwrap_or_default();
    let filters = now.split_inclusive('\n').filter(|line| line.starts_with(ONLY) || *line == NO_CANDIDATES);
    write(entry(context.repository, Path::new(rpm::KEY)) + &filters.collect::<String>())
}

fn filter(wanted: &Wanted, release: &str) -> String {
    if wanted.is_series() { format!("{ONLY}{wanted}.*\n") } else { format!("{ONLY}{release}\n") }
}

pub fn pin(context: &Context, pin: &Pin) -> Option<Action> {
    let replaced = |line: &&str| *line == NO_CANDIDATES || (line.starts_with(ONLY) && pin.wanted.is_some());
    let mut text: String = ours(context.disk)?.split_inclusive('\n').filter(|line| !replaced(line)).collect();
    text.extend(pin.wanted.map(|wanted| filter(wanted, pin.version)));
    if !pin.candidates {
        text += NO_CANDIDATES;
    }
    Some(write(text))
}

/// The vendor's own file pins by enabling one section alone, such as `[salt-repo-3006-lts]`.
pub fn pinned(disk: &Disk) -> Option<Wanted> {
    let text = disk.text(FILE)?;
    if let Some(version) = text.lines().find_map(|line| line.strip_prefix(ONLY)) {
        return Wanted::parse(version.trim_end_matches("-*"));
    }
    let sections = rpm::sections(&text);
    match sections.iter().filter(|section| rpm::setting(section, "enabled") == Some("1")).collect::<Vec<_>>()[..] {
        [only] => Wanted::parse(only.strip_prefix("[salt-repo-")?.split('-').next()?),
        _ => None,
    }
}

/// For this run and our repository alone.
pub fn transport_options(context: &Context) -> impl Iterator<Item = String> {
    let unverified = context.network.insecure.then(|| "--setopt=salt.sslverify=0".into());
    let authority = context.network.ca_file.iter().map(|file| format!("--setopt=salt.sslcacert={}", file.display()));
    unverified.into_iter().chain(authority)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pin_of_the_vendors_file_is_its_one_enabled_section() {
        let pin = |text: &str| pinned(&Disk::default().after(&[write(text.into())])).map(String::from);
        let (old, new) = ("[salt-repo-3006-lts]\nenabled=1\n", "[salt-repo-3008-lts]\nenabled=1\n");
        assert_eq!(pin(&format!("{old}[salt-repo-latest]\nenabled=0\n")).unwrap(), "3006");
        assert_eq!(pin("[salt-repo-3006.9-lts]\nenabled=1\n").unwrap(), "3006.9");
        assert_eq!(pin("[salt]\nincludepkgs=salt*-3006.9-*\n").unwrap(), "3006.9");
        assert_eq!(pin(&format!("{old}{new}")), None);
    }

    #[test]
    fn only_salts_sections_are_retired() {
        let (base, salt) =
            ("[base]\nbaseurl=https://example.com/\n", "[old]\nbaseurl=https://repo.saltproject.io/py3\n");
        let disk = Disk::default().after(&[
            Action::write("/etc/yum.repos.d/mixed.repo", format!("{salt}{base}"), Access::Everyone),
            Action::write("/etc/yum.repos.d/old.repo", format!("# Salt\n{salt}"), Access::Everyone),
        ]);
        let after = disk.after(&rpm::retire_others(&disk, FILE));
        assert_eq!(after.list("/etc/yum.repos.d"), [Path::new("/etc/yum.repos.d/mixed.repo")]);
        assert_eq!(after.text("/etc/yum.repos.d/mixed.repo").unwrap(), base);
    }
}
