//! Backs up what a change will replace and no tracked action covers: Salt itself, and files that Salt writes.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::recording::guard_of;
use super::watcher;
use crate::base::problem::refusal;
use crate::engine::{ExpectedSalt, Performer, Situation};
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::plan::InstallPlan;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::source::InstalledForm;
use crate::model::step::{self, Phase, Steps};
use crate::os::signals;
use crate::sources::{bundled_packages, extras, installer};

/// `adds_to_python` says whether the run will install packages into Salt's Python.
pub fn take(
    request: &Request,
    scratch: &Path,
    performer: &mut dyn Performer,
    plan: &InstallPlan,
    expected: Option<&ExpectedSalt>,
    adds_to_python: bool,
) -> Result<()> {
    let situation = &Situation::new(request, performer.host(), scratch);
    let Backups { packages, files } = backups(situation, plan, expected, adds_to_python);
    let obstacle = match packages {
        Some(steps) if steps.is_empty() => Some("we cannot save packages with this package manager".into()),
        Some(steps) => performer.perform(&steps).err().map(|error| format!("{:#}", error.root_cause())),
        None => None,
    };
    signals::check()?;
    if let Some(obstacle) = obstacle {
        let installed = performer.host().salt.as_ref().map(|salt| salt.plain_version()).unwrap_or_default();
        let message = format!(
            "the packages of the installed Salt {installed} cannot be had, so the version could not be rolled back: {obstacle}"
        );
        let host = performer.host();
        if guard_of(request, host).is_some() {
            let hint = host.system.manager.and_then(|manager| manager.how_to_unhide_salt(&host.disk));
            return Err(refusal(
                message,
                hint.as_deref().unwrap_or("use a mirror that still has that version, or add --unguarded"),
            ));
        }
        performer.warn(&[message]);
    }
    performer.perform(&files).map(drop)
}

struct Backups {
    /// The download of the installed packages, which may fail. `None` if it is not needed, and empty if it cannot be done.
    packages: Option<Steps>,
    files: Steps,
}

fn backups(
    situation: &Situation,
    plan: &InstallPlan,
    expected: Option<&ExpectedSalt>,
    adds_to_python: bool,
) -> Backups {
    let (host, mut saving) = (situation.host, Backups { packages: None, files: Steps::new(Phase::Prepare) });
    if !host.can_roll_back() {
        // A first install has nothing to roll back to, and `revert` must not take an older change for it.
        if situation.request.installs() {
            saving.files = watcher::forget_change(host, Phase::Prepare);
        }
        return saving;
    }
    let Some(salt) = &host.salt else { return saving };
    let installs = step::actions(&plan.install).any(|action| matches!(action, Action::Note(Fact::InstallBegun { .. })));
    let is_other = |new: &ExpectedSalt| {
        (new.salt.form, &new.salt.version, &new.salt.home) != (salt.form, &salt.version, &salt.home)
    };
    let replaces_salt = installs && (salt.form != InstalledForm::Packages || expected.is_some_and(is_other));
    // A run that carries on an interrupted one must not save what that one has half replaced.
    let is_as_before = !host.receipt.unfinished
        && host.unfinished_change().is_none_or(|state| state.before.salt == host.salt_in_brief());

    let mut trees = Vec::new();
    match (salt.form, &salt.home) {
        _ if !is_as_before => (),
        (InstalledForm::Packages, _) if replaces_salt => {
            saving.packages = Some(download_installed(situation));
            trees = extras::folders(host);
        }
        (InstalledForm::Tarball, Some(home)) if replaces_salt => trees.push(home.clone()),
        (InstalledForm::Pip | InstalledForm::Git, Some(home)) if replaces_salt || adds_to_python => {
            trees.push(home.clone())
        }
        _ if adds_to_python => trees = extras::folders(host),
        _ => (),
    }
    // After a switch, a rollback also has to remove the new Salt's folder.
    trees.extend(
        expected
            .and_then(|new| new.salt.home.clone())
            .filter(|home| replaces_salt && Some(home) != salt.home.as_ref() && !host.disk.exists(home)),
    );
    let trees = trees.into_iter().map(Action::BackUpTree);
    saving.files.add("back up Salt's present files", trees);
    saving.files.add(
        "back up the files that Salt will change",
        untracked_files(situation, plan).into_iter().map(Action::BackUp),
    );
    saving
}

fn download_installed(situation: &Situation) -> Steps {
    let (host, mut steps) = (situation.host, Steps::new(Phase::Prepare));
    let Some(salt) = host.salt_in_brief() else { return steps };
    let (packages, folder) = (host.salt_packages(), host.change_folder().join("packages"));
    let download = match (host.system.installer, host.system.manager) {
        (Some(installer), _) => installer::save(situation, installer, &salt.version, &folder),
        (_, Some(manager)) => bundled_packages::save(host, &packages, &folder)
            .unwrap_or_else(|| manager.save_installed(&situation.packaging(), &packages, &folder)),
        _ => Vec::new(),
    };
    if !download.is_empty() {
        let empty_folder =
            vec![Action::Remove(folder.clone()), Action::MakeFolder { path: folder.clone(), access: Access::Owner }];
        steps.add(
            format!("fetch the installed Salt {}, for a rollback", salt.version),
            [empty_folder, download, vec![Action::PackagesBackedUp(folder)]].concat(),
        );
    }
    steps
}

fn untracked_files(situation: &Situation, plan: &InstallPlan) -> Vec<PathBuf> {
    let host = situation.host;
    let mut files = Vec::new();
    // The start of a sealed host's minion makes these, and a rollback has to seal the host again.
    if situation.request.wants(Daemon::Minion) && !situation.request.no_start && is_sealed(host) {
        let minion = host.settings(Daemon::Minion);
        files.extend(["minion.pem", "minion.pub", "minion_master.pub"].map(|name| minion.pki().join(name)));
        files.push(minion.id_file());
    }
    if !plan.configure.iter().any(|step| step.is_shown()) {
        return files;
    }
    // The minion caches the key of a new master, and would then distrust the old one.
    let (before, after) =
        (host.settings(Daemon::Minion), host.after(step::actions(&plan.configure)).settings(Daemon::Minion));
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
