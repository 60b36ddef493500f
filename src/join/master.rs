//! Sets a master up to take tokens, and writes its store.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{fitness, list_setting};
use crate::base::problem::refusal;
use crate::daemons::access::Operators;
use crate::daemons::control::{self, Wanted};
use crate::engine::Performer;
use crate::host::{Host, tokens};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::step::{self, Phase, Steps};
use crate::model::token_store::{ENGINE, ENGINE_DROP_IN, MAIN_ENGINES_DROP_IN, StoredToken, TokenStore};
use crate::salt::{Settings, block, yaml};

/// Returns once the master takes tokens. A real run and a forecast both go through it.
pub fn make_ready(performer: &mut dyn Performer) -> Result<()> {
    fitness::check(performer.host())?;
    let ask_salt = step::unshown([Action::AskSalt(vec![Daemon::Master])]);
    performer.perform(&ask_salt)?;
    let (set_up, warnings) = set_up(performer.host())?;
    performer.warn(&warnings);
    performer.perform(&set_up)?;
    performer.look_again(None)?;
    // Its answer has the master's id, by which the key's file is named.
    performer.perform(&ask_salt)?;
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

/// Removes tokens with the records of their joins. The token goes first, or a kill would give it its uses back.
pub fn forget(host: &Host, names: &[String]) -> Steps {
    let (store, mut steps) = (TokenStore::of(&host.layout), Steps::new(Phase::Remove));
    for name in names {
        steps.add(format!("forget token {name}"), [store.token(name), store.joins_of(name)].map(Action::Remove));
    }
    steps
}

/// For a master that has the engine already, and whose settings may have changed since.
pub fn events_are_off(host: &Host) -> Option<String> {
    fitness::events_are_off(&host.settings(Daemon::Master))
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
    let changes = host.pending(files);
    let is_closed = |action: &&Action| matches!(action, Action::Write(file) if file.access == Access::Daemon);
    if !changes.is_empty() {
        let closed = changes.iter().filter(is_closed);
        let owners = closed.flat_map(|write| give(host, write.tracked_path()?.into(), "root", false)).collect();
        let actions = [vec![host.note_restarts(&[Daemon::Master])], changes, owners].concat();
        steps.add("give the master the engine that checks tokens", actions);
    }
    Ok((steps, warnings))
}

/// The engine's file and the drop-ins, and warnings about them.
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
    // Neither holds a secret, and the users of `publisher_acl` cannot run `salt` unless they can read every drop-in.
    let mut files = vec![
        Action::write(store.engine(), tokens::ENGINE_SOURCE, Access::Everyone),
        Action::write(&ours, yaml::from_value(&values), Access::Everyone),
    ];
    let mut warnings = Vec::from_iter(fitness::grains_would_leak(&settings));

    let main = list_setting::hidden_main_file(&settings, &[&ours, &copy], "engines")?;
    check_engines_are_lists(host, &settings)?;
    let Some(main) = main else {
        files.insert(0, Action::RemoveTracked(copy));
        return Ok((files, warnings));
    };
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
    let access = Operators::of(host).access_to(&host.disk, &copy);
    let write_copy = Action::write(copy, text, access);
    if !host.disk.reflects(&write_copy) {
        warnings.push(warning);
    }
    files.insert(0, write_copy);
    Ok((files, warnings))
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
