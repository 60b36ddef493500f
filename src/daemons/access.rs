//! Owners and modes of our files. They are set after the install, which is what adds the user `salt`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::os::{Account, Disk};

pub fn key_access(path: &Path) -> Access {
    let is_accepted_key = path.parent().is_some_and(|folder| folder.ends_with("minions"));
    if path.extension() == Some("pem".as_ref()) && !is_accepted_key { Access::OwnerReadOnly } else { Access::Everyone }
}

/// Only for daemons that are owed a start, so that what an administrator set later stays.
pub fn plan(host: &Host) -> Vec<Action> {
    let owed = |daemon: &Daemon| host.has(*daemon) && host.receipt.owed_restarts.contains_key(daemon);
    let daemons: Vec<Daemon> = [Daemon::Master, Daemon::Minion, Daemon::Proxy].into_iter().filter(owed).collect();
    if !host.layout.has_owners() || daemons.is_empty() {
        return Vec::new();
    }
    let ours: Vec<&PathBuf> = host.receipt.originals.keys().collect();
    let named = |start: &str| -> Vec<&PathBuf> {
        let first_part = |path: &Path| {
            Some(path.strip_prefix(&host.layout.config).ok()?.iter().next()?.to_str()?.starts_with(start))
        };
        ours.iter().copied().filter(|path| first_part(path) == Some(true)).collect()
    };
    let mut actions = Vec::new();
    let mut give = |path: &Path, owner: &str, group_of: &str, access| {
        if host.disk.exists(path) && host.disk.link_target(path).is_none() {
            actions.push(Action::SetAccess {
                path: path.into(),
                owner: owner.into(),
                group_of: group_of.into(),
                access,
                is_folder: host.disk.is_folder(path),
            });
        }
    };

    let id_file = host.settings(Daemon::Minion).id_file();
    for daemon in daemons {
        let settings = host.settings(daemon);
        let (user, pki) = (host.user_of(daemon), settings.pki());
        let cloud = if daemon == Daemon::Master { named("cloud") } else { Vec::new() };
        for path in named(daemon.name()).into_iter().chain(cloud).filter(|path| **path != id_file) {
            give(path, "root", &user, Access::Daemon);
        }
        let private_key = pki.join(format!("{}.pem", daemon.name()));
        let keys: BTreeSet<&PathBuf> =
            ours.iter().copied().filter(|path| path.starts_with(&pki)).chain([&private_key]).collect();
        for folder in keys
            .iter()
            .filter(|key| host.disk.exists(key))
            .filter_map(|key| key.parent())
            .chain([&*pki])
            .collect::<BTreeSet<_>>()
        {
            let shared_with_group = host.disk.has_access(folder, Access::Daemon);
            give(folder, &user, &user, if shared_with_group { Access::Daemon } else { Access::Owner });
        }
        keys.into_iter().for_each(|key| give(key, &user, &user, key_access(key)));
        for folder in cache_folders_to_give(&host.disk, &settings.cache(), &user) {
            give(&folder, &user, &user, access_of(&host.disk, &folder));
        }
    }

    // Both the master and the minion read these.
    let users = [Daemon::Master, Daemon::Minion]
        .into_iter()
        .filter(|daemon| host.has(*daemon))
        .map(|daemon| host.user_of(daemon));
    let unprivileged: BTreeSet<String> = users.filter(|user| user != "root").collect();
    let access = if unprivileged.len() > 1 { Access::Everyone } else { Access::Daemon };
    for path in named("grain").into_iter().chain(ours.iter().copied().filter(|path| **path == id_file)) {
        give(path, "root", unprivileged.first().map_or("root", String::as_str), access);
    }
    host.pending(actions)
}

/// Packages make these for the user `salt`. A daemon that starts as root takes over the files in them, but not the
/// folders just below its cache, nor those of old jobs.
fn cache_folders_to_give(disk: &Disk, cache: &Path, user: &str) -> Vec<PathBuf> {
    let Some(account) = Account::named(user).ok().flatten().filter(|account| account.user != 0) else {
        return Vec::new();
    };
    // The old user may have put a link there.
    let is_plain_folder = |path: &PathBuf| disk.link_target(path).is_none() && disk.is_folder(path);
    let mut folders = disk.list(cache);
    if is_plain_folder(&cache.join("jobs")) {
        folders.extend(disk.list(cache.join("jobs")));
    }
    folders.retain(|path| is_plain_folder(path) && disk.owner(path) != Some(account.user));
    folders
}

fn access_of(disk: &Disk, folder: &Path) -> Access {
    [Access::Everyone, Access::Daemon]
        .into_iter()
        .find(|access| disk.has_access(folder, *access))
        .unwrap_or(Access::Owner)
}
