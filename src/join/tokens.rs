//! `token`: makes, lists and revokes a master's join tokens.

use std::io::Write;
use std::net::Ipv6Addr;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::master;
use crate::base::network::split_port;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::{Host, tokens};
use crate::model::daemon::Daemon;
use crate::model::token::{self, Token};
use crate::model::token_store::{self, StoredToken};
use crate::os::{clock, interfaces, random};
use crate::report::Report;
use crate::salt::keys;

/// What `token create` was asked for.
pub struct NewToken {
    pub masters: Vec<String>,
    pub ids: Option<String>,
    pub life: SignedDuration,
    pub uses: Option<u32>,
    pub replace: bool,
}

struct Create<'a> {
    asked: &'a NewToken,
    name: String,
    secret: [u8; 16],
}

#[derive(Default, Serialize)]
struct Created {
    name: Option<String>,
    expires: Option<Timestamp>,
    masters: Vec<String>,
    token: Option<String>,
}

pub fn create(asked: &NewToken, target: &Target, report: &mut Report) -> Result<()> {
    if !target.is_dry_run {
        report.keep_standard_output_for_data();
    }
    let task = Create { asked, name: hex::encode(random::bytes::<4>()?), secret: random::bytes()? };
    let Some(done) = engine::run(&task, target, report)? else { return Ok(()) };
    let Created { expires: Some(expires), masters, token: Some(token), .. } = done.outcome else { return Ok(()) };
    report.say(&format!("Token {} works until {expires}, and sends minions to {}", task.name, listing(masters)));
    if !report.is_json() {
        writeln!(std::io::stdout(), "{token}")?;
    }
    Ok(())
}

impl Task for Create<'_> {
    /// It has yet to get the master's fingerprint.
    type Planned = Token;
    type Outcome = Created;

    fn title(&self, _host: &Host, _steps: usize) -> Option<String> {
        Some("Making a token".into())
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<Token> {
        let (asked, name, host) = (self.asked, self.name.clone(), performer.host());
        anyhow::ensure!(tokens::named(host, &name)?.is_none(), "the random name {name} is taken; run this again");
        // Before the addresses, whose lack means nothing on a host that is no master.
        master::check_master(host)?;
        let (ids, masters) = (asked.ids.clone(), addresses(asked.masters.clone(), host)?);
        let token = Token { name, secret: self.secret, master_finger: [0; 32], expires: clock::now(), ids, masters };
        if token.text().len() > token::LONGEST {
            let message = format!("the token would be over the limit of {} characters", token::LONGEST);
            return Err(refusal(message, "give fewer addresses"));
        }
        master::make_ready(performer)?;
        // The token's life begins when the master is ready for it.
        let stored = StoredToken {
            format: token_store::FORMAT,
            name: token.name.clone(),
            secret: Some(hex::encode(self.secret)),
            created: whole_seconds(clock::now()),
            expires: whole_seconds(clock::now() + asked.life),
            id: token.ids.clone(),
            uses: if asked.replace { Some(1) } else { asked.uses },
            replace: asked.replace,
        };
        master::add(&stored, performer)?;
        Ok(Token { expires: stored.expires, ..token })
    }

    fn verify(&self, run: &mut Run, token: Result<Token>, created: &mut Created) -> Result<()> {
        let (mut token, master_key) = (token?, run.host.settings(Daemon::Master).pki().join("master.pub"));
        let key =
            run.host.disk.text(&master_key).with_context(|| format!("the master has no {}", master_key.display()))?;
        hex::decode_to_slice(keys::fingerprint(&key).replace(':', ""), &mut token.master_finger)?;
        let text = Some(token.text());
        *created =
            Created { name: Some(token.name), expires: Some(token.expires), masters: token.masters, token: text };
        Ok(())
    }
}

#[derive(Serialize)]
struct Listing {
    tokens: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    state: &'static str,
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

pub fn list(target: &Target, report: &mut Report) -> Result<()> {
    target.require_root()?;
    let host = Host::bare(target.system.clone(), target.layout.clone());
    let (mut listed, mut lines) = (Vec::new(), Vec::new());
    for token in tokens::all(&host)? {
        let joins = tokens::joins(&host, &token)?;
        let state = token.state(joins.len(), clock::now());
        let StoredToken { name, created, expires, id, uses, replace, .. } = token;
        let used = uses.map_or(joins.len().to_string(), |uses| format!("{} of {uses}", joins.len()));
        let ids = format!("{}{}", id.as_deref().unwrap_or("*"), if replace { " (--replace)" } else { "" });
        lines.push(format!("{name}  {state:<7}  {expires}  {used:<10}  {ids}"));
        lines.extend(joins.iter().map(|join| format!("    {} joined at {}", join.id, join.time)));
        let joined = joins.into_iter().map(|join| Joined { id: join.id, time: join.time }).collect();
        listed.push(Listed { name, state, created, expires, id, uses, replace, joined });
    }
    report.add_fields(&Listing { tokens: listed });
    if !report.is_json() {
        let heading = format!("{:<8}  {:<7}  {:<20}  {:<10}  IDS", "NAME", "STATE", "EXPIRES", "USES");
        report.say(&if lines.is_empty() {
            "There are no tokens.".into()
        } else {
            format!("{heading}\n{}", lines.join("\n"))
        });
    }
    Ok(())
}

struct Revoke<'a> {
    name: &'a str,
}

pub fn revoke(given: &str, target: &Target, report: &mut Report) -> Result<()> {
    // Someone who has found a leaked token has the whole of it at hand.
    let name = given.trim().split('.').find(|part| token::is_name(part)).unwrap_or_default();
    if engine::run(&Revoke { name }, target, report)?.is_some() {
        report.say(&format!("Token {name} is revoked. Minions that have joined stay; `salt-key -d` removes one"));
    }
    Ok(())
}

impl Task for Revoke<'_> {
    type Planned = ();
    type Outcome = ();

    fn title(&self, _host: &Host, _steps: usize) -> Option<String> {
        Some("Revoking a token".into())
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<()> {
        let Some(token) = tokens::named(performer.host(), self.name)? else {
            let hint = format!("`{}` shows their names", performer.host().layout.own_command("token list"));
            return Err(refusal("this master has no token of that name", hint));
        };
        master::revoke(&token, performer)
    }

    fn verify(&self, run: &mut Run, planned: Result<()>, _outcome: &mut ()) -> Result<()> {
        planned?;
        let has_secret = tokens::named(&run.host, self.name)?.is_some_and(|token| token.secret.is_some());
        anyhow::ensure!(!has_secret, "token {} still has its secret", self.name);
        Ok(())
    }
}

fn whole_seconds(time: Timestamp) -> Timestamp {
    time - SignedDuration::from_nanos(time.subsec_nanosecond().into())
}

/// Each with the master's port, if that is not the usual one.
fn addresses(mut given: Vec<String>, host: &Host) -> Result<Vec<String>> {
    let settings = host.settings(Daemon::Master);
    if given.is_empty() {
        let bound = settings.text("interface").filter(|address| !["0.0.0.0", "::", "[::]"].contains(&address.as_str()));
        let address = bound.or(interfaces::first_address()?.map(|address| address.to_string()));
        let none = || refusal("this host has no address that a minion could reach", "name one with -A");
        given.push(address.ok_or_else(none)?.trim_matches(['[', ']']).into());
    }
    let mut addresses = Vec::new();
    for address in given {
        let address = match settings.port("ret_port", 4506) {
            port if port == 4506 || split_port(&address).1.is_some() => address,
            port if address.parse::<Ipv6Addr>().is_ok() => format!("[{address}]:{port}"),
            port => format!("{address}:{port}"),
        };
        if !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    Ok(addresses)
}
