//! Owners and modes of our files. They are set after the install, which is what adds the user `salt`.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::token_store::{ENGINE_DROP_IN, TokenStore};
use crate::os::{Account, Disk};
use crate::salt::Settings;

/// The users in `publisher_acl`. Their `salt` fails on a file of the master's that it cannot read.
pub struct Operators {
    /// `None` if there are no such users.
    main_file: Option<PathBuf>,
}

impl Operators {
    pub fn of(host: &Host) -> Self {
        Self::by(&host.settings(Daemon::Master), &host.layout)
    }

    pub fn by(master: &Settings, layout: &Layout) -> Self {
        Self { main_file: master.is_on("publisher_acl").then(|| layout.config.join("master")) }
    }

    /// A file that the master reads is open to all if the main file is, or if the host's owner has opened it.
    pub fn access_to(&self, disk: &Disk, path: &Path) -> Access {
        let is_open = |file: &Path| disk.has_access(file, Access::Everyone);
        let is_read = |main: &Path| path == main || path.parent() == Some(&main.with_extension("d"));
        match &self.main_file {
            // It holds no secret, and is written open.
            _ if path.ends_with(ENGINE_DROP_IN) => Access::Everyone,
            Some(main) if is_read(main) && (is_open(main) || is_open(path)) => Access::Everyone,
            _ => Access::Daemon,
        }
    }
}

/// Whether root may write at `path` for a daemon that never runs as root, and, if `is_given`, hand the result to it.
///
/// Its user can make links and name any `pki_dir`, so the path has to be that user's already, or one that root chose.
pub fn is_in_bounds(host: &Host, daemon: Daemon, path: &Path, is_given: bool) -> bool {
    let account = host.service_user(daemon).and_then(|user| Account::named(&user).ok().flatten());
    let Some(account) = account else { return true };
    let (disk, is_theirs) = (&host.disk, |path: &Path| host.disk.owner(path) == Some(account.user));
    let is_their_link = |step: &Path| disk.link_target(step).is_some() && step.ancestors().skip(1).any(is_theirs);
    let is_usual = !is_given || path.starts_with(host.layout.config.join("pki").join(daemon.name()));
    let lies_in_their_folder = || {
        let is_there = |step: &&Path| step.parent().is_some_and(|folder| disk.owner(folder).is_some());
        path.ancestors().find(is_there).is_some_and(|step| disk.real_place(step).ancestors().skip(1).any(is_theirs))
    };
    !path.components().any(|part| part == Component::ParentDir)
        && ((is_usual && !path.ancestors().skip(1).any(is_their_link)) || lies_in_their_folder())
}

pub fn key_access(path: &Path) -> Access {
    let is_accepted_key =
        path.parent().is_some_and(|folder| folder.ends_with("minions") || folder.ends_with("minions_rejected"));
    let is_private = path.extension().is_some_and(|end| end == "pem" || end == "rsa");
    if is_private && !is_accepted_key { Access::OwnerReadOnly } else { Access::Everyone }
}

/// Only for daemons that are owed a start, so that what an administrator set later stays.
pub fn plan(host: &Host) -> Vec<Action> {
    plan_for(host, |daemon| host.receipt.owed_restarts.contains_key(&daemon))
}

pub fn plan_for(host: &Host, is_meant: impl Fn(Daemon) -> bool) -> Vec<Action> {
    let mut daemons = vec![Daemon::Master, Daemon::Minion, Daemon::Proxy];
    daemons.retain(|daemon| host.has(*daemon) && is_meant(*daemon));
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
    let operators = Operators::of(host);
    for daemon in daemons {
        let settings = host.settings(daemon);
        let (user, pki) = (host.service_user(daemon).unwrap_or_else(|| host.user_of(daemon)), settings.pki());
        let cloud = if daemon == Daemon::Master { named("cloud") } else { Vec::new() };
        for path in named(daemon.name()).into_iter().chain(cloud).filter(|path| **path != id_file) {
            if is_in_bounds(host, daemon, path, false) {
                give(path, "root", &user, operators.access_to(&host.disk, path));
            }
        }
        let private_key = pki.join(format!("{}.pem", daemon.name()));
        let mut keys: BTreeSet<&PathBuf> =
            ours.iter().copied().filter(|path| path.starts_with(&pki)).chain([&private_key]).collect();
        keys.retain(|key| host.disk.exists(key) && is_in_bounds(host, daemon, key, true));
        let mut folders: BTreeSet<&Path> = keys.iter().filter_map(|key| key.parent()).chain([&*pki]).collect();
        folders.retain(|folder| is_in_bounds(host, daemon, folder, true));
        for folder in folders {
            let shared_with_group = host.disk.has_access(folder, Access::Daemon);
            give(folder, &user, &user, if shared_with_group { Access::Daemon } else { Access::Owner });
        }
        keys.iter().for_each(|key| give(key, &user, &user, key_access(key)));
        // A daemon that starts as root takes such places over by itself, so this gains its user nothing new.
        if host.service_user(daemon).is_none() {
            for path in left_to_another_user(&host.disk, &settings, &user).iter().filter(|path| !keys.contains(path)) {
                let is_key = path.starts_with(&pki) && !host.disk.is_folder(path);
                let is_closed = host.disk.has_access(path, Access::OwnerReadOnly);
                let of_key = if is_closed { Access::OwnerReadOnly } else { key_access(path) };
                give(path, &user, &user, if is_key { of_key } else { access_of(&host.disk, path) });
            }
        }
        if daemon == Daemon::Master {
            let (disk, store) = (&host.disk, TokenStore::of(&host.layout));
            for path in [store.0.clone(), store.lock(), store.tokens()].into_iter().chain(disk.list(store.tokens())) {
                give(&path, "root", &user, Access::Daemon);
            }
            let of_tokens = folders_in(disk, &store.joins());
            let joins: Vec<PathBuf> = of_tokens.iter().flat_map(|folder| disk.list(folder)).collect();
            let is_new_user = is_anothers(disk, &store.joins(), &user);
            for path in [store.joins()].into_iter().chain(of_tokens).chain(joins).filter(|_| is_new_user) {
                give(&path, &user, &user, Access::Daemon);
            }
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

/// What a daemon that starts as root does not take over from its earlier user: the files at the top of its `pki`
/// folder, the folders just below its cache, and those of old jobs. Salt's packages give the keys to `salt` as they are
/// installed, whoever the daemon runs as.
fn left_to_another_user(disk: &Disk, settings: &Settings, user: &str) -> Vec<PathBuf> {
    let mut paths = if user == "root" { Vec::new() } else { folders_in(disk, &settings.cache()) };
    let jobs = settings.cache().join("jobs");
    if paths.contains(&jobs) {
        paths.extend(folders_in(disk, &jobs));
    }
    let is_key = |path: &PathBuf| path.extension().is_some_and(|end| end == "pem" || end == "pub");
    paths.extend(disk.list(settings.pki()).into_iter().filter(is_key));
    paths.retain(|path| is_anothers(disk, path, user));
    paths
}

/// Without links, which the earlier user may have put there.
fn folders_in(disk: &Disk, folder: &Path) -> Vec<PathBuf> {
    disk.list(folder).into_iter().filter(|path| disk.link_target(path).is_none() && disk.is_folder(path)).collect()
}

fn is_anothers(disk: &Disk, path: &Path, user: &str) -> bool {
    Account::named(user).ok().flatten().is_some_and(|account| disk.owner(path) != Some(account.user))
}

fn access_of(disk: &Disk, folder: &Path) -> Access {
    [Access::Everyone, Access::Daemon]
        .into_iter()
        .find(|access| disk.has_access(folder, *access))
        .unwrap_or(Access::Owner)
}
