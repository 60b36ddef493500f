//! The steps of an install, in three passes. Each pass needs what the one before it has brought to light.

use anyhow::Result;

use super::forecast::ExpectedSalt;
use super::sources::{self, Source};
use super::{Situation, configure, fips, post_install, roles, situation, start};
use crate::base::problem::Problem;
use crate::host::Salt;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{self, Configure, Install, Prepare, Start, Step, Steps};

pub struct SetUp {
    pub steps: Steps<Prepare>,
    /// `None` if the last step's output has to tell.
    pub version: Option<String>,
}

/// Each phase has a field, with steps of its own type, so that a step cannot be planned into another phase.
#[derive(Default)]
pub struct Change {
    pub prepare: Steps<Prepare>,
    pub configure: Steps<Configure>,
    pub install: Steps<Install>,
    /// Lets packages start daemons again, whether or not `install` succeeded.
    pub allow_starts: Steps<Install>,
    /// Removes the files of `-c` and `-k`, once all else has succeeded.
    pub consume: Steps<Start>,
    /// Whether `install` stops the minion, and with it any job of its.
    pub stops_minion: bool,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Finish {
    pub post_install: Steps<Install>,
    pub start: Steps<Start>,
    /// The daemons that have to be running when we are done.
    pub running: Vec<Daemon>,
    pub restart_put_off: bool,
    /// Nothing has been changed: the same command runs again once the Salt job that runs us has returned.
    pub run_put_off: bool,
    pub warnings: Vec<String>,
    /// Why the run fails, though all its steps succeed.
    pub unmet: Option<Problem>,
}

pub struct Planner {
    /// `None` with `-C`.
    source: Option<Box<dyn Source>>,
}

impl Planner {
    pub fn new(situation: &Situation) -> Result<Self> {
        roles::refuse_what_salt_lacks(situation)?;
        Ok(Self { source: (!situation.request.config_only).then(|| sources::select(situation)).transpose()? })
    }

    /// The repository and the dependencies. It ends by listing the versions on offer.
    pub fn set_up(&self, situation: &Situation) -> Result<SetUp> {
        let mut steps = Steps::default();
        let Some(source) = &self.source else { return Ok(SetUp { steps, version: Some(String::new()) }) };
        let Situation { request, host, .. } = situation;
        let version = source.kept_version(situation);
        let dependencies =
            if version.is_none() && !request.skip_dependencies { source.dependencies(situation) } else { Vec::new() };
        let dependencies = situation.missing(&dependencies);
        let needs_index = (source.uses_index() && version.is_none())
            || !(dependencies.is_empty() && situation.missing(&request.packages).is_empty())
            || (request.upgrade && host.system.manager.is_some());

        if let Some(bundle) = request
            .bundle
            .as_ref()
            .filter(|_| needs_index || version.is_none() || post_install::lacks_pip_packages(situation))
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
            let (manager, context) = (situation.manager()?, situation.packaging());
            if request.upgrade && manager.upgrades_first() {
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
    pub fn change(&self, situation: &Situation, version: &str) -> Result<Change> {
        let mut change = Change::default();
        configure::plan(situation, self.source.as_ref().map(|source| source.form()), &mut change)?;
        change.warnings.extend(fips::warnings(situation, &change.configure));
        let Some(source) = &self.source else { return Ok(change) };
        change.warnings.extend(sources::pip::warning_on_transport(situation, source.form()));

        let mut salt = Steps::default();
        source.install(situation, version, &mut change, &mut salt)?;
        let host = situation.host.after(step::actions(&change.prepare));
        let situation = &situation.on(&host);
        let pin = situation.request.version.clone().map(Fact::Pin);
        let mirror = situation
            .request
            .mirror
            .as_ref()
            .map(|_| Fact::Mirror(sources::repository::mirror_name(&situation.repository)));
        change.install.note(situation.new_facts(pin.into_iter().chain(mirror)));

        let mut extras = situation.missing(&situation.request.packages);
        extras.retain(|package| !source.names().is_some_and(|names| names.includes(&package.name)));
        let Some(manager) = situation.host.system.manager else {
            change.install.append(salt);
            return Ok(change);
        };
        let context = situation.packaging();
        if (source.names().is_some() && !salt.is_empty()) || !extras.is_empty() || situation.request.upgrade {
            change.install.add("keep packages from starting Salt", manager.forbid_starts(&context));
            change.install.add("finish the package manager's interrupted work", manager.repair(&context));
        }
        change.install.append(salt);
        if !extras.is_empty() {
            let names = situation::names(&extras);
            change.prepare.add(format!("download {names}"), manager.download(&context, &extras));
            let mut install = vec![situation.note_installing(&extras)];
            install.extend(manager.install(&context, &extras));
            install.extend(manager.check_installed(&extras).map(Action::from));
            change.install.add(format!("install {names}"), install);
        }
        if situation.request.upgrade && !manager.upgrades_first() {
            change.install.add("upgrade the system", manager.upgrade_system(&context));
        }
        let held = situation.host.after(step::actions(&change.install));
        change
            .allow_starts
            .add("let packages start services again", manager.allow_starts(&situation.on(&held).packaging()));
        Ok(change)
    }

    /// What needs the users and services that packages have added.
    pub fn finish(&self, situation: &Situation, version: &str) -> Result<Finish> {
        let mut finish = Finish::default();
        if let Some(source) = &self.source {
            source.verify_installed(situation, version, &mut finish)?;
        }
        post_install::plan(situation, &mut finish)?;
        let host = situation.host.after(step::actions(&finish.post_install));
        start::plan(&situation.on(&host), &situation.host.uncounted_packages(), &mut finish)?;
        Ok(finish)
    }

    /// What the host should have once `version` is installed. `None` with `-C`.
    pub fn expected_salt(&self, situation: &Situation, version: &str) -> Option<ExpectedSalt> {
        let source = self.source.as_ref()?;
        let salt =
            Salt { form: source.form(), version: version.into(), home: source.home(situation), names: source.names() };
        Some(ExpectedSalt { salt, packages: source.packages(situation, version) })
    }
}

impl Change {
    pub fn configures_or_installs(&self) -> bool {
        self.configure.iter().chain(self.install.iter()).any(Step::is_shown)
    }
}

impl Finish {
    pub fn steps(&self) -> Vec<Step> {
        [&self.post_install[..], &self.start].concat()
    }
}
