//! Whether a daemon that was started is really up. An init system says "started" before Salt has read its configuration.

use std::time::Duration;

use anyhow::Result;

use super::Host;
use super::link::last_answer;
use crate::base::problem::failure;
use crate::model::daemon::Daemon;
use crate::model::service::Service;
use crate::os::clock::{self, Stopwatch};
use crate::os::{files, net, probe, processes};
use crate::salt::Settings;

pub const START_LIMIT: Duration = Duration::from_secs(120);
/// How long a daemon that shows no other sign of life has to stay.
const STEADY: Duration = Duration::from_secs(2);
/// How long a supervisor may take to launch a daemon, and a minion to make its key.
const GRACE: Duration = Duration::from_secs(10);

pub fn wait_until_up(host: &Host, service: &Service) -> Result<()> {
    let (settings, start) = (host.settings(service.daemon), Stopwatch::start());
    let (mut was_seen, mut first_seen) = (false, None);
    let up = clock::poll(START_LIMIT, || {
        let state = host.state_now(service)?;
        let running = processes::of(service, state.process)?;
        // A supervisor replaces a daemon that has crashed, perhaps between two looks.
        let is_replaced = first_seen.is_some_and(|first| !processes::is_alive(&first));
        first_seen = first_seen.or(state.process.and_then(processes::identify));
        was_seen |= !running.is_empty();
        if (!running.is_empty() || state.running) && !is_replaced {
            return Ok(is_up(service.daemon, &settings, &running, start.elapsed()).then_some(()));
        }
        // A minion whose key is refused exits by itself. It did start, and the closing lines give the verdict.
        if service.daemon == Daemon::Minion && was_seen && last_answer(host, &[]).is_some_and(|link| link.is_refused())
        {
            return Ok(Some(()));
        }
        if was_seen || start.elapsed() > GRACE { Err(died(host, service)) } else { Ok(None) }
    })?;
    if up.is_none() {
        let [publish, request] = master_ports(&settings);
        let what = match service.daemon {
            Daemon::Master => format!("listen on ports {publish} and {request}"),
            _ => "come up".into(),
        };
        return Err(trouble(host, service, &format!("did not {what} in {} seconds", START_LIMIT.as_secs())));
    }
    if service.daemon == Daemon::Minion && !settings.is_masterless() {
        // A syndic shares the minion's key, and would race it to make one. The minion makes none until its master's
        // name resolves, so a line in the log ends the wait too.
        let has_key = || files::length(&settings.pki().join("minion.pub")).is_ok_and(|length| length > 0);
        clock::poll(GRACE, || {
            Ok((has_key() || last_answer(host, &host.processes_of(service)?).is_some()).then_some(()))
        })?;
    }
    Ok(())
}

fn is_up(daemon: Daemon, settings: &Settings, running: &[i32], waited: Duration) -> bool {
    let sockets = processes::sockets(running);
    let listens = !sockets.listening_ports.is_empty();
    match daemon {
        Daemon::Master if !processes::VISIBLE => master_ports(settings).iter().all(|port| answers(settings, *port)),
        Daemon::Master => master_ports(settings).iter().all(|port| sockets.listening_ports.contains(port)),
        _ if !processes::VISIBLE => waited > STEADY,
        // The init system says that it runs, under a command line that we do not recognise.
        _ if running.is_empty() => waited > GRACE,
        Daemon::Minion | Daemon::Proxy => listens || !sockets.listening_paths.is_empty(),
        Daemon::Api => listens,
        Daemon::Syndic => waited > STEADY,
    }
}

fn master_ports(settings: &Settings) -> [u16; 2] {
    [settings.port("publish_port", 4505), settings.port("ret_port", 4506)]
}

fn answers(master: &Settings, port: u16) -> bool {
    let address = master.text("interface").filter(|address| address != "0.0.0.0").unwrap_or_else(|| "127.0.0.1".into());
    net::resolve(&address, port).and_then(|addresses| net::try_connect(&addresses, STEADY)).is_ok()
}

pub fn is_running(host: &Host, service: &Service) -> Result<bool> {
    Ok(host.state_now(service)?.running)
}

pub fn died(host: &Host, service: &Service) -> anyhow::Error {
    trouble(host, service, "started, and then stopped")
}

/// An error that ends with the daemon's last words, as far as they can be had.
pub fn trouble(host: &Host, service: &Service, what: &str) -> anyhow::Error {
    let log = host.log_of(service.daemon);
    let last_words = match host.system.init.last_words(service) {
        Some(command) => probe::output(command),
        None => files::tail(&log, 2048),
    };
    let hint = format!("see {} and correct the configuration, then run the same command again", log.display());
    failure(format!("{} {what}\n{}", service.name, last_words.unwrap_or_default().trim()).trim(), hint)
}
