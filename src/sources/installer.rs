//! Salt from the vendor's installer, on a system that has no package manager.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folders::Folder;
use super::origins;
use super::source::{Source, claim, recorded, stop_minion, verify};
use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::action::{Action, Checksum};
use crate::model::daemon::Daemon;
use crate::model::distro::PackageNames;
use crate::model::plan::InstallPlan;
use crate::model::receipt::Fact;
use crate::model::request::Goal;
use crate::model::source::{InstalledForm, Origin};
use crate::model::step::Steps;
use crate::packages::installers::{Context, Installer};
use crate::packages::{Collector, Package};

pub struct FromInstaller {
    pub installer: &'static dyn Installer,
    pub names: &'static PackageNames,
}

impl FromInstaller {
    /// An installer that starts the minion cannot serve a run that must leave it stopped.
    fn check_may_start(&self, situation: &Situation) -> Result<()> {
        let Situation { request, host, .. } = situation;
        let (why, remedy) = match self.installer.always_starts() {
            true if request.no_start => {
                ("-X or --no-enable forbids that", "use the type `tarball`, which starts nothing")
            }
            true if request.goal == Goal::Upgrade && !host.state(Daemon::Minion).running => (
                "`upgrade` starts none that is stopped",
                "start it first, or move to the type `tarball` with --switch-source",
            ),
            _ => return Ok(()),
        };
        Err(refusal(
            format!("the vendor's package for {} always starts the minion, and {why}", host.system.distro.name),
            remedy,
        ))
    }
}

impl Source for FromInstaller {
    fn form(&self) -> InstalledForm {
        InstalledForm::Packages
    }

    fn home(&self, situation: &Situation) -> Option<PathBuf> {
        Some(situation.host.layout.onedir())
    }

    fn names(&self) -> Option<&'static PackageNames> {
        Some(self.names)
    }

    fn packages(&self, _situation: &Situation, version: &str) -> Vec<Package> {
        vec![Package { name: self.names.base.clone(), version: Some(version.into()) }]
    }

    fn kept_version(&self, situation: &Situation) -> Option<String> {
        situation.version_to_keep().filter(|_| situation.has(&Package::any(&self.names.base))).map(String::from)
    }

    fn look_up(&self, situation: &Situation) -> Result<Steps> {
        Ok(folder(situation, self.installer).look_up(situation))
    }

    /// A Salt that has lost its files gets those of the same version.
    fn choose(&self, situation: &Situation, output: &str) -> Result<String> {
        let chosen = || folder(situation, self.installer).choose(situation, output);
        situation.version_to_keep().map_or_else(chosen, |kept| Ok(kept.into()))
    }

    fn install(&self, situation: &Situation, version: &str, plan: &mut InstallPlan, install: &mut Steps) -> Result<()> {
        let (host, packages) = (situation.host, self.packages(situation, version));
        if !host.receipt.unfinished && situation.has(&packages[0]) {
            return Ok(());
        }
        self.check_may_start(situation)?;
        refuse_to_lose_account(host)?;
        let source = folder(situation, self.installer);
        plan.warnings.extend(source.warning(situation, "the installer"));
        let name = file_name(situation.host, self.installer, version);
        let (from, checksum) = match situation.bundled(&name) {
            Some(file) => (Origin::File(file), Checksum::None),
            None => source.file(situation, version, &name),
        };
        let file = situation.scratch.join(&name);
        // Some of the vendor's packages are unsigned, and the user's own checksum is the stronger word.
        let signature = if matches!(checksum, Checksum::Given(_)) { Vec::new() } else { self.installer.verify(&file) };
        let download = vec![Action::Download { from, checksum, to: file.clone() }];
        plan.prepare.add(format!("download {name}"), [download, signature].concat());

        let mut actions = [claim(situation, &host.layout.onedir()), stop_minion(situation, plan)?].concat();
        actions.extend(run(host, situation.scratch, self.installer, &file));
        actions.insert(0, situation.note_installing(&packages));
        install.add(format!("install Salt {version}"), recorded(situation, &[Daemon::Minion], actions, None));
        Ok(())
    }

    fn verify_installed(&self, situation: &Situation, version: &str, rest: &mut InstallPlan) -> Result<()> {
        let host = situation.host;
        let installed = host.packages.get(&self.names.base).filter(|installed| installed.complete);
        verify(version, installed.map(|installed| installed.version.as_str()))?;
        let has_just_started = self.installer.always_starts() && host.receipt.packages_before.is_some();
        if has_just_started && host.state(Daemon::Minion).running {
            let minion = host.service(Daemon::Minion);
            rest.install
                .add(format!("wait for {}, which the package has started", minion.name), [Action::AwaitDaemon(minion)]);
        }
        Ok(())
    }

    fn collect(
        &self,
        situation: &Situation,
        version: &str,
        _collector: Option<&dyn Collector>,
        steps: &mut Steps,
    ) -> Result<PathBuf> {
        if !situation.request.pip_packages.is_empty() {
            return Err(refusal("a bundle of the installer cannot hold --pip-package", "bundle the type `tarball`"));
        }
        let name = file_name(situation.host, self.installer, version);
        let (from, checksum) = folder(situation, self.installer).file(situation, version, &name);
        steps.add(
            format!("download {name}"),
            [Action::Download { from, checksum, to: situation.bundle_folder().join(&name) }],
        );
        Ok(PathBuf::new())
    }
}

/// Windows deletes the password of a service's account with the service, so we could not put it back.
fn refuse_to_lose_account(host: &Host) -> Result<()> {
    let Some(account) = host.state(Daemon::Minion).user else { return Ok(()) };
    Err(refusal(
        format!("the vendor's installer makes the service anew, and it would no longer run as {account}"),
        "give the service the system's own account, run this again, and then give it yours again",
    ))
}

pub(super) fn folder(situation: &Situation, installer: &dyn Installer) -> Folder {
    origins::installers(situation).map_or(Folder::InRepository(installer.name()), Folder::Elsewhere)
}

fn file_name(host: &Host, installer: &dyn Installer, version: &str) -> String {
    installer.file_name(version, &host.system.arch).unwrap_or_default()
}

fn context<'a>(host: &'a Host, scratch: &'a Path) -> Context<'a> {
    Context {
        layout: &host.layout,
        disk: &host.disk,
        minion: host.service(Daemon::Minion),
        is_whole: !host.receipt.unfinished && host.packages.values().any(|installed| installed.complete),
        scratch,
    }
}

/// An installer makes the service anew, so one that did not start at boot is set back to that.
fn run(host: &Host, scratch: &Path, installer: &dyn Installer, file: &Path) -> Vec<Action> {
    let (context, state) = (context(host, scratch), host.state(Daemon::Minion));
    let mut actions = installer.install(&context, file);
    if state.masked {
        actions.extend(host.system.init.mask(&context.minion));
    } else if state.defined && !state.enabled {
        actions.extend(host.system.init.disable(&context.minion));
    }
    actions.extend(installer.always_starts().then_some(Action::Note(Fact::NothingOwed(Daemon::Minion))));
    actions
}

/// Leaves the installer of the installed `version` in the folder `into`, for a rollback. That version already runs
/// here, so it needs a signature only if nothing else vouches for the file. Empty if nothing can.
pub fn save(situation: &Situation, installer: &dyn Installer, version: &str, into: &Path) -> Vec<Action> {
    let (name, source) = (file_name(situation.host, installer, version), folder(situation, installer));
    let (from, published) = source.published_file(situation, version, &name);
    let (known, to) = (situation.host.receipt.origins.sha256.clone(), into.join(name));
    let mut signature = Vec::new();
    if known.is_none() && source.is_plain_http(situation) {
        signature = installer.verify(&to);
        if signature.is_empty() {
            return Vec::new();
        }
    }
    [vec![Action::Download { from, checksum: known.map_or(published, Checksum::Given), to }], signature].concat()
}

/// Runs what `save` has left.
pub fn install_saved(host: &Host, installer: &dyn Installer, version: &str, folder: &Path) -> Vec<Action> {
    run(host, &host.layout.scratch(), installer, &folder.join(file_name(host, installer, version)))
}

/// Comes once the minion has stopped.
pub fn remove(host: &Host, installer: &dyn Installer) -> Vec<Action> {
    installer.remove(&context(host, &host.layout.scratch()))
}
