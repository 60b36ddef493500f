//! The main job: configure, install, start, and say how it went.

use anyhow::Result;
use serde_json::{Value, json};

use super::{locate, print_plan, request, require_root};
use crate::apply::lock::Lock;
use crate::apply::run::{Run, scratch_in};
use crate::cli::flags::{Common, Install};
use crate::cli::inputs;
use crate::cli::request::as_json;
use crate::host::link::{self, Link};
use crate::host::{Host, System};
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::step;
use crate::os::{files, signals};
use crate::plan::Finish;
use crate::plan::forecast::Forecast;
use crate::plan::order::{self, Performer};
use crate::report::{Report, closing, quickstart};

pub fn run(flags: Install, common: &Common, report: &mut Report) -> Result<()> {
    set_empty_result(report);
    let mut request = request(flags, common, report)?;
    inputs::download(&mut request, common.dry_run, report)?;
    carry_out(request, common, report)
}

/// The fields that a run's JSON has even if it fails at once.
pub fn set_empty_result(report: &mut Report) {
    report.set("changed", false);
    ["salt_version", "id", "link"].into_iter().for_each(|field| report.set(field, Value::Null));
}

pub fn carry_out(request: Request, common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    let forecast =
        |host: &Host, scratch: &_| Forecast::of(host, |performer| order::install(&request, scratch, performer));
    if common.dry_run {
        let forecast = forecast(&observe(&request, &system, &layout)?, &layout.scratch())?;
        report.set("request", as_json(&request));
        print_plan(&forecast, common, report);
        return Ok(());
    }

    require_root(&layout)?;
    if !layout.is_system() && !files::exists(&layout.lock()) {
        // The lock would make the prefix's folder, which a refusal must not leave behind.
        forecast(&observe(&request, &system, &layout)?, &layout.scratch())?;
    }
    signals::watch()?;
    let lock = Lock::acquire(&layout.lock(), report)?;
    let in_tmp_dir = request.tmp_dir.as_deref().map(scratch_in).transpose()?;
    let scratch = in_tmp_dir.as_ref().map_or(layout.scratch(), |folder| folder.path().into());
    let host = observe(&request, &system, &layout)?;
    let total = step::count(&forecast(&host, &scratch)?.steps);
    report.begin(&title(&request, &host), total);

    let mut run = Run::new(&request, host, &scratch, Some(lock), report);
    let mut outcome = order::install(&request, &scratch, &mut run);
    if outcome.is_err() && request.master_finger.is_some() && link::translated_finger(&run.host).is_some() {
        // Only now, with the master's key at hand, can we give the minion the fingerprint in the form that it wants.
        outcome = run.look_again(None).and_then(|()| order::install(&request, &scratch, &mut run));
    }
    run.report.set("changed", run.changed);
    let [minion, master] = [Daemon::Minion, Daemon::Master].map(|daemon| run.host.settings(daemon).to_json());
    run.report.set("settings", json!({"minion": minion, "master": master}));
    let outcome = outcome.and_then(|finish| say_how_it_stands(&mut run, &finish));
    run.close(outcome)?;
    report.say(if request.config_only { "Salt configured!" } else { "Salt installed!" });
    Ok(())
}

fn observe(request: &Request, system: &System, layout: &Layout) -> Result<Host> {
    let mut host = Host::observe(system, layout)?;
    let brings_whole_files =
        request.config_inputs.is_some() || request.minion_config.is_some() || request.master_config.is_some();
    if brings_whole_files && !request.force {
        host.find_unedited_files()?;
    }
    Ok(host)
}

fn title(request: &Request, host: &Host) -> String {
    let version = request.version.as_ref().map(|wanted| format!(" {wanted}")).unwrap_or_default();
    let what = match request {
        _ if request.config_only => "Configuring Salt".into(),
        _ if request.keep_roles && version.is_empty() => "Upgrading Salt".into(),
        _ if request.keep_roles => format!("Moving to Salt{version}"),
        _ => format!("Installing Salt{version}"),
    };
    format!("{what} on {} ({})", host.system.name, host.system.arch)
}

fn say_how_it_stands(run: &mut Run, finish: &Finish) -> Result<()> {
    let Run { request, host, report, verdict, changed, .. } = run;
    closing::say_what_runs(host, finish, verdict.as_ref(), *changed, report);
    let Some(verdict) = verdict.as_ref().filter(|_| host.salt.is_some() && !finish.restart_put_off) else {
        return Ok(());
    };
    for (state, next) in closing::describe(verdict, host) {
        report.say(&state);
        next.inspect(|next| report.say(&format!("Next, {next}")));
    }
    if request.quickstart && verdict.link == Link::Accepted {
        quickstart::show_how_to_use(host, *changed, report)?;
    }
    Ok(())
}
