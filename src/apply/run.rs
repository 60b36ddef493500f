//! A real run: the `Performer` that changes the host, and then looks at it again.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::Applier;
use super::keeper::Keeper;
use super::lock::Lock;
use crate::host::Host;
use crate::host::link::Verdict;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::saved_state::{Outcome, SavedState};
use crate::model::step::{Start, Step, Steps};
use crate::os::clock::{self, Stopwatch};
use crate::os::{files, signals};
use crate::plan::Change;
use crate::plan::forecast::ExpectedSalt;
use crate::plan::order::Performer;
use crate::plan::{Finish, Situation};
use crate::report::Report;
use crate::report::closing;

const LEAST_CHANCE: Duration = Duration::from_secs(20);

pub struct Run<'a> {
    pub host: Host,
    pub report: &'a mut Report,
    /// How the minion stood when the run was judged. `None` if there is no minion.
    pub verdict: Option<Verdict>,
    /// Whether the host was changed by the time that the run was judged.
    pub changed: bool,
    /// Whether Salt has refused the configuration, or its Python has failed to run.
    pub(super) salt_is_broken: bool,
    pub(super) applier: Applier,
    /// Started when a master is first waited for.
    acceptance_clock: Option<Stopwatch>,
    /// Whether a step has run since the last look at the host.
    host_is_stale: bool,
    judged: bool,
}

impl<'a> Run<'a> {
    /// Without the lock, the steps must stay within `scratch`.
    pub fn new(request: &Request, host: Host, scratch: &Path, lock: Option<Lock>, report: &'a mut Report) -> Self {
        let applier = Applier::new(&Situation::new(request, &host, scratch), lock, report);
        Self {
            salt_is_broken: false,
            acceptance_clock: None,
            host,
            report,
            verdict: None,
            changed: false,
            applier,
            host_is_stale: false,
            judged: false,
        }
    }

    /// From now on, whatever the run replaces goes into this state.
    pub fn save_into(&mut self, state: SavedState) {
        self.applier.keeper = Some(Keeper::new(&self.host, state));
    }

    /// The saved state, once it is on disk.
    pub fn saved_state(&self) -> Option<&SavedState> {
        self.applier.keeper.as_ref().filter(|keeper| keeper.is_written).map(|keeper| &keeper.state)
    }

    /// The keeper, while the run is still making a change that it has saved a state for.
    fn saving(&mut self) -> Option<&mut Keeper> {
        self.applier
            .keeper
            .as_mut()
            .filter(|keeper| keeper.is_written && keeper.is_saving && keeper.state.is_undecided())
    }

    /// Adds facts to the receipt, on disk and as `host` has it.
    pub fn note(&mut self, facts: Vec<Fact>) -> Result<()> {
        facts.iter().for_each(|fact| self.host.receipt.note(fact));
        let mut steps = Steps::<Start>::default();
        steps.note(facts);
        self.applier.run(&steps, &self.host, self.report).map(drop)
    }

    /// Records how the run went, and hands its outcome on.
    pub fn close<T>(self, outcome: Result<T>) -> Result<T> {
        let closed = self.applier.close(outcome.is_ok());
        outcome.and_then(|value| closed.map(|()| value))
    }
}

impl Performer for Run<'_> {
    fn host(&self) -> &Host {
        &self.host
    }

    fn perform(&mut self, steps: &[Step]) -> Result<Option<String>> {
        self.host_is_stale |= !steps.is_empty();
        let changes = self.report.look_at_files(steps, &self.host);
        let output = self.applier.run(steps, &self.host, self.report).inspect(|_| self.report.show_files(changes));
        // What follows the verdict only tidies the caller's folder, which is no change to the host.
        self.changed |= self.applier.changed && !self.judged;
        output.map(Some)
    }

    fn look_again(&mut self, _expected: Option<ExpectedSalt>) -> Result<()> {
        if std::mem::take(&mut self.host_is_stale) {
            let unedited = std::mem::take(&mut self.host.unedited);
            self.host = Host { unedited, ..Host::observe(&self.host.system, &self.host.layout)? };
        }
        Ok(())
    }

    fn warn(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.report.warn(warning));
    }

    fn ask_salt(&mut self, daemons: &[Daemon]) -> Result<()> {
        let facts = self.host.ask_salt(daemons);
        self.salt_is_broken = facts.is_err();
        self.note(facts?)
    }

    fn after_change(&mut self) -> Result<()> {
        let Some(keeper) = self.applier.keeper.as_mut().filter(|keeper| keeper.is_saving) else { return Ok(()) };
        keeper.state.applied = true;
        if keeper.is_written { keeper.write() } else { Ok(()) }
    }

    fn time_left(&mut self, limit: Duration) -> Result<Duration> {
        let left = limit.saturating_sub(self.acceptance_clock.get_or_insert_with(Stopwatch::start).elapsed());
        let Some(keeper) = self.saving() else { return Ok(left) };
        let Some(watching) = keeper.state.watching.as_mut().filter(|watching| watching.or_revert.is_some()) else {
            return Ok(left);
        };
        let deadline = *watching.deadline.get_or_insert(clock::now() + limit);
        keeper.write()?;
        // After a reboot or a long sign-in the time may be up before the minion has had its chance.
        let left = Duration::try_from(deadline.duration_since(clock::now())).unwrap_or_default();
        Ok(left.clamp(limit.min(LEAST_CHANCE), limit))
    }

    fn keep_change(&mut self) -> Result<bool> {
        match &mut self.applier.keeper {
            Some(keeper) if keeper.is_saving => keeper.decide(Outcome::Kept, None, &self.host).map(|()| true),
            keeper => Ok(keeper.is_none()),
        }
    }

    fn not_joined(&mut self, verdict: Verdict) -> anyhow::Error {
        closing::not_joined(&verdict, &self.host).into()
    }

    /// While the files are still those that the daemons read, the receipt learns what is in them.
    fn before_change(&mut self, change: &Change) -> Result<()> {
        if change.configures_or_installs() {
            self.note(
                self.host.loaded_now(Daemon::ALL.into_iter().filter(|daemon| !self.host.needs_restart(*daemon))),
            )?;
        }
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        self.host_is_stale = true;
        self.applier.undo(&self.host, self.report)
    }

    fn begin_cleaning_up(&mut self) {
        signals::acknowledge();
    }

    fn judge(&mut self, request: &Request, finish: &Finish) -> Result<()> {
        self.judged = true;
        let outcome = super::verdict::judge(self, request, finish);
        self.judged = outcome.is_ok();
        outcome
    }
}

/// A scratch folder of its own for a run, within a folder that others may share. It goes when it is dropped.
pub fn scratch_in(folder: &Path) -> Result<files::TemporaryFolder> {
    files::private_folder_in(folder)
}
