//! Defines, enables and starts the daemons: each once, and only when it is down or something that it reads changed.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Finish, Situation, quickstart};
use crate::base::problem::Problem;
use crate::base::text::listing;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::{Fact, Form};

/// `new_packages` are those that this install has added.
pub fn plan(situation: &Situation, new_packages: &BTreeSet<String>, finish: &mut Finish) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let wanted = wanted_daemons(situation, finish);
    let redefined = define(situation, finish);
    enable(situation, &wanted, new_packages, finish);

    let is_owed = |daemon: &Daemon| {
        redefined.contains(daemon)
            || host.owes_restart(*daemon)
            || (*daemon == Daemon::Minion && host.minion_gave_up && wanted.contains(daemon))
            || (wanted.contains(daemon) && host.needs_restart(*daemon))
    };
    let is_running = |daemon: &Daemon| host.state(*daemon).running;
    let must_come_back = |daemon: &Daemon| {
        let was_running = host.receipt.owed_restarts.get(daemon).is_some_and(|owed| owed.was_running);
        is_owed(daemon) && (was_running || is_running(daemon)) && host.has(*daemon) && !host.state(*daemon).masked
    };
    let up: Vec<Daemon> =
        Daemon::ALL.into_iter().filter(|daemon| wanted.contains(daemon) || must_come_back(daemon)).collect();
    let mut due: Vec<Daemon> = up.iter().copied().filter(|daemon| !is_running(daemon) || is_owed(daemon)).collect();

    if request.no_start || !host.system.booted {
        finish.warnings.extend(why_nothing_starts(situation, &due));
        due.retain(is_running);
    } else {
        start(situation, &mut due, finish)?;
        finish.running = up;
    }
    // From now on a new process of one of these daemons shows that someone has restarted it.
    let put_off = due.iter().filter_map(|daemon| Some(Fact::RestartPutOff(*daemon, host.processes.get(daemon)?.id)));
    let paid = Daemon::ALL.into_iter().filter(|daemon| !due.contains(daemon)).map(Fact::NothingOwed);
    let counted = host.receipt.packages_before.as_ref().map(|_| Fact::PackagesAdded(host.uncounted_packages()));
    finish.start.note(situation.new_facts(paid.chain(put_off).chain(counted)));
    Ok(())
}

/// The daemons asked for that can run. Says why, for each that cannot.
fn wanted_daemons(situation: &Situation, finish: &mut Finish) -> Vec<Daemon> {
    let Situation { request, host, .. } = situation;
    let has_api = ["rest_cherrypy", "rest_tornado", "rest_wsgi"]
        .iter()
        .any(|key| host.settings(Daemon::Api).setters(key).count() > 0);
    let mut wanted = Vec::from_iter(request.needed_daemons());
    wanted.retain(|daemon| {
        let service = host.service(*daemon);
        let name = &service.name;
        let obstacle = match daemon {
            _ if host.salt.is_none() => "Salt is not installed, so the files are written and nothing is started".into(),
            _ if !host.has(*daemon) => format!("{name} is not installed, so it is not started"),
            Daemon::Api if !has_api => format!(
                "{name} is installed, not started: the master's configuration has no rest_cherrypy or rest_tornado"
            ),
            Daemon::Proxy if service.proxy_id.is_none() => {
                format!(
                    "{name} is installed, not started: that needs systemd, and an `id` in {}",
                    host.layout.config.join("proxy").display()
                )
            }
            _ if host.state(*daemon).masked => {
                let message = format!("{name} is masked, so it was not started");
                if !request.no_start {
                    finish.unmet = Some(Problem::failed(message).hint(format!(
                        "run `{}` and then this command again, or add -X",
                        host.system.init.how_to_unmask(&service)
                    )));
                    return false;
                }
                message
            }
            _ => return true,
        };
        if !finish.warnings.contains(&obstacle) {
            finish.warnings.push(obstacle);
        }
        false
    });
    wanted
}

/// Returns the daemons whose definition changes.
fn define(situation: &Situation, finish: &mut Finish) -> Vec<Daemon> {
    let (host, init) = (situation.host, situation.host.system.init);
    let packaged = host.salt.as_ref().is_some_and(|salt| salt.form == Form::Packages);
    let mut redefined = Vec::new();
    for daemon in situation.request.needed_daemons().into_iter().filter(|daemon| host.has(*daemon)) {
        let (service, state) = (host.service(daemon), host.state(daemon));
        let package_defines = packaged && (state.defined || daemon == Daemon::Proxy);
        if package_defines || state.masked || (daemon == Daemon::Proxy && !init.runs_proxies()) {
            continue;
        }
        let mut writes = situation.pending(init.define(&service));
        if !state.defined {
            writes.extend(init.register(&service, &host.layout));
        }
        if !writes.is_empty() {
            let reload = if host.system.booted { init.reload() } else { Vec::new() };
            finish.start.add(
                format!("define the service {}", service.name),
                [vec![situation.note_restarts(&[daemon])], writes, reload].concat(),
            );
            redefined.push(daemon);
        }
    }
    redefined
}

fn enable(situation: &Situation, wanted: &[Daemon], new_packages: &BTreeSet<String>, finish: &mut Finish) {
    let Situation { request, host, .. } = situation;
    for daemon in Daemon::ALL {
        let (service, state) = (host.service(daemon), host.state(daemon));
        // Such as the master that salt-cloud's package needs: it enables itself, and no one asked for it.
        let names =
            host.salt.as_ref().and_then(|salt| salt.names).map(|names| names.of(daemon.name())).unwrap_or_default();
        let came_along = names.iter().any(|name| new_packages.contains(name) && !request.packages.contains(name));
        let (verb, actions) = match wanted.contains(&daemon) {
            true if request.no_enable && state.enabled => ("disable", host.system.init.disable(&service)),
            true if !request.no_enable && !request.keep_roles && !state.enabled => {
                ("enable", host.system.init.enable(&service))
            }
            false if came_along && state.enabled && !state.running => ("disable", host.system.init.disable(&service)),
            _ => continue,
        };
        let summary = format!("{verb} {} at boot", service.name);
        if request.enabling_may_fail {
            finish.start.add_optional(summary, actions)
        } else {
            finish.start.add(summary, actions)
        }
    }
}

fn why_nothing_starts(situation: &Situation, due: &[Daemon]) -> Vec<String> {
    let reason = match situation.request {
        request if request.no_enable => "--no-enable was given; a later run, with -C too, enables and starts",
        request if request.no_start => "-X was given",
        _ => "no init system is running here",
    };
    let (running, stopped): (Vec<Daemon>, Vec<Daemon>) =
        due.iter().partition(|daemon| situation.host.state(**daemon).running);
    [(stopped, "nothing was started", ""), (running, "nothing was restarted", ", so the changes are not yet in force")]
        .into_iter()
        .filter(|(daemons, ..)| !daemons.is_empty())
        .map(|(daemons, what, effect)| {
            format!("{what} ({}){effect}: {reason}", listing(daemons.iter().map(|daemon| daemon.program())))
        })
        .collect()
}

/// Leaves in `due` the daemons that are still owed a restart afterwards.
fn start(situation: &Situation, due: &mut Vec<Daemon>, finish: &mut Finish) -> Result<()> {
    let (host, init) = (situation.host, situation.host.system.init);
    let mut order = std::mem::take(due);
    let acceptance = quickstart::accept_own_key(situation)?;
    let must_accept = !acceptance.is_empty();
    let accept = |finish: &mut Finish| finish.start.add("accept this host's own minion", acceptance.clone());
    if must_accept && order.contains(&Daemon::Minion) {
        // With its key accepted before the master is up, the minion need not wait out a refusal.
        order.retain(|daemon| *daemon != Daemon::Minion);
        order.insert(0, Daemon::Minion);
    } else if must_accept {
        accept(finish);
    }
    // systemd would restart the syndic along with its master, and we then once more.
    let syndic_waits =
        [Daemon::Master, Daemon::Syndic].iter().all(|daemon| order.contains(daemon) && host.state(*daemon).running);
    if syndic_waits {
        let syndic = host.service(Daemon::Syndic);
        finish.start.add(format!("stop {}", syndic.name), init.stop(&syndic));
    }

    for daemon in order {
        let service = host.service(daemon);
        // A Salt job that runs us would die with the minion, and its result with it. A watcher restarts it afterwards.
        if daemon == Daemon::Minion && host.salt_job.is_some() {
            finish.restart_put_off = true;
            due.push(daemon);
            continue;
        }
        let (verb, mut actions) = match host.state(daemon).running && !(daemon == Daemon::Syndic && syndic_waits) {
            true => (
                "restart",
                init.restart(&service).map_or_else(
                    || [init.stop(&service), init.start(&service)].concat(),
                    |restart| vec![restart.into()],
                ),
            ),
            false => ("start", init.start(&service)),
        };
        if daemon == Daemon::Minion && host.minion_gave_up {
            // It has no master to return a job to, and would ignore a polite stop for up to a minute and a half.
            actions.insert(0, Action::Kill(service.clone()));
        }
        let summary = format!("{verb} {}", service.name);
        actions.extend([Action::AwaitDaemon(service), Action::Note(Fact::NothingOwed(daemon))]);
        finish.start.add(summary, actions);
        if must_accept && daemon == Daemon::Minion {
            accept(finish);
        }
    }
    Ok(())
}
