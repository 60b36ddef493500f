//! What a rollout says: a line for each minion as it ends, and then a table by outcome.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::answer::{MinionResult, Outcome};
use super::order::{Order, Work};
use crate::base::problem::{Problem, Status};
use crate::base::text::listing;
use crate::report::Report;

/// More minions than this are only counted, where they have succeeded or were not started.
const MOST_NAMED: usize = 12;

pub type Results = BTreeMap<String, MinionResult>;

#[derive(Serialize)]
struct Fields<'a> {
    id: Option<&'a str>,
    minions: &'a Results,
    next: Option<&'a str>,
}

pub fn announce(order: &Order, minions: usize, batches: usize, report: &mut Report) {
    let fleet = format!("{minions} minion{}", if minions == 1 { "" } else { "s" });
    if order.changes_minions() {
        report.begin(&format!("Rollout {} to {fleet}", order.id), batches);
        report.say(&format!("If it stops, this carries on: {}", order.resume_command));
    } else {
        report.begin(&format!("Asking {fleet}"), batches);
    }
}

pub fn add(order: &Order, results: &mut Results, id: &str, result: MinionResult, report: &mut Report) {
    report.note(&format!("    {id}: {}", name(order, result.outcome)));
    results.insert(id.into(), result);
}

pub fn conclude(order: &Order, results: &Results, report: &mut Report) -> Result<()> {
    let has = |outcome| results.values().any(|result| result.outcome == outcome);
    let unfinished = results.values().filter(|result| !result.outcome.is_success()).count();
    let next = (unfinished > 0 && order.changes_minions()).then_some(order.resume_command.as_str());
    report.set_changed(has(Outcome::Changed));
    report.add_fields(&Fields { id: order.changes_minions().then_some(&order.id), minions: results, next });
    if !report.is_json() {
        let details =
            results.iter().filter_map(|(id, result)| Some(details(order, id, result.result.as_ref()?))).flatten();
        details.chain(table(order, results)).for_each(|line| report.say(&line));
    }
    if unfinished == 0 {
        return Ok(());
    }
    let status = if has(Outcome::Failed) { Status::Failed } else { Status::NotJoined };
    let problem = Problem::new(status, format!("{unfinished} of {} minions have not succeeded", results.len()));
    Err(match next {
        Some(resume) if has(Outcome::Changed) && order.work != Work::Revert => problem
            .hint(format!("mend any cause above, then run `{resume}`; or undo it all with `{}`", order.revert_command)),
        Some(resume) => problem.hint(format!("mend any cause above, then run `{resume}`")),
        None => problem,
    }
    .into())
}

fn name(order: &Order, outcome: Outcome) -> String {
    match outcome {
        Outcome::Changed if order.is_dry_run => "would change".into(),
        Outcome::Unchanged if order.work == Work::Status => "working".into(),
        other => serde_json::json!(other).as_str().unwrap_or_default().into(),
    }
}

pub fn table(order: &Order, results: &Results) -> Vec<String> {
    let mut groups: BTreeMap<Outcome, BTreeMap<Option<String>, Vec<&str>>> = BTreeMap::new();
    for (id, result) in results {
        let hint = result.result.as_ref().and_then(|document| document["hint"].as_str());
        let hint = hint.map(|hint| format!("\nhint, for the minion: {hint}")).unwrap_or_default();
        let cause = result.cause.as_ref().map(|cause| format!("{cause}{hint}"));
        groups.entry(result.outcome).or_default().entry(cause).or_default().push(id);
    }
    let mut lines = Vec::new();
    for (outcome, by_cause) in groups {
        let label = name(order, outcome);
        for (cause, ids) in by_cause {
            let names = if cause.is_none() && ids.len() > MOST_NAMED { String::new() } else { listing(&ids) };
            lines.push(format!("{label:<12} {:>4}  {names}", ids.len()).trim_end().into());
            lines.extend(cause.iter().flat_map(|cause| cause.lines()).map(|line| format!("{:19}{line}", "")));
        }
    }
    lines
}

/// For `status` and `--dry-run`, whose answers are the point.
fn details(order: &Order, id: &str, document: &Value) -> Vec<String> {
    let items = |field: &str| document[field].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().unwrap_or("-").to_string();
    if order.work == Work::Status {
        let change = &document["last_change"];
        let facts = [
            Some(format!("{id:<24} {:<10} {:<11}", text(&document["salt_version"]), text(&document["link"]))),
            (items("drift").count() > 0)
                .then(|| format!("drift in {}", listing(items("drift").map(|file| text(&file["path"]))))),
            (document["restart_needed"] == true).then(|| "a restart is due".into()),
            change.is_object().then(|| format!("change {} {}", text(&change["id"]), text(&change["outcome"]))),
            document["last_failure"].is_object().then(|| "the last run failed".into()),
        ];
        return vec![facts.into_iter().flatten().collect::<Vec<_>>().join("  ").trim_end().into()];
    }
    if !order.is_dry_run || document["changed"] != true {
        return Vec::new();
    }
    let mut lines = vec![format!("{id}:")];
    lines.extend(items("steps").map(|step| format!("  {}", text(&step["summary"]))));
    for file in items("diff") {
        lines.push(format!("  {} {}", text(&file["change"]), text(&file["path"])));
        let keys = file["keys"].as_array().into_iter().flatten();
        lines.extend(
            keys.map(|key| format!("    {}: {} -> {}", text(&key["key"]), text(&key["before"]), text(&key["after"]))),
        );
    }
    lines
}
