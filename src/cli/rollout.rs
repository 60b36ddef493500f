//! The options of `rollout`. Its command line is parsed here first, so that bad input is refused before any job is sent.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ArgMatches;

use super::flags::{Cli, Common, Install, Task};
use super::request;
use super::settings::ForMinions;
use crate::base::hiding::Secrets;
use crate::base::problem::refusal;
use crate::base::shell::quote;
use crate::engine::Target;
use crate::model::daemon::Daemon;
use crate::model::guard;
use crate::model::request::Request;
use crate::os::random;
use crate::report::Report;
use crate::rollout::{self, BatchSize, Options, Order, Work};

/// Parses a whole command line, settings file and all.
pub type Parser = fn(&[OsString]) -> Result<(Cli, ArgMatches)>;

pub fn run(options: &Options, common: &Common, parse: Parser, target: &Target, report: &mut Report) -> Result<()> {
    refuse_secrets(&options.arguments)?;
    let words: Vec<OsString> =
        ["minion-bootstrap".into()].into_iter().chain(options.arguments.iter().map(OsString::from)).collect();
    let (cli, matches) = parse(&words)?;
    if cli.common.prefix.is_some() || cli.common.os_release.is_some() {
        return Err(refusal("--prefix and --os-release do not describe a fleet's minions", "leave them out"));
    }
    let is_dry_run = common.dry_run || cli.common.dry_run;
    let (work, named_id, request) = understand(cli, target, report)?;
    let id = match named_id.or(options.change_id.clone()) {
        Some(id) => guard::checked_id(&id)?,
        None => hex::encode(random::bytes::<4>()?),
    };
    let given = matches.subcommand().map_or(&matches, |(_, given)| given);
    let ForMinions { mut arguments, files, settings } = ForMinions::of(&options.arguments, given)?;
    arguments.push("--json".into());
    arguments.extend(
        [(is_dry_run, "--dry-run"), (common.diff, "--diff")]
            .into_iter()
            .filter(|(is_on, _)| *is_on && work != Work::Status)
            .map(|(_, flag)| flag.into()),
    );
    if request.is_some() {
        arguments.extend([format!("--await-confirm={}", options.timeout), format!("--change-id={id}")]);
    }
    let line = |arguments: &[String]| arguments.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    let start = format!("rollout {}{}", quote(&options.target), other_options(options));
    let order = Order {
        target: options.target.clone(),
        work,
        arguments,
        files,
        settings,
        series: request.as_ref().and_then(|request| request.version.as_ref()).map(|version| version.major()),
        applies_states: request.is_some_and(|request| request.apply.is_some()),
        is_dry_run,
        batch: batch_size(&options.batch)?,
        timeout: Duration::from_secs(options.timeout.into()),
        resume_command: format!(
            "{} --change-id {id} -- {}",
            target.layout.own_command(&start),
            line(&options.arguments)
        ),
        revert_command: format!("{} -- revert {id}", target.layout.own_command(&start)),
        id,
    };
    rollout::run(&order, &options.programs, target, report)
}

/// Returns the kind of work, the change that it names, and the request of an install.
fn understand(cli: Cli, target: &Target, report: &mut Report) -> Result<(Work, Option<String>, Option<Request>)> {
    let Cli { task, mut install, common, .. } = cli;
    let (work, request) = match task {
        Some(Task::Status(_)) => return Ok((Work::Status, None, None)),
        Some(Task::Revert { change: Some(id) }) => return Ok((Work::Revert, Some(id), None)),
        Some(Task::Revert { change: None }) => {
            return Err(refusal(
                "`revert` needs the rollout's id, so that it undoes nothing else",
                "write `revert ID`",
            ));
        }
        Some(Task::Upgrade(flags)) => (Work::Upgrade, request::of_upgrade_elsewhere(*flags, &common, report)?),
        Some(_) => {
            let message =
                "a rollout runs an install, -C, `upgrade`, `revert` or `status`, which the master can confirm";
            return Err(refusal(message, "send any other command with `salt` itself"));
        }
        None => {
            leave_out_what_the_file_says_of_joining(&mut install)?;
            let request = request::of_install(install, &common, || target.observe(), report)?;
            (if request.installs() { Work::Install } else { Work::Configure }, request)
        }
    };
    let sets_id = request.single_settings.get(&Daemon::Minion).is_some_and(|settings| settings.contains_key("id"));
    let obstacles = [
        (request.id.is_some() || sets_id || request.new_key, "a minion with another id or key"),
        (request.no_start, "a minion that -X or --no-enable keeps from restarting"),
        (!request.wants(Daemon::Minion) && work != Work::Upgrade, "a change that -N keeps from the minion"),
        (request.states.is_some() || request.pillar.is_some(), "a minion that --states or --pillar makes masterless"),
    ];
    if let Some((_, what)) = obstacles.into_iter().find(|(holds, _)| *holds) {
        return Err(refusal(format!("this master could not confirm {what}"), "leave that option out"));
    }
    if request.guard.is_some() || request.unguarded || request.wait.is_some() {
        return Err(refusal(
            "a rollout guards each change itself",
            "leave --or-revert, --await-confirm, --unguarded and --wait out",
        ));
    }
    Ok((work, request.change_id.clone(), Some(request)))
}

/// The file's keys for these are not sent either.
fn leave_out_what_the_file_says_of_joining(install: &mut Install) -> Result<()> {
    let is_from_file = |key: &str| install.from_file.lines.contains_key(key);
    if install.joining.join.take().is_some() && !is_from_file("join") {
        return Err(refusal("the minions of a rollout have joined already", "leave --join out"));
    }
    let daemons = &mut install.daemons;
    for (key, seconds) in [
        ("wait", &mut daemons.wait),
        ("or-revert", &mut daemons.or_revert),
        ("await-confirm", &mut daemons.await_confirm),
    ] {
        seconds.take_if(|_| is_from_file(key));
    }
    daemons.change_id.take_if(|_| is_from_file("change-id"));
    Ok(())
}

fn refuse_secrets(arguments: &[String]) -> Result<()> {
    // `-R user:password@host` has no scheme.
    let has_login =
        |word: &str| word.split_once('@').is_some_and(|(login, _)| login.contains(':') && !login.contains(['{', ' ']));
    if arguments.iter().any(|word| Secrets::default().hide(word) != *word || has_login(word)) {
        let hint = "put it in a settings file, which is encrypted for each minion";
        return Err(refusal("the arguments hold a token or a login, and Salt logs its jobs", hint));
    }
    Ok(())
}

fn other_options(options: &Options) -> String {
    let program = |path: &PathBuf| format!(" --program {}", quote(&path.to_string_lossy()));
    format!(
        " --batch {} --timeout {}{}",
        options.batch,
        options.timeout,
        options.programs.iter().map(program).collect::<String>()
    )
}

fn batch_size(given: &str) -> Result<BatchSize> {
    match (given.parse(), given.strip_suffix('%').map(str::parse)) {
        (Ok(count @ 1..), _) => Ok(BatchSize::Minions(count)),
        (_, Some(Ok(percent @ 1..=100))) => Ok(BatchSize::Percent(percent)),
        _ => Err(refusal(format!("--batch {given:?} is no number of minions"), "give one such as 5 or 10%")),
    }
}
