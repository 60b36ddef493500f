//! The main job: configure, install, start, and say how it went.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::{locate, print_plan, request, require_root, upgrade};
use crate::apply::lock::Lock;
use crate::apply::run::{Run, scratch_in};
use crate::apply::{self, outcome};
use crate::cli::flags::{Common, Install};
use crate::cli::inputs;
use crate::cli::request::as_json;
use crate::host::link::{self, Link};
use crate::host::saved_state;
use crate::host::{Host, System};
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::request::{Kind, Request};
use crate::model::step;
use crate::os::Disk;
use crate::os::{files, signals};
use crate::plan::forecast::Forecast;
use crate::plan::going_back;
use crate::plan::order::{self, Performer};
use crate::plan::switch;
use crate::plan::{Finish, Situation, states};
use crate::report::{Report, closing, quickstart};

pub fn run(mut flags: Install, common: &Common, report: &mut Report) -> Result<()> {
    set_empty_result(report);
    let mut kept_source = None;
    if flags.from_file.version_alone.is_some() {
        let (system, layout) = locate(common)?;
        kept_source = upgrade::installed_kind(&Host::observe(&system, &layout)?);
    }
    if let Some(kind) = kept_source {
        flags.words = [kind.name().into()].into_iter().chain(flags.from_file.version_alone.take()).collect();
    }
    let mut request = request(flags, common, report)?;
    // With no type named, a run keeps the git repository of the one before.
    request.kind.take_if(|_| kept_source == Some(Kind::Git));
    inputs::download(&mut request, common.dry_run, report)?;
    carry_out(request, common, report)
}

/// The fields that a run's JSON has even if it fails at once.
pub fn set_empty_result(report: &mut Report) {
    report.set("changed", false);
    ["salt_version", "id", "link"].into_iter().for_each(|field| report.set(field, Value::Null));
}

pub fn carry_out(mut request: Request, common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    if request.switch_source {
        switch::keep_roles(&mut request, &Host::observe(&system, &layout)?);
    }
    if common.dry_run {
        let host = observe(&request, &system, &layout)?;
        report.set("request", as_json(&request));
        print_plan(&forecast(&request, &host, &layout.scratch())?, common, report);
        return Ok(());
    }

    require_root(&layout)?;
    // The lock would make a prefix's folder, which a refusal must not leave behind. And a watcher holds the lock for
    // as long as its change is undecided, so a second change has to be refused before it.
    let is_undecided = saved_state::read(&Disk::new(true), &layout)?.is_some_and(|state| state.is_undecided());
    if is_undecided || (!layout.is_system() && !files::exists(&layout.lock())) {
        forecast(&request, &observe(&request, &system, &layout)?, &layout.scratch())?;
    }
    signals::watch()?;
    let lock = Lock::acquire(&layout, report)?;
    let host = observe(&request, &system, &layout)?;
    if let Some(state) = host.undecided_change() {
        // This run carries that change on: under its guard, and without making a second new key.
        request.or_revert =
            request.or_revert.or(state.or_revert().map(Duration::from_secs).filter(|_| !request.no_start));
        request.new_key &= !state.applied;
    }
    let title = title(&request, &host);
    if !run_locked(&request, host, lock, &title, report)?.run_put_off {
        report.say(if request.config_only { "Salt configured!" } else { "Salt installed!" });
    }
    Ok(())
}

/// Also the watcher's way to finish a change.
pub fn run_locked(request: &Request, host: Host, lock: Lock, title: &str, report: &mut Report) -> Result<Finish> {
    let in_tmp_dir = request.tmp_dir.as_deref().map(scratch_in).transpose()?;
    let scratch = in_tmp_dir.as_ref().map_or(host.layout.scratch(), |folder| folder.path().into());
    report.begin(title, step::count(&forecast(request, &host, &scratch)?.steps));

    let state = (host.has_a_state_to_save() || request.config_only).then(|| host.state_to_save());
    let mut run = Run::new(request, host, &scratch, Some(lock), report);
    state.into_iter().for_each(|state| run.save_into(state));
    let mut outcome = order::install(request, &scratch, &mut run);
    if outcome.is_err() && request.master_finger.is_some() && link::translated_finger(&run.host).is_some() {
        // Only now, with the master's key at hand, can we give the minion the fingerprint in the form that it wants.
        let mut again = Request { daemons: [Daemon::Minion].into(), ..Request::for_restarts() };
        (again.master_finger, again.wait, again.or_revert) =
            (request.master_finger.clone(), request.wait, request.or_revert);
        let request = if request.new_key { &again } else { request };
        outcome = run.look_again(None).and_then(|()| order::install(request, &scratch, &mut run));
    }
    // A watcher is told to stop when the host shuts down. It goes on after the boot.
    let is_paused = request.is_watcher && signals::has_come();
    let outcome = outcome.map_err(|error| if is_paused { error } else { outcome::after_failure(&mut run, error) });
    run.report.set("changed", run.changed);
    run.report.set("last_change", closing::last_change_as_json(run.saved_state()));
    let [minion, master] = [Daemon::Minion, Daemon::Master].map(|daemon| run.host.settings(daemon).to_json());
    run.report.set("settings", json!({"minion": minion, "master": master}));
    let outcome = outcome.and_then(|finish| say_how_it_stands(&mut run, request, &finish).map(|()| finish));
    let host = run.host.clone();
    let finish = run.close(outcome)?;
    if !finish.run_put_off {
        apply::states::run(&Situation::new(request, &host, &scratch), report)?;
    }
    Ok(finish)
}

fn forecast(request: &Request, host: &Host, scratch: &Path) -> Result<Forecast> {
    let forecast = Forecast::of(host, |performer| {
        order::install(request, scratch, performer)?;
        performer.perform(&states::apply(&Situation::new(request, performer.host(), scratch))?)
    })?;
    going_back::refuse_second_change(host, request, &forecast.steps)?;
    Ok(forecast)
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

fn say_how_it_stands(run: &mut Run, request: &Request, finish: &Finish) -> Result<()> {
    let Run { host, report, verdict, changed, .. } = run;
    if finish.run_put_off {
        closing::say_run_is_put_off(host, report);
        return request.wait.map_or(Ok(()), |_| Err(closing::no_verdict_before_restart(host).into()));
    }
    closing::say_what_runs(host, finish, verdict.as_ref(), *changed, report);
    let Some(verdict) = verdict.as_ref().filter(|_| host.salt.is_some() && !finish.restart_put_off) else {
        return Ok(());
    };
    closing::say_links(closing::describe(verdict, host), report);
    if request.quickstart && verdict.link == Link::Accepted {
        quickstart::show_how_to_use(host, *changed, report)?;
    }
    Ok(())
}
