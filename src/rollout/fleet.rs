//! The whole fleet: who is there, in which batches they go, and when to stop.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::answer::{MinionResult, Outcome};
use super::batch;
use super::jobs::{Job, Jobs};
use super::order::{Order, Work};
use super::results::{self, Results};
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::model::step::{Phase, Step};
use crate::os::clock::Stopwatch;
use crate::report::Report;

const SURVEY_ROUNDS: u32 = 3;
const SURVEY_ROUND: Duration = Duration::from_secs(6);
const MOST_NAMED: usize = 8;

/// Fails only before any minion is changed. From then on, every minion has a result.
pub fn go_through(
    order: &Order,
    own_minion: Option<&str>,
    log: Option<&Path>,
    jobs: &mut dyn Jobs,
    report: &mut Report,
) -> Result<Results> {
    let targeted = jobs.matching(&order.target)?;
    if targeted.is_empty() {
        return Err(refusal(format!("no accepted minion matches {}", order.target), "`salt-key -L` lists the minions"));
    }
    let silent = survey(&targeted, jobs)?;
    let there: Vec<String> = targeted.iter().filter(|id| silent.binary_search(id).is_err()).cloned().collect();
    let lacking: Vec<String> =
        there.iter().filter_map(|id| Some(format!("{id} ({})", jobs.lacks_program_for(id)?))).collect();
    if !lacking.is_empty() {
        return Err(refusal(
            format!("there is no program for {}", some_of(&lacking)),
            "name a build for each with --program",
        ));
    }

    let batches = batches(order, &there, own_minion);
    log.map_or(Ok(()), |log| report.open_log(log))?;
    results::announce(order, targeted.len(), batches.len(), report);
    let mut results = Results::new();
    let unreachable = MinionResult::because(Outcome::Unreachable, "it answers no job");
    silent.iter().for_each(|id| results::add(order, &mut results, id, unreachable.clone(), report));
    for minions in batches {
        if !run_batch(order, &minions, own_minion, jobs, &mut results, report) && order.changes_minions() {
            break;
        }
    }
    for id in there {
        results.entry(id).or_insert(MinionResult { outcome: Outcome::NotStarted, cause: None, result: None });
    }
    Ok(results)
}

/// Returns those that do not answer.
fn survey(targeted: &[String], jobs: &mut dyn Jobs) -> Result<Vec<String>> {
    let (mut silent, mut rounds) = (targeted.to_vec(), Vec::new());
    for _ in 0..SURVEY_ROUNDS {
        rounds.push(jobs.publish(&silent, &Job::Survey)?);
        let start = jobs.pause()?;
        loop {
            let mut answers = BTreeMap::new();
            for round in &rounds {
                answers.extend(jobs.returns(&Job::Survey, round)?);
            }
            silent.retain(|id| !answers.contains_key(id));
            if silent.is_empty() {
                return Ok(silent);
            }
            if jobs.pause()? > start + SURVEY_ROUND {
                break;
            }
        }
    }
    Ok(silent)
}

/// One minion goes first, and the master's own goes last. Work that changes nothing needs no batches.
fn batches(order: &Order, minions: &[String], own_minion: Option<&str>) -> Vec<Vec<String>> {
    let (own, others): (Vec<String>, Vec<String>) =
        minions.iter().cloned().partition(|id| Some(id.as_str()) == own_minion);
    let mut batches = vec![others.clone()];
    if let Some((first, rest)) = others.split_first().filter(|_| order.changes_minions()) {
        batches = [vec![first.clone()]]
            .into_iter()
            .chain(rest.chunks(order.batch.of(minions.len())).map(Vec::from))
            .collect();
    }
    batches.into_iter().chain([own]).filter(|batch| !batch.is_empty()).collect()
}

/// Returns whether every minion of it has succeeded.
fn run_batch(
    order: &Order,
    minions: &[String],
    own_minion: Option<&str>,
    jobs: &mut dyn Jobs,
    results: &mut Results,
    report: &mut Report,
) -> bool {
    let step = Step {
        phase: if order.changes_minions() { Phase::Apply } else { Phase::Collect },
        summary: some_of(minions),
        actions: Vec::new(),
        optional: false,
        cleanup: Vec::new(),
    };
    let (is_own, start) = (Some(minions[0].as_str()) == own_minion, Stopwatch::start());
    report.step_begins(&step);
    let mut add = |id: &str, result| results::add(order, results, id, result, report);
    let outcome = if is_own && order.work == Work::Upgrade {
        add(
            &minions[0],
            MinionResult::because(Outcome::Unchanged, "it shares the master's packages, which are left alone"),
        );
        Ok(())
    } else {
        batch::run(
            order,
            minions,
            Job::Order { leaves_packages: is_own && order.work == Work::Install },
            jobs,
            &mut add,
        )
    };
    if let Err(error) = outcome {
        let result = MinionResult::because(
            Outcome::Unknown,
            format!("the rollout has stopped ({error:#}); unconfirmed, a minion rolls back"),
        );
        let unheard: Vec<&String> = minions.iter().filter(|id| !results.contains_key(*id)).collect();
        unheard.into_iter().for_each(|id| results::add(order, results, id, result.clone(), report));
    }
    let has_succeeded = minions.iter().all(|id| results[id].outcome.is_success());
    report.step_ends(&step, start.elapsed(), has_succeeded);
    has_succeeded
}

fn some_of(names: &[String]) -> String {
    let more = (names.len() > MOST_NAMED).then(|| format!("{} more", names.len() - MOST_NAMED));
    listing(names.iter().take(MOST_NAMED).cloned().chain(more))
}
