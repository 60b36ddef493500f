//! What `status` has found. `--json` prints it as it is, and the lines for people are made from it.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::change::words::ChangeFields;
use crate::daemons::words;
use crate::host::Host;
use crate::host::link::{self, Link, Verdict};
use crate::model::daemon::Daemon;

#[derive(Default, Serialize)]
pub struct Fields {
    pub salt_version: Option<String>,
    pub daemons: Map<String, Value>,
    pub restart_needed: bool,
    pub id: Option<String>,
    pub fingerprint: Option<String>,
    pub whole_fingerprint: Option<String>,
    pub master_finger: Option<String>,
    pub masters: Vec<String>,
    pub link: &'static str,
    pub links: Value,
    pub checked: Option<bool>,
    pub sealed: bool,
    pub last_change: Option<ChangeFields>,
    pub last_failure: Option<FailureFields>,
    pub drift: Vec<DriftFields>,
}

#[derive(Serialize)]
pub struct FailureFields {
    pub time: String,
    pub cause: String,
}

#[derive(Serialize)]
pub struct DriftFields {
    pub path: PathBuf,
    pub change: &'static str,
}

impl Fields {
    /// There is a verdict unless the host has no minion.
    pub fn of(host: &Host, verdict: Option<&Verdict>, id_is_known: bool) -> Self {
        let roles = || Daemon::ALL.into_iter().filter(|daemon| host.is_set_up(*daemon));
        let daemon = |daemon: Daemon| {
            let state = host.state(daemon);
            (daemon.name().into(), json!({"running": state.running, "enabled": state.enabled, "masked": state.masked}))
        };
        let last_failure = host.receipt.last_failure.as_ref().map(|failure| FailureFields {
            time: failure.time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            cause: failure.cause.clone(),
        });
        let drift =
            host.drift().into_iter().map(|(path, drift)| DriftFields { path: path.into(), change: drift.name() });
        let mut fields = Self {
            salt_version: host.salt.as_ref().map(|salt| salt.plain_version()),
            daemons: roles().map(daemon).collect(),
            restart_needed: roles().any(|daemon| host.needs_restart(daemon)),
            link: Link::Stopped.name(),
            links: json!([]),
            last_change: host.last_change.as_ref().map(ChangeFields::of),
            last_failure,
            drift: drift.collect(),
            ..Self::default()
        };
        if host.is_set_up(Daemon::Master) {
            fields.master_finger = link::master_finger(host);
        }
        let Some(verdict) = verdict else { return fields };
        fields.sealed = host.is_sealed();
        if id_is_known && !fields.sealed {
            fields.id = host.minion_id();
        }
        Self {
            fingerprint: link::fingerprint(host),
            whole_fingerprint: link::whole_fingerprints(host).into_iter().next().map(|(print, _)| print),
            masters: verdict.links.iter().map(|(master, _)| master.clone()).collect(),
            link: verdict.link.name(),
            links: words::links_as_json(verdict),
            checked: verdict.checked(),
            ..fields
        }
    }
}
