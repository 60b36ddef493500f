//! `salt.repo`, which holds the pin too: two filters on the repository, for which no plugin is needed.

use std::path::Path;

use crate::base::network::{Login, with_login};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::repository::Repository;
use crate::model::version::Wanted;
use crate::os::Disk;
use crate::packages::{Context, Pin, rpm};

pub const FOLDER: &str = "/etc/yum.repos.d";
pub const FILE: &str = "/etc/yum.repos.d/salt.repo";

/// These begin the two lines of the pin.
const ONLY: &str = "includepkgs=salt*-";
const NEVER: &str = "exclude=salt*-";

fn ours(disk: &Disk) -> Option<String> {
    disk.text(FILE).filter(|text| rpm::is_ours(text))
}

pub fn is_defined(disk: &Disk) -> bool {
    ours(disk).is_some()
}

pub fn entry(repository: &Repository, key: &Path) -> String {
    let login = repository.login.as_ref().map(rpm::login_lines).unwrap_or_default();
    // An outage of Salt's repository must not stop the host's other installs.
    format!("{}skip_if_unavailable=1\n{login}", rpm::repository_entry(repository, "", key))
}

pub fn stored_login(disk: &Disk, base: &str) -> Option<Login> {
    let text = ours(disk)?;
    let is_same_place = rpm::setting(&text, "baseurl")? == format!("{base}/saltproject-rpm/");
    rpm::login_in(&text).filter(|_| is_same_place)
}

fn write(text: String) -> Action {
    let access = if rpm::setting(&text, "password").is_some() { Access::Owner } else { Access::Everyone };
    Action::write(FILE, text, access)
}

/// Leaves the pin as it is, or carries it over from the vendor's own file.
pub fn define(context: &Context) -> Action {
    let theirs = || pinned(context.disk).map(|wanted| filter(&wanted, &format!("{wanted}-*")));
    let now = ours(context.disk).or_else(theirs).unwrap_or_default();
    let filters = now.split_inclusive('\n').filter(|line| line.starts_with(ONLY) || line.starts_with(NEVER));
    write(entry(&context.repository, Path::new(rpm::KEY)) + &filters.collect::<String>())
}

fn filter(wanted: &Wanted, release: &str) -> String {
    if wanted.is_series() { format!("{ONLY}{wanted}.*\n") } else { format!("{ONLY}{release}\n") }
}

pub fn pin(context: &Context, pin: &Pin) -> Option<Action> {
    let replaced = |line: &&str| line.starts_with(NEVER) || (line.starts_with(ONLY) && pin.wanted.is_some());
    let mut text: String = ours(context.disk)?.split_inclusive('\n').filter(|line| !replaced(line)).collect();
    text.extend(pin.wanted.map(|wanted| filter(wanted, pin.version)));
    text += &format!("{NEVER}{}\n", pin.unwanted_globs().join(",salt*-"));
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

/// What `-I` and a CA file come to, for this run and our repository alone.
pub fn transport_settings(context: &Context) -> Vec<String> {
    let unverified = context.network.insecure.then(|| "sslverify=0".into());
    let authority = context.network.ca_file.iter().map(|file| format!("sslcacert={}", file.display()));
    unverified.into_iter().chain(authority).collect()
}

/// Those, and that our own runs fail if the repository is down.
pub fn transport_options(context: &Context) -> impl Iterator<Item = String> {
    let settings = transport_settings(context).into_iter().chain(["skip_if_unavailable=0".into()]);
    settings.map(|setting| format!("--setopt=salt.{setting}"))
}

/// `configuration` is the package manager's main file.
fn main_section(configuration: &str) -> Option<String> {
    rpm::sections(configuration).into_iter().find(|section| section.starts_with("[main]"))
}

/// The setting that keeps Salt out of every repository, and its pattern that does so.
pub fn exclusion_of_salt(configuration: &str) -> Option<(&'static str, String)> {
    let main = main_section(configuration)?;
    let hides_salt = |pattern: &&str| {
        glob::Pattern::new(pattern)
            .is_ok_and(|pattern| ["salt", "salt-minion", "salt-master"].iter().any(|name| pattern.matches(name)))
    };
    ["exclude", "excludepkgs"]
        .into_iter()
        .find_map(|name| Some((name, rpm::setting(&main, name)?.split([' ', ',']).find(hides_salt)?.into())))
}

pub fn proxy(configuration: &str) -> Option<String> {
    let main = main_section(configuration)?;
    let address = rpm::setting(&main, "proxy").filter(|address| !["", "_none_"].contains(address))?;
    let [user, password] = ["proxy_username", "proxy_password"].map(|name| rpm::setting(&main, name).map(String::from));
    Some(match user {
        Some(user) => with_login(address, &Login { user, password: password.as_deref().unwrap_or_default().into() }),
        None => address.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_exclusion_that_covers_salt_in_every_repository_counts() {
        assert_eq!(exclusion_of_salt("[main]\nexclude = kernel*, salt*\n"), Some(("exclude", "salt*".into())));
        assert_eq!(exclusion_of_salt("[main]\nexcludepkgs=salt-minion\n"), Some(("excludepkgs", "salt-minion".into())));
        assert_eq!(exclusion_of_salt("[main]\nexclude=basalt*\n#exclude=salt*\n[epel]\nexcludepkgs=salt*\n"), None);
    }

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
    fn the_proxy_is_that_of_the_main_section_with_its_login() {
        let with_login = "[main]\nproxy = http://proxy:3128\nproxy_username=me\nproxy_password=p@ss\n";
        assert_eq!(proxy(with_login).unwrap(), "http://me:p%40ss@proxy:3128");
        assert_eq!(proxy("[main]\nproxy=_none_\n#proxy=http://old\n[other]\nproxy=http://theirs\n"), None);
    }

    #[test]
    fn only_salts_sections_are_retired() {
        let (base, salt) = (
            "[saltstack-corp-base]\nbaseurl=https://saltstack.corp.example/rocky\n",
            "[old]\nbaseurl=https://repo.saltproject.io/py3\n",
        );
        let disk = Disk::default().after(&[
            Action::write("/etc/yum.repos.d/mixed.repo", format!("{salt}{base}"), Access::Everyone),
            Action::write("/etc/yum.repos.d/old.repo", format!("# Salt\n{salt}"), Access::Everyone),
        ]);
        let after = disk.after(&rpm::other_sources(&disk, FILE).iter().map(|file| file.retire()).collect::<Vec<_>>());
        assert_eq!(after.list("/etc/yum.repos.d"), [Path::new("/etc/yum.repos.d/mixed.repo")]);
        assert_eq!(after.text("/etc/yum.repos.d/mixed.repo").unwrap(), base);
    }
}
