//! The vendor's onedir archive: unpacked beside its place, checked, and only then swapped in.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folders::Folder;
use super::source::{Source, claim, recorded, refuse_mounts_within_salt, stop_minion};
use crate::engine::Situation;
use crate::host::installed_salt::python_in;
use crate::host::ownership::salt_folder;
use crate::model::action::{Action, Checksum};
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::plan::InstallPlan;
use crate::model::receipt::{Fact, Unpackaged};
use crate::model::source::{InstalledForm, Origin};
use crate::model::step::Steps;
use crate::packages::Collector;

const FOLDER: Folder = Folder::InRepository("onedir");

pub struct Tarball;

impl Source for Tarball {
    fn form(&self) -> InstalledForm {
        InstalledForm::Tarball
    }

    fn home(&self, situation: &Situation) -> Option<PathBuf> {
        Some(situation.host.layout.onedir())
    }

    fn kept_version(&self, situation: &Situation) -> Option<String> {
        situation.version_to_keep().map(String::from)
    }

    fn look_up(&self, situation: &Situation) -> Result<Steps> {
        Ok(FOLDER.look_up(situation))
    }

    fn choose(&self, situation: &Situation, output: &str) -> Result<String> {
        FOLDER.choose(situation, output)
    }

    fn install(&self, situation: &Situation, version: &str, plan: &mut InstallPlan, install: &mut Steps) -> Result<()> {
        let (host, home) = (situation.host, situation.host.layout.onedir());
        let staging = salt_folder::staging(&host.disk, &home);
        if !host.receipt.unfinished && host.salt.as_ref().is_some_and(|salt| salt.version == version) {
            install.add(
                "remove what an interrupted run has left of an archive",
                situation.host.pending([Action::Remove(staging)]),
            );
            return Ok(());
        }
        refuse_mounts_within_salt(host, &home)?;
        plan.warnings.extend(FOLDER.warning(situation, "the archive"));
        let (from, checksum) = match situation.bundled(name_in_bundle(situation)) {
            Some(file) => (Origin::File(file), Checksum::None),
            None => archive(situation, version),
        };
        let (mut fetch, new) = (unpack(situation, from, checksum, &staging), staging.join("salt"));
        fetch.push(Action::TryOut(Command::new(python_in(&host.layout, &host.disk, &new)).args(["-I", "-c", "pass"])));
        plan.prepare.add_with_cleanup(
            format!("fetch and unpack Salt {version}"),
            [track(situation, &home), fetch].concat(),
            vec![Action::Remove(staging.clone())],
        );

        let mut swap = if host.system.distro.locks_programs { stop_minion(situation, plan)? } else { Vec::new() };
        // A file, or a link to nothing. `track` has backed it up.
        if host.disk.exists(&home) && !host.disk.is_folder(&home) {
            swap.push(Action::Remove(home.clone()));
        }
        swap.extend([Action::ReplaceSalt { new, home: home.clone() }, Action::Remove(staging)]);
        let result =
            Unpackaged { form: InstalledForm::Tarball, home: home.clone(), version: version.into(), python: None };
        install.add(
            format!("move Salt {version} to {}", home.display()),
            recorded(situation, &Daemon::ALL, swap, Some(result)),
        );
        Ok(())
    }

    fn collect(
        &self,
        situation: &Situation,
        version: &str,
        _collector: Option<&dyn Collector>,
        steps: &mut Steps,
    ) -> Result<PathBuf> {
        let ((from, checksum), file) =
            (archive(situation, version), situation.bundle_folder().join(name_in_bundle(situation)));
        steps.add(format!("download Salt {version}"), [Action::Download { from, checksum, to: file.clone() }]);
        let into = situation.scratch.join("root");
        if !situation.request.pip_packages.is_empty() {
            steps.add("unpack Salt's Python", unpack(situation, Origin::File(file), Checksum::None, &into));
        }
        Ok(python_in(&situation.host.layout, &situation.host.disk, &into.join("salt")))
    }
}

/// Enters Salt's folder in the receipt. What the archive replaces there is backed up, unless it is a Salt.
fn track(situation: &Situation, home: &Path) -> Vec<Action> {
    let (host, disk) = (situation.host, &situation.host.disk);
    if host.salt.is_some() || !disk.exists(home) {
        return claim(situation, home);
    }
    let replaces_nothing =
        disk.is_folder(home) && salt_folder::entries_from(disk, home, &[salt_folder::Origin::Salt]).is_empty();
    host.pending([if replaces_nothing {
        Action::Note(Fact::WasAbsent(home.into()))
    } else {
        Action::Track(if disk.is_folder(home) { disk.behind_link(home) } else { home.into() })
    }])
}

fn ending<'a>(situation: &'a Situation) -> &'a str {
    let system = &situation.host.system;
    system.distro.archives.get(&system.arch).map_or("", String::as_str)
}

fn is_zip(situation: &Situation) -> bool {
    ending(situation).ends_with(".zip")
}

fn name_in_bundle(situation: &Situation) -> &'static str {
    if is_zip(situation) { "salt.zip" } else { "salt.tar.xz" }
}

fn archive(situation: &Situation, version: &str) -> (Origin, Checksum) {
    FOLDER.file(situation, version, &format!("salt-{version}-onedir-{}", ending(situation)))
}

/// A zip has its list of files at its end, so it cannot be unpacked as it arrives.
fn unpack(situation: &Situation, from: Origin, checksum: Checksum, into: &Path) -> Vec<Action> {
    if !is_zip(situation) {
        return vec![Action::Unpack { from, checksum, into: into.into() }];
    }
    let file = situation.scratch.join("salt.zip");
    vec![
        Action::Download { from, checksum, to: file.clone() },
        Action::Remove(into.into()),
        Action::Unzip { file, into: into.into() },
    ]
}
