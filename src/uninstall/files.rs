//! Which of the paths that we changed an uninstall returns to how they were, and why the others stay.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::daemons::{Daemons, service_files};
use super::packages::{Packages, stay};
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::repository::VENDOR;
use crate::model::token_store;
use crate::packages::ownership::is_among_sources;

#[derive(Default)]
pub struct Files {
    /// What lies behind a link in a folder comes before that folder.
    pub restore: Vec<PathBuf>,
    /// Ours, where the copy of what was there before is gone.
    pub remove: Vec<PathBuf>,
    /// Copies of what we replaced and do not put back. They outlast a purge.
    pub copies_to_keep: Vec<PathBuf>,
    pub repository_stays: bool,
    /// Someone else has come to use the configuration, the keys and the data folders.
    pub data_is_shared: bool,
    /// Purging Salt's packages would take files that someone uses, or that we could not put back.
    pub packages_keep_configuration: bool,
    pub notices: Vec<String>,
}

impl Files {
    pub fn of(host: &Host, packages: &Packages, daemons: &Daemons, purge: bool) -> Self {
        let Host { disk, receipt, .. } = host;
        let mut files = Self::default();
        let edited_sources = edited_sources(host);
        files.judge_repository(host, packages);
        files.judge_data(host, packages, daemons, purge);
        let copy_of_configuration = receipt.originals.get(&disk.behind_link(&host.layout.config)).cloned().flatten();
        files.packages_keep_configuration =
            files.data_is_shared || copy_of_configuration.is_some_and(|copy| !disk.exists(copy));

        let (data, keys) = (data_folders(host), [Daemon::Minion, Daemon::Master].map(|of| host.settings(of).pki()));
        let is_data = |path: &Path| {
            let folders = || data.iter().chain(&keys);
            folders().any(|folder| path.starts_with(folder)) || folders().any(|folder| host.lies_below(path, folder))
        };
        let in_use = [paths_in_use(host, daemons), links_of_packages(host, packages)].concat();
        let theirs = others_in_root(host);
        let goes_whole = purge && receipt.installed_by_us && !files.data_is_shared;
        files.notices.extend(stay(&theirs, "we did not make", "").filter(|_| goes_whole));
        let mut going = Vec::new();
        for (path, copy) in receipt.originals.iter().rev() {
            let stays = if is_among_sources(path) {
                files.repository_stays
            } else if token_store::is_engine_setting(path) {
                false
            } else if Some(path.as_path()) == host.layout.private_root() && !theirs.is_empty() {
                true
            } else if is_data(path) {
                // A whole folder of Salt's goes only if that Salt was ours.
                !purge || files.data_is_shared || (!receipt.installed_by_us && data.contains(path))
            } else if Some(path.as_path()) == host.layout.own_copy() {
                !purge
            } else {
                in_use.iter().any(|used| path.starts_with(used))
            };
            let is_lost = copy.as_ref().is_some_and(|copy| !disk.exists(copy));
            if stays {
                // In a folder of Salt's that was never ours, we replaced only the files that have copies of their own.
                let is_needless = is_lost || (!receipt.installed_by_us && data.contains(path));
                files.copies_to_keep.extend(copy.clone().filter(|_| !is_needless));
            } else if is_lost {
                files.notices.push(format!("{} cannot be put back: our copy of it is gone", path.display()));
                // These may hold what someone needs, or has no other copy of.
                if !is_among_sources(path) && !is_data(path) && !host.is_edited(path) {
                    files.remove.push(path.clone());
                }
            } else {
                going.push(path);
            }
        }

        // A folder brings back all that is really in it.
        let is_folder = |path: &&PathBuf| disk.is_folder(path) && disk.link_target(path).is_none();
        let folders: Vec<&PathBuf> = going.iter().copied().chain(&files.remove).filter(is_folder).collect();
        going.retain(|path| !folders.iter().any(|folder| host.lies_below(path, folder)));
        let data_goes_whole = |path: &Path| receipt.installed_by_us && is_data(path);
        for path in going {
            if edited_sources.contains(path) || (host.is_edited(path) && !data_goes_whole(path)) {
                files
                    .notices
                    .push(format!("{} has been edited since we changed it, so it stays as it is", path.display()));
                files.copies_to_keep.extend(receipt.originals[path].clone());
            } else {
                files.restore.push(path.clone());
            }
        }
        files
    }

    /// The source, its key, its login and the pin go or stay together. While they stay, so do the sources that we set
    /// aside: a package manager may refuse two for one repository.
    fn judge_repository(&mut self, host: &Host, packages: &Packages) {
        let is_there = |path: &PathBuf| host.receipt.originals.contains_key(path) && host.disk.exists(path);
        let Some(source) = definition_files(host).pop().filter(is_there) else { return };
        let place = host.receipt.mirror.as_deref().unwrap_or(VENDOR);
        // Without a digest, only a source that leads elsewhere shows an edit. A run that failed noted no mirror.
        let leads_elsewhere = || !host.disk.text(&source).unwrap_or_default().contains(place);
        let is_old = !host.receipt.written.contains_key(&source) && host.receipt.ok == Some(true);
        let reason = if host.is_edited(&source) || (is_old && leads_elsewhere()) {
            "has been edited since we wrote it, so it stays"
        } else if host.receipt.originals[&source].as_ref().is_some_and(|copy| !host.disk.exists(copy)) {
            "cannot be put back, since our copy of it is gone, so it stays"
        } else if host.receipt.installed_by_us && packages.salt_stays {
            "stays for the updates of Salt's remaining packages"
        } else {
            return;
        };
        self.repository_stays = true;
        self.notices.push(format!("{} {reason}, with its key and its pin", source.display()));
    }

    fn judge_data(&mut self, host: &Host, packages: &Packages, daemons: &Daemons, purge: bool) {
        let reason = if !host.receipt.installed_by_us {
            return;
        } else if daemons.salt_stays {
            "the Salt that remains uses them"
        } else if packages.salt_was_retaken {
            "someone else has installed Salt since we did"
        } else if holds_anothers_master_key(host) {
            "a master that we did not install has its key there"
        } else {
            return;
        };
        self.data_is_shared = true;
        if purge {
            self.notices.push(format!("{} and Salt's data folders stay: {reason}", host.layout.config.display()));
        }
    }
}

/// What defines our repository, with the source itself last.
fn definition_files(host: &Host) -> Vec<PathBuf> {
    let definition = host.system.manager.and_then(|manager| manager.define_repository(&host.packaging()));
    let actions = definition.map(|definition| definition.files).unwrap_or_default();
    actions.iter().filter_map(|action| action.tracked_path().map(PathBuf::from)).collect()
}

fn data_folders(host: &Host) -> Vec<PathBuf> {
    let Host { disk, layout, .. } = host;
    let configuration = [layout.config.clone(), disk.behind_link(&layout.config)];
    layout.data_folders().into_iter().chain(configuration).chain(layout.private_root().map(PathBuf::from)).collect()
}

/// Where Salt has a root of its own, people keep their states in it, as they do in /srv elsewhere.
fn others_in_root(host: &Host) -> Vec<String> {
    let Host { disk, layout, .. } = host;
    let is_salts = |entry: &PathBuf| {
        *entry == layout.config || layout.data_folders().iter().any(|folder| folder.starts_with(entry))
    };
    let entries =
        layout.private_root().filter(|root| *root != layout.onedir()).into_iter().flat_map(|root| disk.list(root));
    entries.filter(|entry| !is_salts(entry)).map(|entry| entry.display().to_string()).collect()
}

/// The trees, commands and services that a Salt which stays still runs by.
fn paths_in_use(host: &Host, daemons: &Daemons) -> Vec<PathBuf> {
    if !host.receipt.installed_by_us || !daemons.salt_stays {
        return Vec::new();
    }
    let others = Daemon::ALL.into_iter().filter(|daemon| !daemons.ours.contains(daemon));
    let our_tree_stays =
        host.receipt.unpackaged.as_ref().is_some_and(|salt| daemons.trees_that_stay.contains(&salt.home));
    let commands = our_tree_stays.then(|| host.layout.commands.clone());
    others
        .flat_map(|daemon| service_files(host, daemon))
        .chain(daemons.trees_that_stay.clone())
        .chain(commands)
        .collect()
}

/// The vendor's packages have the very links that we make for an archive, so ours may since have become theirs.
fn links_of_packages(host: &Host, packages: &Packages) -> Vec<PathBuf> {
    let leads_into_onedir =
        |path: &&PathBuf| host.disk.link_target(path).is_some_and(|target| target.starts_with(host.layout.onedir()));
    host.receipt.originals.keys().filter(|path| packages.salt_stays && leads_into_onedir(path)).cloned().collect()
}

/// Someone has installed the master's package, and has removed it again without its key.
fn holds_anothers_master_key(host: &Host) -> bool {
    let Host { disk, layout, receipt, .. } = host;
    let names = host.system.distro.vendor_packages.as_ref().or(host.system.distro.distro_packages.as_ref());
    let Some(names) = names.filter(|names| receipt.packages.contains(&names.base)) else { return false };
    let key = Path::new("pki/master/master.pem");
    let earlier = receipt.originals.get(&disk.behind_link(&layout.config)).cloned().flatten();
    names.of("master").iter().any(|name| !receipt.packages.contains(name) && !receipt.named_packages.contains(name))
        && disk.exists(layout.config.join(key))
        && !receipt.originals.contains_key(&layout.config.join(key))
        && !earlier.is_some_and(|copy| disk.exists(copy.join(key)))
}

/// Others' sources that no digest speaks for, and that are not as taking Salt's entries out of our copies would leave
/// them: someone has made, removed or edited the file since.
fn edited_sources(host: &Host) -> BTreeSet<PathBuf> {
    let Some(manager) = host.system.manager else { return BTreeSet::new() };
    let has_no_digest = |path: &PathBuf| !host.receipt.written.contains_key(path) || !host.disk.exists(path);
    let sources = host.receipt.originals.iter().filter(|(path, _)| is_among_sources(path) && has_no_digest(path));
    let put_back: Vec<Action> = sources
        .filter_map(|(path, copy)| Some(Action::write_untracked(path, host.disk.read(copy.as_ref()?)?, Access::Owner)))
        .collect();
    // One that is as it was before, as after an uninstall that was cut off, can be put back once more.
    let is_changed = |path: &Path| {
        put_back.iter().any(|original| original.created_path() == Some(path) && !host.disk.reflects(original))
    };
    let as_we_left_them = manager.retire_other_sources(&host.after(&put_back).packaging());
    let differing = as_we_left_them.iter().filter(|action| !host.disk.reflects(action));
    differing.filter_map(Action::tracked_path).filter(|path| is_changed(path)).map(PathBuf::from).collect()
}
