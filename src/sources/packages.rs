//! Salt as system packages: the vendor's, or the distribution's own.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::source::{Source, claim, recorded, verify};
use super::{bundled_packages, repository};
use crate::base::problem::failure;
use crate::base::text::listing;
use crate::engine::Situation;
use crate::engine::situation::names;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::distro::PackageNames;
use crate::model::places::ONEDIR;
use crate::model::plan::InstallPlan;
use crate::model::source::InstalledForm;
use crate::model::step::{self, Phase, Steps};
use crate::model::version::{Version, Wanted};
use crate::packages::{Collector, Package, Pin};

pub struct Packages {
    pub names: &'static PackageNames,
    pub from_vendor: bool,
}

impl Packages {
    fn pin(&self, situation: &Situation, version: &str) -> Result<Vec<Action>> {
        let (request, wanted) = (situation.request, version_to_pin(situation));
        if request.skip_repository || (wanted.is_none() && !self.is_defined(situation)) {
            return Ok(Vec::new());
        }
        // A run that names no version leaves a host on release candidates there.
        let on_candidate = Version::of_package(version).is_some_and(|version| version.is_candidate());
        let pin = Pin {
            wanted: wanted.as_ref(),
            version,
            candidates: request.allows_candidates() || on_candidate,
            packages: &self.packages(situation, version),
        };
        let mut actions = situation.host.manager()?.pin(&situation.packaging(), &pin);
        actions.retain(|action| !situation.host.disk.reflects(action) || situation.host.is_drift_mended_by(action));
        Ok(actions)
    }

    /// Whether the host has the vendor's repository, in the place where we define it; or had ours until someone removed it.
    fn is_defined(&self, situation: &Situation) -> bool {
        let source =
            situation.host.system.manager.and_then(|manager| manager.define_repository(&situation.packaging()));
        let Host { disk, receipt, .. } = situation.host;
        let exists = |action: &Action| {
            action.tracked_path().is_some_and(|path| disk.exists(path) || receipt.written.contains_key(path))
        };
        self.from_vendor && source.is_some_and(|source| source.files.iter().any(exists))
    }
}

impl Source for Packages {
    fn form(&self) -> InstalledForm {
        InstalledForm::Packages
    }

    fn home(&self, situation: &Situation) -> Option<PathBuf> {
        self.from_vendor.then(|| situation.host.layout.onedir())
    }

    fn names(&self) -> Option<&'static PackageNames> {
        Some(self.names)
    }

    fn uses_index(&self) -> bool {
        true
    }

    /// They need the same version of each other, so those that are already installed move too.
    fn packages(&self, situation: &Situation, version: &str) -> Vec<Package> {
        let asked = situation.request.parts().into_iter().flat_map(|part| self.names.of(part));
        let others = situation
            .host
            .packages
            .keys()
            .chain(&situation.request.packages)
            .filter(|name| self.names.includes(name))
            .cloned();
        let all: BTreeSet<String> = asked.chain(others).chain([self.names.base.clone()]).collect();
        all.into_iter().map(|name| Package { name, version: Some(version.into()) }).collect()
    }

    fn kept_version(&self, situation: &Situation) -> Option<String> {
        let version = situation.version_to_keep()?;
        self.packages(situation, version).iter().all(|package| situation.has(package)).then(|| version.into())
    }

    fn uses_repository(&self, situation: &Situation) -> bool {
        self.from_vendor && !situation.request.skip_repository && situation.request.bundle.is_none()
    }

    fn add_repository(&self, situation: &Situation, index_needed: bool) -> Result<Steps> {
        let mut steps = Steps::new(Phase::Prepare);
        let (manager, context) = (situation.host.manager()?, situation.packaging());
        let Some(source) = manager.define_repository(&context).filter(|_| self.uses_repository(situation)) else {
            return Ok(steps);
        };
        if repository::their_mirror(situation).is_some() {
            return Ok(steps);
        }
        let others = manager.other_sources(&context);
        // A Salt that came from elsewhere, and can stay, needs no repository of ours.
        if !index_needed && others.is_empty() && !self.is_defined(situation) {
            return Ok(steps);
        }
        let files = situation.host.pending(source.files);
        let mut key = Vec::new();
        // A key that we once trusted for this repository stays: the server does not get to swap it.
        let is_trusted = situation.host.receipt.originals.contains_key(&source.key);
        if (index_needed && !is_trusted)
            || !files.is_empty()
            || situation.request.repo_key.is_some()
            || !situation.host.disk.exists(&source.key)
            || situation.host.drift_of(&source.key).is_some()
        {
            key = situation.host.pending([repository::key(situation, source.key, source.key_encoding)]);
        }
        let activate = if key.is_empty() && files.is_empty() { Vec::new() } else { source.activate };
        steps.add(
            if situation.request.repo_key.is_some() {
                "trust the key of --repo-key"
            } else {
                "fetch the repository's signing key"
            },
            key,
        );
        for other in others {
            steps.add(format!("set aside Salt's other source {other}"), [other.retire()]);
        }
        let summary = format!("add the repository {}", situation.repository.base);
        steps.add_with_cleanup(summary, [files, activate].concat(), source.deactivate);
        Ok(steps)
    }

    fn look_up(&self, situation: &Situation) -> Result<Steps> {
        let mut steps = Steps::new(Phase::Prepare);
        let theirs = if self.uses_repository(situation) { repository::their_mirror(situation) } else { None };
        let place = theirs.map(|file| format!(" at the mirror in {}", file.display())).unwrap_or_default();
        steps.add(
            format!("list the versions on offer{place}"),
            [situation.host.manager()?.offers(&situation.packaging(), &self.names.base)],
        );
        Ok(steps)
    }

    fn choose(&self, situation: &Situation, output: &str) -> Result<String> {
        let manager = situation.host.manager()?;
        let offers = manager.parse_offers(output);
        if let Some(hint) = manager.how_to_unhide_salt(&situation.host.disk).filter(|_| offers.is_empty()) {
            return Err(failure("the package manager offers no Salt", hint));
        }
        // One more part joins the installed version, while that is still to be had.
        match situation.version_to_keep().filter(|kept| offers.iter().any(|offer| offer == kept)) {
            Some(kept) => Ok(kept.into()),
            None => situation.choose(&offers),
        }
    }

    fn install(&self, situation: &Situation, version: &str, plan: &mut InstallPlan, install: &mut Steps) -> Result<()> {
        let manager = situation.host.manager()?;
        if !manager.pins_once_installed() {
            plan.prepare.add(pin_summary(situation), with_backups(self.pin(situation, version)?));
        }
        let host = situation.host.after(step::actions(&plan.prepare));
        let situation = &situation.on(&host);
        let (packages, context) = (self.packages(situation, version), situation.packaging());
        if !host.receipt.unfinished && packages.iter().all(|package| situation.has(package)) {
            return Ok(());
        }
        let moves = host.receipt.unfinished || host.salt.as_ref().is_none_or(|salt| salt.version != version);
        let restarts: Vec<Daemon> = Daemon::ALL.into_iter().filter(|daemon| moves || !host.has(*daemon)).collect();
        let home = self.home(situation).map(|home| claim(situation, &home)).unwrap_or_default();
        let actions =
            [home, vec![situation.note_installing(&packages)], manager.install_salt(&context, &packages)].concat();
        plan.prepare.add(format!("download {} {version}", names(&packages)), manager.download(&context, &packages));
        let summary = if context.bundle.is_some() {
            "keep Salt's packages, for the rollback of a later upgrade"
        } else {
            "remove the packages of an earlier bundle"
        };
        plan.prepare.add(summary, bundled_packages::keep(situation, &packages));
        let mut summary = format!("install {} {version}", names(&packages));
        let displaced = manager.displaced_by(&context, &packages);
        if !displaced.is_empty() {
            summary += &format!(", in place of {}", listing(&displaced));
        }
        install.add(summary, recorded(situation, &restarts, actions, None));
        Ok(())
    }

    fn verify_installed(&self, situation: &Situation, version: &str, rest: &mut InstallPlan) -> Result<()> {
        for package in self.packages(situation, version) {
            let installed = situation.host.packages.get(&package.name).filter(|installed| installed.complete);
            verify(version, installed.map(|installed| installed.version.as_str()))?;
        }
        if situation.host.manager()?.pins_once_installed() {
            rest.install.add(pin_summary(situation), self.pin(situation, version)?);
        }
        Ok(())
    }

    fn collect(
        &self,
        situation: &Situation,
        _version: &str,
        collector: Option<&dyn Collector>,
        steps: &mut Steps,
    ) -> Result<PathBuf> {
        let Some(collector) = collector.filter(|_| self.from_vendor && !situation.request.pip_packages.is_empty())
        else {
            return Ok("python3".into());
        };
        let root = situation.scratch.join("root");
        steps.add("unpack Salt's Python", [collector.extract_salt(&situation.bundle_folder().join("packages"), &root)]);
        Ok(root.join(&ONEDIR[1..]).join("bin/python3"))
    }
}

/// Where an install lifts the pin, a run that names no version has to set the earlier one again.
fn version_to_pin(situation: &Situation) -> Option<Wanted> {
    let is_lifted = situation.host.system.manager.is_some_and(|manager| manager.pins_once_installed());
    if is_lifted { situation.wanted() } else { situation.request.version.clone() }
}

/// For a file such as zypper's locks, in which the pin is one entry among the user's.
fn with_backups(pin: Vec<Action>) -> Vec<Action> {
    let backup = |action: &Action| match action {
        Action::WriteUntracked(file) => Some(Action::BackUp(file.path.clone())),
        _ => None,
    };
    pin.iter().filter_map(backup).chain(pin.clone()).collect()
}

fn pin_summary(situation: &Situation) -> String {
    match version_to_pin(situation) {
        Some(wanted) => format!("pin Salt to {wanted}"),
        None if situation.request.allows_candidates() => "allow release candidates".into(),
        None => "keep later upgrades off release candidates".into(),
    }
}
