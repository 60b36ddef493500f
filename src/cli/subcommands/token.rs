//! `token`: makes, lists and revokes a master's join tokens.

use std::io::Write;
use std::net::Ipv6Addr;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde_json::json;

use super::{locate, print_plan, require_root};
use crate::apply::lock::Lock;
use crate::apply::run::Run;
use crate::base::network::split_port;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::cli::flags::{Common, NewToken, TokenTask};
use crate::cli::values;
use crate::host::{Host, tokens};
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::model::step;
use crate::model::token::{self, Token};
use crate::model::token_store::{self, StoredToken};
use crate::os::{clock, files, interfaces, random, signals};
use crate::plan;
use crate::plan::forecast::Forecast;
use crate::plan::order::Performer;
use crate::report::Report;
use crate::salt::keys;

const LONGEST_LIFE: SignedDuration = SignedDuration::from_hours(3650 * 24);

pub fn run(task: TokenTask, common: &Common, report: &mut Report) -> Result<()> {
    match task {
        TokenTask::Create(flags) => create(&flags, common, report),
        TokenTask::List => list(common, report),
        TokenTask::Revoke { name } => revoke(&name, common, report),
    }
}

fn create(flags: &NewToken, common: &Common, report: &mut Report) -> Result<()> {
    let (name, secret) = (hex::encode(random::bytes::<4>()?), random::bytes()?);
    let (ids, life) = (flags.id.as_deref().map(id_pattern).transpose()?, lifetime(&flags.expires)?);
    if flags.replace && (ids.iter().any(|ids| ids.contains(['*', '?', '['])) || flags.uses.is_some_and(|uses| uses > 1))
    {
        return Err(refusal("--replace is for exactly one id and one use", "give the id itself, and leave --uses out"));
    }
    let given: Vec<String> = flags.masters.iter().map(|master| values::master(master)).collect::<Result<_>>()?;
    if !common.dry_run {
        report.keep_standard_output_for_data();
    }
    let (host, lock) = observe(common, report)?;
    anyhow::ensure!(tokens::named(&host, &name)?.is_none(), "the random name {name} is taken; run this again");

    // Before the addresses, whose lack means nothing on a host that is no master.
    plan::tokens::check_master(&host)?;
    let masters = addresses(given, &host)?;
    let mut token = Token { name, secret, master_finger: [0; 32], expires: clock::now(), ids, masters };
    if token.text().len() > token::LONGEST {
        let message = format!("the token would be over the limit of {} characters", token::LONGEST);
        return Err(refusal(message, "give fewer addresses"));
    }
    let stored = || StoredToken {
        format: token_store::FORMAT,
        name: token.name.clone(),
        secret: Some(hex::encode(secret)),
        created: whole_seconds(clock::now()),
        expires: whole_seconds(clock::now() + life),
        id: token.ids.clone(),
        uses: if flags.replace { Some(1) } else { flags.uses },
        replace: flags.replace,
    };
    let master_key = host.settings(Daemon::Master).pki().join("master.pub");
    let mut expires = token.expires;
    // The token's life begins when the master is ready for it.
    let order = |performer: &mut dyn Performer| {
        plan::tokens::make_ready(performer)?;
        let stored = stored();
        expires = stored.expires;
        plan::tokens::add(&stored, performer)
    };
    let Some(host) = carry_out("Making a token", host, lock, order, common, report)? else { return Ok(()) };

    let key = host.disk.text(&master_key).with_context(|| format!("the master has no {}", master_key.display()))?;
    hex::decode_to_slice(keys::fingerprint(&key).replace(':', ""), &mut token.master_finger)?;
    token.expires = expires;
    report.say(&format!(
        "Token {} works until {expires}, and sends minions to {}",
        token.name,
        listing(&token.masters)
    ));
    report.set("name", &token.name);
    report.set("expires", expires);
    report.set("masters", &token.masters);
    report.set("token", token.text());
    if !common.json {
        writeln!(std::io::stdout(), "{}", token.text())?;
    }
    Ok(())
}

fn list(common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    require_root(&layout)?;
    let host = Host::bare(system, layout);
    let (mut documents, mut lines) = (Vec::new(), Vec::new());
    for token in tokens::all(&host)? {
        let joins = tokens::joins(&host, &token)?;
        let state = token.state(joins.len(), clock::now());
        let StoredToken { name, created, expires, id, uses, replace, .. } = token;
        let used = uses.map_or(joins.len().to_string(), |uses| format!("{} of {uses}", joins.len()));
        let ids = format!("{}{}", id.as_deref().unwrap_or("*"), if replace { " (--replace)" } else { "" });
        lines.push(format!("{name}  {state:<7}  {expires}  {used:<10}  {ids}"));
        lines.extend(joins.iter().map(|join| format!("    {} joined at {}", join.id, join.time)));
        let joined: Vec<_> = joins.iter().map(|join| json!({"id": join.id, "time": join.time})).collect();
        documents.push(json!({
            "name": name, "state": state, "created": created, "expires": expires,
            "id": id, "uses": uses, "replace": replace, "joined": joined,
        }));
    }
    report.set("tokens", documents);
    if !common.json {
        let heading = format!("{:<8}  {:<7}  {:<20}  {:<10}  IDS", "NAME", "STATE", "EXPIRES", "USES");
        report.say(&if lines.is_empty() {
            "There are no tokens.".into()
        } else {
            format!("{heading}\n{}", lines.join("\n"))
        });
    }
    Ok(())
}

fn revoke(given: &str, common: &Common, report: &mut Report) -> Result<()> {
    // Someone who has found a leaked token has the whole of it at hand.
    let name = given.trim().split('.').find(|part| token::is_name(part));
    let (host, lock) = observe(common, report)?;
    let Some(token) = name.map(|name| tokens::named(&host, name)).transpose()?.flatten() else {
        let hint = format!("`{}` shows their names", host.layout.own_command("token list"));
        return Err(refusal("this master has no token of that name", hint));
    };
    let order = |performer: &mut dyn Performer| plan::tokens::revoke(&token, performer);
    if carry_out("Revoking a token", host, lock, order, common, report)?.is_some() {
        report
            .say(&format!("Token {} is revoked. Minions that have joined stay; `salt-key -d` removes one", token.name));
    }
    Ok(())
}

fn observe(common: &Common, report: &mut Report) -> Result<(Host, Option<Lock>)> {
    let (system, layout) = locate(common)?;
    report.set("changed", false);
    let mut lock = None;
    if !common.dry_run {
        require_root(&layout)?;
        signals::watch()?;
        // The lock would make the folder of a prefix that has no Salt.
        let is_there = layout.is_system() || files::exists(&layout.receipt());
        lock = is_there.then(|| Lock::acquire(&layout, report)).transpose()?;
    }
    Ok((Host::observe(&system, &layout)?, lock))
}

/// Returns the host as it then is; a dry run prints the plan instead.
fn carry_out(
    title: &str,
    host: Host,
    lock: Option<Lock>,
    mut order: impl FnMut(&mut dyn Performer) -> Result<()>,
    common: &Common,
    report: &mut Report,
) -> Result<Option<Host>> {
    let forecast = Forecast::of(&host, &mut order)?;
    if common.dry_run {
        print_plan(&forecast, common, report);
        return Ok(None);
    }
    report.begin(title, step::count(&forecast.steps));
    let (request, scratch) = (Request::default(), host.layout.scratch());
    let mut run = Run::new(&request, host, &scratch, lock, report);
    let outcome = order(&mut run).map(|()| Some(run.host.clone()));
    run.report.set("changed", run.changed);
    run.close(outcome)
}

fn id_pattern(given: &str) -> Result<String> {
    let pattern = values::id(given, "--id")?;
    match glob::Pattern::new(&pattern) {
        Ok(_) => Ok(pattern),
        Err(error) => Err(refusal(
            format!("--id {given:?} is not a pattern: {}", error.msg),
            "use * for any text, ? for one character and [0-9] for one of some",
        )),
    }
}

fn lifetime(given: &str) -> Result<SignedDuration> {
    let parsed = given.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    parsed.ok().filter(|life| life.as_secs() >= 1 && *life <= LONGEST_LIFE).ok_or_else(|| {
        refusal(format!("--expires {given:?} is not a time from 1s to 3650d"), "give one such as 30m, 1h or 7d")
    })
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
        given.push(values::master(&address.ok_or_else(none)?)?);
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
