//! `status`: what is installed, what runs, and how the minion stands with its masters. It changes nothing.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::base::problem::{Problem, Status};
use crate::base::text::listing;
use crate::change::watch;
use crate::change::words::{ChangeFields, how_to_decide};
use crate::configure::advice;
use crate::daemons::words;
use crate::engine::Target;
use crate::host::Host;
use crate::host::link::{self, Link, LinkProbe, Verdict};
use crate::model::daemon::Daemon;
use crate::report::Report;

const LINK_CHECK_LIMIT: Duration = Duration::from_secs(2);

/// A name and a value for each line that a person sees.
type Lines = Vec<(&'static str, String)>;

#[derive(Default, Serialize)]
struct Fields {
    salt_version: Option<String>,
    daemons: Map<String, Value>,
    restart_needed: bool,
    id: Option<String>,
    fingerprint: Option<String>,
    whole_fingerprint: Option<String>,
    master_finger: Option<String>,
    masters: Vec<String>,
    link: &'static str,
    links: Value,
    last_change: Option<ChangeFields>,
    drift: Vec<Value>,
}

#[derive(clap::Args)]
pub struct Options {
    /// Wait until a master has accepted the minion [default: 300]
    #[arg(long, value_name = "SECS", num_args = 0..=1, require_equals = true, default_missing_value = "300")]
    wait: Option<u32>,
}

pub fn run(options: &Options, target: &Target, report: &mut Report) -> Result<()> {
    let wait = options.wait.map(|seconds| Duration::from_secs(seconds.into()));
    target.require_root()?;
    watch::revive(target, report).unwrap_or_else(|error| report.warn(&format!("{error:#}")));
    let (mut host, layout, mut fields) = (target.observe()?, &target.layout, Fields::default());
    let has_minion = host.has(Daemon::Minion) && (host.is_set_up(Daemon::Minion) || !host.is_set_up(Daemon::Master));
    let roles: Vec<Daemon> = Daemon::ALL
        .into_iter()
        .filter(|daemon| host.is_set_up(*daemon) || (has_minion && *daemon == Daemon::Minion))
        .collect();
    let answers = host.ask_salt(&roles).inspect_err(|error| report.warn(&format!("{error:#}")));
    answers.iter().flatten().for_each(|fact| host.receipt.note(fact));
    if wait.is_some() && host.settings(Daemon::Minion).is_masterless() {
        return Err(words::masterless_cannot_wait(&host.settings(Daemon::Minion)));
    }
    advice::other_folder(&host).inspect(|warning| report.warn(warning));
    let restart_is_awaited = wait.is_some() && host.salt_job.is_some() && host.needs_restart(Daemon::Minion);
    let verdict = match wait {
        _ if !has_minion => Verdict::for_all(&[], Link::Stopped),
        Some(limit) if !restart_is_awaited => LinkProbe::new(&host).wait(limit)?,
        _ => LinkProbe::new(&host).look_briefly(LINK_CHECK_LIMIT)?,
    };
    let drift = drift(&host, &mut fields);
    host.disk.check()?;

    let version = host.salt.as_ref().map(|salt| salt.plain_version());
    fields.salt_version = version.clone();
    let mut lines = vec![("Salt", version.unwrap_or_else(|| "not installed".into()))];
    lines.extend(daemons(&host, &mut fields));
    let lacks_service = has_minion && layout.is_system() && host.system.booted && !host.is_set_up(Daemon::Minion);
    lines.extend(lacks_service.then(|| (Daemon::Minion.program(), "stopped, and has no service".into())));
    // A stopped minion has no id at all while Salt cannot load its configuration.
    let id_is_known = answers.is_ok() || host.state(Daemon::Minion).running;
    lines.extend(identity(&host, has_minion, id_is_known, &mut fields));
    lines.extend(links(&host, &verdict, &mut fields).into_iter().filter(|_| has_minion));
    lines.extend(last_change(&host, &mut fields));
    lines.extend(drift);
    report.add_fields(&fields);
    how_to_decide(&host).inspect(|next| report.warn(next));
    if !report.is_json() {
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
        true if restart_is_awaited => Err(words::no_verdict_before_restart(&host).into()),
        true if !verdict.link.is_healthy()
            && let Some(next) = how_to_decide(&host) =>
        {
            Err(words::not_joined(&verdict, &host).hint(next).into())
        }
        true if !verdict.link.is_healthy() => Err(words::not_joined(&verdict, &host).into()),
        false if !host.state(Daemon::Master).running => not_up(
            "no minion is installed here, and no master has been found running",
            "run the install's command again",
        ),
        false if wait.is_some() => not_up("there is no minion here for a master to accept", "leave --wait out"),
        _ => Ok(()),
    }
}

fn daemons(host: &Host, fields: &mut Fields) -> Lines {
    let (mut lines, mut outdated) = (Lines::new(), Vec::new());
    for daemon in Daemon::ALL.into_iter().filter(|daemon| host.is_set_up(*daemon)) {
        let state = host.state(daemon);
        let word = match (state.running, state.masked) {
            (true, _) => "running",
            (false, true) => "masked",
            (false, false) => "stopped",
        };
        lines.push((daemon.program(), format!("{word}{}", if state.enabled { ", starts at boot" } else { "" })));
        fields.daemons.insert(
            daemon.name().into(),
            json!({"running": state.running, "enabled": state.enabled, "masked": state.masked}),
        );
        outdated.extend(host.needs_restart(daemon).then_some(daemon));
    }
    fields.restart_needed = !outdated.is_empty();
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

fn identity(host: &Host, has_minion: bool, id_is_known: bool, fields: &mut Fields) -> Lines {
    let id = host.minion_id().filter(|_| has_minion && id_is_known);
    let fingerprint = link::fingerprint(host).filter(|_| has_minion);
    let whole = if has_minion { link::whole_fingerprints(host) } else { Vec::new() };
    let master_finger = link::master_finger(host).filter(|_| host.is_set_up(Daemon::Master));
    fields.id = id.clone();
    fields.fingerprint = fingerprint.clone();
    fields.whole_fingerprint = whole.first().map(|(print, _)| print.clone());
    fields.master_finger = master_finger.clone();

    let mut lines = Lines::from_iter(has_minion.then(|| ("id", id.unwrap_or_else(|| "unknown".into()))));
    lines.extend(fingerprint.map(|print| ("fingerprint", print)));
    lines.extend(whole.into_iter().map(|(print, when)| ("", format!("{print} (by the salt-key of Salt 3008{when})"))));
    lines.extend(master_finger.map(|print| ("master_finger", format!("{print} (for --master-finger on a minion)"))));
    lines
}

fn links(host: &Host, verdict: &Verdict, fields: &mut Fields) -> Lines {
    fields.masters = verdict.links.iter().map(|(master, _)| master.clone()).collect();
    fields.link = verdict.link.name();
    fields.links = words::links_as_json(verdict);
    let mut sentences = words::describe(verdict, host).into_iter().map(|(state, _)| state);
    let first = sentences.next().map(|state| ("link", format!("{}. {state}", verdict.link.name())));
    first.into_iter().chain(sentences.map(|state| ("", state))).collect()
}

fn drift(host: &Host, fields: &mut Fields) -> Lines {
    let drift = host.drift();
    let as_json = drift.iter().map(|(path, drift)| json!({"path": path, "change": drift.name()}));
    fields.drift = as_json.collect();
    drift.iter().map(|(path, drift)| ("drift", format!("{} was {}", path.display(), drift.name()))).collect()
}

fn last_change(host: &Host, fields: &mut Fields) -> Lines {
    fields.last_change = host.last_change.as_ref().map(ChangeFields::of);
    let Some(ChangeFields { id, summary, outcome, cause, time }) = &fields.last_change else { return Lines::new() };
    let mut lines = vec![("last change", format!("{id} {outcome} at {time}: {summary}"))];
    lines.extend(cause.iter().flat_map(|cause| cause.lines()).map(|line| ("", line.into())));
    lines
}
