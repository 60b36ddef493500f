//! The options that take a host further than an install: `--join`, `--apply`, `--states`, `--formula` and `--pillar`.

use std::path::PathBuf;

use anyhow::Result;

use super::flags::Install;
use super::values;
use crate::base::problem::refusal;
use crate::base::text;
use crate::model::daemon::Daemon;
use crate::model::request::{Request, USUAL_WAIT};
use crate::model::states::Tree;
use crate::model::token::Token;
use crate::os::{files, given_trees, input};
use crate::salt::keys;

/// Comes after the masters and the fingerprint of other options are in the request.
pub fn take(flags: &Install, request: &mut Request) -> Result<()> {
    let given = &flags.joining;
    refuse_clashes(flags)?;
    request.apply = given.apply.as_deref().map(state_names).transpose()?;
    request.states = only_tree(&given.states, "--states", "give the others with --formula")?;
    request.pillar = only_tree(&given.pillar, "--pillar", "put all of pillar in one folder")?;
    for folder in &given.formulas {
        let alone = || refusal("--formula adds to --states, which is not given", "give the first folder with --states");
        request.states.as_mut().ok_or_else(alone)?.formulas.push(given_trees::read(folder, "--formula")?);
    }
    let Some(value) = &given.join else { return Ok(()) };
    request.wait = request.wait.or(Some(USUAL_WAIT));
    let file = value.strip_prefix('@').filter(|file| *file != "-");
    request.token_file = file.map(|file| values::absolute(file.as_ref(), "--join")).transpose()?;
    if request.token_file.as_ref().is_some_and(|file| !files::exists(file) && !files::is_hidden(file)) {
        // Only the host can tell whether it still needs the token.
        return Ok(());
    }
    take_token(read_token(value)?, request)
}

fn only_tree(folders: &[PathBuf], option: &str, hint: &str) -> Result<Option<Tree>> {
    if folders.iter().any(|folder| *folder != folders[0]) {
        return Err(refusal(format!("{option} takes one folder, and is given {}", folders.len()), hint));
    }
    folders.first().map(|folder| given_trees::read(folder, option)).transpose()
}

fn refuse_clashes(flags: &Install) -> Result<()> {
    let Install { joining, parts, configuration, daemons, .. } = flags;
    let (joins, is_masterless) = (joining.join.is_some(), !joining.states.is_empty() || !joining.pillar.is_empty());
    let has_master = joins || parts.quickstart || !configuration.masters.is_empty() || daemons.wait.is_some();
    if is_masterless && parts.master {
        return Err(refusal(
            "--states and --pillar are for a masterless minion, and the master of -M would not serve them",
            "put the folders in /srv/salt and /srv/pillar, and use -Q --apply; or leave -M out",
        ));
    }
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
    for (name, value) in &token.settings {
        let settings = request.single_settings.entry(Daemon::Minion).or_default();
        settings.entry(name.clone()).or_insert(Some(value.as_str().into()));
    }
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
