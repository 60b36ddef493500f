//! Puts aside what a change will replace and no tracked action covers: Salt itself, and files that Salt writes.

use std::path::PathBuf;

use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::{Fact, Form};
use crate::model::step::{self, Prepare, Steps};
use crate::packages::Package;
use crate::plan::forecast::ExpectedSalt;
use crate::plan::sources::installer;
use crate::plan::{Change, Situation, extras, post_install};

#[derive(Default)]
pub struct Saving {
    /// The download of the installed packages, which may fail. `None` if it is not needed, and empty if it cannot be done.
    pub packages: Option<Steps<Prepare>>,
    pub files: Steps<Prepare>,
}

pub fn save(situation: &Situation, change: &Change, expected: Option<&ExpectedSalt>) -> Saving {
    let (host, mut saving) = (situation.host, Saving::default());
    if !host.has_a_state_to_save() {
        // A first install has nothing to go back to, and `revert` must not take an older change for it.
        saving.files.add(FORGET, if situation.request.config_only { Vec::new() } else { forget(host) });
        return saving;
    }
    let Some(salt) = &host.salt else { return saving };
    let installs =
        step::actions(&change.install).any(|action| matches!(action, Action::Note(Fact::InstallBegun { .. })));
    let is_other = |new: &ExpectedSalt| {
        (new.salt.form, &new.salt.version, &new.salt.home) != (salt.form, &salt.version, &salt.home)
    };
    let replaces_salt = installs && (salt.form != Form::Packages || expected.is_some_and(is_other));
    let adds_to_python = !situation.request.config_only && post_install::lacks_pip_packages(situation);
    // A run that carries on an interrupted one must not save what that one has half replaced.
    let is_as_before = !host.receipt.unfinished
        && host.undecided_change().is_none_or(|state| state.before.salt == host.salt_in_brief());

    let mut trees = Vec::new();
    match (salt.form, &salt.home) {
        _ if !is_as_before => (),
        (Form::Packages, _) if replaces_salt => {
            saving.packages = Some(download_installed(situation));
            trees = extras::folders(host);
        }
        (Form::Tarball, Some(home)) if replaces_salt => trees.push(home.clone()),
        (Form::Pip | Form::Git, Some(home)) if replaces_salt || adds_to_python => trees.push(home.clone()),
        _ if adds_to_python => trees = extras::folders(host),
        _ => (),
    }
    // After a switch, going back also has to remove the new Salt's folder.
    trees.extend(
        expected
            .and_then(|new| new.salt.home.clone())
            .filter(|home| replaces_salt && Some(home) != salt.home.as_ref() && !host.disk.exists(home)),
    );
    let trees = trees.into_iter().map(Action::SaveTree);
    saving.files.add("save Salt's present files, for going back", trees);
    saving.files.add(
        "save the files that this change affects, for going back",
        untracked_files(situation, change).into_iter().map(Action::SaveFile),
    );
    saving
}

pub const FORGET: &str = "remove the state that was saved for going back";

pub fn forget(host: &Host) -> Vec<Action> {
    let saved = [host.layout.last_change(), host.layout.changes()];
    saved.into_iter().filter(|path| host.disk.exists(path)).map(Action::Remove).collect()
}

fn download_installed(situation: &Situation) -> Steps<Prepare> {
    let (host, mut steps) = (situation.host, Steps::default());
    let Some(salt) = host.salt_in_brief() else { return steps };
    let at_its_version =
        |name: &String| Package { name: name.clone(), version: Some(host.packages[name].version.clone()) };
    let (packages, folder): (Vec<Package>, _) =
        (salt.packages.iter().map(at_its_version).collect(), host.change_folder().join("packages"));
    let download = match (host.system.installer, host.system.manager) {
        (Some(installer), _) => installer::save(situation, installer, &salt.version, &folder),
        (_, Some(manager)) => manager.save_installed(&situation.packaging(), &packages, &folder),
        _ => Vec::new(),
    };
    if !download.is_empty() {
        let empty_folder =
            vec![Action::Remove(folder.clone()), Action::MakeFolder { path: folder.clone(), access: Access::Owner }];
        steps.add(
            format!("fetch the installed Salt {}, for going back", salt.version),
            [empty_folder, download, vec![Action::SavedPackages(folder)]].concat(),
        );
    }
    steps
}

fn untracked_files(situation: &Situation, change: &Change) -> Vec<PathBuf> {
    let host = situation.host;
    // Such as zypper's locks, where the pin is one entry among the user's.
    let shared = step::actions(&change.prepare).filter_map(|action| match action {
        Action::Put(file) if !file.path.starts_with(situation.scratch) => Some(file.path.clone()),
        _ => None,
    });
    let mut files: Vec<PathBuf> = shared.collect();
    // The start of a sealed host's minion makes these, and going back has to seal the host again.
    if situation.request.wants(Daemon::Minion) && !situation.request.no_start && is_sealed(host) {
        let minion = host.settings(Daemon::Minion);
        files.extend(["minion.pem", "minion.pub", "minion_master.pub"].map(|name| minion.pki().join(name)));
        files.push(minion.id_file());
    }
    if !change.configure.iter().any(|step| step.is_shown()) {
        return files;
    }
    // The minion caches the key of a new master, and would then distrust the old one.
    let (before, after) =
        (host.settings(Daemon::Minion), host.after(step::actions(&change.configure)).settings(Daemon::Minion));
    if host.is_set_up(Daemon::Minion) && before.masters() != after.masters() {
        files.push(before.pki().join("minion_master.pub"));
    }
    files
}

/// As `seal` or `--no-enable` leaves a host.
fn is_sealed(host: &Host) -> bool {
    let state = host.state(Daemon::Minion);
    let has_key = || host.disk.exists(host.settings(Daemon::Minion).pki().join("minion.pem"));
    state.defined && !state.running && !state.enabled && !has_key()
}
