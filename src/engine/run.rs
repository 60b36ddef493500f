//! A real run: the `Performer` that changes the host, and then looks at it again.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::executor::Executor;
use super::lock::Lock;
use super::performer::{ExpectedSalt, Performer};
use crate::host::Host;
use crate::model::action::Action;
use crate::model::change::Change;
use crate::model::change_state::Event;
use crate::model::receipt::{Fact, Failure};
use crate::model::request::Request;
use crate::model::step::{self, Phase, Step};
use crate::os::{clock, files, pinning};
use crate::report::Report;

pub struct Run<'a> {
    pub host: Host,
    pub report: &'a mut Report,
    /// Whether a step that changes the host has been begun.
    pub changed: bool,
    /// Whether no step has been begun but those that prepare: a repository, a pin, downloads.
    pub has_only_prepared: bool,
    executor: Executor,
    /// Whether a step has run since the last look at the host.
    host_is_stale: bool,
    leaves_outcome: bool,
}

impl<'a> Run<'a> {
    /// Without the lock, the steps must stay within `scratch`.
    pub fn new(
        request: Option<&Request>,
        host: Host,
        scratch: &Path,
        lock: Option<Lock>,
        report: &'a mut Report,
    ) -> Self {
        pinning::distrust(host.service_accounts());
        let executor = Executor::new(request, &host, scratch, lock, report);
        Self {
            host,
            report,
            changed: false,
            has_only_prepared: true,
            executor,
            host_is_stale: false,
            leaves_outcome: true,
        }
    }

    /// The change that this run has begun, or has moved on.
    pub fn change(&self) -> Option<&Change> {
        self.executor.changes.open()
    }

    /// Whether the last change began with this run.
    pub fn has_begun_change(&self) -> bool {
        self.executor.changes.is_new()
    }

    /// Makes the last change this run's to move on.
    pub fn take_change(&mut self) {
        self.executor.changes.take();
    }

    /// For work on the side, after which `status` should still tell how the last real run went.
    pub fn leave_no_outcome(&mut self) {
        self.leaves_outcome = false;
    }

    pub fn advance(&mut self, event: Event) -> Result<()> {
        self.perform(&step::unshown([Action::advance(event)])).map(drop)
    }

    /// What is left of the time that the change's guard allows. The first call starts the clock.
    pub fn time_left(&mut self) -> Result<Option<Duration>> {
        self.executor.changes.time_left()
    }

    /// Adds facts to the receipt, on disk and as `host` has it.
    pub fn note(&mut self, facts: Vec<Fact>) -> Result<()> {
        facts.iter().for_each(|fact| self.host.receipt.note(fact));
        for step in step::unshown(facts.into_iter().map(Action::Note)).iter() {
            self.executor.run_step(step, &self.host, self.report)?;
        }
        Ok(())
    }

    /// Puts back the files that this run has written. If it began the change, the last change is again the one before.
    pub fn withdraw(&mut self) -> Result<()> {
        self.host_is_stale = true;
        self.executor.withdraw(&self.host, self.report)
    }

    /// Puts all that the run did on disk, and records how it went. Returns the host as it was last seen.
    pub(super) fn close(mut self, outcome: Result<()>) -> Result<Host> {
        match outcome {
            Ok(()) => self.record(None).map(|()| self.host),
            Err(error) => Err(self.close_after(error)),
        }
    }

    pub(super) fn close_after(mut self, error: anyhow::Error) -> anyhow::Error {
        let cause = self.report.secrets.hide(&format!("{error:#}"));
        let change = self.change().map(|change| change.orders.id.clone());
        if let Err(obstacle) = self.record(Some(Failure { time: clock::now(), cause, change })) {
            self.report.warn(&format!("{obstacle:#}"));
        }
        error
    }

    fn record(&mut self, failure: Option<Failure>) -> Result<()> {
        if self.changed {
            self.report.set_changed(true);
        }
        if self.leaves_outcome {
            let receipt = &mut self.executor.receipts.receipt;
            (receipt.ok, receipt.last_failure) = (Some(failure.is_none()), failure);
        }
        self.executor.close(&self.host)
    }
}

impl Performer for Run<'_> {
    fn host(&self) -> &Host {
        &self.host
    }

    fn perform(&mut self, steps: &[Step]) -> Result<Option<String>> {
        self.host.disk.check()?;
        let changes = self.report.look_at_files(steps, &self.host);
        let mut output = String::new();
        for step in steps {
            self.host_is_stale |= step.actions.iter().any(|action| !matches!(action, Action::AskSalt(_)));
            self.changed |= step.changes_host();
            self.has_only_prepared &= !step.is_shown() || step.phase == Phase::Prepare;
            output = self.executor.run_step(step, &self.host, self.report)?;
        }
        self.host.receipt.answers = self.executor.receipts.receipt.answers.clone();
        self.report.show_files(changes);
        Ok(Some(output))
    }

    fn look_again(&mut self, _expected: Option<ExpectedSalt>) -> Result<()> {
        if self.host_is_stale {
            let unedited = self.host.unedited.clone();
            self.host = Host { unedited, ..Host::observe(&self.host.system, &self.host.layout)? };
            self.host_is_stale = false;
            pinning::distrust(self.host.service_accounts());
        }
        Ok(())
    }

    fn warn(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.report.warn(warning));
    }
}

/// A scratch folder of its own for a run, within a folder that others may share. It goes when it is dropped.
pub fn scratch_in(folder: &Path) -> Result<files::TemporaryFolder> {
    files::private_folder_in(folder)
}
