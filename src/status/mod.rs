//! `status`: what is installed, what runs, and how the minion stands with its masters. It changes nothing.

mod fields;
mod text;

use std::time::Duration;

use anyhow::Result;

use self::fields::Fields;
use crate::base::problem::{Problem, Status, refusal};
use crate::change::watch;
use crate::change::words::how_to_decide;
use crate::configure::advice;
use crate::daemons::words;
use crate::engine::Target;
use crate::host::link::{Cause, Link, LinkProbe, Verdict};
use crate::host::{Host, readiness};
use crate::model::daemon::Daemon;
use crate::os::clock::{self, Stopwatch};
use crate::os::files;
use crate::report::Report;

const LOOK_LIMIT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Options {
    /// Wait until a master has accepted the minion, and the minion works [default: 300]
    #[arg(long, value_name = "SECS", num_args = 0..=1, require_equals = true, default_missing_value = "300")]
    wait: Option<u32>,
    /// Print one line
    #[arg(long)]
    short: bool,
}

pub fn run(options: &Options, target: &Target, report: &mut Report) -> Result<()> {
    if options.short && report.is_json() {
        return Err(refusal("--short and --json are two forms of one answer", "leave one of them out"));
    }
    let wait = options.wait.map(|seconds| Duration::from_secs(seconds.into()));
    target.require_root()?;
    watch::revive(target, report).unwrap_or_else(|error| report.warn(&format!("{error:#}")));
    let mut host = target.observe()?;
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
    advice::faulty_settings(&host, &host.disk).iter().for_each(|warning| report.warn(warning));

    let restart_is_awaited = wait.is_some() && host.salt_job.is_some() && host.needs_restart(Daemon::Minion);
    let limit = if restart_is_awaited { None } else { wait };
    let verdict = if has_minion { Some(judge_minion(&mut host, limit, target)?) } else { None };
    if wait.is_some() && verdict.as_ref().is_some_and(|verdict| verdict.link == Link::Accepted) {
        // The minion has only just cached its master's key, and a power cut would leave that file empty.
        files::sync_file_systems(&[host.settings(Daemon::Minion).pki()])?;
    }
    host = catch_up(host, verdict.as_ref(), target)?;
    // A stopped minion has no id at all while Salt cannot load its configuration.
    let id_is_known = answers.is_ok() || host.state(Daemon::Minion).running;
    let fields = Fields::of(&host, verdict.as_ref(), id_is_known);
    host.disk.check()?;

    report.add_fields(&fields);
    verdict.iter().for_each(|verdict| words::warn_of_doubts(verdict, &host, report));
    how_to_decide(&host).inspect(|next| report.warn(next));
    if options.short {
        report.say(&text::one_line(&fields, verdict.is_some()));
    } else if !report.is_json() {
        text::table(&fields, verdict.as_ref(), &host).iter().for_each(|line| report.say(line));
    }
    if host.receipt.unfinished && host.unfinished_change().is_none() {
        report.warn("an install was cut off; the same command finishes it");
    }
    if restart_is_awaited {
        return Err(words::no_verdict_before_restart(&host).into());
    }
    problem(&host, verdict.as_ref(), wait.is_some()).map_or(Ok(()), |problem| Err(problem.into()))
}

fn judge_minion(host: &mut Host, wait: Option<Duration>, target: &Target) -> Result<Verdict> {
    let Some(limit) = wait else {
        let mut probe = LinkProbe::new(host);
        let verdict = probe.look_briefly(LOOK_LIMIT)?;
        return probe.check(verdict);
    };
    let start = Stopwatch::start();
    loop {
        let time_left = limit.saturating_sub(start.elapsed());
        let verdict = LinkProbe::new(host).wait_until_checked(time_left, false, LinkProbe::wait)?;
        let has_ended = verdict.link == Link::Stopped || verdict.cause() == Some(&Cause::Died);
        // A restart, such as a watcher's, is no reason to stop waiting.
        if !has_ended || start.elapsed() > limit || !host.state_now(&host.service(Daemon::Minion))?.needs_stop() {
            return Ok(verdict);
        }
        clock::sleep(Duration::from_secs(1))?;
        *host = observe_again(host, target)?;
    }
}

/// The verdict has taken time, and the rest must tell of the same moment.
fn catch_up(host: Host, verdict: Option<&Verdict>, target: &Target) -> Result<Host> {
    let is_outdated = match verdict {
        Some(Verdict { link, .. }) => (*link == Link::Stopped) == host.state(Daemon::Minion).running,
        // A master that is restarted in a loop looks well for a moment each time.
        None => {
            let master = host.service(Daemon::Master);
            host.has_just_started(Daemon::Master) && readiness::wait_until_up(&host, &master).is_err()
        }
    };
    if !is_outdated {
        return Ok(host);
    }
    let mut now = observe_again(&host, target)?;
    if verdict.is_none() {
        now.states.entry(Daemon::Master).or_default().running = false;
    }
    Ok(now)
}

fn observe_again(host: &Host, target: &Target) -> Result<Host> {
    let mut now = target.observe()?;
    now.receipt.answers = host.receipt.answers.clone();
    Ok(now)
}

/// Why the exit status is not 0.
fn problem(host: &Host, verdict: Option<&Verdict>, has_waited: bool) -> Option<Problem> {
    let not_up = |message: &str, hint: &str| Some(Problem::new(Status::NotJoined, message).hint(hint));
    match verdict {
        _ if host.salt.is_none() => {
            let arguments = if host.layout.is_system() { "-A MASTER" } else { "-A MASTER pip" };
            not_up("Salt is not installed", &format!("install it with `{}`", host.layout.own_command(arguments)))
        }
        Some(verdict) if verdict.link.is_healthy() => None,
        Some(verdict) => {
            let problem = words::not_joined(verdict, host);
            Some(Problem { hint: how_to_decide(host).or(problem.hint), ..problem })
        }
        None if !host.state(Daemon::Master).running => not_up(
            "no minion is installed here, and no master has been found running",
            "run the install's command again",
        ),
        None if has_waited => not_up("there is no minion here for a master to accept", "leave --wait out"),
        None => None,
    }
}
