//! One file for each thing that the program can be asked to do. Each reads as observe, plan, apply, report.

mod bundle;
mod completions;
mod detect;
mod install;
mod launcher;
mod revert;
mod seal;
mod status;
mod token;
mod uninstall;
mod upgrade;
mod watch;

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::flags::{Cli, Common, Install, Task};
use super::{values, variables};
use crate::base::problem::refusal;
use crate::host::System;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::step::{self, Step};
use crate::os::{accounts, files};
use crate::plan::forecast::Forecast;
use crate::report::Report;

pub fn run(cli: Cli, report: &mut Report) -> Result<()> {
    let Cli { task, install, common, .. } = cli;
    if task.is_some() && install != Install::default() {
        return Err(refusal(
            "options of an install stand before a command",
            "put the command first, such as `minion-bootstrap bundle -o FILE -M`",
        ));
    }
    let hypothetical =
        matches!(task, Some(Task::Detect)) || (common.dry_run && !matches!(task, Some(Task::Status { .. })));
    if common.os_release.is_some() && !hypothetical {
        return Err(refusal(
            "--os-release describes another system, so nothing can be done to this one",
            "add --dry-run, or use `detect`",
        ));
    }
    if common.dry_run
        && locate(&common).is_ok_and(|(system, layout)| system.real && files::is_hidden(&layout.receipt()))
    {
        report.warn("earlier runs and most of Salt's files are hidden from this user; as root, the plan may differ");
    }
    common.after_job.map_or(Ok(()), watch::wait_for_job)?;
    match task {
        None => install::run(install, &common, report),
        Some(Task::Detect) => detect::run(&common, report),
        Some(Task::Status { wait }) => {
            status::run(wait.map(|seconds| Duration::from_secs(seconds.into())), &common, report)
        }
        Some(Task::Upgrade(flags)) => upgrade::run(*flags, &common, report),
        Some(Task::Revert) => revert::run(&common, report),
        Some(Task::Seal) => seal::run(&common, report),
        Some(Task::Watch) => watch::run(&common, report),
        Some(Task::Uninstall { purge }) => uninstall::run(purge, &common, report),
        Some(Task::Bundle { output, install }) => bundle::run(&output, *install, &common, report),
        Some(Task::Token(task)) => token::run(task, &common, report),
        Some(_) if common.json => Err(refusal("this command prints a file, not JSON", "leave --json out")),
        Some(Task::Launcher(flags)) => launcher::run(&flags, report),
        Some(Task::Completions { target }) => Ok(std::io::stdout().write_all(&completions::render(target)?)?),
    }
}

fn request(flags: Install, common: &Common, report: &mut Report) -> Result<Request> {
    let request = super::request::from_flags(flags, common)?;
    let proxies = request.network.variables().into_iter().map(|(_, proxy)| proxy);
    for url in proxies.chain(request.pip_index.clone()).chain(request.git.url.clone()) {
        report.secrets.add_password_of(&url);
    }
    request.mirror.iter().flat_map(|mirror| &mirror.login).for_each(|login| report.secrets.add(&login.password));
    request.notices.iter().for_each(|notice| report.warn(notice));
    Ok(request)
}

fn locate(common: &Common) -> Result<(System, Layout)> {
    let system = System::detect(common.os_release.as_deref())?;
    let prefix = common.prefix.as_deref().map(|prefix| values::absolute(prefix, "--prefix")).transpose()?;
    if prefix
        .as_ref()
        .is_some_and(|prefix| prefix.parent().is_none() || (files::exists(prefix) && !files::leads_to_folder(prefix)))
    {
        return Err(refusal("--prefix is a file, or the root folder", "give a folder for Salt alone, such as ./salt"));
    }
    let config = variables::path("BS_SALT_ETC_DIR").filter(|_| prefix.is_none());
    let config = config.map(|folder| values::absolute(&folder, "BS_SALT_ETC_DIR")).transpose()?;
    if system.distro.fixed_places && (prefix.is_some() || config.is_some()) {
        let message = format!(
            "Salt's service on {} has one place, which --prefix and BS_SALT_ETC_DIR cannot move",
            system.distro.name
        );
        return Err(refusal(message, "leave them out; --dry-run shows what a run would do"));
    }
    let layout = Layout::with_places(system.distro, system.places.clone(), prefix.as_deref(), config.as_deref());
    Ok((system, layout))
}

fn require_root(layout: &Layout) -> Result<()> {
    if !layout.is_system() || accounts::we_are_root() {
        return Ok(());
    }
    let (message, hint) = accounts::NEEDS_ROOT;
    Err(refusal(message, hint))
}

fn print_plan(forecast: &Forecast, common: &Common, report: &mut Report) {
    forecast.warnings.iter().for_each(|warning| report.warn(warning));
    let steps = &forecast.steps;
    let hide = |text: String| report.secrets.hide(&text);
    let describe = |step: &Step| {
        let actions: Vec<String> = step.actions.iter().map(|action| hide(action.to_string())).collect();
        json!({"phase": step.phase, "summary": hide(step.summary.clone()), "actions": actions})
    };
    let shown: Vec<_> = steps.iter().filter(|step| step.is_shown()).map(describe).collect();
    if !common.json {
        report.say(&if shown.is_empty() { "Nothing to do.".into() } else { step::render(steps, common.debug) });
    }
    let changes = report.look_at_files(steps, &forecast.before);
    report.show_files(changes);
    report.set("steps", shown);
    report.set("changed", steps.iter().any(Step::changes_host));
}
