//! `revert`: rolls the last change back.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::settle::settle;
use super::target::{RollbackPlan, has_others_salt};
use super::words::{self, ChangeFields};
use super::{after_job, obstacles, roles, rollback};
use crate::base::problem::{failure, refusal};
use crate::daemons;
use crate::daemons::verify::{HostFields, Standing};
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::Host;
use crate::host::link::Verdict;
use crate::model::action::Action;
use crate::model::change::Change;
use crate::model::change_state::{Reason, State};
use crate::model::step;
use crate::report::Report;

pub struct Revert {
    /// The change that the caller means, if they have named it.
    pub id: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    host: HostFields,
    last_change: Option<ChangeFields>,
    #[serde(skip)]
    verdict: Option<Verdict>,
    #[serde(skip)]
    course: Course,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Course {
    #[default]
    AlreadyRolledBack,
    Now,
    /// The minion has to stop for it, which would end the Salt job that runs us.
    AfterJob,
}

pub fn run(revert: &Revert, target: &Target, report: &mut Report) -> Result<()> {
    let Some(done) = engine::run(revert, target, report)? else { return Ok(()) };
    let host = &done.host;
    match (done.outcome.course, &host.last_change) {
        (Course::Now, Some(change)) if *change.state() == State::RolledBack => {
            done.outcome.verdict.inspect(|verdict| daemons::words::say_links(verdict, host, report));
            report.say(&format!("Reverted{}", words::where_rejected_files_are(change, host)));
        }
        (Course::Now, _) => words::say_restart_waits_for_job(host, report),
        (Course::AfterJob, _) => words::say_run_waits_for_job(host, report),
        (Course::AlreadyRolledBack, _) => report.say("Nothing to do: the last change has been rolled back already."),
    }
    Ok(())
}

impl Revert {
    fn change<'a>(&self, host: &'a Host) -> Result<&'a Change> {
        let Some(change) = &host.last_change else {
            let hint = "a first install has no snapshot before it, and `seal` and `uninstall` remove the last one";
            return Err(failure("there is no change to roll back", hint));
        };
        let (id, summary) = (&change.orders.id, words::summary(change));
        let hint = format!(
            "the last change is {id} ({summary}); `{}` undoes that",
            host.layout.own_command(&format!("revert {id}"))
        );
        let failed_since =
            host.receipt.last_failure.as_ref().is_some_and(|failure| failure.change.as_ref() != Some(id));
        match &self.id {
            Some(named) if named != id => Err(refusal(format!("{named} is not the last change, which is {id}"), hint)),
            None if failed_since && matches!(change.state(), State::Staged | State::Kept) => Err(refusal(
                format!("the last run failed and changed nothing, so `revert` would undo the earlier change {id}"),
                hint,
            )),
            _ => Ok(change),
        }
    }

    fn course(change: &Change, plan: &RollbackPlan, host: &Host) -> Result<Course> {
        if *change.state() == State::RolledBack {
            return Ok(Course::AlreadyRolledBack);
        }
        if let Some(salt) = plan.to.salt.as_ref().filter(|_| !plan.choices.restores_salt)
            && change.state().rollback().is_none()
            && !has_others_salt(&plan.to, &plan.from, host)
        {
            return Err(failure(
                format!("the files of Salt {} were not saved, so the version cannot be rolled back", salt.version),
                format!("`{}` fetches it", host.layout.own_command(&format!("upgrade {}", salt.version))),
            ));
        }
        if change.state().is_finished() {
            obstacles::check(plan, host)?;
        }
        match host.salt_job {
            Some(_) if roles::was_sealed(plan, host) => Err(refusal(
                "the host was sealed before the last change, so a rollback would cut off this job's minion",
                format!("`{}` does that once the job has returned", host.layout.own_command("seal")),
            )),
            Some(_) if roles::stops_minion(plan, host) => Ok(Course::AfterJob),
            _ => Ok(Course::Now),
        }
    }
}

impl Task for Revert {
    type Planned = Course;
    type Outcome = Outcome;

    fn look(&self, host: &mut Host, outcome: &mut Outcome) -> Result<()> {
        outcome.last_change = host.last_change.as_ref().map(ChangeFields::of);
        Ok(())
    }

    fn title(&self, _host: &Host, _steps: usize) -> Option<String> {
        None
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<Course> {
        let host = performer.host();
        let change = self.change(host)?;
        let plan = RollbackPlan::of(change, Reason::Asked, host);
        let course = Self::course(change, &plan, host)?;
        let steps = match course {
            Course::AlreadyRolledBack => return Ok(course),
            Course::AfterJob => after_job::repeat(host)?,
            Course::Now => step::unshown([Action::advance(plan.begun(change, None, host))]),
        };
        performer.perform(&steps).map(|_| course)
    }

    /// In a real run, `settle` takes these steps.
    fn foresee_more(&self, forecast: &mut dyn Performer, course: Course) -> Result<()> {
        let plan = RollbackPlan::of(self.change(forecast.host())?, Reason::Asked, forecast.host());
        if course == Course::Now { rollback::foresee(forecast, &plan) } else { Ok(()) }
    }

    fn verify(&self, run: &mut Run, course: Result<Course>, outcome: &mut Outcome) -> Result<()> {
        outcome.course = course?;
        let settled = settle(run, Ok(Standing::default()));
        let seen = run.look_again(None);
        outcome.host = HostFields::of(&run.host, settled.verdict.as_ref());
        outcome.last_change = run.host.last_change.as_ref().map(ChangeFields::of);
        outcome.verdict = settled.verdict;
        settled.result.and(seen)
    }
}
