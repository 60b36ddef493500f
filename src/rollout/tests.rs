//! Rollouts over simulated minions, on a simulated clock.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fleet::go_through;
use super::jobs::{Job, Jobs, Published};
use super::order::{BatchSize, Order, Work};
use super::results;
use crate::base::problem::Status;
use crate::report::{Report, Style};

/// A minion's name says how it behaves. `restarts` misses the first order, and `deaf` misses each.
#[derive(Default)]
struct Fleet {
    minions: Vec<String>,
    published: Vec<Vec<String>>,
    /// The minions of each publication of the order.
    batches: Vec<Vec<String>>,
    now: Duration,
    is_interrupted: bool,
}

impl Fleet {
    fn answer(&self, id: &str, job: &Job) -> Option<Value> {
        let change = |outcome| json!({"id": "it", "outcome": outcome, "cause": "it crashed"});
        let orders = self.batches.iter().flatten().filter(|minion| *minion == id).count();
        let kind = id.trim_start_matches(|sign: char| sign.is_ascii_digit());
        Some(match (if kind == "restarts" && orders == 1 { "deaf" } else { kind }, job) {
            ("down", _) | ("vanishes", Job::Ask(_)) | ("mute" | "deaf", Job::Order { .. }) => return None,
            ("deaf", Job::Ask(_)) => json!({"ok": false, "last_change": null}),
            (_, Job::Survey) => json!({}),
            (_, Job::Find(_)) => json!(false),
            ("same", _) => json!({"ok": true, "changed": false, "last_change": null}),
            ("refuses", _) => json!({"ok": false, "changed": false, "error": "no", "hint": "unhold it"}),
            (_, Job::Order { .. }) => json!({"ok": true, "changed": true, "last_change": change("undecided")}),
            ("crashes", _) => json!({"ok": false, "last_change": change("reverted")}),
            _ => json!({"ok": true, "last_change": change("kept")}),
        })
    }
}

impl Jobs for Fleet {
    fn matching(&mut self, _target: &str) -> Result<Vec<String>> {
        Ok(self.minions.clone())
    }

    fn publish(&mut self, minions: &[String], job: &Job) -> Result<Published> {
        self.batches.extend(matches!(job, Job::Order { .. }).then(|| minions.to_vec()));
        self.published.push(minions.to_vec());
        Ok(Published(vec![(self.published.len() - 1).to_string()]))
    }

    fn returns(&mut self, job: &Job, published: &Published) -> Result<BTreeMap<String, Value>> {
        let minions = std::mem::take(&mut self.published[published.0[0].parse::<usize>()?]);
        Ok(minions.into_iter().filter_map(|id| self.answer(&id, job).map(|answer| (id, answer))).collect())
    }

    fn lacks_program_for(&self, minion: &str) -> Option<String> {
        minion.ends_with("arm").then(|| "Linux-arm".into())
    }

    fn pause(&mut self) -> Result<Duration> {
        ensure!(!self.is_interrupted || self.batches.len() < 2, "interrupted");
        self.now += Duration::from_secs(1);
        Ok(self.now)
    }
}

fn order(work: Work, batch: BatchSize) -> Order {
    Order {
        target: "*".into(),
        work,
        id: "it".into(),
        arguments: Vec::new(),
        files: BTreeMap::new(),
        settings: None,
        series: None,
        applies_states: false,
        is_dry_run: false,
        batch,
        timeout: Duration::from_secs(30),
        resume_command: String::new(),
        revert_command: String::new(),
    }
}

fn fleet_of(kinds: &str) -> Fleet {
    let minions = kinds.split_whitespace().enumerate().map(|(number, kind)| format!("{number:04}{kind}")).collect();
    Fleet { minions, ..Fleet::default() }
}

/// Each minion's outcome, and then the exit status.
fn outcomes(order: &Order, fleet: &mut Fleet, own_minion: Option<&str>) -> String {
    let report = &mut Report::new(Style::default());
    match go_through(order, own_minion, None, fleet, report) {
        Ok(results) => {
            let status =
                results::conclude(order, &results, report).map_or_else(|error| Status::of(&error), |()| Status::Done);
            let names: Vec<String> = results.values().map(|result| format!("{:?}", result.outcome)).collect();
            format!("{} {}", names.join(" "), status as u8)
        }
        Err(error) => format!("{error} {}", Status::of(&error) as u8),
    }
}

#[test]
fn every_minion_is_accounted_for_and_the_first_failure_stops_the_rest() {
    let cases = [
        ("ok same ok", "Changed Unchanged Changed 0"),
        ("down ok ok", "Unreachable Changed Changed 3"),
        ("crashes ok ok", "Reverted NotStarted NotStarted 3"),
        ("ok refuses ok ok", "Changed Failed Changed NotStarted 1"),
        ("ok vanishes ok ok", "Changed Unknown Changed NotStarted 3"),
        ("mute ok", "Changed Changed 0"),
        ("restarts ok", "Changed Changed 0"),
        ("deaf ok", "Unknown NotStarted 3"),
        ("ok arm", "there is no program for 0001arm (Linux-arm) 2"),
        ("", "no accepted minion matches * 2"),
    ];
    for (kinds, expected) in cases {
        assert_eq!(outcomes(&order(Work::Upgrade, BatchSize::Minions(2)), &mut fleet_of(kinds), None), expected);
    }
}

#[test]
fn a_failed_minion_is_shown_with_its_cause_and_its_hint() {
    let (order, report) = (order(Work::Upgrade, BatchSize::Minions(1)), &mut Report::new(Style::default()));
    let results = go_through(&order, None, None, &mut fleet_of("refuses"), report).unwrap();

    let lines = results::table(&order, &results);
    assert_eq!(Vec::from_iter(lines[1..].iter().map(|line| line.trim())), ["no", "hint, for the minion: unhold it"]);
}

#[test]
fn an_interrupted_rollout_still_accounts_for_every_minion() {
    let mut fleet = Fleet { is_interrupted: true, ..fleet_of("ok ok ok") };
    assert_eq!(
        outcomes(&order(Work::Upgrade, BatchSize::Minions(1)), &mut fleet, None),
        "Changed Unknown NotStarted 3"
    );
}

#[test]
fn the_masters_own_minion_goes_last_and_keeps_its_packages() {
    for (work, expected, last) in
        [(Work::Configure, "Changed Changed 0", "0000ok"), (Work::Upgrade, "Unchanged Changed 0", "0001ok")]
    {
        let mut fleet = fleet_of("ok ok");
        assert_eq!(outcomes(&order(work, BatchSize::Minions(9)), &mut fleet, Some("0000ok")), expected);
        assert_eq!(fleet.batches.last().unwrap(), &[last]);
    }
}

#[test]
fn the_number_of_jobs_follows_the_batches_and_not_the_fleet() {
    let published = [200, 2000].map(|size| {
        let mut fleet = fleet_of(&"ok ".repeat(size));
        assert!(outcomes(&order(Work::Upgrade, BatchSize::Percent(10)), &mut fleet, None).ends_with("Changed 0"));
        assert_eq!(fleet.batches.iter().map(Vec::len).take(2).collect::<Vec<_>>(), [1, size / 10]);
        fleet.published.len()
    });
    assert_eq!(published[0], published[1]);
}

#[test]
fn a_silent_minion_is_asked_less_and_less_often() {
    let (mut order, mut fleet) = (order(Work::Upgrade, BatchSize::Minions(1)), fleet_of("vanishes"));
    order.timeout = Duration::from_secs(300);
    assert_eq!(outcomes(&order, &mut fleet, None), "Unknown 3");
    assert!((10..30).contains(&fleet.published.len()), "{}", fleet.published.len());
}
