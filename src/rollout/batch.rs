//! One batch: run the order, wait until each restarted minion answers a job again, and confirm it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::answer::{self, MinionResult, Outcome};
use super::jobs::{Job, Jobs, Published};
use super::order::Order;

/// A job that is sent during a restart is lost, so each question is published afresh.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
/// How often a minion that has not returned is asked whether it is still at work.
const FIND_EVERY: Duration = Duration::from_secs(10);
/// How many of the latest questions can still be answered.
const OPEN_QUESTIONS: usize = 40;
/// For a rollback, beside the time that a minion waits to be confirmed.
const ROLLBACK_TIME: Duration = Duration::from_secs(120);

enum Stage {
    /// The order's job has not returned.
    Working,
    /// The minion has yet to say what became of its change.
    Open { first: Option<Value>, since: Duration },
}

struct Minion {
    stage: Stage,
    /// When we stop waiting for it. Each sign that it is still at work moves this on.
    deadline: Duration,
}

pub struct Batch<'a> {
    order: &'a Order,
    job: Job,
    published: Published,
    waiting: BTreeMap<String, Minion>,
    questions: VecDeque<(Job, Published)>,
    now: Duration,
}

/// `on_result` hears of each minion once. After an error, the minions that it has not heard of are unaccounted for.
pub fn run(
    order: &Order,
    minions: &[String],
    job: Job,
    jobs: &mut dyn Jobs,
    on_result: &mut dyn FnMut(&str, MinionResult),
) -> Result<()> {
    // A minion that was restarting for another reason has missed the order, so it is sent once more.
    let mut missed = Vec::new();
    send(order, minions, job.clone(), jobs, &mut |id, result| {
        if result.is_lost() { missed.push(id.into()) } else { on_result(id, result) }
    })?;
    if missed.is_empty() { Ok(()) } else { send(order, &missed, job, jobs, on_result) }
}

fn send(
    order: &Order,
    minions: &[String],
    job: Job,
    jobs: &mut dyn Jobs,
    on_result: &mut dyn FnMut(&str, MinionResult),
) -> Result<()> {
    let (published, now) = (jobs.publish(minions, &job)?, jobs.pause()?);
    let minion = |id: &String| (id.clone(), Minion { stage: Stage::Working, deadline: now + order.timeout });
    let mut batch =
        Batch { order, job, published, waiting: minions.iter().map(minion).collect(), questions: VecDeque::new(), now };
    let (mut last_asked, mut last_found) = (now, now);
    while !batch.waiting.is_empty() {
        batch.read_answers(jobs, on_result)?;
        batch.read_returns(jobs, on_result)?;
        batch.give_up_on_the_late(on_result);
        if batch.now >= last_asked + batch.pause_between_questions() {
            batch.ask_the_open(jobs)?;
            last_asked = batch.now;
        }
        if batch.now >= last_found + FIND_EVERY {
            batch.ask(jobs, Job::Find(batch.published.clone()), |stage| matches!(stage, Stage::Working))?;
            last_found = batch.now;
        }
        if !batch.waiting.is_empty() {
            batch.now = jobs.pause()?;
        }
    }
    Ok(())
}

impl Batch<'_> {
    fn open(&self, first: Option<Value>) -> Minion {
        Minion {
            stage: Stage::Open { first, since: self.now },
            deadline: self.now + self.order.timeout + ROLLBACK_TIME,
        }
    }

    /// It grows with the wait, or questions would pile up on a slow minion. Several still fit in its time to confirm.
    fn pause_between_questions(&self) -> Duration {
        let waits = self.waiting.values().filter_map(|minion| match minion.stage {
            Stage::Open { since, .. } => Some(self.now - since),
            Stage::Working => None,
        });
        (waits.min().unwrap_or_default() / 3).min(self.order.timeout / 6).max(FIRST_PAUSE)
    }

    /// A return may come late, after the job has seemed lost.
    fn read_returns(&mut self, jobs: &mut dyn Jobs, on_result: &mut dyn FnMut(&str, MinionResult)) -> Result<()> {
        let lacks_return = |minion: &Minion| matches!(minion.stage, Stage::Working | Stage::Open { first: None, .. });
        if !self.waiting.values().any(lacks_return) {
            return Ok(());
        }
        for (id, document) in jobs.returns(&self.job, &self.published)? {
            if !self.waiting.get(&id).is_some_and(lacks_return) {
                continue;
            }
            match answer::of_order(self.order, &document) {
                Some(result) => {
                    self.waiting.remove(&id);
                    on_result(&id, MinionResult { result: Some(document), ..result });
                }
                None => _ = self.waiting.insert(id, self.open(Some(document))),
            }
        }
        Ok(())
    }

    fn read_answers(&mut self, jobs: &mut dyn Jobs, on_result: &mut dyn FnMut(&str, MinionResult)) -> Result<()> {
        for (job, published) in self.questions.clone() {
            for (id, document) in jobs.returns(&job, &published)? {
                match (&job, self.waiting.get_mut(&id)) {
                    (Job::Find(_), Some(Minion { stage: Stage::Working, deadline })) if document == true => {
                        *deadline = self.now + self.order.timeout;
                    }
                    (Job::Find(_), Some(Minion { stage: Stage::Working, .. })) if self.order.changes_minions() => {
                        self.waiting.insert(id, self.open(None));
                    }
                    (Job::Ask(_), Some(Minion { stage: Stage::Open { first, .. }, .. })) => {
                        if let Some(result) = answer::of_question(self.order, first.as_ref(), &document) {
                            on_result(&id, MinionResult { result: first.take(), ..result });
                            self.waiting.remove(&id);
                        }
                    }
                    _ => (),
                }
            }
        }
        Ok(())
    }

    fn give_up_on_the_late(&mut self, on_result: &mut dyn FnMut(&str, MinionResult)) {
        let now = self.now;
        for (id, minion) in self.waiting.extract_if(.., |_, minion| now > minion.deadline) {
            let cause = match minion.stage {
                Stage::Working => "the minion has stopped answering",
                Stage::Open { .. } => "the minion has not said what became of its change; unconfirmed, it rolls back",
            };
            on_result(&id, MinionResult::because(Outcome::Unknown, cause));
        }
    }

    fn ask_the_open(&mut self, jobs: &mut dyn Jobs) -> Result<()> {
        let order = self.order;
        let question = |stage: &Stage| match stage {
            Stage::Open { first, .. } => Some(answer::next_question(order, first.as_ref())),
            Stage::Working => None,
        };
        let mut questions: Vec<_> = self.waiting.values().filter_map(|minion| question(&minion.stage)).collect();
        questions.sort();
        questions.dedup();
        for words in questions {
            self.ask(jobs, Job::Ask(words.clone()), |stage| question(stage).as_ref() == Some(&words))?;
        }
        Ok(())
    }

    fn ask(&mut self, jobs: &mut dyn Jobs, job: Job, is_for: impl Fn(&Stage) -> bool) -> Result<()> {
        let minions: Vec<String> =
            self.waiting.iter().filter(|(_, minion)| is_for(&minion.stage)).map(|(id, _)| id.clone()).collect();
        if minions.is_empty() {
            return Ok(());
        }
        if self.questions.len() == OPEN_QUESTIONS {
            self.questions.pop_front();
        }
        let published = jobs.publish(&minions, &job)?;
        self.questions.push_back((job, published));
        Ok(())
    }
}
