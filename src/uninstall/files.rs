//! Which of the paths that we changed an uninstall returns to how they were, and why the others stay.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::daemons::{Daemons, service_files};
use super::folders;
use super::packages::Packages;
use super::sources::{self, definition_files};
use crate::host::Host;
use crate::host::ownership::tree_mark;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::repository::VENDOR;
use crate::model::token_store::{self, TokenStore};
use crate::model::version::Wanted;
use crate::packages::ownership::is_among_sources;

#[derive(Default)]
pub struct Files {
    /// Files and links.
    pub restore: Vec<PathBuf>,
    /// Ours, where what was there before is lost or must not come back.
    pub remove: Vec<PathBuf>,
    /// Those that the receipt tracks as a whole, the innermost first. What is ours or Salt's goes from them.
    pub folders: Vec<PathBuf>,
    /// Sources of Salt's that we replaced, and that `--all` does not put back.
    pub forget: Vec<PathBuf>,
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
    pub fn of(host: &Host, packages: &Packages, daemons: &Daemons, purge: bool, all: bool) -> Self {
        let Host { disk, receipt, .. } = host;
        let mut files = Self::default();
        let edited_sources = edited_sources(host);
        let all_sources_go = all && !daemons.salt_stays;
        if !all_sources_go {
            files.judge_repository(host, packages);
        }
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
        let tokens = TokenStore::of(&host.layout).0;
        let is_real_folder = |path: &Path| disk.is_folder(path) && disk.link_target(path).is_none();
        let is_whole_folder = |path: &PathBuf| {
            let copy = receipt.originals[path].as_ref().filter(|copy| disk.exists(copy));
            let was_no_folder = copy.is_some_and(|copy| !is_real_folder(copy));
            let is_our_file = receipt.written.contains_key(path) || receipt.linked.contains_key(path);
            let is_known = data.contains(path) || *path == host.layout.onedir();
            !is_our_file && (disk.is_folder(path) || (is_known && !was_no_folder))
        };
        let mut going = Vec::new();
        for (path, copy) in receipt.originals.iter().rev() {
            // An older store would make revoked tokens valid again, and an older drop-in would name a missing engine.
            if path.starts_with(&tokens) || (token_store::is_engine_setting(path) && !host.is_edited(path)) {
                files.remove.push(path.clone());
                continue;
            }
            if all_sources_go && is_among_sources(path) && (copy.is_some() || host.is_edited(path)) {
                files.forget.push(path.clone());
                continue;
            }
            let stays = if is_among_sources(path) {
                files.repository_stays
            } else if token_store::is_engine_setting(path) {
                false
            } else if is_data(path) {
                // A whole folder of Salt's goes only if that Salt was ours.
                !purge || files.data_is_shared || (!receipt.installed_by_us && data.contains(path))
            } else if [host.layout.own_copy(), host.system.distro.own_link.as_deref()].contains(&Some(path)) {
                !purge
            } else {
                in_use.iter().any(|used| path.starts_with(used) || *path == disk.behind_link(used))
            };
            let is_lost = copy.as_ref().is_some_and(|copy| !disk.exists(copy));
            if stays {
                // In a folder of Salt's that was never ours, we replaced only the files that have copies of their own.
                let is_needless = is_lost || (!receipt.installed_by_us && data.contains(path));
                files.copies_to_keep.extend(copy.clone().filter(|_| !is_needless));
            } else if let Some(pin) = old_pin(host, packages, path).filter(|_| !host.is_edited(path)) {
                let notice = format!(
                    "{} is not put back: it pinned Salt to {pin}, which is not the installed version",
                    path.display()
                );
                files.notices.push(notice);
                files.remove.push(path.clone());
            } else if is_lost {
                files.notices.push(format!("{} cannot be put back: our copy of it is gone", path.display()));
                // These may hold what someone needs, or has no other copy of.
                if !is_among_sources(path) && !is_data(path) && !host.is_edited(path) {
                    (if is_whole_folder(path) { &mut files.folders } else { &mut files.remove }).push(path.clone());
                }
            } else if is_whole_folder(path) {
                // A file or a link cannot return to a place that someone still has files in.
                if let Some(copy) = copy.as_ref().filter(|copy| !is_real_folder(copy))
                    && !folders::sweep(host, path, &[]).left.is_empty()
                {
                    files.notices.push(format!("{} cannot be put back: others have files there now", path.display()));
                    files.copies_to_keep.push(copy.clone());
                }
                files.folders.push(path.clone());
            } else {
                going.push(path);
            }
        }

        // Our mark goes with Salt's folder.
        let marks: Vec<PathBuf> = files.folders.iter().map(|folder| disk.real_place(&tree_mark(folder))).collect();
        going.retain(|path| !marks.contains(&disk.real_place(path)));
        // Within the configuration, only a file of someone else's that we replaced needs a step of its own.
        if let Some(configuration) = files.folders.iter().find(|folder| folders::is_configuration(host, folder)) {
            going.retain(|path| match folders::place_within(host, path, configuration) {
                Some(place) => receipt.originals[*path].is_some() && !folders::is_written_by_salt(host, &place),
                None => true,
            });
        }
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
        } else if old_pin(host, packages, &source).is_some() {
            "replaced a source that was pinned to another Salt than the installed one, so it stays"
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
            self.notices.extend(if purge { keys_elsewhere(host) } else { Vec::new() });
            return;
        };
        self.data_is_shared = true;
        if purge {
            self.notices.push(format!("{} and Salt's data folders stay: {reason}", host.layout.config.display()));
        }
    }
}

/// The pin that putting `path` back would set against a Salt that stays.
fn old_pin(host: &Host, packages: &Packages, path: &Path) -> Option<Wanted> {
    if packages.salt_stays && is_among_sources(path) { sources::pin_against_salt(host, path) } else { None }
}

/// A `pki_dir` of the owner's choosing may be shared, or hold keys from before us.
fn keys_elsewhere(host: &Host) -> Vec<String> {
    let folders = [Daemon::Minion, Daemon::Master].map(|daemon| host.settings(daemon).pki());
    let stays = |folder: &&PathBuf| !folder.starts_with(&host.layout.config) && !host.disk.list(folder).is_empty();
    let notice = |folder: &PathBuf| {
        format!("the keys that Salt made in {} stay: `pki_dir` is outside the configuration", folder.display())
    };
    folders.iter().filter(stays).map(notice).collect()
}

fn data_folders(host: &Host) -> Vec<PathBuf> {
    let Host { disk, layout, .. } = host;
    let configuration = [layout.config.clone(), disk.behind_link(&layout.config)];
    layout.data_folders().into_iter().chain(configuration).chain(layout.private_root().map(PathBuf::from)).collect()
}

/// The trees, commands and services that a Salt which stays still runs by.
fn paths_in_use(host: &Host, daemons: &Daemons) -> Vec<PathBuf> {
    if !host.receipt.installed_by_us || !daemons.salt_stays {
        return daemons.trees_that_stay.clone();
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
