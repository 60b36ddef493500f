//! `status`: what is installed, what runs, and how the minion stands with its masters. It changes nothing.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, json};

use super::{locate, require_root};
use crate::base::problem::{Problem, Status};
use crate::base::text::listing;
use crate::cli::flags::Common;
use crate::host::Host;
use crate::host::link::{self, Link, Verdict, Watch};
use crate::model::daemon::Daemon;
use crate::plan::advice;
use crate::report::{Report, closing};

const LINK_CHECK_LIMIT: Duration = Duration::from_secs(2);

/// A name and a value for each line that a person sees.
type Lines = Vec<(&'static str, String)>;

pub fn run(wait: Option<Duration>, common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    require_root(&layout)?;
    let mut host = Host::observe(&system, &layout)?;
    let has_minion = host.has(Daemon::Minion) && (host.is_set_up(Daemon::Minion) || !host.is_set_up(Daemon::Master));
    let roles: Vec<Daemon> = Daemon::ALL
        .into_iter()
        .filter(|daemon| host.is_set_up(*daemon) || (has_minion && *daemon == Daemon::Minion))
        .collect();
    let answers = host.ask_salt(&roles).inspect_err(|error| report.warn(&format!("{error:#}")));
    answers.iter().flatten().for_each(|fact| host.receipt.note(fact));
    if wait.is_some() && host.settings(Daemon::Minion).is_masterless() {
        return Err(advice::masterless_cannot_wait(&host.settings(Daemon::Minion)));
    }
    advice::other_folder(&host).inspect(|warning| report.warn(warning));
    let restart_is_awaited = wait.is_some() && host.salt_job.is_some() && host.needs_restart(Daemon::Minion);
    let verdict = match wait {
        _ if !has_minion => Verdict::for_all(&[], Link::Stopped),
        Some(limit) if !restart_is_awaited => Watch::new(&host).wait(limit)?,
        _ => Watch::new(&host).look_briefly(LINK_CHECK_LIMIT)?,
    };
    let drift = drift(&host, report);
    host.disk.check()?;

    let version = host.salt.as_ref().map(|salt| salt.plain_version());
    report.set("salt_version", &version);
    let mut lines = vec![("Salt", version.unwrap_or_else(|| "not installed".into()))];
    lines.extend(daemons(&host, report));
    let lacks_service = has_minion && layout.is_system() && host.system.booted && !host.is_set_up(Daemon::Minion);
    lines.extend(lacks_service.then(|| (Daemon::Minion.program(), "stopped, and has no service".into())));
    // A stopped minion has no id at all while Salt cannot load its configuration.
    let id_is_known = answers.is_ok() || host.state(Daemon::Minion).running;
    lines.extend(identity(&host, has_minion, id_is_known, report));
    lines.extend(links(&host, &verdict, report).into_iter().filter(|_| has_minion));
    lines.extend(last_change(&host, report));
    lines.extend(drift);
    if !common.json {
        lines.iter().for_each(|(name, value)| report.say(&format!("{name:<13} {value}")));
    }
    if host.receipt.unfinished {
        report.warn("an install was cut off; the same command finishes it");
    }

    let not_up = |message: &str, hint: &str| Err(Problem::new(Status::NotJoined, message).hint(hint).into());
    match has_minion {
        _ if host.salt.is_none() => {
            let arguments = if layout.is_system() { "-A MASTER" } else { "-A MASTER pip" };
            not_up("Salt is not installed", &format!("install it with `{}`", layout.own_command(arguments)))
        }
        true if restart_is_awaited => Err(closing::no_verdict_before_restart(&host).into()),
        true if !verdict.link.is_healthy()
            && let Some(next) = way_to_decide(&host) =>
        {
            Err(closing::not_joined(&verdict, &host).hint(next).into())
        }
        true if !verdict.link.is_healthy() => Err(closing::not_joined(&verdict, &host).into()),
        false if !host.state(Daemon::Master).running => not_up(
            "no minion is installed here, and no master has been found running",
            "run the install's command again",
        ),
        false if wait.is_some() => not_up("there is no minion here for a master to accept", "leave --wait out"),
        _ => Ok(()),
    }
}

fn daemons(host: &Host, report: &mut Report) -> Lines {
    let (mut lines, mut fields, mut outdated) = (Lines::new(), Map::new(), Vec::new());
    for daemon in Daemon::ALL.into_iter().filter(|daemon| host.is_set_up(*daemon)) {
        let state = host.state(daemon);
        let word = match (state.running, state.masked) {
            (true, _) => "running",
            (false, true) => "masked",
            (false, false) => "stopped",
        };
        lines.push((daemon.program(), format!("{word}{}", if state.enabled { ", starts at boot" } else { "" })));
        fields.insert(
            daemon.name().into(),
            json!({"running": state.running, "enabled": state.enabled, "masked": state.masked}),
        );
        outdated.extend(host.needs_restart(daemon).then_some(daemon));
    }
    report.set("daemons", fields);
    report.set("restart_needed", !outdated.is_empty());
    if !outdated.is_empty() {
        let roles = [(host.is_set_up(Daemon::Master), " -M"), (!host.is_set_up(Daemon::Minion), " -N")];
        let options: String = roles.into_iter().filter_map(|(holds, option)| holds.then_some(option)).collect();
        let command = host.layout.own_command(&format!("-C{options}"));
        let flaw_of = |daemon: &Daemon| {
            host.settings(*daemon).flaws().into_iter().find(|flaw| flaw.stops_daemon).map(|flaw| flaw.to_string())
        };
        let next = match outdated.iter().find_map(flaw_of) {
            Some(flaw) => format!("Salt could not load {flaw}. Correct that, and only then run `{command}`"),
            None => format!("`{command}` does that"),
        };
        let daemons = listing(outdated.iter().map(|daemon| daemon.program()));
        lines.push(("restart", format!("A restart is needed: the files are newer than {daemons}. {next}")));
    }
    lines
}

fn identity(host: &Host, has_minion: bool, id_is_known: bool, report: &mut Report) -> Lines {
    let id = host.minion_id().filter(|_| has_minion && id_is_known);
    let fingerprint = link::fingerprint(host).filter(|_| has_minion);
    let whole = if has_minion { link::whole_fingerprints(host) } else { Vec::new() };
    let master_finger = link::master_finger(host).filter(|_| host.is_set_up(Daemon::Master));
    report.set("id", &id);
    report.set("fingerprint", &fingerprint);
    report.set("whole_fingerprint", whole.first().map(|(print, _)| print));
    report.set("master_finger", &master_finger);

    let mut lines = Lines::from_iter(has_minion.then(|| ("id", id.unwrap_or_else(|| "unknown".into()))));
    lines.extend(fingerprint.map(|print| ("fingerprint", print)));
    lines.extend(whole.into_iter().map(|(print, when)| ("", format!("{print} (by the salt-key of Salt 3008{when})"))));
    lines.extend(master_finger.map(|print| ("master_finger", format!("{print} (for --master-finger on a minion)"))));
    lines
}

fn links(host: &Host, verdict: &Verdict, report: &mut Report) -> Lines {
    report.set("masters", verdict.links.iter().map(|(master, _)| master).collect::<Vec<_>>());
    report.set("link", verdict.link.name());
    report.set("links", closing::links_as_json(verdict));
    let mut sentences = closing::describe(verdict, host).into_iter().map(|(state, _)| state);
    let first = sentences.next().map(|state| ("link", format!("{}. {state}", verdict.link.name())));
    first.into_iter().chain(sentences.map(|state| ("", state))).collect()
}

fn drift(host: &Host, report: &mut Report) -> Lines {
    let drift = host.drift();
    let as_json = drift.iter().map(|(path, drift)| json!({"path": path, "change": drift.name()}));
    report.set("drift", as_json.collect::<Vec<_>>());
    drift.iter().map(|(path, drift)| ("drift", format!("{} was {}", path.display(), drift.name()))).collect()
}

fn last_change(host: &Host, report: &mut Report) -> Lines {
    let json = closing::last_change_as_json(host.last_change.as_ref());
    report.set("last_change", &json);
    let Some(state) = &host.last_change else { return Lines::new() };
    way_to_decide(host).inspect(|next| report.warn(next));
    let cause = state.cause.iter().map(|cause| format!(": {}", cause.replace('\n', &format!("\n{:14}", ""))));
    vec![(
        "last change",
        format!(
            "{} at {}{}",
            state.outcome.name(),
            json["time"].as_str().unwrap_or_default(),
            cause.collect::<String>()
        ),
    )]
}

/// `None` unless the last change is undecided.
fn way_to_decide(host: &Host) -> Option<String> {
    let revert = host.layout.own_command("revert");
    let next = match host.undecided_change()?.going_back {
        Some(_) => format!("`{revert}` finishes taking it back"),
        None => format!("the same command finishes it, and `{revert}` takes it back"),
    };
    Some(format!("the last change is unfinished; if no run or watcher is at work on it, {next}"))
}
