//! The steps of an install, up to the point at which Salt is in place.

use anyhow::Result;

use super::{post_install, roles};
use crate::configure;
use crate::engine::{ExpectedSalt, Situation, situation};
use crate::model::action::Action;
use crate::model::manifest::Bundle;
use crate::model::plan::InstallPlan;
use crate::model::receipt::{Fact, Origins};
use crate::model::salt::Salt;
use crate::model::step::{self, Phase, Steps};
use crate::model::version::Version;
use crate::sources::{self, Source, carry, origins, trust};

pub struct SetUp {
    pub steps: Steps,
    /// `None` if the last step's output has to tell.
    pub version: Option<String>,
}

pub struct Planner {
    /// `None` with `-C`.
    source: Option<Box<dyn Source>>,
}

impl Planner {
    pub fn new(situation: &Situation) -> Result<Self> {
        roles::refuse_what_salt_lacks(situation)?;
        post_install::check_pip_packages(situation)?;
        origins::refuse_to_leave_bundle(situation)?;
        Ok(Self { source: situation.request.installs().then(|| sources::select(situation)).transpose()? })
    }

    /// The repository and the dependencies. It ends by listing the versions on offer.
    pub fn set_up(&self, situation: &Situation) -> Result<SetUp> {
        let mut steps = Steps::new(Phase::Prepare);
        let Some(source) = &self.source else {
            if post_install::lacks_pip_packages(situation) {
                unpack_bundle(situation, &mut steps);
            }
            return Ok(SetUp { steps, version: Some(String::new()) });
        };
        let Situation { request, host, .. } = situation;
        let version = source.kept_version(situation);
        let dependencies =
            if version.is_none() && !request.skip_dependencies { source.dependencies(situation) } else { Vec::new() };
        let dependencies = situation.missing(&dependencies);
        let needs_index = (source.uses_index() && version.is_none())
            || !(dependencies.is_empty() && situation.missing(&request.packages).is_empty())
            || (request.upgrades_system && host.system.manager.is_some());

        if version.is_none() {
            trust::check_salt(situation, &**source)?;
        }
        if needs_index || version.is_none() || post_install::lacks_pip_packages(situation) {
            unpack_bundle(situation, &mut steps);
        }
        if let (true, Some(manager)) = (needs_index, host.system.manager)
            && let Some(needed) = manager.prerequisite(&situation.packaging(), source.uses_repository(situation))
        {
            let summary = format!("install {}, which {}", needed.package.name, needed.reason);
            steps.add(summary, [vec![situation.note_installing(&[needed.package])], needed.install].concat());
        }
        steps.append(source.add_repository(situation, needs_index)?);
        let host = host.after(step::actions(&steps));
        let situation = &situation.on(&host);
        if needs_index {
            let (manager, context) = (situation.host.manager()?, situation.packaging());
            if request.upgrades_system && manager.upgrades_first() {
                steps.add("upgrade the system", manager.upgrade_system(&context));
            } else {
                steps.add("refresh the package index", manager.refresh(&context));
            }
            if !dependencies.is_empty() {
                let install = [
                    vec![situation.note_installing(&dependencies)],
                    manager.repair(&context),
                    manager.install(&context, &dependencies),
                ];
                steps.add(format!("install {}", situation::names(&dependencies)), install.concat());
            }
        }
        if version.is_none() {
            steps.append(source.look_up(situation)?);
        }
        Ok(SetUp { steps, version })
    }

    /// Reads the output of the last step of `set_up`.
    pub fn choose(&self, situation: &Situation, output: &str) -> Result<String> {
        self.source.as_ref().map_or(Ok(String::new()), |source| source.choose(situation, output))
    }

    /// Downloads, configuration and Salt itself, for an exact version.
    pub fn plan(&self, situation: &Situation, version: &str) -> Result<InstallPlan> {
        let mut plan = InstallPlan::default();
        configure::plan(situation, self.source.as_ref().map(|source| source.form()), &mut plan)?;
        let Some(source) = &self.source else { return Ok(plan) };
        plan.warnings.extend(trust::warning(situation, source.form()));

        let mut salt = Steps::new(Phase::Install);
        source.install(situation, version, &mut plan, &mut salt)?;
        say_downgrade(situation, version, &mut salt);
        let replaces_salt = step::actions(&salt).any(|it| matches!(it, Action::Note(Fact::InstallBegun { .. })));
        if replaces_salt {
            carry::check(situation, version, &mut plan.prepare);
            plan.install.note(carry::note(situation.host));
        }
        widen_pin(situation, &mut plan.prepare);
        let host = situation.host.after(step::actions(&plan.prepare));
        let situation = &situation.on(&host);
        let pin = situation.request.version.clone().map(Fact::Pin);
        let mirror = situation.request.mirror.as_ref().map(|_| Fact::Mirror(situation.repository.mirror_name()));
        let origins = origins::of_run(situation, replaces_salt);
        plan.install
            .note(situation.host.new_facts(pin.into_iter().chain(mirror).chain([Fact::Origins(origins.clone())])));
        if replaces_salt && situation.request.sha256.is_some() {
            salt.note([Fact::Origins(Origins { sha256: situation.request.sha256.clone(), ..origins })]);
        }

        let mut extras = situation.missing(&situation.request.packages);
        extras.retain(|package| !source.names().is_some_and(|names| names.includes(&package.name)));
        let Some(manager) = situation.host.system.manager else {
            plan.install.append(salt);
            return Ok(plan);
        };
        let context = situation.packaging();
        if (source.names().is_some() && !salt.is_empty()) || !extras.is_empty() || situation.request.upgrades_system {
            plan.install.add("keep packages from starting Salt", manager.forbid_starts(&context));
            plan.install.add("finish the package manager's interrupted work", manager.repair(&context));
        }
        plan.install.append(salt);
        if !extras.is_empty() {
            let names = situation::names(&extras);
            plan.prepare.add(format!("download {names}"), manager.download(&context, &extras));
            let mut install = vec![situation.note_installing(&extras)];
            install.extend(manager.install(&context, &extras));
            install.extend(manager.check_installed(&extras).map(Action::from));
            plan.install.add(format!("install {names}"), install);
        }
        if situation.request.upgrades_system && !manager.upgrades_first() {
            plan.install.add("upgrade the system", manager.upgrade_system(&context));
        }
        let held = situation.host.after(step::actions(&plan.install));
        plan.install.add("let packages start services again", held.allow_starts());
        Ok(plan)
    }

    pub fn verify_installed(&self, situation: &Situation, version: &str, rest: &mut InstallPlan) -> Result<()> {
        self.source.as_ref().map_or(Ok(()), |source| source.verify_installed(situation, version, rest))
    }

    /// What the host should have once `version` is installed. `None` with `-C`.
    pub fn expected_salt(&self, situation: &Situation, version: &str) -> Option<ExpectedSalt> {
        let source = self.source.as_ref()?;
        let salt =
            Salt { form: source.form(), version: version.into(), home: source.home(situation), names: source.names() };
        Some(ExpectedSalt { salt, packages: source.packages(situation, version) })
    }
}

fn unpack_bundle(situation: &Situation, steps: &mut Steps) {
    let unpack = |bundle: &Bundle| Action::UnpackBundle { file: bundle.path.clone(), into: situation.bundle_folder() };
    steps.add("unpack the bundle", situation.request.bundle.as_ref().map(unpack));
}

fn say_downgrade(situation: &Situation, version: &str, salt: &mut Steps) {
    let Some(now) = situation.host.salt.as_ref().and_then(|salt| Version::of_package(&salt.version)) else { return };
    // A forecast knows only the series that is wanted.
    let older = match (Version::of_package(version), situation.wanted()) {
        (Some(next), _) => (next < now && next.to_string() != now.to_string()).then(|| next.to_string()),
        (None, Some(series)) => (series.major() < now.major()).then(|| series.to_string()),
        (None, None) => None,
    };
    if let Some(older) = older {
        salt.add_to_last_summary(&format!(", a downgrade from {now} to {older}"));
    }
}

fn widen_pin(situation: &Situation, steps: &mut Steps) {
    if let (Some(pin), Some(wanted)) = (situation.pin(), &situation.request.version)
        && !pin.is_series()
        && wanted.is_series()
        && !situation.request.skip_repository
    {
        let summary = format!("widen the pin from {pin} to every release of {wanted}");
        steps.add(summary, situation.host.pending([Action::Note(Fact::Pin(wanted.clone()))]));
    }
}
