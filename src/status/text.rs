//! `status` for people: a table, or one line.

use super::fields::{FailureFields, Fields};
use crate::base::text::listing;
use crate::change::words::ChangeFields;
use crate::daemons::words;
use crate::host::Host;
use crate::host::link::{self, Verdict};
use crate::model::daemon::Daemon;
use crate::salt::keys::WHOLE_FILE_VERSIONS;

/// A name and a value for each line.
type Rows = Vec<(&'static str, String)>;

/// What is in order is left out after the link, so that the hosts with a problem stand out in a fleet's answers.
pub fn one_line(fields: &Fields, has_minion: bool) -> String {
    let Some(version) = &fields.salt_version else { return "Salt is not installed".into() };
    let mut parts = vec![match &fields.id {
        _ if !has_minion => format!("(no minion) {version}"),
        _ if fields.sealed => format!("(sealed) {version} {}", fields.link),
        id => format!("{} {version} {}", id.as_deref().unwrap_or("(unknown id)"), fields.link),
    }];
    parts.extend((fields.checked == Some(false)).then(|| "check failed".into()));
    parts.extend(match fields.drift.len() {
        0 => None,
        1 => Some("drift in 1 file".into()),
        count => Some(format!("drift in {count} files")),
    });
    parts.extend(fields.restart_needed.then(|| "restart needed".into()));
    parts.extend(fields.last_change.as_ref().map(|change| format!("change {} {}", change.id, change.outcome)));
    parts.extend(fields.last_failure.as_ref().map(|failure| format!("last run failed at {}", failure.time)));
    parts.join(", ")
}

pub fn table(fields: &Fields, verdict: Option<&Verdict>, host: &Host) -> Vec<String> {
    let mut rows = vec![("Salt", fields.salt_version.clone().unwrap_or_else(|| "not installed".into()))];
    rows.extend(daemons(host, verdict.is_some()));
    rows.extend(restart(host));
    rows.extend(verdict.into_iter().flat_map(|verdict| identity(fields, verdict, host)));
    rows.extend(
        fields
            .master_finger
            .iter()
            .map(|print| ("master_finger", format!("{print} (for --master-finger on a minion)"))),
    );
    rows.extend(verdict.into_iter().flat_map(|verdict| links(verdict, host)));
    rows.extend(history(fields));
    rows.extend(fields.drift.iter().map(|drift| ("drift", format!("{} was {}", drift.path.display(), drift.change))));
    rows.iter().map(|(name, value)| format!("{name:<13} {value}")).collect()
}

fn daemons(host: &Host, has_minion: bool) -> Rows {
    let mut rows = Rows::new();
    for daemon in Daemon::ALL.into_iter().filter(|daemon| host.is_set_up(*daemon)) {
        let state = host.state(daemon);
        let word = match state {
            _ if state.running => "running",
            _ if state.masked => "masked",
            _ if state.restarting => "stopping or restarting",
            _ => "stopped",
        };
        rows.push((daemon.program(), format!("{word}{}", if state.enabled { ", starts at boot" } else { "" })));
    }
    if has_minion && host.layout.is_system() && host.system.booted && !host.is_set_up(Daemon::Minion) {
        rows.push((Daemon::Minion.program(), "stopped, and has no service".into()));
    }
    rows
}

fn restart(host: &Host) -> Rows {
    let outdated: Vec<Daemon> = Daemon::ALL.into_iter().filter(|daemon| host.needs_restart(*daemon)).collect();
    if outdated.is_empty() {
        return Rows::new();
    }
    let roles = [(host.is_set_up(Daemon::Master), " -M"), (!host.is_set_up(Daemon::Minion), " -N")];
    let options: String = roles.into_iter().filter_map(|(holds, option)| holds.then_some(option)).collect();
    let command = host.layout.own_command(&format!("-C{options}"));
    let flaw_of = |daemon: &Daemon| {
        host.settings(*daemon).flaws().into_iter().find(|flaw| flaw.stops_daemon).map(|flaw| flaw.to_string())
    };
    let next = match outdated.iter().find_map(flaw_of) {
        Some(flaw) => format!("Salt could not load {flaw}. Correct that, and only then run `{command}`"),
        None if !host.system.booted => "No init system is running, so restart it in whatever runs it".into(),
        None => format!("`{command}` does that"),
    };
    let daemons = listing(outdated.iter().map(|daemon| daemon.program()));
    vec![("restart", format!("A restart is needed: the files are newer than {daemons}. {next}"))]
}

fn identity(fields: &Fields, verdict: &Verdict, host: &Host) -> Rows {
    if fields.sealed {
        return vec![("sealed", "yes: the minion has no id and no key".into())];
    }
    let mut rows = vec![("id", fields.id.clone().unwrap_or_else(|| "unknown".into()))];
    if link::has_fingerprint_to_compare(host, &verdict.link) {
        rows.extend(fields.fingerprint.clone().map(|print| ("fingerprint", print)));
        let whole = link::whole_fingerprints(host).into_iter();
        rows.extend(
            whole.map(|(print, when)| ("", format!("{print} (by the salt-key of {WHOLE_FILE_VERSIONS}{when})"))),
        );
    }
    rows
}

fn links(verdict: &Verdict, host: &Host) -> Rows {
    let mut sentences = words::describe(verdict, host).into_iter().map(|(state, _)| state);
    let mut rows = Rows::from_iter(sentences.next().map(|state| ("link", format!("{}. {state}", verdict.link.name()))));
    rows.extend(sentences.map(|state| ("", state)));
    rows.extend(match verdict.checked() {
        Some(true) => Some(("check", "passed: the minion has just done a job that needs its master".into())),
        Some(false) => Some(("check", "failed".into())),
        None => None,
    });
    rows
}

fn history(fields: &Fields) -> Rows {
    let indented = |cause: &str| -> Rows { cause.lines().map(|line| ("", line.into())).collect() };
    let (mut rows, mut shown_cause) = (Rows::new(), None);
    if let Some(ChangeFields { id, summary, outcome, cause, time, .. }) = &fields.last_change {
        rows.push(("last change", format!("{id} {outcome} at {time}: {summary}")));
        // What stood against a change that was kept all the same is over, or is in the link.
        shown_cause = if *outcome == "kept" { None } else { cause.as_deref() };
        rows.extend(shown_cause.into_iter().flat_map(indented));
    }
    if let Some(FailureFields { time, cause }) = &fields.last_failure {
        rows.push(("last run", format!("failed at {time}")));
        if shown_cause.is_none_or(|shown| !cause.contains(shown)) {
            rows.extend(indented(&format!("It said then: {cause}")));
        }
    }
    rows
}
