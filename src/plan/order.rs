//! The order of an install. A real run and a forecast both go through it, and differ only in their `Performer`.

use std::path::Path;

use anyhow::Result;

use super::forecast::ExpectedSalt;
use super::install::Planner;
use super::{Change, Finish, Situation, roles};
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::step::{Start, Step, Steps};

/// Stands for the version in a forecast, which cannot ask the repository.
pub const UNKNOWN_VERSION: &str = "VERSION";

/// Carries out steps, or pretends to.
pub trait Performer {
    /// As it was at the last look.
    fn host(&self) -> &Host;

    /// Returns the output of the last action, which a forecast does not have.
    fn perform(&mut self, steps: &[Step]) -> Result<Option<String>>;

    /// Brings `host` up to date with the steps so far. A forecast has only `expected` to tell what an install leaves.
    fn look_again(&mut self, expected: Option<ExpectedSalt>) -> Result<()>;

    fn warn(&mut self, warnings: &[String]);

    /// Has Salt say what it makes of these daemons' configuration, where it has not said so yet.
    fn ask_salt(&mut self, _daemons: &[Daemon]) -> Result<()> {
        Ok(())
    }

    /// Tells that nothing has been changed yet, and that `change` is about to be.
    fn before_change(&mut self, _change: &Change) -> Result<()> {
        Ok(())
    }

    /// Puts back the files that the run has changed so far.
    fn undo(&mut self) -> Result<()> {
        Ok(())
    }

    /// Is told of a failure before the steps that clean up after it, so that those run even after a signal.
    fn begin_cleaning_up(&mut self) {}

    /// Fails unless the daemons stand as the request needs them to.
    fn judge(&mut self, finish: &Finish) -> Result<()>;
}

pub fn install(request: &Request, scratch: &Path, performer: &mut dyn Performer) -> Result<Finish> {
    let planner = Planner::new(&Situation::new(request, performer.host(), scratch))?;
    Install { request, scratch, planner, performer }.run()
}

struct Install<'a> {
    request: &'a Request,
    scratch: &'a Path,
    planner: Planner,
    performer: &'a mut dyn Performer,
}

impl Install<'_> {
    fn run(mut self) -> Result<Finish> {
        self.performer.warn(roles::warn_of_new_minion(&self.situation()).as_slice());
        // A repository that does not work must not stay behind to break the host's own updates.
        let (version, change) = self.prepare().inspect_err(|_| self.clean_up(|performer| performer.undo()))?;
        self.performer.before_change(&change)?;
        self.performer.perform(&change.configure)?;
        self.install_packages(&version, &change)?;

        self.performer.ask_salt(&self.daemons_concerned())?;
        let finish = self.planner.finish(&self.situation(), &version)?;
        self.performer.warn(&finish.warnings);
        self.performer.perform(&finish.steps())?;
        self.performer.judge(&finish)?;

        self.performer.perform(&change.consume)?;
        Ok(finish)
    }

    fn situation(&self) -> Situation<'_> {
        Situation::new(self.request, self.performer.host(), self.scratch)
    }

    fn prepare(&mut self) -> Result<(String, Change)> {
        let set_up = self.planner.set_up(&self.situation())?;
        let offers = self.performer.perform(&set_up.steps)?;
        self.performer.look_again(None)?;
        let version = match (set_up.version, offers) {
            (Some(installed), _) => installed,
            (None, Some(offers)) => self.planner.choose(&self.situation(), &offers)?,
            (None, None) => UNKNOWN_VERSION.into(),
        };
        let change = self.planner.change(&self.situation(), &version)?;
        self.performer.warn(&change.warnings);
        self.performer.perform(&change.prepare)?;
        Ok((version, change))
    }

    fn install_packages(&mut self, version: &str, change: &Change) -> Result<()> {
        let installs = change.install.iter().any(Step::is_shown);
        let expected = self.planner.expected_salt(&self.situation(), version).filter(|_| installs);
        // A signal that came during the install is noticed only as the next step begins, so that can fail too.
        let installed =
            self.performer.perform(&change.install).and_then(|_| self.performer.perform(&change.allow_starts));
        installed.inspect_err(|_| self.clean_up(|performer| performer.perform(&change.allow_starts).map(drop)))?;
        self.performer.look_again(expected)
    }

    /// Those that were asked for, and those that the change may restart.
    fn daemons_concerned(&self) -> Vec<Daemon> {
        let is_concerned =
            |daemon: &Daemon| self.request.wants(*daemon) || self.performer.host().state(*daemon).running;
        Daemon::ALL.into_iter().filter(is_concerned).collect()
    }

    /// Runs after a failure, whose error is the one to report. It also notes the packages that the run has added,
    /// before anyone else adds more.
    fn clean_up(&mut self, first: impl FnOnce(&mut dyn Performer) -> Result<()>) {
        self.performer.begin_cleaning_up();
        let result = first(self.performer).and_then(|()| self.performer.look_again(None)).and_then(|()| {
            let mut steps = Steps::<Start>::default();
            steps.note(self.situation().new_facts([Fact::PackagesAdded(self.performer.host().uncounted_packages())]));
            self.performer.perform(&steps)
        });
        if let Err(error) = result {
            self.performer.warn(&[format!("could not tidy up: {error:#}")]);
        }
    }
}
