//! Takes away what the receipt says that we added, if the host shows that it is still ours, and nothing else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::daemons::{Daemons, service_files};
use super::files::Files;
use super::packages::{self, Packages};
use super::{adoption, folders, sources};
use crate::base::network::{Url, find_login};
use crate::base::path::within;
use crate::base::text::listing;
use crate::change::watcher;
use crate::daemons::control::{self, Wanted};
use crate::engine::Performer;
use crate::host::Host;
use crate::host::ownership::{salt_folder, tree_mark};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{self, Phase, Step, Steps};
use crate::model::token_store::TokenStore;
use crate::packages::ownership::{self, Records};
use crate::packages::{PackageManager, rpm};
use crate::sources::extras::{self, KeptCopy};
use crate::sources::{bundled_packages, installer, switch};
use crate::states;

/// What goes and what stays. It is decided once, while the host still has all that shows whose a thing is.
pub struct Removal {
    purge: bool,
    all: bool,
    /// What `--all` adds to the receipt.
    adopted: Vec<Fact>,
    packages: Packages,
    daemons: Daemons,
    files: Files,
    extras: Vec<KeptCopy>,
    /// The Salt that stays was there before us.
    was_not_ours: bool,
}

/// What an uninstall has done, for the look at its result.
pub struct Removed {
    /// Those that it has removed from Salt's folders, and has not put back.
    pub paths: Vec<PathBuf>,
    pub leaves_salt: bool,
    pub leaves_configuration: bool,
}

impl Removal {
    pub fn of(host: &Host, purge: bool, all: bool) -> Result<Self> {
        let adopted = if all { adoption::facts(host)? } else { Vec::new() };
        let host = &adoption::with_facts(host, &adopted);
        Ok(Self { adopted, ..Self::with_records(host, &host.package_records()?, purge, all) })
    }

    pub(super) fn with_records(host: &Host, records: &Records, purge: bool, all: bool) -> Self {
        let packages = Packages::of(host, records);
        let daemons = Daemons::of(host, &packages);
        let mut files = Files::of(host, &packages, &daemons, purge, all);
        let goes = |folder: &PathBuf| files.folders.iter().any(|path| host.lies_below(folder, path));
        let extras = extras::added_by_others(host).into_iter().filter(goes);
        let extras: Vec<KeptCopy> = extras.map(|folder| KeptCopy::of(folder, host)).collect();
        files.copies_to_keep.extend(extras.iter().map(|copy| copy.at.clone()).chain(extras::kept_copies(host)));
        let was_not_ours = daemons.salt_stays && !host.receipt.installed_by_us;
        Self { purge, all, adopted: Vec::new(), packages, daemons, files, extras, was_not_ours }
    }

    pub fn stops(&self, daemon: Daemon) -> bool {
        self.daemons.ours.contains(&daemon)
    }

    /// The order of an uninstall, for a real run and a forecast alike.
    pub fn run(&self, performer: &mut dyn Performer) -> Result<Removed> {
        performer.warn(&self.notices(performer.host()));
        let had_receipt = performer.host().disk.exists(performer.host().layout.receipt());
        // Without a receipt, they are what an earlier purge has left for good.
        let mut backups = self.files.copies_to_keep.clone();
        if !had_receipt {
            backups.extend(performer.host().disk.list(performer.host().layout.kept()));
        }
        if !self.adopted.is_empty() {
            performer.perform(&step::unshown(self.adopted.iter().cloned().map(Action::Note)))?;
            performer.look_again(None)?;
        }
        let first = self.remove_salt(performer.host());
        let output = performer.perform(&first)?;
        performer.look_again(None)?;

        // A forecast has no output, and assumes that the package manager agrees.
        let agreed =
            output.zip(performer.host().system.manager).map(|(output, manager)| manager.parse_unneeded(&output));
        let is_unneeded = |name: &String| agreed.as_ref().is_none_or(|agreed| agreed.contains(name));
        let (unneeded, wanted): (Vec<String>, Vec<String>) =
            self.packages.others.iter().cloned().partition(is_unneeded);
        performer.warn(packages::stay(&wanted, "the package manager does not list", "as unneeded").as_slice());
        let rest = self.remove_packages_and_files(performer.host(), &unneeded);
        performer.perform(&rest)?;
        // Planned only now that the daemons and the packages are gone, since both change these folders as they go.
        let paths = self.sweep_folders(performer)?;
        performer.perform(&self.finish(performer.host(), step::count(&rest) > 0 || !self.files.folders.is_empty()))?;

        // Planned only now, since putting a file back keeps one more copy.
        let host = performer.host();
        if self.purge && (had_receipt || !self.adopted.is_empty() || host.disk.exists(host.layout.receipt())) {
            performer.perform(&self.remove_own_records(host, &backups))?;
        }
        let leaves_configuration = !self.purge || self.files.data_is_shared;
        Ok(Removed { paths, leaves_salt: self.daemons.salt_stays, leaves_configuration })
    }

    /// Returns what is gone for good.
    fn sweep_folders(&self, performer: &mut dyn Performer) -> Result<Vec<PathBuf>> {
        let mut gone = Vec::new();
        for folder in &self.files.folders {
            let (host, mut steps) = (performer.host(), Steps::new(Phase::Remove));
            let sweep = folders::sweep(host, folder, &self.files.restore);
            let backup = host.receipt.originals.get(folder).cloned().flatten();
            let backup = backup.filter(|copy| host.disk.exists(copy) && !self.files.copies_to_keep.contains(copy));
            // A tree that is half removed may have lost its mark, and must not then pass for someone else's.
            let homes = [folder.clone(), host.layout.onedir()];
            let marks = homes.iter().filter(|home| *home == folder || host.disk.is_same_file(home, folder));
            let unmark = host.new_facts(marks.map(|home| Fact::Forgotten(tree_mark(home))));
            let mut actions: Vec<Action> = unmark.into_iter().map(Action::Note).collect();
            let is_emptied = sweep.removed == [folder.clone()];
            let place = folder.display();
            match backup {
                Some(_) => {
                    actions.extend(sweep.actions().into_iter().chain([Action::RestoreOriginal(folder.clone())]));
                    steps.add(format!("put back {place}"), actions);
                }
                None => {
                    actions.extend(sweep.actions().into_iter().chain([Action::Note(Fact::Forgotten(folder.clone()))]));
                    let what = if is_emptied || sweep.left.is_empty() { "remove" } else { "remove Salt's files from" };
                    steps.add(format!("{what} {place}"), actions);
                    gone.extend(sweep.removed.iter().cloned());
                }
            }
            performer.warn(sweep.notice().as_slice());
            performer.perform(&steps)?;
        }
        Ok(gone)
    }

    fn remove_own_records(&self, host: &Host, backups: &[PathBuf]) -> Steps {
        let (layout, mut steps) = (&host.layout, Steps::new(Phase::Remove));
        let mut actions: Vec<Action> = empty_folders(host).collect();
        // A run that is cut off here still finds the receipt, and so comes here again.
        actions.extend(host.own_logs().map(Action::Remove));
        let mut records = host.sweep_all_but(&layout.state(), backups);
        records.removed.sort_by_key(|path| *path == layout.receipt());
        actions.extend(records.actions());
        actions.extend(own_traces(host, self.daemons.salt_stays).into_iter().chain(empty_folders(host)));
        let what = if backups.is_empty() { layout.state() } else { layout.receipt() };
        steps.add(format!("remove {} and our log", what.display()), actions);
        steps
    }

    pub fn notices(&self, host: &Host) -> Vec<String> {
        let not_ours = "Salt was here before minion-bootstrap, or came by other means, so it stays";
        let mut notices = Vec::from_iter(self.was_not_ours.then(|| not_ours.to_string()));
        notices.extend([&self.packages.notices[..], &self.daemons.notices, &self.files.notices].concat());
        notices.extend(self.extras.iter().map(|copy| copy.warning("goes with Salt")));
        if self.purge && self.files.copies_to_keep.len() > self.extras.len() {
            let kept = host.layout.kept();
            notices.push(format!("our copies of what we replaced and do not put back stay in {}", kept.display()));
        }
        notices
    }

    /// Stops and removes Salt. If we added other packages, the last step's output names those that nothing needs.
    fn remove_salt(&self, host: &Host) -> Vec<Step> {
        let packages = &self.packages;
        let mut stop = Steps::new(Phase::Stop);
        if host.disk.exists(host.layout.receipt()) {
            stop.note(host.new_facts(packages.facts.iter().cloned().chain(self.login_to_keep(host))));
        }
        stop.append(watcher::forget_change(host, Phase::Stop));
        stop.add("remove the packages of the bundle", host.pending([Action::Remove(bundled_packages::store(host))]));
        let has_packages_to_clear =
            !packages.with_salt.is_empty() || packages.gone.iter().any(|name| packages::is_salts(host, name));
        for daemon in self.daemons.ours.iter().copied() {
            let (service, state, init) = (host.service(daemon), host.state(daemon), host.system.init);
            control::bring(host, &[daemon], Wanted::Stopped, &mut stop);
            control::bring(host, &[daemon], Wanted::Disabled, &mut stop);
            let is_ours = state.defined && packages.with_salt.is_empty();
            stop.add(
                format!("remove the service {}", service.name),
                if is_ours { init.unregister(&service, &host.layout) } else { Vec::new() },
            );
            // A package's script that we replaced must be back before the package goes, or it would outlive it.
            let is_replaced =
                |path: &PathBuf| self.files.restore.contains(path) && host.receipt.originals[path].is_some();
            let scripts = service_files(host, daemon).into_iter().filter(is_replaced);
            stop.add(
                format!("put back the package's own script for {}", service.name),
                scripts.filter(|_| has_packages_to_clear).map(Action::RestoreOriginal),
            );
        }

        let mut remove = Steps::new(Phase::Remove);
        self.extras.iter().for_each(|copy| remove.add(copy.summary(), copy.actions()));
        if let Some(installer) = host.system.installer.filter(|_| !packages.with_salt.is_empty()) {
            remove.add(format!("remove {}", listing(&packages.with_salt)), installer::remove(host, installer));
        }
        let Some(manager) = host.system.manager else { return [&stop[..], &remove].concat() };
        let mut actions = self.remove_salts_packages(host, manager);
        let held = host.after(&actions);
        actions.extend(held.allow_starts());
        let summary = match &packages.with_salt[..] {
            [] => "let packages start services again".into(),
            names => format!("remove {}", listing(names)),
        };
        remove.add(summary, actions);
        let has_shared_files = |name: &String| self.files.packages_keep_configuration && packages::is_salts(host, name);
        let gone: Vec<String> = packages.gone.iter().filter(|name| !has_shared_files(name)).cloned().collect();
        if self.purge && !gone.is_empty() {
            let purge = folders::keeping_copies(&held, manager.purge_removed(&gone));
            remove.add(format!("purge {}", listing(&gone)), switch::keeping_links(host, purge));
        }
        if !packages.others.is_empty() {
            remove
                .add("find the packages that only Salt needed", manager.unneeded(&host.packaging(), &packages.others));
        }
        [&stop[..], &remove].concat()
    }

    fn remove_salts_packages(&self, host: &Host, manager: &dyn PackageManager) -> Vec<Action> {
        let (context, names) = (host.packaging(), &self.packages.with_salt);
        if names.is_empty() {
            return Vec::new();
        }
        let (mut forget, mut lock_again) = (manager.forget(&context), Vec::new());
        if self.files.repository_stays {
            // The key stays trusted. A file of locks is in the way of the removal, and is back after it.
            forget.retain(|action| matches!(action, Action::WriteUntracked(_)));
            let as_it_is =
                |path: &Path| Some(Action::write_untracked(path, context.disk.read(path)?, Access::AsBefore));
            lock_again.extend(forget.iter().filter_map(Action::created_path).filter_map(as_it_is));
        }
        let remove = manager.remove(&context, names, self.purge && !self.files.packages_keep_configuration);
        let remove = folders::keeping_copies(host, switch::keeping_links(host, remove));
        [manager.forbid_starts(&context), manager.repair(&context), forget, remove, lock_again].concat()
    }

    /// The mirror's login is about to go with the package manager's file, and the next install will need it.
    fn login_to_keep(&self, host: &Host) -> Option<Fact> {
        let is_ours = |path: &&PathBuf| ownership::is_among_sources(path) && path.file_stem() == Some("salt".as_ref());
        let texts = self.files.restore.iter().filter(is_ours).filter_map(|path| host.disk.text(path));
        let text = texts.collect::<Vec<_>>().join("\n");
        let mirror = host.receipt.mirror.as_ref().filter(|_| !self.purge)?;
        let as_in_netrc = |scheme| find_login(&text, &Url::parse(&format!("{scheme}://{mirror}"))?);
        let login = as_in_netrc("https").or_else(|| as_in_netrc("http")).or_else(|| rpm::login_in(&text))?;
        Some(Fact::MirrorLogin(login))
    }

    fn remove_packages_and_files(&self, host: &Host, unneeded: &[String]) -> Steps {
        let receipt = &host.receipt;
        let mut steps = Steps::new(Phase::Remove);
        if let Some(manager) = host.system.manager.filter(|_| !unneeded.is_empty()) {
            let remove = ownership::remove_others(manager, &host.packaging(), unneeded, self.purge);
            steps.add(format!("remove {}", listing(unneeded)), remove);
        }
        let removed = [&self.packages.with_salt[..], &self.packages.gone, unneeded].concat();
        steps.note(host.new_facts([Fact::PackagesRemoved(removed)]));

        // dpkg removes /opt along with the last package that has files there.
        let made = |folder: &str| receipt.folders.contains(Path::new(folder));
        if made("/opt/saltstack") && !made("/opt") && !host.disk.exists("/opt") {
            steps.add("put back /opt", [Command::new("mkdir").args(["-m", "755", "/opt"])]);
        }
        self.restore_files(host, &mut steps);
        if self.all && !self.daemons.salt_stays {
            steps.append(sources::remove_all(host, &self.files.restore));
        }
        let staging = salt_folder::staging(&host.disk, &host.layout.onedir());
        steps.add("remove what an interrupted run has left of an archive", host.pending([Action::Remove(staging)]));
        let result = Action::Remove(states::apply::result_file(&host.layout));
        steps.add("remove the result of the last --apply", host.pending([result]));
        steps.add("remove our backups of the join tokens", backups_of_tokens(host).into_iter().map(Action::Remove));
        steps
    }

    fn finish(&self, host: &Host, has_removed: bool) -> Vec<Step> {
        let (receipt, layout, mut steps) = (&host.receipt, &host.layout, Steps::new(Phase::Remove));
        if self.purge && receipt.user_added && !self.daemons.salt_stays && !self.files.data_is_shared {
            let commands = host.system.distro.remove_user.iter().map(|words| Command::new(&words[0]).args(&words[1..]));
            steps.add_optional("remove the user salt", commands);
        }
        if self.purge || !host.disk.exists(layout.receipt()) {
            return steps.to_vec();
        }
        // While someone's Salt uses what we installed, later runs need all that the receipt knows of it.
        let is_needed = receipt.installed_by_us && self.daemons.salt_stays;
        let done = host.new_facts((!is_needed).then_some(Fact::SaltRemoved));
        // A folder that holds the configuration stays, and must not make every later uninstall a step.
        if !done.is_empty() || has_removed {
            steps.add("remove the folders that we made, where they are empty", host.pending(empty_folders(host)));
        }
        steps.note(done);
        steps.to_vec()
    }

    fn restore_files(&self, host: &Host, steps: &mut Steps) {
        let (originals, before) = (&host.receipt.originals, steps.len());
        steps.note(self.files.forget.iter().cloned().map(Fact::Forgotten));
        for path in &self.files.restore {
            let Some(copy) = originals.get(path) else { continue };
            let verb = if copy.is_some() { "put back" } else { "remove" };
            steps.add(format!("{verb} {}", path.display()), [Action::RestoreOriginal(path.clone())]);
        }
        for path in &self.files.remove {
            let remove = [Action::Remove(path.clone()), Action::Note(Fact::Forgotten(path.clone()))];
            steps.add(format!("remove {}", path.display()), remove);
        }
        if host.system.booted && (steps.len() > before || !self.files.folders.is_empty()) {
            steps.add("have the init system read its services again", host.system.init.reload());
        }
    }
}

fn empty_folders(host: &Host) -> impl Iterator<Item = Action> {
    host.receipt.folders.iter().rev().cloned().map(Action::RemoveIfEmpty)
}

/// A token that has been revoked since still has its secret there.
fn backups_of_tokens(host: &Host) -> Vec<PathBuf> {
    let store = TokenStore::of(&host.layout).0;
    let places = [host.disk.real_place(&store), store];
    let runs = host.disk.list(host.layout.kept());
    let copies = runs.iter().flat_map(|run| places.iter().map(move |place| within(run, place)));
    copies.filter(|copy| host.disk.exists(copy)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Under a prefix our locks go too, so that the folder can.
fn own_traces(host: &Host, salt_stays: bool) -> Vec<Action> {
    let layout = &host.layout;
    let Some(prefix) = &layout.prefix else { return Vec::new() };
    let pid_files = |daemon: Daemon| {
        ["", "process_responsibility_"].map(|kind| layout.at(&format!("/var/run/{kind}{}.pid", daemon.program())))
    };
    let of_daemons =
        [layout.at("/run/ma"), layout.at("/run/mi")].into_iter().chain(Daemon::ALL.into_iter().flat_map(pid_files));
    let files = [layout.lock(), layout.watcher_lock()].into_iter().chain(of_daemons.filter(|_| !salt_stays));
    let folders = ["var/log", "var/run", "var/lib", "var/cache", "var", "run", "etc", ""].map(|name| prefix.join(name));
    files.map(Action::Remove).chain(folders.map(Action::RemoveIfEmpty)).collect()
}
