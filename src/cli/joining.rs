//! The options that take a host further than an install: `--join`, `--apply`, `--states` and `--pillar`.

use anyhow::Result;

use super::flags::Install;
use super::values;
use crate::base::problem::refusal;
use crate::base::text;
use crate::model::request::{Request, USUAL_WAIT};
use crate::model::token::Token;
use crate::os::{given_trees, input};
use crate::salt::keys;

/// Comes after the masters and the fingerprint of other options are in the request.
pub fn take(flags: &Install, request: &mut Request) -> Result<()> {
    let given = &flags.joining;
    refuse_clashes(flags)?;
    request.apply = given.apply.as_deref().map(state_names).transpose()?;
    request.states = given.states.as_deref().map(|folder| given_trees::read(folder, "--states")).transpose()?;
    request.pillar = given.pillar.as_deref().map(|folder| given_trees::read(folder, "--pillar")).transpose()?;
    given.join.as_deref().map_or(Ok(()), |value| take_token(read_token(value)?, request))
}

fn refuse_clashes(flags: &Install) -> Result<()> {
    let Install { joining, parts, configuration, daemons, .. } = flags;
    let (joins, is_masterless) = (joining.join.is_some(), joining.states.is_some() || joining.pillar.is_some());
    let has_master = joins || parts.quickstart || !configuration.masters.is_empty() || daemons.wait.is_some();
    let clashes = [
        (
            parts.no_minion && (joins || is_masterless || joining.apply.is_some()),
            "--join, --apply, --states and --pillar are for a minion, and -N forbids one",
        ),
        (joins && parts.quickstart, "--join and -Q each name a master"),
        (
            joins && (daemons.no_start || daemons.no_enable),
            "--join needs a running minion, and -X or --no-enable forbids one",
        ),
        (
            is_masterless && has_master,
            "--states and --pillar make the minion masterless, and --join, --wait, -A and -Q need a master",
        ),
    ];
    let clash = clashes.into_iter().find(|(holds, _)| *holds);
    clash.map_or(Ok(()), |(_, message)| Err(refusal(message, "leave one of them out")))
}

fn read_token(value: &str) -> Result<Token> {
    let origin = format!("--join {value}");
    match value.strip_prefix('@') {
        None => Token::parse(value),
        Some("-") => Token::parse(&text::decode_input(&input::standard_input(&origin)?, &origin)?),
        Some(file) => Token::parse(&input::text(file.as_ref())?),
    }
}

/// `-A` wins over the token's addresses, for a host that knows the master by another.
fn take_token(token: Token, request: &mut Request) -> Result<()> {
    if request.masters.is_empty() {
        request.masters = token.masters.iter().map(|master| values::master(master)).collect::<Result<_>>()?;
    }
    let finger = keys::in_pairs(&token.master_finger);
    if request.master_finger.replace(finger.clone()).is_some_and(|given| given != finger) {
        return Err(refusal("--master-finger is not the fingerprint in the token", "leave --master-finger out"));
    }
    request.wait = request.wait.or(Some(USUAL_WAIT));
    request.join = Some(token);
    Ok(())
}

/// No names means the highstate.
fn state_names(given: &str) -> Result<Vec<String>> {
    let names: Vec<String> = given.split(',').map(|name| name.trim().into()).filter(|_| !given.is_empty()).collect();
    let is_plain =
        |name: &String| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_./*?@+".contains(c));
    match names.iter().find(|name| !is_plain(name)) {
        None => Ok(names),
        Some(name) => Err(refusal(
            format!("{name:?} in --apply is not the name of a state file"),
            "give names as top.sls would, such as --apply=users,web.server",
        )),
    }
}
