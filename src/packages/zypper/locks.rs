//! The pin, as locks on versions of Salt in a file that holds the user's own locks too.

use std::collections::BTreeSet;

use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::version::{Version, Wanted};
use crate::os::Disk;
use crate::packages::{Context, Package, Pin};

const FILE: &str = "/etc/zypp/locks";

/// Returns the locks on versions of Salt, and all others.
fn read(disk: &Disk) -> (Vec<String>, Vec<String>) {
    let text = disk.text(FILE).unwrap_or_default();
    let entries =
        text.split("\n\n").map(str::trim).filter(|entry| !entry.is_empty()).map(|entry| format!("{entry}\n\n"));
    entries.partition(|entry| is_upper_limit(entry) || is_filter(entry))
}

fn is_upper_limit(entry: &str) -> bool {
    let names_salt = entry.contains("solvable_name: salt\n") || entry.contains("solvable_name: salt-*\n");
    names_salt && entry.contains("version: ")
}

/// The lock on the release candidates and nightly builds of our repository.
fn is_filter(entry: &str) -> bool {
    entry.contains("repo: salt\n") && entry.contains("solvable_evr: ")
}

/// Untracked, since putting the whole file back would drop the locks that the user has added since.
fn put(entries: &[String]) -> Action {
    Action::write_untracked(FILE, entries.concat(), Access::Everyone)
}

pub fn pinned(disk: &Disk) -> Option<Wanted> {
    read(disk).0.concat().lines().find_map(|line| match line.strip_prefix("version: ")?.split_once(' ')? {
        (">", version) => Wanted::parse(version),
        (">=", next) => Wanted::parse(&next.parse::<u32>().ok()?.checked_sub(1)?.to_string()),
        _ => None,
    })
}

/// `from_vendor` says whether the host has our repository, which the filter is about.
pub fn pin(disk: &Disk, pin: &Pin, from_vendor: bool) -> Option<Action> {
    let (salts, others) = read(disk);
    let mut locks = match pin.wanted {
        Some(wanted) => vec![upper_limit(wanted, pin.version)],
        None => salts.iter().filter(|entry| is_upper_limit(entry)).cloned().collect(),
    };
    if from_vendor {
        let unwanted = pin.unwanted_regex();
        locks.push(format!(
            "repo: salt\ntype: package\nmatch_type: regex\ncase_sensitive: on\nsolvable_evr: {unwanted}\n\n"
        ));
    }
    // zypper rewrites the file in an order of its own.
    let lines = |entries: &[String]| entries.concat().lines().map(String::from).collect::<BTreeSet<_>>();
    (lines(&salts) != lines(&locks)).then(|| put(&[others, locks].concat()))
}

/// Salt's other packages need the same version of `salt`, so one lock holds them all.
fn upper_limit(wanted: &Wanted, version: &str) -> String {
    let later = if wanted.is_series() { format!(">= {}", wanted.major() + 1) } else { format!("> {version}") };
    format!("type: package\nversion: {later}\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: salt\n\n")
}

/// A lock on later versions also keeps one that is installed from being replaced.
pub fn in_the_way(context: &Context, packages: &[Package]) -> bool {
    let (Some(pin), Some(salt)) = (pinned(context.disk), packages.iter().find(|package| package.name == "salt")) else {
        return false;
    };
    context.downgrades(salt)
        || !salt.version.as_deref().and_then(Version::of_package).is_some_and(|next| pin.allows(&next))
}

pub fn lift(disk: &Disk) -> Option<Action> {
    let (salts, others) = read(disk);
    (!salts.is_empty()).then(|| put(&others))
}

pub fn lifted_for(disk: &Disk, actions: Vec<Action>) -> Vec<Action> {
    let Some(lift) = lift(disk) else { return actions };
    let (salts, others) = read(disk);
    [vec![lift], actions, vec![put(&[others, salts].concat())]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_pin_replaces_salts_locks_and_leaves_the_users() {
        let lock = |name: &str, version: &str| format!("type: package\nversion: {version}\nsolvable_name: {name}\n\n");
        let users = lock("kernel-default", "> 6.4");
        let disk = Disk::default().after(&[put(&[lock("salt-*", "< 3006"), users.clone(), lock("salt-*", ">= 3007")])]);
        assert_eq!(pinned(&disk), Wanted::parse("3006"));

        let wanted = Wanted::parse("3008");
        let next = Pin { wanted: wanted.as_ref(), version: "3008.4-0", candidates: false, packages: &[] };
        let after = disk.after(&pin(&disk, &next, true));
        assert_eq!(pinned(&after), wanted);
        assert!(pin(&after, &next, true).is_none());
        assert_eq!(after.after(&lift(&after)).text(FILE).unwrap(), users);
    }
}
