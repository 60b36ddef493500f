//! The one sequence that every command which changes a host goes through.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::forecast::Forecast;
use super::lock::Lock;
use super::performer::Performer;
use super::run::{Run, scratch_in};
use crate::base::problem::refusal;
use crate::host::{Host, System, records};
use crate::model::change::Change;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::step::{self, Steps};
use crate::os::{Disk, accounts, files, signals};
use crate::report::Report;

/// The host that a command is for.
pub struct Target {
    pub system: System,
    pub layout: Layout,
    pub is_dry_run: bool,
}

impl Target {
    pub fn observe(&self) -> Result<Host> {
        Host::observe(&self.system, &self.layout)
    }

    pub fn require_root(&self) -> Result<()> {
        if !self.layout.is_system() || accounts::we_are_root() {
            return Ok(());
        }
        let (message, hint) = accounts::NEEDS_ROOT;
        Err(refusal(message, hint))
    }
}

/// One command's share of that sequence.
pub trait Task {
    /// What `steps` hands on to `verify`.
    type Planned;
    /// The command's own fields in `--json`. They are reported after a failure too.
    type Outcome: Default + Serialize;

    /// For a task that downloads: its network settings, its logins and its scratch folder.
    fn request(&self) -> Option<&Request> {
        None
    }

    /// Adds whatever only this task needs to know to the look at the host.
    fn look(&self, _host: &mut Host, _outcome: &mut Self::Outcome) -> Result<()> {
        Ok(())
    }

    /// The first line of a real run. `None` if the run should pass in silence.
    fn title(&self, host: &Host, steps: usize) -> Option<String>;

    /// Goes through the steps: first as a forecast, so that an error leaves the host untouched, and then for real.
    fn steps(&self, performer: &mut dyn Performer, scratch: &Path) -> Result<Self::Planned>;

    /// Adds to a forecast the steps that come after `steps`, in `verify` or once the lock is released.
    fn foresee_more(&self, _forecast: &mut dyn Performer, _planned: Self::Planned) -> Result<()> {
        Ok(())
    }

    /// Looks at the result of the steps, however they ended, and fails unless the host is as it was asked to be.
    fn verify(&self, run: &mut Run, planned: Result<Self::Planned>, outcome: &mut Self::Outcome) -> Result<()>;
}

/// A run that has succeeded. What it did is on disk, and the lock is released.
pub struct Done<T> {
    pub outcome: T,
    pub host: Host,
    pub changed: bool,
}

/// `None` after a dry run.
pub fn run<T: Task>(task: &T, target: &Target, report: &mut Report) -> Result<Option<Done<T::Outcome>>> {
    report.set_changed(false);
    let mut outcome = T::Outcome::default();
    let done = if target.is_dry_run {
        show_plan(task, target, &mut outcome, report).map(|()| None)
    } else {
        carry_out(task, target, &mut outcome, report).map(Some)
    };
    report.add_fields(&outcome);
    Ok(done?.map(|(host, changed)| Done { outcome, host, changed }))
}

fn show_plan<T: Task>(task: &T, target: &Target, outcome: &mut T::Outcome, report: &mut Report) -> Result<()> {
    let host = look(task, target, outcome)?;
    let forecast = plan(task, &host, &target.layout.scratch())?;
    report.show_plan(&forecast.steps, &forecast.warnings, &host);
    Ok(())
}

fn carry_out<T: Task>(
    task: &T,
    target: &Target,
    outcome: &mut T::Outcome,
    report: &mut Report,
) -> Result<(Host, bool)> {
    let layout = &target.layout;
    target.require_root()?;
    signals::watch()?;
    let lock = lock(task, target, outcome, report)?;
    let host = look(task, target, outcome)?;

    let in_tmp_dir = task.request().and_then(|request| request.tmp_dir.as_deref()).map(scratch_in).transpose()?;
    let scratch = in_tmp_dir.as_ref().map_or(layout.scratch(), |folder| folder.path().into());
    let count = step::count(&plan(task, &host, &scratch)?.steps);
    task.title(&host, count).inspect(|title| report.begin(title, count));

    let mut run = Run::new(task.request(), host, &scratch, lock, report);
    let planned = task.steps(&mut run, &scratch);
    let verified = task.verify(&mut run, planned, outcome);
    let changed = run.changed;
    run.close(verified).map(|host| (host, changed))
}

/// `None` if there is nothing to do, and the lock would have to make its own folder.
fn lock<T: Task>(task: &T, target: &Target, outcome: &mut T::Outcome, report: &mut Report) -> Result<Option<Lock>> {
    let layout = &target.layout;
    let would_leave_a_folder = !layout.is_system() && !files::exists(&layout.lock());
    // A watcher holds the lock while it judges a change, and a refusal should not have to wait for that.
    let is_guarded = |change: Change| change.needs_watcher() && change.state().rollback().is_none();
    let is_watched = records::last_change(&Disk::new(true), layout)?.is_some_and(is_guarded);
    if would_leave_a_folder || is_watched {
        let forecast = plan(task, &look(task, target, outcome)?, &layout.scratch())?;
        if would_leave_a_folder && forecast.steps.is_empty() {
            return Ok(None);
        }
    }
    Lock::acquire(layout, report).map(Some)
}

fn look<T: Task>(task: &T, target: &Target, outcome: &mut T::Outcome) -> Result<Host> {
    let mut host = target.observe()?;
    task.look(&mut host, outcome)?;
    Ok(host)
}

/// The forecast of a task.
pub fn plan<T: Task>(task: &T, host: &Host, scratch: &Path) -> Result<Forecast> {
    Forecast::of(host, |forecast| {
        let planned = task.steps(forecast, scratch)?;
        task.foresee_more(forecast, planned)
    })
}

/// For steps that are no command's own work, and so leave no outcome.
pub fn run_aside(target: &Target, report: &mut Report, steps: impl FnOnce(&Host) -> Steps) -> Result<()> {
    let lock = Lock::acquire(&target.layout, report)?;
    let mut run = Run::new(None, target.observe()?, &target.layout.scratch(), Some(lock), report);
    run.leave_no_outcome();
    let outcome = run.perform(&steps(&run.host));
    run.close(outcome.map(drop)).map(drop)
}

/// Records a failure that has come after the lock was released, as that of `--apply` does, and hands it on.
pub fn note_failure(error: anyhow::Error, target: &Target, report: &mut Report) -> anyhow::Error {
    signals::acknowledge();
    match Lock::acquire(&target.layout, report).and_then(|lock| Ok((lock, target.observe()?))) {
        Ok((lock, host)) => {
            let run = Run::new(None, host, &target.layout.scratch(), Some(lock), report);
            run.close_after(error)
        }
        Err(obstacle) => {
            report.warn(&format!("could not record the failure: {obstacle:#}"));
            error
        }
    }
}
