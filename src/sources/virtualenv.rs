//! Salt in a virtual environment, from the Python package index or from git.
//!
//! Everything is built into wheels first, so that a failure comes before the configuration or a running Salt changes.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::source::{Source, claim, recorded, verify};
use super::{git, pip};
use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::plan::InstallPlan;
use crate::model::receipt::{Fact, Unpackaged};
use crate::model::source::InstalledForm;
use crate::model::step::{Phase, Steps};
use crate::model::version::Version;
use crate::packages::Collector;
use crate::salt::bytecode;

/// Salt says that it runs on Python 3.8, but the requirements of every maintained series need 3.9.
const OLDEST_PYTHON: &str = "3.9";
/// For an earlier release that is named in full, on a Python that is named too.
const OLDEST_PYTHON_OF_OLD_RELEASES: &str = "3.6";
/// The bytes that an environment takes with pip. `venv` hides why pip could not be put in.
const ROOM_FOR_PIP: u64 = 32 << 20;
/// pip quotes none of these in the first lines of the commands that it writes, and `venv` refuses the colon.
const UNUSABLE_IN_PATH: [char; 5] = ['$', '`', '"', '\\', ':'];

pub struct Virtualenv {
    pub from_git: bool,
}

impl Virtualenv {
    fn place(situation: &Situation) -> PathBuf {
        let recorded = situation
            .host
            .receipt
            .unpackaged
            .as_ref()
            .filter(|salt| salt.form != InstalledForm::Tarball)
            .map(|salt| salt.home.clone());
        situation.request.virtualenv.clone().or(recorded).unwrap_or_else(|| situation.host.layout.virtualenv())
    }

    fn recorded<'a>(&self, situation: &Situation<'a>) -> Option<&'a Unpackaged> {
        situation.host.receipt.unpackaged_from(self.form())
    }

    /// That of `-x`, or else the one that an earlier run was given.
    fn host_python(situation: &Situation) -> Option<String> {
        situation.request.python.clone().or_else(|| situation.host.receipt.unpackaged.as_ref()?.python.clone())
    }

    fn changes_python(situation: &Situation) -> bool {
        let or_usual = |python: Option<String>| python.unwrap_or_else(|| "python3".into());
        situation
            .host
            .receipt
            .unpackaged
            .as_ref()
            .is_some_and(|salt| or_usual(salt.python.clone()) != or_usual(Self::host_python(situation)))
    }

    /// Whether the environment is there, complete, and stays on its Python.
    fn is_whole(situation: &Situation) -> bool {
        situation.host.salt.is_some() && !situation.host.receipt.unfinished && !Self::changes_python(situation)
    }

    /// Makes an environment from the Python that Salt will run on.
    fn make_environment(situation: &Situation, folder: &Path, clears: bool) -> Command {
        let installed = Self::place(situation).join("bin/python3").display().to_string();
        let python = if Self::is_whole(situation) { Some(installed) } else { Self::host_python(situation) };
        let is_old_release = situation.wanted().is_some_and(|wanted| !wanted.is_series() && wanted.major() < 3008);
        let oldest = if python.is_some() && is_old_release { OLDEST_PYTHON_OF_OLD_RELEASES } else { OLDEST_PYTHON };
        let make = Command::script(include_str!("make_environment.sh")).arg(oldest).arg(python.unwrap_or_default());
        make.args(clears.then_some("--clear")).arg(folder).needing_room(folder, ROOM_FOR_PIP)
    }

    /// The Python of a throwaway environment, which does the building.
    fn builder(situation: &Situation) -> PathBuf {
        situation.scratch.join("builder/bin/python3")
    }

    /// An index may list a release before all that it requires. Unless one release was named, pip may then take an
    /// earlier one of the series, though none before the installed one. Returns the oldest that will do.
    fn oldest_fit(situation: &Situation, version: &str) -> Option<Version> {
        let newest = Version::of_package(version).filter(|version| !version.is_candidate())?;
        let installed = situation.host.salt.as_ref().and_then(|salt| Version::of_package(&salt.version));
        let in_series = installed.filter(|now| now.major() == newest.major() && *now <= newest && !now.is_candidate());
        let oldest = in_series.or(Version::of_package(&newest.major().to_string()));
        oldest.filter(|_| situation.wanted().is_none_or(|wanted| wanted.is_series()))
    }

    fn requirement(situation: &Situation, version: &str) -> String {
        Self::oldest_fit(situation, version)
            .map_or(format!("salt=={version}"), |oldest| format!("salt>={oldest},<={version}"))
    }

    /// Leaves wheels of Salt `version`, or of what else `requirement` allows, and of all that it needs in `wheels`.
    fn build(&self, situation: &Situation, version: &str, requirement: &str, wheels: &Path) -> Vec<Command> {
        let builder = Self::builder(situation);
        let timelib = pip::build_timelib(situation, &builder, wheels);
        let all = pip::build_wheels(situation, &builder, wheels).arg("--find-links").arg(wheels);
        if self.from_git {
            // We cannot tell whether a ref needs timelib, so a failure to build it is left to the second command.
            return vec![timelib, all.arg(git::folder(situation))];
        }
        if Version::of_package(version).is_some_and(|version| version.major() < 3008) {
            return vec![pip::build_wheels(situation, &builder, wheels).arg(requirement)];
        }
        vec![timelib.failed_when(["Failed building wheel for timelib".into()]), all.arg(requirement)]
    }
}

impl Source for Virtualenv {
    fn form(&self) -> InstalledForm {
        if self.from_git { InstalledForm::Git } else { InstalledForm::Pip }
    }

    fn home(&self, situation: &Situation) -> Option<PathBuf> {
        Some(Self::place(situation))
    }

    fn dependencies(&self, situation: &Situation) -> Vec<String> {
        let distro = situation.host.system.distro;
        let python = distro.python_packages(situation.host.system.major_release());
        let git = if self.from_git { &distro.git[..] } else { &[] };
        if situation.host.system.manager.is_some() { [python, git].concat() } else { Vec::new() }
    }

    fn kept_version(&self, situation: &Situation) -> Option<String> {
        let (version, recorded) =
            (situation.version_to_keep()?, self.recorded(situation).filter(|_| !Self::changes_python(situation))?);
        let from_bundle = situation.request.bundle.as_ref().map(|bundle| bundle.manifest.version.clone());
        match self.from_git {
            true => Some(from_bundle.unwrap_or_else(|| git::version(situation)))
                .filter(|version| *version == recorded.version),
            false => Some(version.into()),
        }
    }

    fn look_up(&self, situation: &Situation) -> Result<Steps> {
        let (mut steps, place) = (Steps::new(Phase::Prepare), Self::place(situation).display().to_string());
        if let Some(sign) = place.chars().find(|sign| UNUSABLE_IN_PATH.contains(sign) && situation.host.salt.is_none())
        {
            return Err(refusal(
                format!("Python's virtual environments do not work in a path with a {sign}, such as {place}"),
                "choose another folder with -V or --prefix",
            ));
        }
        if situation.request.bundle.is_some() {
            return Ok(steps);
        }
        if self.from_git {
            steps.add(format!("check out {}", git::version(situation)), git::check_out(situation));
        }
        steps.add(
            "make an environment to build in",
            [Self::make_environment(situation, &situation.scratch.join("builder"), false)],
        );
        if !self.from_git {
            steps.add("list the versions on offer", [pip::offers(situation, &Self::builder(situation))]);
        }
        Ok(steps)
    }

    fn choose(&self, situation: &Situation, output: &str) -> Result<String> {
        match &situation.request.bundle {
            Some(bundle) => Ok(bundle.manifest.version.clone()),
            None if self.from_git => Ok(git::version(situation)),
            None => situation.choose(&pip::parse_offers(output)),
        }
    }

    fn install(&self, situation: &Situation, version: &str, plan: &mut InstallPlan, install: &mut Steps) -> Result<()> {
        let (home, receipt) = (Self::place(situation), &situation.host.receipt);
        let same_release = !self.from_git
            && self.recorded(situation).and(situation.host.salt.as_ref()).is_some_and(|salt| salt.version == version);
        let is_whole = Self::is_whole(situation);
        if self.kept_version(situation).is_some() || (same_release && is_whole) {
            return Ok(());
        }
        let requirement = if self.from_git { "salt".into() } else { Self::requirement(situation, version) };
        let wheels = situation.bundled("wheels").unwrap_or_else(|| situation.scratch.join("wheels"));
        if situation.request.bundle.is_none() {
            plan.prepare.add(
                "download and build Salt and its requirements",
                self.build(situation, version, &requirement, &wheels),
            );
        }

        let mut actions = claim(situation, &home);
        // Salt's requirements may replace a version that --pip-package chose, so those are installed again.
        actions.push(Action::Note(Fact::Pip(receipt.pip.as_lost())));
        if !is_whole {
            // An environment that was there before us may hold other things.
            let ours = receipt.originals.get(&home) == Some(&None);
            actions.push(Self::make_environment(situation, &home, ours).into());
            actions.push(Action::TryOut(Command::new(home.join("bin/pip")).arg("--version")));
        }
        let python = home.join("bin/python3");
        let from_wheels = pip::pip(situation, &python).args([
            "install",
            "--force-reinstall",
            "--no-compile",
            "--pre",
            "--no-index",
            "--find-links",
        ]);
        actions.push(from_wheels.arg(wheels).env("PIP_FIND_LINKS", "").arg(requirement).uninterruptible().into());
        actions.push(bytecode::compile(&home, situation.host.system.cores).into());
        let result = Unpackaged {
            form: self.form(),
            home: home.clone(),
            version: version.into(),
            python: Self::host_python(situation),
        };
        install.add(
            format!("install Salt into {}", home.display()),
            recorded(situation, &Daemon::ALL, actions, Some(result)),
        );
        Ok(())
    }

    fn verify_installed(&self, situation: &Situation, version: &str, rest: &mut InstallPlan) -> Result<()> {
        // A ref has whatever version it has.
        let found = situation.host.salt.as_ref().map(|salt| if self.from_git { version } else { &salt.version });
        let other = found.filter(|found| *found != version).and_then(Version::of_package);
        match other.filter(|other| Self::oldest_fit(situation, version).as_ref() == Some(other)) {
            Some(earlier) => {
                rest.warnings.push(format!("pip could not meet the requirements of Salt {version}, and took {earlier}"))
            }
            None => verify(version, found)?,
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
        steps.add(
            "download and build Salt and its requirements",
            self.build(situation, version, &format!("salt=={version}"), &situation.bundle_folder().join("wheels")),
        );
        Ok(Self::builder(situation))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::{Host, System};
    use crate::model::layout::Layout;
    use crate::model::request::Request;
    use crate::model::salt::Salt;
    use crate::model::version::Wanted;

    #[test]
    fn pip_may_step_back_within_a_series_but_not_from_a_named_release_or_below_the_installed_one() {
        let requirement = |word: &str, installed: Option<&str>| {
            let system = System::described_by("ID=debian").unwrap();
            let mut host = Host::bare(system.clone(), Layout::new(system.distro, None, None));
            host.salt = installed.map(|version| Salt {
                form: InstalledForm::Pip,
                version: version.into(),
                home: None,
                names: None,
            });
            let request = Request { version: Wanted::parse(word), ..Request::default() };
            Virtualenv::requirement(&Situation::new(&request, &host, "/scratch".as_ref()), "3008.6")
        };
        assert_eq!(requirement("", None), "salt>=3008,<=3008.6");
        assert_eq!(requirement("3008", Some("3007.1")), "salt>=3008,<=3008.6");
        assert_eq!(requirement("3008", Some("3008.4")), "salt>=3008.4,<=3008.6");
        assert_eq!(requirement("3008.6", None), "salt==3008.6");
    }
}
