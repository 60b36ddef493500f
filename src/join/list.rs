//! `token list`.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::fitness;
use crate::engine::Target;
use crate::host::tokens;
use crate::model::daemon::Daemon;
use crate::model::token_store::StoredToken;
use crate::os::clock;
use crate::report::Report;

#[derive(Serialize)]
struct Listing {
    tokens: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    state: &'static str,
    /// Why it is blocked.
    cause: Option<String>,
    created: Timestamp,
    expires: Timestamp,
    id: Option<String>,
    uses: Option<u32>,
    replace: bool,
    joined: Vec<Joined>,
}

#[derive(Serialize)]
struct Joined {
    id: String,
    time: Timestamp,
}

pub fn run(target: &Target, report: &mut Report) -> Result<()> {
    target.require_root()?;
    let mut host = target.observe()?;
    // Salt's answer names the master's key. The tokens are listed even if Salt cannot load its configuration.
    host.ask_salt(&[Daemon::Master]).unwrap_or_default().iter().for_each(|fact| host.receipt.note(fact));
    let (mut listed, mut lines) = (Vec::new(), Vec::new());
    for token in tokens::all(&host)? {
        let joins = tokens::joins(&host, &token)?;
        let end = token.end(joins.len(), clock::now());
        let cause = if end.is_none() { fitness::obstacle(&host, &token) } else { None };
        let state = end.unwrap_or(if cause.is_some() { "blocked" } else { "valid" });
        let StoredToken { name, created, expires, id, uses, replace, .. } = token;
        let used = uses.map_or(joins.len().to_string(), |uses| format!("{} of {uses}", joins.len()));
        let ids = format!("{}{}", id.as_deref().unwrap_or("*"), if replace { " (--replace)" } else { "" });
        lines.push(format!("{name}  {state:<7}  {expires}  {used:<10}  {ids}"));
        lines.extend(cause.iter().map(|cause| format!("    it admits no one for now: {cause}")));
        lines.extend(joins.iter().map(|join| format!("    {} joined at {}", join.id, join.time)));
        let joined = joins.into_iter().map(|join| Joined { id: join.id, time: join.time }).collect();
        listed.push(Listed { name, state, cause, created, expires, id, uses, replace, joined });
    }
    report.add_fields(&Listing { tokens: listed });
    if !report.is_json() {
        let heading = format!("{:<8}  {:<7}  {:<20}  {:<10}  IDS", "NAME", "STATE", "EXPIRES", "USES");
        report.say(if lines.is_empty() { "There are no tokens." } else { &heading });
        lines.iter().for_each(|line| report.say(line));
    }
    Ok(())
}
