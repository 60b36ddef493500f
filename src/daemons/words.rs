//! The words for what runs, how the minion stands with its masters, and what to do next.

use serde_json::{Value, json};

use super::control::Restarts;
use crate::base::problem::{Problem, Status, refusal};
use crate::base::shell::quote;
use crate::base::text::listing;
use crate::host::link::{self, Cause, Check, Link, Verdict};
use crate::host::{Host, readiness};
use crate::model::daemon::Daemon;
use crate::os::processes;
use crate::report::Report;
use crate::salt::keys::WHOLE_FILE_VERSIONS;
use crate::salt::{Settings, log};

const PROTOCOL_HINT: &str = "upgrade the minion, or set `minimum_auth_version: 2` on the master";

/// One sentence for each state that a master is in, the best first, each with the next step if there is one.
pub fn describe(verdict: &Verdict, host: &Host) -> Vec<(String, Option<String>)> {
    if verdict.link == Link::Stopped && host.is_sealed() {
        let next = format!("on each clone, run `{}`", host.layout.own_command("-C -i NAME"));
        return vec![("The minion is not running, because this host is sealed".into(), Some(next))];
    }
    let mut groups = vec![(&verdict.link, Vec::new())];
    for (master, link) in &verdict.links {
        match groups.iter_mut().find(|(known, _)| *known == link) {
            Some((_, masters)) => masters.push(master.as_str()),
            None => groups.push((link, vec![master.as_str()])),
        }
    }
    let mut sentences: Vec<_> = groups.iter().map(|(link, masters)| describe_one(link, masters, host)).collect();
    if let Some(cause) = verdict.cause() {
        let (what, next) = describe_cause(cause, host);
        sentences[0] = (format!("The minion is connected, and fails its check: {what}"), Some(next));
    }
    if verdict.log_error.as_deref().is_some_and(log::is_refused_protocol) {
        sentences[0].1 = Some(format!("the master refuses this minion's older protocol: {PROTOCOL_HINT}"));
    }
    let is_unexplained = matches!(verdict.link, Link::Untrusted(_) | Link::Broken(_) | Link::Stopped | Link::Unknown);
    if is_unexplained && let Some(file) = link::empty_key_files(host, Daemon::Minion).first() {
        let state = format!("The minion cannot sign in, because its key file {} is empty", file.display());
        sentences[0] = (state, Some(format!("remove that file, then run `{}`", host.layout.own_command("-C"))));
    }
    sentences[0].0.extend(verdict.log_error.iter().map(|error| format!(". The last error in its log is: {error}")));
    sentences
}

/// What is wrong, and what to do.
fn describe_cause(cause: &Cause, host: &Host) -> (String, String) {
    let see_log = format!("see {}", host.log_of(Daemon::Minion).display());
    match cause {
        Cause::Died => ("its process ended meanwhile".into(), format!("{see_log} and correct the configuration")),
        Cause::Port(failure) => (failure.clone(), "open that port".into()),
        Cause::Disk { folder, error } => (
            format!("it cannot write to {folder}: {error}"),
            format!("free some space on the disk that holds {folder}, or make it writable"),
        ),
        Cause::Protocol => ("the master refuses its older protocol".into(), PROTOCOL_HINT.into()),
        Cause::Setting(setting) => (
            format!("it cannot run the master's jobs, because {setting}"),
            format!("correct that value, then run `{}`", host.layout.own_command("-C")),
        ),
        Cause::Error(Some(error)) => (format!("a job that needs the master failed: {error}"), see_log),
        Cause::Error(None) => ("a job that needs the master failed".into(), see_log),
        Cause::Timeout(limit) => (
            format!("a job that needs the master had no answer in {} seconds", limit.as_secs()),
            format!("check that the master is working, and {see_log}"),
        ),
        Cause::NoProof(why) => {
            (format!("no job could be given to it, because {why}"), format!("{see_log}, or add --unguarded"))
        }
    }
}

/// For what the verdict itself does not show.
pub fn warn_of_doubts(verdict: &Verdict, host: &Host, report: &mut Report) {
    if let Check::Obstructed(why) = &verdict.check {
        report.warn(&format!("the minion could not be checked, because {why}"));
    }
    for daemon in [Daemon::Master, Daemon::Minion].into_iter().filter(|daemon| host.is_set_up(*daemon)) {
        for file in link::empty_key_files(host, daemon) {
            report.warn(&format!("the key file {} is empty", file.display()));
        }
    }
}

pub fn say_links(verdict: &Verdict, host: &Host, report: &mut Report) {
    for (state, next) in describe(verdict, host) {
        report.say(&state);
        next.inspect(|next| report.say(&format!("Next, {next}")));
    }
}

fn describe_one(link: &Link, masters: &[&str], host: &Host) -> (String, Option<String>) {
    let masters = if masters.is_empty() { "a master".into() } else { listing(masters) };
    let id = quote(&host.minion_id().unwrap_or_else(|| "ID".into()));
    let salt_key = host.layout.command_name("salt-key");
    let own_command = |arguments: &str| host.layout.own_command(arguments);
    let log = host.log_of(Daemon::Minion);
    let (state, next) = match link {
        Link::Accepted => return (format!("The key is accepted: the minion has joined {masters}"), None),
        Link::Masterless => return ("The minion is masterless; apply states with salt-call --local".into(), None),
        Link::Pending => (
            format!("The key is pending on {masters}"),
            format!("on {masters}, compare the fingerprint that `{salt_key} -f {id}` shows, then: {salt_key} -a {id}"),
        ),
        Link::Rejected => (
            format!("The key was refused by {masters}: it is rejected, or denied because another key has this id"),
            format!(
                "on {masters}, see `{salt_key} -L`; if no other host has this id, clear it with `{salt_key} -d {id}`, \
                 and then run `{}` here",
                own_command("-C")
            ),
        ),
        Link::Denied => (
            format!("The key was denied by {masters}, which has another key for this id"),
            format!(
                "choose another id with -i, or clear this one with `{salt_key} -d {id}` and run `{}`",
                own_command("-C")
            ),
        ),
        Link::Untrusted(why) => (
            format!("The minion does not trust {masters}: the master's key {why}"),
            match link::translated_finger(host) {
                Some(wanted) => format!(
                    "it is the right key, but master_finger has the form that the salt-key of {WHOLE_FILE_VERSIONS} \
                     prints, which no minion takes: run `{}`",
                    own_command(&format!("-C --master-finger {wanted}"))
                ),
                None => format!(
                    "if it is the right master, run again with --master-finger and {}",
                    crate::salt::keys::WHERE_TO_FIND_FINGER
                ),
            },
        ),
        Link::Unreachable(cause) => (
            format!("The master cannot be reached: {cause}"),
            "check its address, and that its ports (4505 and 4506) are open; the minion keeps trying".into(),
        ),
        Link::Broken(error) => (
            format!("The minion has given up on {masters} after an error: {error}"),
            format!("see {} and correct the configuration, then run `{}`", log.display(), own_command("-C")),
        ),
        Link::Stopped if host.state(Daemon::Minion).masked => (
            "The minion is not running, and its service may not start".into(),
            format!(
                "run `{}`, and then `{}`",
                host.system.init.how_to_unmask(&host.service(Daemon::Minion)),
                own_command("-C")
            ),
        ),
        Link::Stopped if host.state(Daemon::Minion).restarting => (
            "The minion is not running: it is being stopped, or has ended and is about to be started again".into(),
            format!("if it does not come back and stay, see {}", log.display()),
        ),
        Link::Stopped if link::fingerprint(host).is_none() => (
            "The minion is not running".into(),
            format!(
                "start it with `{}`, or in an image leave that to each clone; its log is {}",
                own_command("-C"),
                log.display()
            ),
        ),
        Link::Stopped => (
            "The minion is not running".into(),
            format!("start it with `{}`; its log is {}", own_command("-C"), log.display()),
        ),
        Link::Unknown => (
            format!("The minion has had no answer from {masters} yet"),
            format!(
                "run `{}`, or see {}; if the key is pending, on {masters}: {salt_key} -a {id}",
                own_command("status --wait"),
                log.display()
            ),
        ),
    };
    (state, Some(next))
}

pub fn not_joined(verdict: &Verdict, host: &Host) -> Problem {
    let (states, next): (Vec<String>, Vec<Option<String>>) = describe(verdict, host).into_iter().unzip();
    let message = states.join("\n").replacen("The", "the", 1);
    Problem { message, hint: next.into_iter().flatten().next(), status: Status::NotJoined }
}

/// For `--wait` within a Salt job, whose minion cannot restart until the job has returned.
pub fn no_verdict_before_restart(host: &Host) -> Problem {
    let hint = format!("once this job has returned, run `{}` in a new one", host.layout.own_command("status --wait"));
    Problem::new(Status::NotJoined, "there is no verdict before the minion has restarted with its new configuration")
        .hint(hint)
}

pub fn runs_another_salt(version: &str, host: &Host) -> Problem {
    let service = host.service(Daemon::Minion).name;
    Problem::failed(format!("{service} was restarted, and runs Salt {version}, which is not the installed one"))
        .hint(format!("have the service {service} start {}", host.layout.command("salt-minion").display()))
}

pub fn supervisor_must_restart(host: &Host) -> Problem {
    let hint = format!("restart it in whatever runs it, then run `{}`", host.layout.own_command("status --wait"));
    Problem::new(
        Status::NotJoined,
        "the minion runs with its old configuration, and no init system is here to restart it",
    )
    .hint(hint)
}

pub fn masterless_cannot_wait(minion: &Settings) -> anyhow::Error {
    let key = if minion.text("master_type").as_deref() == Some("disable") { "master_type" } else { "file_client" };
    let message = format!(
        "--wait, --join and --or-revert need a master, and {} makes this minion masterless",
        minion.describe(key)
    );
    refusal(message, "leave that option out, or remove that setting")
}

pub fn links_as_json(verdict: &Verdict) -> Value {
    verdict.links.iter().map(|(master, link)| json!({"master": master, "link": link.name()})).collect()
}

/// The first of an install's last lines: what runs, as whom, and with which key.
pub fn say_what_runs(host: &Host, restarts: &Restarts, verdict: Option<&Verdict>, changed: bool, report: &mut Report) {
    let Some(version) = host.salt.as_ref().map(|salt| salt.plain_version()) else { return };
    let id = verdict.and_then(|_| host.minion_id());
    let as_id = id.as_ref().map(|id| format!(" as {id}")).unwrap_or_default();
    let took = format!("({}{})", report.elapsed(), if changed { "" } else { "; nothing had to change" });
    let mut running = restarts.running.clone();
    running.retain(|daemon| match host.processes.get(daemon) {
        Some(process) => processes::is_alive(process),
        None => readiness::is_running(host, &host.service(*daemon)).unwrap_or(false),
    });
    // A minion that still needs a restart does not run this version, or this configuration.
    let is_down = verdict.is_some_and(|verdict| {
        verdict.link == Link::Stopped || verdict.has_crashed() || verdict.other_version.is_some()
    });
    running.retain(|daemon| !((restarts.waits_for_job || is_down) && *daemon == Daemon::Minion));
    running.sort_by_key(|daemon| *daemon == Daemon::Minion);
    let names = listing(running.iter().map(|daemon| daemon.program()));
    let minion = host.settings(Daemon::Minion);
    // Until its first start, a minion that was given no id has only a guess, which an image's clones will not share.
    let has_id = minion.cached_id().is_some() || minion.written("id").is_some();
    report.say(&match running.len() {
        0 if !has_id => format!("Salt {version} is installed {took}"),
        0 => format!("Salt {version} is installed{as_id} {took}"),
        1 => format!("{names} {version} is running{as_id} {took}"),
        _ => format!("{names} {version} are running{as_id} {took}"),
    });
    let Some(verdict) = verdict else { return };
    if let Some(next_id) = minion.id().filter(|next| Some(next) != id.as_ref() && host.other_minion_folder().is_none())
    {
        report.say(&format!("The id becomes {next_id} when the minion restarts"));
    }
    if !link::has_fingerprint_to_compare(host, &verdict.link) {
        return;
    }
    if let Some(fingerprint) = link::fingerprint(host) {
        report.say(&format!("Key fingerprint: {fingerprint}"));
    }
    for (whole, when) in link::whole_fingerprints(host) {
        report.say(&format!("As the salt-key of {WHOLE_FILE_VERSIONS} prints it{when}: {whole}"));
    }
}
