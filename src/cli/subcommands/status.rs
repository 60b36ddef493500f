//! `status`: what is installed, what runs, and how the minion stands with its master. It changes nothing.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, json};

use super::{locate, require_root};
use crate::base::problem::Problem;
use crate::base::problem::Status;
use crate::cli::flags::Common;
use crate::host::Host;
use crate::host::link;
use crate::host::link::Link;
use crate::host::link::Watch;
use crate::model::daemon::Daemon;
use crate::plan::advice::masterless_cannot_wait;
use crate::report::Report;
use crate::report::closing;

pub fn run(wait: Option<Duration>, common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    require_root(&layout)?;
    let host = Host::observe(&system, &layout)?;
    let settings = host.settings(Daemon::Minion);
    if wait.is_some() && settings.is_masterless() {
        return Err(masterless_cannot_wait());
    }
    // An unpackaged Salt has every program, so what counts is whether a daemon was set up.
    let is_set_up = |daemon: &Daemon| host.state(*daemon).defined || host.state(*daemon).running;
    let has_minion = host.has(Daemon::Minion) && (is_set_up(&Daemon::Minion) || !is_set_up(&Daemon::Master));
    let mut watch = Watch::new(&host);
    let link = match wait {
        _ if !has_minion => Link::Stopped,
        Some(limit) => watch.wait(limit)?,
        None => watch.look_briefly(Duration::from_secs(2))?,
    };

    let version = host.salt.as_ref().map(|salt| salt.plain_version());
    let (id, fingerprint) = (settings.id().filter(|_| has_minion), link::fingerprint(&host).filter(|_| has_minion));
    let mut lines = vec![("Salt", version.clone().unwrap_or_else(|| "not installed".into()))];
    let mut daemons = Map::new();
    for daemon in Daemon::ALL.into_iter().filter(is_set_up) {
        let state = host.state(daemon);
        let words = if state.running {
            "running"
        } else if state.masked {
            "masked"
        } else {
            "stopped"
        };
        lines.push((daemon.program(), format!("{words}{}", if state.enabled { ", starts at boot" } else { "" })));
        daemons.insert(
            daemon.name().into(),
            json!({"running": state.running, "enabled": state.enabled, "masked": state.masked}),
        );
    }
    lines.extend(
        id.clone().map(|id| ("id", id)).into_iter().chain(fingerprint.clone().map(|print| ("fingerprint", print))),
    );
    let whole_fingerprint = link::whole_fingerprint(&host).filter(|_| has_minion);
    lines.extend(whole_fingerprint.as_ref().map(|print| ("", format!("{print} (by the salt-key of Salt 3008)"))));
    lines.extend(has_minion.then(|| ("link", format!("{}. {}", link.name(), closing::describe(&link, &host).0))));
    if !common.json {
        lines.iter().for_each(|(name, value)| report.say(&format!("{name:<12} {value}")));
    }
    report.set("salt_version", &version);
    report.set("id", id);
    report.set("fingerprint", fingerprint);
    report.set("whole_fingerprint", whole_fingerprint);
    report.set("masters", if has_minion { settings.masters() } else { Vec::new() });
    report.set("daemons", daemons);
    report.set("link", link.name());
    if host.receipt.unfinished {
        report.warn("an install was cut off; the same command finishes it");
    }

    let not_up = |message: &str, hint: &str| Err(Problem::new(Status::NotJoined, message).hint(hint).into());
    match has_minion {
        _ if version.is_none() => {
            let arguments = if layout.prefix.is_some() { "-A MASTER pip" } else { "-A MASTER" };
            not_up("Salt is not installed", &format!("install it with `{}`", layout.own_command(arguments)))
        }
        true if !link.is_healthy() => Err(closing::not_joined(&link, &host).into()),
        false if wait.is_some() || !host.state(Daemon::Master).running => not_up(
            "no minion is installed here, and no master has been found running",
            "run the install's command again",
        ),
        _ => Ok(()),
    }
}
