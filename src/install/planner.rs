//! The steps of an install, up to the point at which Salt is in place.

use anyhow::Result;

use super::{post_install, roles};
use crate::configure::{self, fips};
use crate::engine::{ExpectedSalt, Situation, situation};
use crate::model::action::Action;
use crate::model::plan::InstallPlan;
use crate::model::receipt::Fact;
use crate::model::salt::Salt;
use crate::model::step::{self, Phase, Steps};
use crate::sources::{self, Source};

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
        Ok(Self { source: situation.request.installs().then(|| sources::select(situation)).transpose()? })
    }

    /// The repository and the dependencies. It ends by listing the versions on offer.
    pub fn set_up(&self, situation: &Situation) -> Result<SetUp> {
        let mut steps = Steps::new(Phase::Prepare);
        let Some(source) = &self.source else { return Ok(SetUp { steps, version: Some(String::new()) }) };
        let Situation { request, host, .. } = situation;
        let version = source.kept_version(situation);
        let dependencies =
            if version.is_none() && !request.skip_dependencies { source.dependencies(situation) } else { Vec::new() };
        let dependencies = situation.missing(&dependencies);
        let needs_index = (source.uses_index() && version.is_none())
            || !(dependencies.is_empty() && situation.missing(&request.packages).is_empty())
            || (request.upgrades_system && host.system.manager.is_some());

        if let Some(bundle) = &request.bundle
            && (needs_index || version.is_none() || post_install::lacks_pip_packages(situation))
        {
            steps.add(
                "unpack the bundle",
                [Action::UnpackBundle { file: bundle.path.clone(), into: situation.bundle_folder() }],
            );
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
        plan.warnings.extend(fips::warnings(situation, &plan.configure));
        let Some(source) = &self.source else { return Ok(plan) };
        plan.warnings.extend(sources::pip::warning_on_transport(situation, source.form()));

        let mut salt = Steps::new(Phase::Install);
        source.install(situation, version, &mut plan, &mut salt)?;
        let host = situation.host.after(step::actions(&plan.prepare));
        let situation = &situation.on(&host);
        let pin = situation.request.version.clone().map(Fact::Pin);
        let mirror = situation.request.mirror.as_ref().map(|_| Fact::Mirror(situation.repository.mirror_name()));
        plan.install.note(situation.host.new_facts(pin.into_iter().chain(mirror)));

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
