//! Whether tokens work on this master, and whether their limits mean anything there.

use anyhow::Result;

use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::host::{Host, tokens};
use crate::model::daemon::Daemon;
use crate::model::token_store::StoredToken;
use crate::model::version::Version;
use crate::salt::{Settings, keys};

/// The first release whose events hold what a minion sends with its key.
const OLDEST_MASTER: u32 = 3008;

const PRESEED: &str = "seed the minions' keys instead: their public keys with -k here, and each pair with -c there";

const IDS_NAMED: usize = 20;

/// Refuses a master on which no token would work, or that setting tokens up would harm.
pub fn check(host: &Host) -> Result<()> {
    let (state, settings) = (host.state(Daemon::Master), host.settings(Daemon::Master));
    // A Salt that came without packages has every program, so what counts is whether a master was set up.
    let is_set_up = state.defined || state.running || host.disk.exists(settings.pki().join("master.pub"));
    let Some(salt) = host.salt.as_ref().filter(|_| host.has(Daemon::Master) && is_set_up) else {
        let hint = format!("run this on the master, or install one with `{}`", host.layout.own_command("-M"));
        return Err(refusal("there is no Salt master on this host", hint));
    };
    if Version::of_package(&salt.version).is_some_and(|version| version.major() < OLDEST_MASTER) {
        let message = format!("tokens need a master of Salt {OLDEST_MASTER} or later, not {}", salt.plain_version());
        return Err(refusal(message, format!("upgrade it, or {PRESEED}")));
    }
    if let Some(flaw) = settings.flaws().into_iter().find(|flaw| flaw.stops_daemon) {
        let message = format!("the master would not start again, since Salt could not load {flaw}");
        return Err(refusal(message, "correct that file, and run this again"));
    }
    if settings.text("cluster_id").is_some() {
        return Err(refusal("tokens do not work in a cluster of masters", PRESEED));
    }
    if settings.text("keys.cache_driver").is_some_and(|driver| driver != "localfs_key") {
        return Err(refusal(
            "tokens need the master's keys in files, and keys.cache_driver puts them elsewhere",
            PRESEED,
        ));
    }
    if let Some(message) = events_are_off(&settings) {
        return Err(refusal(
            message,
            "remove that line, with --unset-master if --set-master wrote it, and run this again",
        ));
    }
    if let Some(message) = grains_would_leak(&settings) {
        return Err(refusal(message, "remove that line to use tokens in place of autosign grains"));
    }
    if !state.running && (state.masked || !host.system.booted) {
        return Err(refusal("the master is not running, and cannot be started here", "start it, and run this again"));
    }
    Ok(())
}

/// Salt fires them only for the switch `True`, and not for text or a number that counts as true.
pub fn events_are_off(settings: &Settings) -> Option<String> {
    let file = settings.setters("auth_events").last()?;
    let is_on = settings.is_on("auth_events") && settings.text("auth_events").is_none();
    (!is_on).then(|| format!("tokens need the events that `auth_events` in {} switches off", file.display()))
}

/// Salt puts all of a minion's autosign grains in an event, or none.
pub fn grains_would_leak(settings: &Settings) -> Option<String> {
    settings.is_on("autosign_grains_dir").then(|| {
        let setting = settings.describe("autosign_grains_dir");
        format!("tokens put minions' autosign grains on the event bus, and with {setting} those are passwords")
    })
}

/// The setting with which the master admits every minion, token or not.
pub fn open_door(settings: &Settings) -> Option<String> {
    ["open_mode", "auto_accept"].into_iter().find(|key| settings.is_on(key)).map(|key| settings.describe(key))
}

/// Names the ids that the master admits without a token.
pub fn autosigned_ids(host: &Host) -> Option<String> {
    let settings = host.settings(Daemon::Master);
    let file = settings.is_on("autosign_file").then(|| settings.path("autosign_file", "".as_ref()));
    let text = file.and_then(|file| host.disk.text(file)).unwrap_or_default();
    let patterns = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let stubs = host.disk.list(settings.pki().join("minions_autosign"));
    let mut ids: Vec<String> = patterns.map(String::from).collect();
    ids.extend(stubs.iter().filter_map(|stub| Some(stub.file_name()?.to_string_lossy().into_owned())));
    if ids.len() > IDS_NAMED {
        let more = ids.split_off(IDS_NAMED).len();
        ids.push(format!("{more} more"));
    }
    (!ids.is_empty()).then(|| format!("autosign admits these ids without a token: {}", listing(ids)))
}

/// In hex, as a stored token has it.
pub fn master_finger(host: &Host) -> Option<String> {
    Some(keys::fingerprint(&tokens::served_key(host)?).replace(':', ""))
}

/// Why a token that has not come to its end cannot admit anyone for now.
pub fn obstacle(host: &Host, token: &StoredToken) -> Option<String> {
    if token.master_finger.as_ref().zip(master_finger(host)).is_some_and(|(then, now)| *then != now) {
        return Some("the master's key has changed since it was made".into());
    }
    if !tokens::is_engine_listening(&host.layout) {
        return Some(if host.state(Daemon::Master).running {
            "the master does not run the engine that checks tokens; `token create` sets it up again".into()
        } else {
            "the master is not running".into()
        });
    }
    events_are_off(&host.settings(Daemon::Master))
}
