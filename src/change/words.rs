//! What is said of a change, in sentences and in JSON.

use serde::Serialize;

use crate::base::text::listing;
use crate::host::Host;
use crate::model::change::Change;
use crate::model::change_state::State;
use crate::model::snapshot::SaltInBrief;
use crate::report::Report;

const FILES_NAMED: usize = 4;

/// `last_change` in `--json`.
#[derive(Serialize)]
pub struct ChangeFields {
    pub id: String,
    pub summary: String,
    pub outcome: &'static str,
    pub cause: Option<String>,
    pub time: String,
}

impl ChangeFields {
    pub fn of(change: &Change) -> Self {
        let cause = match change.state() {
            State::Stuck { failure, .. } => Some(failed_rollback(failure, change.cause.as_deref())),
            _ => change.cause.clone(),
        };
        let time = change.time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        Self { id: change.orders.id.clone(), summary: summary(change), outcome: change.state().outcome(), cause, time }
    }
}

/// It names versions, settings and files, and never a value.
pub fn summary(change: &Change) -> String {
    let mut parts = Vec::new();
    let name = |salt: &SaltInBrief| serde_json::json!(salt.form).as_str().unwrap_or_default().to_string();
    match (&change.before.salt, change.after.as_ref().and_then(|after| after.salt.as_ref())) {
        (Some(old), Some(new)) if old.form != new.form => {
            parts.push(format!("Salt {} ({}) to {} ({})", old.version, name(old), new.version, name(new)))
        }
        (Some(old), Some(new)) if old.version != new.version => {
            parts.push(format!("Salt {} to {}", old.version, new.version))
        }
        (Some(old), Some(new)) if old.packages != new.packages => {
            parts.push(format!("packages {}", listing(new.packages.symmetric_difference(&old.packages))))
        }
        (Some(old), _) if change.before.package_files.is_some() || !change.before.trees.is_empty() => {
            parts.push(format!("replacing Salt {}", old.version))
        }
        _ => (),
    }
    if !change.orders.settings.is_empty() {
        parts.push(format!("settings {}", listing(change.orders.settings.iter().take(FILES_NAMED * 2))));
    }
    let files = &change.before.files;
    let names = files.keys().filter_map(|path| path.file_name()).map(|name| name.to_string_lossy().into_owned());
    let more = (files.len() > FILES_NAMED).then(|| format!("{} more", files.len() - FILES_NAMED));
    parts.extend((!files.is_empty()).then(|| format!("files {}", listing(names.take(FILES_NAMED).chain(more)))));
    if parts.is_empty() { "nothing yet".into() } else { parts.join("; ") }
}

pub fn failed_rollback(failure: &str, cause: Option<&str>) -> String {
    let because = cause.map(|cause| format!("\nIt was begun because: {cause}")).unwrap_or_default();
    format!("the rollback failed: {failure}{because}")
}

/// Goes on from another clause. Empty if a rollback has taken no file away.
pub fn where_rejected_files_are(change: &Change, host: &Host) -> String {
    let folder = host.layout.rejected(change.number);
    if host.disk.exists(&folder) {
        format!("; the files that were rolled back are in {}", folder.display())
    } else {
        String::new()
    }
}

/// `None` unless the last change is undecided.
pub fn how_to_decide(host: &Host) -> Option<String> {
    let revert = host.layout.own_command("revert");
    let change = host.unfinished_change()?;
    Some(match change.state() {
        State::Stuck { .. } => format!("the last rollback has failed; remove the cause, then run `{revert}`"),
        State::Awaiting if host.has_watcher && change.orders.awaits_confirm() => {
            let confirm = host.layout.own_command(&format!("confirm {}", change.orders.id));
            format!("the last change is waiting for a job from the master that runs `{confirm}`")
        }
        _ if host.has_watcher => "the last change is under way, and will be kept or rolled back without help".into(),
        State::RollingBack(_) => format!("the last change is unfinished; `{revert}` finishes its rollback"),
        _ => format!(
            "the last change is unfinished; if no run is at work on it, the same command finishes it, and `{revert}` rolls it back"
        ),
    })
}

pub fn say_restart_waits_for_job(host: &Host, report: &mut Report) {
    report.say("The minion is running this job, and will restart when the job has returned");
    say_outcome_is_open(host, report);
}

pub fn say_run_waits_for_job(host: &Host, report: &mut Report) {
    report.say("This job needs the Salt that is to be replaced, so the command will run when the job has returned");
    say_outcome_is_open(host, report);
}

fn say_outcome_is_open(host: &Host, report: &mut Report) {
    let (status, log) = (host.layout.own_command("status"), host.layout.log());
    report.say(&format!("The outcome is still open: `{status}` gives it, and {} has the details", log.display()));
}
