//! `token create` and `token revoke`, on the master.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::list_setting;
use crate::base::problem::refusal;
use crate::daemons::control::{self, Wanted};
use crate::engine::Performer;
use crate::host::{Host, tokens};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::step::{Phase, Steps};
use crate::model::token_store::{ENGINE, ENGINE_DROP_IN, MAIN_ENGINES_DROP_IN, StoredToken, TokenStore};
use crate::model::version::Version;
use crate::salt::{Settings, block, yaml};

/// The first release whose events hold what a minion sends with its key.
const OLDEST_MASTER: u32 = 3008;

const PRESEED: &str = "seed the minions' keys instead: their public keys with -k here, and each pair with -c there";

/// Returns once the master takes tokens. A real run and a forecast both go through it.
pub fn make_ready(performer: &mut dyn Performer) -> Result<()> {
    check_master(performer.host())?;
    let (set_up, warnings) = set_up(performer.host())?;
    performer.warn(&warnings);
    performer.perform(&set_up)?;
    performer.look_again(None)?;
    let is_changed = set_up.iter().flat_map(|step| &step.actions).any(|action| matches!(action, Action::Note(_)));
    performer.perform(&start(performer.host(), is_changed)).map(drop)
}

pub fn add(token: &StoredToken, performer: &mut dyn Performer) -> Result<()> {
    performer.perform(&store(performer.host(), "add", token)?).map(drop)
}

/// The engine reads a token's file at each sign-in, so this is in force at once.
pub fn revoke(token: &StoredToken, performer: &mut dyn Performer) -> Result<()> {
    if token.secret.is_some() {
        performer.perform(&store(performer.host(), "revoke", &StoredToken { secret: None, ..token.clone() })?)?;
    }
    Ok(())
}

pub fn check_master(host: &Host) -> Result<()> {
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
    if settings.text("cluster_id").is_some() {
        return Err(refusal("tokens do not work in a cluster of masters", PRESEED));
    }
    if settings.text("keys.cache_driver").is_some_and(|driver| driver != "localfs_key") {
        return Err(refusal(
            "tokens need the master's keys in files, and keys.cache_driver puts them elsewhere",
            PRESEED,
        ));
    }
    if let Some(message) = events_are_off(host) {
        return Err(refusal(
            message,
            "remove that line, with --unset-master if --set-master wrote it, and run this again",
        ));
    }
    if !state.running && (state.masked || !host.system.booted) {
        return Err(refusal("the master is not running, and cannot be started here", "start it, and run this again"));
    }
    Ok(())
}

pub fn events_are_off(host: &Host) -> Option<String> {
    let settings = host.settings(Daemon::Master);
    let file = settings.setters("auth_events").last().filter(|_| !settings.is_on("auth_events"))?;
    Some(format!("tokens need the events that `auth_events` in {} switches off", file.display()))
}

/// The store, the engine and the drop-in that runs it. A step notes a restart if the master needs one for it.
fn set_up(host: &Host) -> Result<(Steps, Vec<String>)> {
    let mut steps = Steps::new(Phase::Configure);
    let store = TokenStore::of(&host.layout);
    let user = host.user_of(Daemon::Master);
    // Only root may make a token, and the master only writes down who has joined.
    let folders = [(store.0.clone(), "root"), (store.tokens(), "root"), (store.joins(), &user)];
    let mut actions = vec![Action::Track(store.0.clone())];
    for (path, owner) in folders {
        actions.push(Action::MakeFolder { path: path.clone(), access: Access::Daemon });
        actions.extend(give(host, path, owner, true));
    }
    actions.push(Action::write_untracked(store.lock(), "", Access::Daemon));
    actions.extend(give(host, store.lock(), "root", false));
    steps.add(format!("make {}", store.0.display()), host.pending(actions));

    let (files, warnings) = engine_settings(host)?;
    let engine = Action::write_untracked(store.engine(), include_str!("../salt/token_engine.py"), Access::Everyone);
    let changes = host.pending(files.into_iter().chain([engine]));
    if !changes.is_empty() {
        let written = changes.iter().filter(|action| matches!(action, Action::Write(_)));
        let owners = written.flat_map(|write| give(host, write.tracked_path()?.into(), "root", false)).collect();
        let actions = [vec![host.note_restarts(&[Daemon::Master])], changes, owners].concat();
        steps.add("give the master the engine that checks tokens", actions);
    }
    Ok((steps, warnings))
}

/// The drop-ins, and a warning if one of them copies the user's own engines.
pub fn engine_settings(host: &Host) -> Result<(Vec<Action>, Vec<String>)> {
    let (settings, store) = (host.settings(Daemon::Master), TokenStore::of(&host.layout));
    let [ours, copy] = [ENGINE_DROP_IN, MAIN_ENGINES_DROP_IN].map(|name| host.layout.config.join(name));
    let extended =
        |key, items: &[&str]| list_setting::extended(&settings, &ours, key, items.iter().map(|&item| item.into()));
    let values = json!({
        "engines": [{ENGINE: {"folder": store.0}}],
        "engines_dirs": extended("engines_dirs", &[&store.engines().to_string_lossy()])?,
        "auth_events_autosign_grains": extended("auth_events_autosign_grains", &["pend", "denied", "accept"])?,
    });
    let write = Action::write(&ours, yaml::from_value(&values), Access::Daemon);

    let main = list_setting::hidden_main_file(&settings, &[&ours, &copy], "engines")?;
    check_engines_are_lists(host, &settings)?;
    let Some(main) = main else { return Ok((vec![Action::RemoveTracked(copy), write], Vec::new())) };
    let lines = engines_in(host, &main).ok_or_else(|| {
        let message = format!("`engines` in {} cannot be read by itself, and ours would hide it", main.display());
        refusal(message, "write it without aliases, or move it to a file in master.d")
    })?;
    let text = format!(
        "# A copy from ../master, which a drop-in would hide. minion-bootstrap renews it at each run.\n{lines}"
    );
    let warning = format!(
        "`engines` in {} is copied to {}; after editing it, run again with -C -M",
        main.display(),
        copy.display()
    );
    let write_copy = Action::write(copy, text, Access::Daemon);
    let warnings = if host.disk.reflects(&write_copy) { Vec::new() } else { vec![warning] };
    Ok((vec![write_copy, write], warnings))
}

fn engines_in(host: &Host, file: &Path) -> Option<String> {
    block(&host.disk.text(file)?, "engines")
}

/// Salt also takes a map of engines, but cannot join one with a list.
fn check_engines_are_lists(host: &Host, settings: &Settings) -> Result<()> {
    for file in settings.setters("engines") {
        let value = engines_in(host, file).and_then(|lines| serde_yaml::from_str::<serde_yaml::Value>(&lines).ok());
        if value.is_some_and(|value| value["engines"].is_mapping()) {
            let message = format!("`engines` in {} is a map, so ours cannot be added to it", file.display());
            return Err(refusal(message, "make it a list, with a dash before each engine"));
        }
    }
    Ok(())
}

fn start(host: &Host, is_changed: bool) -> Steps {
    let mut steps = Steps::new(Phase::Start);
    let (is_running, is_listening) = (host.state(Daemon::Master).running, tokens::is_engine_listening(&host.layout));
    // A restart that is owed for other reasons is not ours to make while tokens work.
    let is_due = is_changed || (!is_listening && host.receipt.owed_restarts.contains_key(&Daemon::Master));
    if is_due || !is_running {
        control::bring(host, &[Daemon::Master], Wanted::StartedAnew, &mut steps);
    }
    if !steps.is_empty() || !is_listening {
        steps.add("wait until the master takes tokens", [Action::AwaitTokenEngine]);
    }
    steps
}

/// The file is not tracked, so that no copy of a secret outlives its revocation.
fn store(host: &Host, verb: &str, token: &StoredToken) -> Result<Steps> {
    let (path, mut steps) = (TokenStore::of(&host.layout).token(&token.name), Steps::new(Phase::Configure));
    let write = Action::write_untracked(&path, serde_json::to_string_pretty(token)? + "\n", Access::Daemon);
    steps.add(format!("{verb} token {}", token.name), [write].into_iter().chain(give(host, path, "root", false)));
    Ok(steps)
}

/// Lets the master's user read it. Under a prefix all belongs to that user already.
fn give(host: &Host, path: PathBuf, owner: &str, is_folder: bool) -> Option<Action> {
    let (owner, group_of) = (owner.into(), host.user_of(Daemon::Master));
    host.layout.is_system().then_some(Action::SetAccess { path, owner, group_of, access: Access::Daemon, is_folder })
}
