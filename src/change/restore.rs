//! The steps from a host to a snapshot. They follow from the difference alone, so planning again is how a rollback
//! resumes, and an empty plan is how it knows that it is done. None needs the network.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files::{Fate, Files};
use super::roles;
use super::target::{RollbackPlan, has_others_salt};
use crate::base::text::listing;
use crate::daemons::control::{self, Wanted};
use crate::host::Host;
use crate::host::ownership::salt_folder;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::receipt::Fact;
use crate::model::step::{self, Phase, Step, Steps};
use crate::sources::extras::{self, KeptCopy};
use crate::sources::{installer, switch};

pub fn is_done(plan: &RollbackPlan, host: &Host) -> bool {
    !salt_differs(plan, host) && tree_actions(plan, host).is_empty() && Files::of(plan, host, false).due().is_empty()
}

/// Steps that belong together. A group that fails does not make the next one wrong.
type Groups = Vec<Steps>;

pub fn steps(plan: &RollbackPlan, host: &Host) -> Result<Vec<Step>> {
    let [before, after] = around_files(plan, host)?;
    Ok([before, file_steps(plan, host), after].iter().flatten().flat_map(|group| group.to_vec()).collect())
}

/// A package takes files along as it goes, so these have to be planned once it has gone.
pub fn file_steps(plan: &RollbackPlan, host: &Host) -> Groups {
    Files::of(plan, host, salt_differs(plan, host)).steps(host)
}

/// What comes before `file_steps`, and what comes after them.
pub fn around_files(plan: &RollbackPlan, host: &Host) -> Result<[Groups; 2]> {
    let files = Files::of(plan, host, salt_differs(plan, host));
    let restarts = roles::daemons_to_restart(plan, host);
    let mut stop = Steps::new(Phase::Rollback);
    let unaffected = plan.to.affected.iter().filter(|daemon| !restarts.iter().any(|(owed, _)| owed == *daemon));
    stop.note([Fact::RestartsOwed(restarts.clone())].into_iter().chain(unaffected.copied().map(Fact::NothingOwed)));
    control::bring(host, &roles::daemons_to_stop(plan, host, &files.due(), &restarts), Wanted::Stopped, &mut stop);
    let added = roles::added_roles(plan, host);
    control::bring(host, &added, Wanted::Stopped, &mut stop);
    control::bring(host, &added, Wanted::Disabled, &mut stop);

    let mut reload = Steps::new(Phase::Rollback);
    if files.due().iter().any(|path| !path.starts_with(&host.layout.config)) || !tree_actions(plan, host).is_empty() {
        reload.add("have the init system read its services again", host.reload_init());
    }
    Ok([vec![stop, clear_salt(plan, host)], vec![install_salt(plan, host)?, reload]])
}

/// Has the receipt say what the snapshot's did. It is for after `steps`, and only if all of them have succeeded.
pub fn note_finished(plan: &RollbackPlan, host: &Host) -> Steps {
    let salt = plan.choices.restores_salt.then(|| Action::Note(Fact::SaltRolledBack(plan.to.receipt.clone().into())));
    step::unshown(Files::of(plan, host, salt_differs(plan, host)).finish(host).into_iter().chain(salt))
}

pub fn warnings(plan: &RollbackPlan, host: &Host) -> Vec<String> {
    let files = Files::of(plan, host, salt_differs(plan, host));
    let of_file = |(path, fate): &(&Path, Fate)| match fate {
        Fate::NewKeyStays if path.extension() == Some("pem".as_ref()) => {
            Some(format!("the new key in {} stays: the one that it replaced may have leaked", path.display()))
        }
        Fate::OldKeyGoesBack => {
            Some(format!("the key that was replaced is back in {}; if it has leaked, replace it again", path.display()))
        }
        _ => None,
    };
    let copies = copies_of_later_extras(plan, host);
    let of_extras = copies.iter().map(|copy| copy.warning("since the change is not in the Salt that comes back"));
    files.fates.iter().filter_map(of_file).chain(of_extras).chain(left_out(plan, host)).collect()
}

/// What the rollback cannot undo, and why.
pub fn left_out(plan: &RollbackPlan, host: &Host) -> Vec<String> {
    let of_file = |(path, fate): (&Path, Fate)| match fate {
        Fate::IsEdited => Some(format!("{} has been edited since the change, so it stays as it is", path.display())),
        Fate::HasLostItsBackup => Some(format!("the backup of {} is gone, so it stays as it is", path.display())),
        _ => None,
    };
    let mut left_out: Vec<String> =
        Files::of(plan, host, salt_differs(plan, host)).fates.into_iter().filter_map(of_file).collect();
    match plan.to.salt.as_ref().filter(|_| !plan.choices.restores_salt).map(|salt| &salt.version) {
        Some(version) if !has_others_salt(&plan.to, &plan.from, host) => {
            left_out.push(format!("the files of Salt {version} were not saved, so the version cannot be rolled back"))
        }
        Some(version) if plan.from.salt != plan.to.salt => left_out
            .push(format!("Salt's own packages or version have changed since, so Salt {version} is not put back")),
        _ => (),
    }
    left_out
}

pub fn salt_differs(plan: &RollbackPlan, host: &Host) -> bool {
    // Packages may be back on top of another source's files, after a try that could not note that it had begun.
    let has_other_source = plan.to.package_files.is_some() && host.receipt.unpackaged != plan.to.receipt.unpackaged;
    let is_unfinished = host.receipt.unfinished || has_other_source;
    let is_as_before = !is_unfinished && host.has_whole_salt() && host.salt_in_brief() == plan.to.salt;
    plan.choices.restores_salt && !is_as_before
}

/// Removes the packages that the change added, and puts back the folders that it replaced.
fn clear_salt(plan: &RollbackPlan, host: &Host) -> Steps {
    let mut steps = Steps::new(Phase::Rollback);
    let trees = tree_actions(plan, host);
    if !trees.is_empty() {
        copies_of_later_extras(plan, host).iter().for_each(|copy| steps.add(copy.summary(), copy.actions()));
    }
    if salt_differs(plan, host) {
        // If we are cut off, this is what tells the next try that Salt is not whole, whatever its version says.
        steps.note([Fact::InstallBegun { first: false }]);
        let repair = host.system.manager.map(|manager| manager.repair(&host.packaging())).unwrap_or_default();
        if !repair.is_empty() {
            steps.add_optional("finish the package manager's interrupted work", switch::without_starts(host, repair));
        }
        let (before, now) = (plan.to.salt.as_ref(), host.salt_in_brief());
        let was_there = |name: &&String| {
            before
                .zip(now.as_ref())
                .is_some_and(|(before, now)| before.packages.contains(*name) && before.home == now.home)
        };
        let added: Vec<String> =
            now.iter().flat_map(|salt| &salt.packages).filter(|name| !was_there(name)).cloned().collect();
        steps.add(format!("remove {}", listing(&added)), switch::remove_packages(host, &added));
    }
    steps.add("put back Salt's own files", trees);
    steps
}

fn install_salt(plan: &RollbackPlan, host: &Host) -> Result<Steps> {
    let mut steps = Steps::new(Phase::Rollback);
    let (Some(salt), Some(folder), true) = (&plan.to.salt, &plan.to.package_files, salt_differs(plan, host)) else {
        return Ok(steps);
    };
    if host.salt_in_brief().is_none_or(|now| now.home != salt.home || now.form != salt.form) {
        // The package manager's log will show a fresh install, which must not pass for someone else's.
        let claims = host.claims(&host.package_records()?, false);
        let coming_back = Fact::PackagesAdded(&claims.ours & &salt.packages);
        steps.note(claims.facts.into_iter().chain([coming_back]));
    }
    let install = match host.system.installer {
        Some(installer) => installer::install_saved(host, installer, &salt.version, folder),
        None => host.manager()?.install_saved(&host.packaging(), folder),
    };
    steps.add(format!("install Salt {} again", salt.version), switch::without_starts(host, install));
    Ok(steps)
}

fn tree_actions(plan: &RollbackPlan, host: &Host) -> Vec<Action> {
    let to = &plan.to;
    if !plan.choices.restores_salt {
        return Vec::new();
    }
    let python_changed = host.receipt.pip.packages != to.receipt.pip.packages;
    let is_new = |folder: &PathBuf| python_changed && !to.trees.keys().any(|saved| folder.starts_with(saved));
    let mut actions: Vec<Action> = extras::folders(host).into_iter().filter(is_new).map(Action::Remove).collect();
    let (all_go, old_home) = (salt_differs(plan, host), to.salt.as_ref().and_then(|salt| salt.home.as_ref()));
    for (path, backup) in &to.trees {
        match backup {
            Some(backup) if all_go || !is_same_tree(host, backup, path) => actions.extend([
                Action::MakeFolder { path: path.parent().unwrap_or(path).into(), access: Access::Everyone },
                Action::RestoreTree { from: backup.clone(), to: path.clone() },
            ]),
            // After a switch from packages, their folder was empty for the new Salt, and is theirs again in the end.
            None if all_go || (host.disk.exists(path) && Some(path) != old_home) => {
                actions.extend(host.sweep_salt_folder(path).actions())
            }
            _ => (),
        }
    }
    actions
}

/// Python writes its caches as it runs, so those do not count. Nor do the owner's files beside Salt.
fn is_same_tree(host: &Host, backup: &Path, path: &Path) -> bool {
    let disk = &host.disk;
    if !disk.is_folder(backup) || disk.link_target(backup).is_some() {
        return disk.is_same_file(backup, path) || host.digest_of(backup) == host.digest_of(path);
    }
    let names = |folder: &Path| {
        let others = salt_folder::others_beside_salt(disk, folder);
        let entries = disk.list(folder).into_iter().filter(|entry| !others.contains(entry));
        let names = entries.filter_map(|entry| Some(entry.file_name()?.to_owned()));
        names.filter(|name| name != "__pycache__").collect::<Vec<_>>()
    };
    let saved = names(backup);
    saved == names(path) && saved.iter().all(|name| is_same_tree(host, &backup.join(name), &path.join(name)))
}

/// Of the folders that are about to be replaced, and that have something which their backups lack.
fn copies_of_later_extras(plan: &RollbackPlan, host: &Host) -> Vec<KeptCopy> {
    let trees = &plan.to.trees;
    let is_saved = |entry: &PathBuf| {
        let in_backup =
            |(tree, backup): (&PathBuf, &Option<PathBuf>)| Some(backup.as_ref()?.join(entry.strip_prefix(tree).ok()?));
        trees.iter().filter_map(in_backup).any(|saved| host.disk.exists(saved))
    };
    let is_replaced = |folder: &PathBuf| {
        plan.choices.was_kept && plan.choices.restores_salt && trees.keys().any(|tree| folder.starts_with(tree))
    };
    let folders = extras::added_by_others(host).into_iter().filter(is_replaced);
    folders
        .filter(|folder| !host.disk.list(folder).iter().all(is_saved))
        .map(|folder| KeptCopy::of(folder, host))
        .collect()
}
