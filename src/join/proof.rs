//! `--join`, on the minion. The proof covers its id and its key, so both must be there before its first start.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::list_setting;
use crate::base::path::within;
use crate::base::problem::{Problem, Status, refusal};
use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::step::{self, Phase, Step, Steps};
use crate::model::token::{PROOF_FILE, Token};
use crate::os::clock;
use crate::salt::yaml;

/// The master always turns the first sign-in away. Salt doubles this wait each time, up to its usual ten seconds.
const FIRST_WAIT: f64 = 10.0 / 32.0;

/// Refuses a token that cannot admit this minion, as the steps of `configure` will leave it.
pub fn check(situation: &Situation, configure: &[Step]) -> Result<()> {
    let request = situation.request;
    let Some(token) = &request.join else { return Ok(()) };
    let host = &situation.host.after(step::actions(configure));
    if !request.installs() && !host.has(Daemon::Minion) {
        return Err(refusal("--join needs a minion, and -C installs nothing", "leave -C out"));
    }
    if let Some(problem) = wrong_id(token, host) {
        return Err(Problem { status: Status::Refused, ..problem }.into());
    }
    if clock::now() >= token.expires && !has_joined(token, host) {
        let hint = "make another with `minion-bootstrap token create` on the master, or correct this host's clock";
        return Err(refusal(format!("the token expired at {}", token.expires), hint));
    }
    drop_in(token, host).map(drop)
}

fn wrong_id(token: &Token, host: &Host) -> Option<Problem> {
    let id = host.settings(Daemon::Minion).id().filter(|id| !token.is_for(id))?;
    let message = format!("the token is for {}, and this minion's id is {id}", token.ids.as_ref()?);
    Some(Problem::new(Status::NotJoined, message).hint("give an id that fits with -i, or use another token"))
}

/// A minion caches its master's key when it is first accepted.
fn has_joined(token: &Token, host: &Host) -> bool {
    has_proof(token, host) && host.disk.exists(host.settings(Daemon::Minion).pki().join("minion_master.pub"))
}

pub fn has_proof(token: &Token, host: &Host) -> bool {
    host.settings(Daemon::Minion).texts("autosign_grains").contains(&proof(token, host))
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
        let python = host.salt.as_ref().and_then(|salt| salt.interpreter(host));
        let make = Command::new(python.as_deref().unwrap_or(Path::new("python3")))
            .args(["-I", "-c", include_str!("../salt/make_key.py")])
            .arg(&pki)
            .arg(settings.text("keysize").unwrap_or_else(|| "2048".into()));
        let folder = Action::MakeFolder { path: pki, access: Access::Owner };
        steps.add("make the minion's key", [situation.host.note_restarts(&[Daemon::Minion]), folder, make.into()]);
    }
    steps
}

pub fn write_proof(situation: &Situation, token: &Token) -> Result<Steps> {
    let (host, mut steps) = (situation.host, Steps::new(Phase::Configure));
    wrong_id(token, host).map_or(Ok(()), Err)?;
    let write = drop_in(token, host)?;
    if !host.disk.reflects(&write) {
        let summary = format!("write the proof of token {}", token.name);
        steps.add(summary, [situation.host.note_restarts(&[Daemon::Minion]), write]);
    }
    Ok(steps)
}

fn drop_in(token: &Token, host: &Host) -> Result<Action> {
    let (path, settings) = (within(&host.layout.config, PROOF_FILE), host.settings(Daemon::Minion));
    // A minion sends the names in this list even if it has no such grains, so the proof need not be a grain.
    let names = list_setting::extended(&settings, &path, "autosign_grains", [proof(token, host)])?;
    let mut values = json!({"autosign_grains": names});
    let is_free = |key: &str| settings.setters(key).all(|file| file == path);
    // While another key has this id, the first sign-in is denied.
    if is_free("rejected_retry") {
        values["rejected_retry"] = true.into();
    }
    if is_free("acceptance_wait_time") && is_free("acceptance_wait_time_max") {
        values["acceptance_wait_time"] = FIRST_WAIT.into();
        values["acceptance_wait_time_max"] = 10.into();
    }
    Ok(Action::write(path, yaml::from_value(&values), Access::Daemon))
}
