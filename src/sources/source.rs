//! What every source of Salt has to answer, and the pieces that they share.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::problem::{failure, refusal};
use crate::daemons::control;
use crate::engine::Situation;
use crate::host::Host;
use crate::host::ownership::salt_folder::{self, Origin};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::distro::PackageNames;
use crate::model::plan::InstallPlan;
use crate::model::receipt::{Fact, Unpackaged};
use crate::model::source::InstalledForm;
use crate::model::step::{Phase, Steps};
use crate::model::version::Version;
use crate::packages::{Collector, Package};

/// Here a version is spelled as the source spells it. For `git` it is a repository and a ref.
pub trait Source {
    fn form(&self) -> InstalledForm;

    /// The folder that will hold Salt and its own Python.
    fn home(&self, situation: &Situation) -> Option<PathBuf>;

    /// `None` unless Salt comes as system packages.
    fn names(&self) -> Option<&'static PackageNames> {
        None
    }

    /// Salt's system packages at `version`.
    fn packages(&self, _situation: &Situation, _version: &str) -> Vec<Package> {
        Vec::new()
    }

    /// Whether it takes Salt from the package manager's index.
    fn uses_index(&self) -> bool {
        false
    }

    /// System packages that must be there before we can look for Salt.
    fn dependencies(&self, _situation: &Situation) -> Vec<String> {
        Vec::new()
    }

    /// The installed version, if nothing of Salt's has to be fetched.
    fn kept_version(&self, situation: &Situation) -> Option<String>;

    fn uses_repository(&self, _situation: &Situation) -> bool {
        false
    }

    fn add_repository(&self, _situation: &Situation, _index_needed: bool) -> Result<Steps> {
        Ok(Steps::new(Phase::Prepare))
    }

    /// The last step's output is for `choose`.
    fn look_up(&self, situation: &Situation) -> Result<Steps>;
    fn choose(&self, situation: &Situation, output: &str) -> Result<String>;

    /// Adds downloads and warnings to `plan`, and the steps that put Salt in place to `install`.
    fn install(&self, situation: &Situation, version: &str, plan: &mut InstallPlan, install: &mut Steps) -> Result<()>;

    /// Sees the host after the install: fails unless it has what was asked for, and adds what is left to `rest`.
    fn verify_installed(&self, situation: &Situation, version: &str, _rest: &mut InstallPlan) -> Result<()> {
        verify(version, situation.host.salt.as_ref().map(|salt| salt.version.as_str()))
    }

    /// Adds what is no system package to a bundle. Returns a Python like the one that Salt will run on.
    fn collect(
        &self,
        situation: &Situation,
        version: &str,
        collector: Option<&dyn Collector>,
        steps: &mut Steps,
    ) -> Result<PathBuf>;
}

pub fn verify(version: &str, found: Option<&str>) -> Result<()> {
    let plain = |version| Version::of_package(version).map(|version| version.to_string());
    if found.is_some_and(|found| found == version || (plain(found).is_some() && plain(found) == plain(version))) {
        return Ok(());
    }
    let message = format!("Salt {version} was to be installed, but the host has {}", found.unwrap_or("none"));
    Err(failure(message, "see the log; a hold or another repository may be in the way"))
}

/// Makes a folder that is not there yet ours to remove.
pub fn claim(situation: &Situation, folder: &Path) -> Vec<Action> {
    let parent = folder.parent().map(|parent| Action::MakeFolder { path: parent.into(), access: Access::Everyone });
    if situation.host.disk.exists(folder) {
        Vec::new()
    } else {
        situation.host.pending(parent.into_iter().chain([Action::Track(folder.into())]))
    }
}

/// Salt's folder may be a mount point, and so may the owner's entries in it. What has to be replaced may not.
pub fn refuse_mounts_within_salt(host: &Host, home: &Path) -> Result<()> {
    let salts = salt_folder::entries_from(&host.disk, home, &[Origin::Salt, Origin::SaltPip]);
    match host.mounts_in(home).into_iter().find(|mount| salts.iter().any(|entry| mount.starts_with(entry))) {
        Some(mount) => Err(refusal(
            format!("{} is a mount point among Salt's own files, which have to be replaced", mount.display()),
            "unmount it, then run the same command again",
        )),
        None => Ok(()),
    }
}

/// For a Salt that cannot be replaced under a running minion. The minion is owed a start afterwards.
pub fn stop_minion(situation: &Situation, plan: &mut InstallPlan) -> Result<Vec<Action>> {
    let (host, state) = (situation.host, situation.host.state(Daemon::Minion));
    if state.running && situation.request.no_start {
        let message =
            "the minion has to stop before Salt can be replaced here, and -X or --no-enable forbids starting it again";
        return Err(refusal(message, "leave that option out, or stop the minion first"));
    }
    plan.stops_minion = state.needs_stop();
    Ok(control::stop(host, Daemon::Minion))
}

/// Wraps the actions that put Salt in place in the notes that let a later run finish or undo them.
pub fn recorded(
    situation: &Situation,
    restarts: &[Daemon],
    actions: Vec<Action>,
    result: Option<Unpackaged>,
) -> Vec<Action> {
    let first = situation.host.salt.is_none();
    let data =
        situation.host.layout.data_folders().into_iter().filter(|_| first).flat_map(|folder| claim(situation, &folder));
    let before = [situation.host.note_restarts(restarts), Action::Note(Fact::InstallBegun { first })];
    data.chain(before).chain(actions).chain([Action::Note(Fact::InstallFinished(result))]).collect()
}
