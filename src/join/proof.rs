//! `--join`, on the minion. The proof covers its id and its key, so both must be there before its first start.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::list_setting;
use crate::base::path::within;
use crate::base::problem::{Problem, Status, refusal};
use crate::daemons::access;
use crate::daemons::as_minion::{self, private_folder, python};
use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{self, Phase, Step, Steps};
use crate::model::token::{PROOF_FILE, SIGNS_OF_PATTERNS, Token};
use crate::os::clock;
use crate::salt::{keys, yaml};

/// Refuses a token that cannot admit this minion, as the steps of `configure` will leave it.
pub fn check(situation: &Situation, configure: &[Step]) -> Result<()> {
    let request = situation.request;
    if request.join.is_none() && request.token_file.is_none() {
        return Ok(());
    }
    let host = &situation.host.after(step::actions(configure));
    let accepted_by = key_of_accepting_master(situation.host, host);
    let Some(token) = &request.join else {
        let has_served = |file: &&PathBuf| accepted_by.is_some() && host.receipt.consumed.contains(*file);
        let Some(file) = request.token_file.as_ref().filter(|file| !has_served(file)) else { return Ok(()) };
        let message = format!("could not read {}: there is no such file", file.display());
        return Err(refusal(
            message,
            "put a token there; only a minion that has joined with that file does without it",
        ));
    };
    if !request.installs() && !host.has(Daemon::Minion) {
        return Err(refusal("--join needs a minion, and -C installs nothing", "leave -C out"));
    }
    if let Some(problem) = wrong_id(token, host) {
        return Err(Problem { status: Status::Refused, ..problem }.into());
    }
    let settings = host.settings(Daemon::Minion);
    if settings.text("hash_type").is_some_and(|hash_type| keys::fingerprint_as("", &hash_type).is_none()) {
        let message =
            format!("with {}, we cannot give the minion its master's fingerprint", settings.describe("hash_type"));
        return Err(refusal(message, "use sha256, sha384 or sha512"));
    }
    let has_joined = accepted_by.is_some_and(|key| keys::fingerprint(&key) == keys::in_pairs(&token.master_finger));
    if clock::now() >= token.expires && !has_joined {
        let hint = "make another with `minion-bootstrap token create` on the master, or correct this host's clock";
        return Err(refusal(format!("the token expired at {}", token.expires), hint));
    }
    drop_in(token, host).map(drop)
}

fn wrong_id(token: &Token, host: &Host) -> Option<Problem> {
    let id = host.settings(Daemon::Minion).id()?;
    let message = if id.contains(SIGNS_OF_PATTERNS) {
        format!("no token admits the id {id}, which Salt's commands would take for a pattern or a list")
    } else if !token.is_for(&id) {
        format!("the token is for {}, and this minion's id is {id}", token.ids.as_ref()?)
    } else {
        return None;
    };
    Some(Problem::new(Status::NotJoined, message).hint("give an id that fits with -i, or use another token"))
}

/// A minion caches its master's key when it is first accepted. That says nothing of another id or key pair.
fn key_of_accepting_master(before: &Host, after: &Host) -> Option<String> {
    let (old, new) = (before.settings(Daemon::Minion), after.settings(Daemon::Minion));
    let own_key = before.disk.read(old.pki().join("minion.pem"))?;
    let is_same_minion = after.disk.read(new.pki().join("minion.pem")) == Some(own_key)
        && old.id().is_none_or(|id| new.id() == Some(id));
    if is_same_minion { after.disk.text(new.pki().join("minion_master.pub")) } else { None }
}

fn proof(token: &Token, host: &Host) -> String {
    let settings = host.settings(Daemon::Minion);
    // Only a forecast lacks these: a real run has asked Salt, and made the key.
    let key = host.disk.text(settings.pki().join("minion.pub")).unwrap_or_default();
    token.proof(&settings.id().unwrap_or_default(), &key)
}

pub fn make_key(situation: &Situation) -> Steps {
    let (host, mut steps) = (situation.host, Steps::new(Phase::Configure));
    let settings = host.settings(Daemon::Minion);
    let pki = settings.pki();
    if !["minion.pem", "minion.pub"].iter().all(|name| host.disk.exists(pki.join(name))) {
        let make = Command::new(python(host))
            .args(["-I", "-c", include_str!("../salt/make_key.py")])
            .arg(&pki)
            .arg(settings.text("keysize").unwrap_or_else(|| "2048".into()))
            .arg(settings.text("key_type").unwrap_or_else(|| "rsa".into()))
            .run_as(host.service_user(Daemon::Minion));
        let actions = [vec![host.note_restarts(&[Daemon::Minion])], private_folder(host, &pki), vec![make.into()]];
        steps.add("make the minion's key", actions.concat());
    }
    steps
}

/// Writes the proof, and shows it to the master.
pub fn write_proof(situation: &Situation, token: &Token) -> Result<Steps> {
    let (host, mut steps) = (situation.host, Steps::new(Phase::Configure));
    wrong_id(token, host).map_or(Ok(()), Err)?;
    let write = drop_in(token, host)?;
    let is_new = !host.disk.reflects(&write);
    if is_new {
        let summary = format!("write the proof of token {}", token.name);
        steps.add(summary, [situation.host.note_restarts(&[Daemon::Minion]), write]);
    }
    let file = situation.request.token_file.clone();
    steps.note(host.new_facts(file.map(|file| Fact::Consumed(vec![file]))));
    if is_new || !host.state(Daemon::Minion).running || host.minion_gave_up {
        let actions = first_sign_in(&host.after(step::actions(&steps)), situation.scratch);
        steps.add("show the proof to the master", actions);
    }
    Ok(steps)
}

/// The master turns a key away once before its engine has seen the proof. We take that answer in the minion's place,
/// since the minion would wait ten seconds after it, or end if another key has its id.
fn first_sign_in(host: &Host, scratch: &Path) -> Vec<Action> {
    let mut actions = Vec::new();
    // That user has yet to be given the files of this run.
    if let Some(group_of) = host.service_user(Daemon::Minion) {
        let (path, owner) = (within(&host.layout.config, PROOF_FILE), "root".into());
        actions = access::plan(host);
        actions.push(Action::SetAccess { path, owner, group_of, access: Access::Daemon, is_folder: false });
    }
    [actions, as_minion::sign_in(host, scratch)].concat()
}

fn drop_in(token: &Token, host: &Host) -> Result<Action> {
    let (path, settings) = (within(&host.layout.config, PROOF_FILE), host.settings(Daemon::Minion));
    // A minion sends the names in this list even if it has no such grains, so the proof need not be a grain.
    let names = list_setting::extended(&settings, &path, "autosign_grains", [proof(token, host)])?;
    Ok(Action::write(path, yaml::from_value(&json!({"autosign_grains": names})), Access::Daemon))
}
