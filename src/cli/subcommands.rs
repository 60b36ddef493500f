//! Hands each subcommand, parsed, to its feature.
//!
//! To add one: a variant of `Task` in `flags.rs`, an arm in `run`, and a folder whose `run` gives the engine its
//! `engine::Task`. `seal/task.rs` is a short example.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::flags::{Cli, Common, Configuration, Install, Task};
use super::{completions, detect, request, rollout, token, values, variables};
use crate::base::problem::refusal;
use crate::bundle;
use crate::change::revert::{self, Revert};
use crate::change::{after_job, confirm, watch};
use crate::engine::Target;
use crate::host::System;
use crate::install;
use crate::launcher;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::os::files;
use crate::report::Report;
use crate::seal;
use crate::status;
use crate::uninstall;

pub fn run(cli: Cli, parse: rollout::Parser, report: &mut Report) -> Result<()> {
    let Cli { task, install, common, .. } = cli;
    refuse_misplaced_options(task.as_ref(), &install, &common)?;
    let target = || locate(&common);
    if common.dry_run && target().is_ok_and(|target| target.system.real && files::is_hidden(&target.layout.receipt())) {
        report.warn("earlier runs and most of Salt's files are hidden from this user; as root, the plan may differ");
    }
    common.after_job.map_or(Ok(()), after_job::wait_for_process)?;
    let observe = || target()?.observe();
    match task {
        None => run_install(&common, report, |report| request::of_install(install, &common, observe, report)),
        Some(Task::Upgrade(flags)) => run_install(&common, report, |report| {
            if !common.dry_run {
                target()?.require_root()?;
            }
            request::of_upgrade(*flags, &common, &observe()?, report)
        }),
        Some(Task::Detect) => detect::run(&target()?.system, report),
        Some(Task::Status(options)) => status::run(&options, &target()?, report),
        Some(Task::Revert { change }) => revert::run(&Revert { id: change }, &target()?, report),
        Some(Task::Confirm { change }) => confirm::run(&change, &target()?, report),
        Some(Task::Rollout(options)) => rollout::run(&options, &common, parse, &target()?, report),
        Some(Task::Seal) => seal::run(&target()?, report),
        Some(Task::Watch) => watch::run(&target()?),
        Some(Task::Uninstall(options)) => uninstall::run(&options, &target()?, report),
        Some(Task::Bundle { output, mut install }) => {
            if std::mem::take(&mut install.configuration) != Configuration::default() {
                report.warn("a bundle holds no configuration and no key; give those options with --bundle");
            }
            let request = request::of_bundle(*install, &common, report)?;
            show_request(&request, &common, report);
            bundle::run(&request, &values::absolute(&output, "-o")?, &target()?, report)
        }
        Some(Task::Token(task)) => token::run(task, &target()?, report),
        Some(_) if common.json => Err(refusal("this command prints a file, not JSON", "leave --json out")),
        Some(Task::Launcher(flags)) => launcher::run(&super::launcher::from_flags(flags)?, report),
        Some(Task::Completions { target }) => Ok(std::io::stdout().write_all(&completions::render(target)?)?),
    }
}

fn run_install(common: &Common, report: &mut Report, parse: impl FnOnce(&mut Report) -> Result<Request>) -> Result<()> {
    // A run's JSON has its fields even if it is refused at once.
    report.set_changed(false);
    report.add_fields(&install::Outcome::default());
    let request = parse(report)?;
    show_request(&request, common, report);
    install::run(&request, &locate(common)?, report)
}

fn show_request(request: &Request, common: &Common, report: &mut Report) {
    request.notices.iter().for_each(|notice| report.warn(notice));
    if common.dry_run {
        report.add_fields(&json!({"request": request::as_json(request)}));
    }
}

fn refuse_misplaced_options(task: Option<&Task>, install: &Install, common: &Common) -> Result<()> {
    if task.is_some() && *install != Install::default() {
        return Err(refusal(
            "options of an install stand before a command",
            "put the command first, such as `minion-bootstrap bundle -o FILE -M`",
        ));
    }
    let hypothetical = matches!(task, Some(Task::Detect)) || (common.dry_run && !matches!(task, Some(Task::Status(_))));
    if common.os_release.is_some() && !hypothetical {
        return Err(refusal(
            "--os-release describes another system, so nothing can be done to this one",
            "add --dry-run, or use `detect`",
        ));
    }
    Ok(())
}

fn locate(common: &Common) -> Result<Target> {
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
    Ok(Target { system, layout, is_dry_run: common.dry_run })
}
