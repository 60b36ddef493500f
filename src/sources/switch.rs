//! `--switch-source`: takes one Salt away to make room for another, with the daemons running until their one restart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::installer;
use super::select::select;
use super::source::refuse_mounts_within_salt;
use super::{carry, extras};
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::daemons::control;
use crate::engine::Situation;
use crate::host::Host;
use crate::host::installed_salt::COMMANDS;
use crate::host::ownership::Verdict;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::source::InstalledForm;
use crate::model::step::{Phase, Steps};
use crate::packages::ownership::keeping_link;

/// The host as the new source is to see it: without the present Salt. `None` if the run is no switch.
pub fn host_without_salt(situation: &Situation) -> Result<Option<Host>> {
    let Situation { request, host, .. } = situation;
    let Some(old) = host.salt_in_brief().filter(|_| request.switch_source && request.installs()) else {
        return Ok(None);
    };
    let mut bare = Host { salt: None, ..(*host).clone() };
    bare.packages.retain(|name, _| !old.packages.contains(name));
    (bare.receipt.unpackaged, bare.receipt.pin) = (None, None);
    let source = select(&situation.on(&bare))?;
    let is_virtualenv = |form| matches!(form, InstalledForm::Pip | InstalledForm::Git);
    let is_same_kind = source.form() == old.form || (is_virtualenv(source.form()) && is_virtualenv(old.form));
    let keeps_its_home =
        source.home(&situation.on(&bare)) == old.home || (is_virtualenv(old.form) && request.virtualenv.is_none());
    if is_same_kind && keeps_its_home {
        return Ok(None);
    }
    if source.home(&situation.on(&bare)).is_none() {
        refuse_to_lose_extras(situation)?;
    }
    old.home.map_or(Ok(()), |home| refuse_mounts_within_salt(host, &home))?;
    Ok(Some(bare.after(&remove_home(host))))
}

/// Runs just before the new Salt is put in place, which has been fetched by then.
pub fn remove_old_salt(situation: &Situation, new_form: InstalledForm) -> Steps {
    let (host, mut steps) = (situation.host, Steps::new(Phase::Install));
    let Some(old) = host.salt_in_brief() else { return steps };
    steps.note(carry::note(host));
    // The Python packages are installed again, into the new Salt.
    let begun = [situation.host.restarts_owed(&Daemon::ALL), Fact::Pip(host.receipt.pip.as_lost())];
    let packages: Vec<String> = old.packages.into_iter().collect();
    let mut actions = [begun.map(Action::Note).into(), make_room(host), remove_packages(host, &packages)].concat();
    if old.form != InstalledForm::Packages && new_form == InstalledForm::Packages {
        // The packages bring commands and services of their own, which ours would hide.
        let commands = COMMANDS.iter().map(|name| host.layout.commands.join(name));
        let services = Daemon::ALL.into_iter().flat_map(|daemon| host.system.init.define(&host.service(daemon)));
        for path in commands
            .chain(services.filter_map(|action| action.tracked_path().map(Into::into)))
            .filter(|path| host.disk.exists(path))
        {
            actions.push(if host.receipt.originals.contains_key(&path) {
                Action::RestoreOriginal(path)
            } else {
                Action::RemoveTracked(path)
            });
        }
    }
    actions.extend(remove_home(host));
    // A rollback has to clear the place of whatever comes to be there.
    actions.extend(old.home.map(Action::BackUpTree));
    let what = if packages.is_empty() { format!("Salt {}", old.version) } else { listing(&packages) };
    steps.add(format!("remove {what}, to make room for the new source"), actions);
    steps
}

/// A distribution's Salt runs on the system's Python, which gets only the packages that are asked for by name.
fn refuse_to_lose_extras(situation: &Situation) -> Result<()> {
    let mut host = situation.host.clone();
    host.receipt.pip.packages.extend(situation.request.pip_packages.iter().cloned());
    match extras::added_by_others(&host).first() {
        Some(folder) => Err(refusal(
            format!("the new Salt would not load what salt-pip has installed in {}", folder.display()),
            "name each of those packages with --pip-package, or remove them with `salt-pip uninstall`",
        )),
        None => Ok(()),
    }
}

/// Whether the minion has to be down while its Salt is taken away or replaced.
pub fn stops_minion(host: &Host) -> bool {
    host.system.installer.is_some() && host.state(Daemon::Minion).needs_stop()
}

/// An installer brings a service of its own, and takes it along when it goes.
fn make_room(host: &Host) -> Vec<Action> {
    let (init, minion) = (host.system.init, host.service(Daemon::Minion));
    let stop = if stops_minion(host) { control::stop(host, Daemon::Minion) } else { Vec::new() };
    let is_ours = host.salt.as_ref().is_some_and(|salt| salt.form != InstalledForm::Packages);
    [stop, if is_ours { init.unregister(&minion, &host.layout) } else { Vec::new() }].concat()
}

/// The owner's files stay, and salt-pip's. A virtual environment that was there before us may hold other things, so it
/// stays whole.
fn remove_home(host: &Host) -> Vec<Action> {
    let is_salts_alone =
        |home: &&PathBuf| **home == host.layout.onedir() || host.receipt.originals.get(*home) == Some(&None);
    let Some(home) = host.salt.as_ref().and_then(|salt| salt.home.as_ref()).filter(is_salts_alone) else {
        return Vec::new();
    };
    let extras = if extras::added_by_others(host).is_empty() { Verdict::Goes } else { Verdict::Skipped };
    let mut actions = host.sweep_salt_folder_with(home, extras).actions();
    actions.push(Action::Note(Fact::WasAbsent(home.clone())));
    actions
}

/// Their scripts neither stop a daemon nor take its configuration along.
pub fn remove_packages(host: &Host, packages: &[String]) -> Vec<Action> {
    match (host.system.installer, host.system.manager) {
        _ if packages.is_empty() => Vec::new(),
        (Some(installer), _) => installer::remove(host, installer),
        (_, Some(manager)) => {
            without_starts(host, keeping_links(host, manager.remove_salt_alone(&host.packaging(), packages)))
        }
        _ => Vec::new(),
    }
}

/// Wraps actions that remove Salt's packages, so that a link stays which the owner has in the place of a folder of theirs.
pub fn keeping_links(host: &Host, actions: Vec<Action>) -> Vec<Action> {
    let Host { disk, layout, .. } = host;
    let roots = [layout.onedir(), layout.usual.config.clone(), layout.at("/var/lib/salt")];
    let roots: Vec<PathBuf> = roots.into_iter().chain(layout.data_folders()).collect();
    let mut places: BTreeSet<PathBuf> = roots.iter().flat_map(|root| root.ancestors().map(PathBuf::from)).collect();
    let inner = roots[1..].iter().cloned().chain(["pki", "pki/master"].map(|name| layout.usual.config.join(name)));
    places.extend(inner.flat_map(|folder| disk.list(folder)));
    // The system's own, such as /var/run, are in other packages too.
    places.retain(|place| disk.is_folder(place) && place != Path::new("/var/run"));
    let links: Vec<_> = places.iter().filter_map(|place| Some((place, disk.link_target(place)?))).collect();
    // The innermost wrapper ends first, and has the outermost link.
    let wrap = |command, (link, target): &(&PathBuf, PathBuf)| keeping_link(command, link, target);
    let wrapped = |action| match action {
        Action::Run(command) => links.iter().fold(command, wrap).into(),
        other => other,
    };
    actions.into_iter().map(wrapped).collect()
}

/// Wraps actions of the package manager, so that its scripts leave the daemons alone.
pub fn without_starts(host: &Host, actions: Vec<Action>) -> Vec<Action> {
    let Some(manager) = host.system.manager else { return actions };
    let forbid = manager.forbid_starts(&host.packaging());
    let allow = host.after(&forbid).allow_starts();
    [forbid, actions, allow].concat()
}
