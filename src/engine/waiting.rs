//! Waits for daemons to come up and to go down.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::base::problem::Problem;
use crate::host::Host;
use crate::host::readiness::{START_LIMIT, trouble};
use crate::model::action::Action;
use crate::model::service::Service;
use crate::os::{clock, processes};

const STOP_LIMIT: Duration = Duration::from_secs(20);
const KILL_LIMIT: Duration = Duration::from_secs(10);

/// An init system's command says only that it failed. The daemon that `actions` were to bring up says why.
pub fn explain(error: anyhow::Error, actions: &[Action], host: &Host) -> anyhow::Error {
    let awaited = actions.iter().find_map(|action| match action {
        Action::AwaitDaemon(service) => Some(service),
        _ => None,
    });
    match awaited.filter(|_| Problem::within(&error).is_none()) {
        Some(service) => trouble(host, service, &format!("did not come up: {error:#}")),
        None => error,
    }
}

pub fn terminate(service: &Service) -> Result<()> {
    // The first process passes the signal on, and waits for the others.
    processes::of(service, None)?.into_iter().take(1).for_each(processes::terminate);
    let has_ended = clock::poll(STOP_LIMIT, || Ok(processes::of(service, None)?.is_empty().then_some(())))?;
    has_ended.map_or_else(|| kill(service), Ok)
}

pub fn kill(service: &Service) -> Result<()> {
    let running: Vec<_> = processes::of(service, None)?.into_iter().filter_map(processes::identify).collect();
    running.iter().for_each(|process| processes::kill(process.id));
    let have_ended = || Ok((!running.iter().any(processes::is_alive)).then_some(()));
    clock::poll(KILL_LIMIT, have_ended)?.with_context(|| format!("{} will not end", service.name))
}

pub fn await_key(host: &Host, path: &Path) -> Result<()> {
    let is_whole = || host.disk.text(path).is_some_and(|key| key.contains("-----END"));
    clock::poll(START_LIMIT, || Ok(is_whole().then_some(())))?.context("the minion has made no key")
}

pub fn await_stop(host: &Host, service: &Service) -> Result<()> {
    let has_stopped = || Ok((!host.state_now(service)?.needs_stop()).then_some(()));
    clock::poll(STOP_LIMIT, has_stopped)?.with_context(|| format!("{} is still running", service.name))
}
