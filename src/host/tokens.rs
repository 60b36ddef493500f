//! A master's tokens, who has joined with them, and whether its engine is listening.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::Host;
use super::readiness::START_LIMIT;
use crate::base::problem::failure;
use crate::model::daemon::Daemon;
use crate::model::layout::Layout;
use crate::model::token_store::{FORMAT, Join, StoredToken, TokenStore};
use crate::os::{clock, files};

pub const ENGINE_SOURCE: &str = include_str!("../salt/token_engine.py");

/// The oldest first.
pub fn all(host: &Host) -> Result<Vec<StoredToken>> {
    let mut tokens: Vec<StoredToken> = read_folder(host, &TokenStore::of(&host.layout).tokens())?;
    tokens.sort_by_key(|token| token.created);
    Ok(tokens)
}

pub fn named(host: &Host, name: &str) -> Result<Option<StoredToken>> {
    let path = TokenStore::of(&host.layout).token(name);
    host.disk.exists(&path).then(|| read(host, &path)).transpose()
}

/// The earliest first.
pub fn joins(host: &Host, token: &StoredToken) -> Result<Vec<Join>> {
    let mut joins: Vec<Join> = read_folder(host, &TokenStore::of(&host.layout).joins_of(&token.name))?;
    joins.sort_by(|one, other| (one.time, &one.id).cmp(&(other.time, &other.id)));
    Ok(joins)
}

pub fn is_engine_listening(layout: &Layout) -> bool {
    files::is_locked(&TokenStore::of(layout).lock())
}

/// The engine's file, if it is there and is not this release's.
pub fn outdated_engine(host: &Host) -> Option<PathBuf> {
    let path = TokenStore::of(&host.layout).engine();
    host.disk.inspect(&path, |now| now != ENGINE_SOURCE.as_bytes())?.then_some(path)
}

/// The public key that the master shows to minions. Once Salt 3008 has a pair under its id, it ignores `master.pub`.
pub fn served_key(host: &Host) -> Option<String> {
    let settings = host.settings(Daemon::Master);
    let (pki, id) = (settings.pki(), settings.text("id").unwrap_or_default());
    let own_name = id.strip_suffix("_master").unwrap_or(&id);
    let name = if host.disk.exists(pki.join(format!("{own_name}.pem"))) { own_name } else { "master" };
    host.disk.text(pki.join(format!("{name}.pub")))
}

pub fn await_engine(host: &Host) -> Result<()> {
    clock::poll(START_LIMIT, || Ok(is_engine_listening(&host.layout).then_some(())))?.ok_or_else(|| {
        let hint = format!("see {}, restart the master, and run this again", host.log_of(Daemon::Master).display());
        failure("the master has not started the engine that checks tokens", hint)
    })
}

fn read_folder<T: DeserializeOwned>(host: &Host, folder: &Path) -> Result<Vec<T>> {
    let is_record = |path: &PathBuf| path.extension() == Some("json".as_ref());
    let records = host.disk.list(folder).into_iter().filter(is_record).map(|path| read(host, &path)).collect();
    host.disk.check()?;
    records
}

fn read<T: DeserializeOwned>(host: &Host, path: &Path) -> Result<T> {
    let bytes = host.disk.read(path).unwrap_or_default();
    host.disk.check()?;
    let format = serde_json::from_slice::<serde_json::Value>(&bytes).ok().and_then(|json| json["format"].as_u64());
    if let Some(format) = format.filter(|format| *format > FORMAT.into()) {
        let message = format!("{} has format {format}, from a later minion-bootstrap", path.display());
        return Err(failure(message, "use that release, or a later one"));
    }
    // The parser's own message could quote the secret.
    serde_json::from_slice(&bytes)
        .map_err(|_| failure(format!("{} is damaged", path.display()), "restore it, or remove it"))
}
