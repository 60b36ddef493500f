//! `token create`: makes a token, if it will work on this master and its limits mean something there.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{addresses, fitness, master};
use crate::base::problem::refusal;
use crate::base::secret::Secret;
use crate::base::text::listing;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::{Host, tokens};
use crate::model::daemon::Daemon;
use crate::model::token::{self, Token};
use crate::model::token_store::{self, StoredToken};
use crate::os::{clock, random, signals};
use crate::report::Report;

/// What `token create` was asked for.
pub struct NewToken {
    pub masters: Vec<String>,
    pub ids: Option<String>,
    pub life: SignedDuration,
    pub uses: Option<u32>,
    pub replace: bool,
}

impl NewToken {
    /// `None` is any number, which takes a pattern for ids.
    fn most_uses(&self) -> Option<u32> {
        if self.replace || (self.ids.is_none() && self.uses.is_none()) { Some(1) } else { self.uses }
    }
}

struct Create<'a> {
    asked: &'a NewToken,
    name: String,
    secret: Secret<[u8; 16]>,
}

#[derive(Default, Serialize)]
struct Created {
    name: Option<String>,
    expires: Option<Timestamp>,
    masters: Vec<String>,
    token: Option<String>,
}

/// A token that its maker has not seen does not stay.
pub fn run(asked: &NewToken, target: &Target, report: &mut Report) -> Result<()> {
    if !target.is_dry_run {
        report.keep_standard_output_for_data();
    }
    let task = Create { asked, name: hex::encode(random::bytes::<4>()?), secret: Secret::new(random::bytes()?) };
    let shown = create_and_show(&task, target, report);
    if shown.is_err() && task.is_stored(target) {
        signals::acknowledge();
        report.add_fields(&Created::default());
        let names = [task.name];
        if let Err(obstacle) = engine::run_aside(target, report, |host| master::forget(host, &names)) {
            report.warn(&format!("{obstacle:#}; end it with `token revoke {}`", names[0]));
        }
    }
    shown
}

fn create_and_show(task: &Create, target: &Target, report: &mut Report) -> Result<()> {
    let Some(done) = engine::run(task, target, report)? else { return Ok(()) };
    let Created { expires: Some(expires), masters, token: Some(token), .. } = done.outcome else { return Ok(()) };
    let whom = match task.asked.most_uses() {
        Some(1) => "one minion".into(),
        Some(uses) => format!("{uses} minions"),
        None => "any number of minions".into(),
    };
    let ids = task.asked.ids.as_ref().map(|ids| format!(" with the id {ids}")).unwrap_or_default();
    report.say(&format!("Token {} admits {whom}{ids} to {} until {expires}", task.name, listing(masters)));
    report.deliver(&token).context("could not print the token, so it is withdrawn")
}

impl Create<'_> {
    fn secret_as_stored(&self) -> Secret<String> {
        Secret::new(hex::encode(self.secret.expose()))
    }

    fn is_stored(&self, target: &Target) -> bool {
        let host = Host::bare(target.system.clone(), target.layout.clone());
        let stored = tokens::named(&host, &self.name).ok().flatten();
        stored.is_some_and(|token| token.secret == Some(self.secret_as_stored()))
    }

    /// Returns warnings about those who get in without a token.
    fn check_limits(&self, host: &Host) -> Result<Vec<String>> {
        let Some(setting) = fitness::open_door(&host.settings(Daemon::Master)) else {
            return Ok(Vec::from_iter(fitness::autosigned_ids(host)));
        };
        let message = format!("with {setting}, this master admits every minion, whatever a token's limits");
        if self.asked.ids.is_some() || self.asked.uses.is_some() {
            return Err(refusal(message, "remove that line and restart the master, or leave --id and --uses out"));
        }
        Ok(vec![message])
    }
}

impl Task for Create<'_> {
    type Planned = Token;
    type Outcome = Created;

    fn title(&self, _host: &Host, _steps: usize) -> Option<String> {
        Some("Making a token".into())
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<Token> {
        let (asked, name, host) = (self.asked, self.name.clone(), performer.host());
        anyhow::ensure!(tokens::named(host, &name)?.is_none(), "the random name {name} is taken; run this again");
        // Before the addresses, whose lack means nothing on a host that is no master.
        fitness::check(host)?;
        let warnings = self.check_limits(host)?;
        let mut token = Token {
            name,
            secret: self.secret.clone(),
            master_finger: [0; 32],
            expires: clock::now(),
            ids: asked.ids.clone(),
            masters: addresses::of_master(asked.masters.clone(), host)?,
            settings: addresses::shared_settings(host),
        };
        if token.text().len() > token::LONGEST {
            let message = format!("the token would be over the limit of {} characters", token::LONGEST);
            return Err(refusal(message, "give fewer addresses"));
        }
        performer.warn(&warnings);
        master::make_ready(performer)?;
        // The token's life begins when the master is ready for it. Only then does a new master have its key.
        let stored = StoredToken {
            format: token_store::FORMAT,
            name: token.name.clone(),
            secret: Some(self.secret_as_stored()),
            created: whole_seconds(clock::now()),
            expires: whole_seconds(clock::now() + asked.life),
            id: token.ids.clone(),
            uses: asked.most_uses(),
            replace: asked.replace,
            master_finger: fitness::master_finger(performer.host()),
        };
        master::add(&stored, performer)?;
        token.expires = stored.expires;
        Ok(token)
    }

    fn verify(&self, run: &mut Run, token: Result<Token>, created: &mut Created) -> Result<()> {
        let mut token = token?;
        let stored = tokens::named(&run.host, &self.name)?.context("the token is not in the master's store")?;
        if let Some(obstacle) = fitness::obstacle(&run.host, &stored) {
            anyhow::bail!("the token would admit no one: {obstacle}");
        }
        hex::decode_to_slice(stored.master_finger.context("the master has no public key")?, &mut token.master_finger)?;
        let text = Some(token.text());
        *created =
            Created { name: Some(token.name), expires: Some(token.expires), masters: token.masters, token: text };
        Ok(())
    }
}

fn whole_seconds(time: Timestamp) -> Timestamp {
    time - SignedDuration::from_nanos(time.subsec_nanosecond().into())
}
