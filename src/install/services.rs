//! Defines and enables the daemons' services, and works out which daemons start.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::problem::Problem;
use crate::base::text::listing;
use crate::configure::quickstart;
use crate::daemons::control::{self, Restarts, Wanted};
use crate::engine::Situation;
use crate::model::daemon::Daemon;
use crate::model::request::Goal;
use crate::model::source::InstalledForm;
use crate::model::step::{self, Phase, Steps};

pub struct Services {
    /// Defines and enables them.
    pub set_up: Steps,
    pub restarts: Restarts,
    pub start: Steps,
    pub warnings: Vec<String>,
    /// Why the run fails, though all its steps succeed.
    pub unmet: Option<Problem>,
}

/// `new_packages` are those that this install has added.
pub fn plan(situation: &Situation, new_packages: &BTreeSet<String>) -> Result<Services> {
    let (set_up, start) = (define(situation), Steps::new(Phase::Start));
    let mut services = Services { set_up, restarts: Restarts::default(), start, warnings: Vec::new(), unmet: None };
    let wanted = wanted_daemons(situation, &mut services);
    enable(situation, &wanted, new_packages, &mut services.set_up);

    let host = &situation.host.after(step::actions(&services.set_up));
    services.restarts = Restarts::due(host, &wanted);
    if situation.request.no_start || !host.system.booted {
        services.restarts = services.restarts.withheld();
        services.warnings.extend(why_nothing_starts(situation, &services.restarts.left));
        services.start = services.restarts.steps(host);
    } else {
        services.start = start_accepting_own_key(&situation.on(host), &services.restarts)?;
    }
    Ok(services)
}

/// The daemons asked for that can run. Says why, for each that cannot.
fn wanted_daemons(situation: &Situation, services: &mut Services) -> Vec<Daemon> {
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
                    services.unmet = Some(Problem::failed(message).hint(format!(
                        "run `{}` and then this command again, or add -X",
                        host.system.init.how_to_unmask(&service)
                    )));
                    return false;
                }
                message
            }
            _ => return true,
        };
        if !services.warnings.contains(&obstacle) {
            services.warnings.push(obstacle);
        }
        false
    });
    wanted
}

fn define(situation: &Situation) -> Steps {
    let (host, init, mut steps) = (situation.host, situation.host.system.init, Steps::new(Phase::Start));
    let packaged = host.salt.as_ref().is_some_and(|salt| salt.form == InstalledForm::Packages);
    for daemon in situation.request.needed_daemons().into_iter().filter(|daemon| host.has(*daemon)) {
        let (service, state) = (host.service(daemon), host.state(daemon));
        let package_defines = packaged && (state.defined || daemon == Daemon::Proxy);
        if package_defines || state.masked || (daemon == Daemon::Proxy && !init.runs_proxies()) {
            continue;
        }
        let mut writes = host.pending(init.define(&service));
        if !state.defined {
            writes.extend(init.register(&service, &host.layout));
        }
        if !writes.is_empty() {
            let actions = [vec![host.note_restarts(&[daemon])], writes, host.reload_init()];
            steps.add(format!("define the service {}", service.name), actions.concat());
        }
    }
    steps
}

fn enable(situation: &Situation, wanted: &[Daemon], new_packages: &BTreeSet<String>, set_up: &mut Steps) {
    let (Situation { request, host, .. }, mut steps) = (situation, Steps::new(Phase::Start));
    for daemon in Daemon::ALL {
        // Such as the master that salt-cloud's package needs: it enables itself, and no one asked for it.
        let names =
            host.salt.as_ref().and_then(|salt| salt.names).map(|names| names.of(daemon.name())).unwrap_or_default();
        let came_along = names.iter().any(|name| new_packages.contains(name) && !request.packages.contains(name));
        let at_boot = match wanted.contains(&daemon) {
            true if request.no_enable => Wanted::Disabled,
            true if request.goal != Goal::Upgrade => Wanted::Enabled,
            false if came_along && !host.state(daemon).running => Wanted::Disabled,
            _ => continue,
        };
        control::bring(host, &[daemon], at_boot, &mut steps);
    }
    if request.enabling_may_fail {
        steps.iter().for_each(|step| set_up.add_optional(&step.summary, step.actions.clone()));
    } else {
        set_up.append(steps);
    }
}

fn why_nothing_starts(situation: &Situation, due: &[Daemon]) -> Vec<String> {
    let reason = match situation.request {
        request if request.no_enable => "--no-enable was given; a later run, with -C too, enables and starts",
        request if request.no_start => "-X (--no-start) was given",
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

/// With `-Q` the minion starts first: with its key accepted before the master is up, it need not wait out a refusal.
fn start_accepting_own_key(situation: &Situation, restarts: &Restarts) -> Result<Steps> {
    let (host, mut steps) = (situation.host, Steps::new(Phase::Start));
    let acceptance = quickstart::accept_own_key(situation)?;
    let (first, now): (Vec<Daemon>, _) =
        restarts.now.iter().partition(|daemon| **daemon == Daemon::Minion && !acceptance.is_empty());
    control::bring(host, &first, Wanted::StartedAnew, &mut steps);
    steps.add("accept this host's own minion", acceptance);
    steps.append(Restarts { now, ..restarts.clone() }.steps(host));
    Ok(steps)
}
