//! The options of `token`.

use anyhow::Result;
use clap::{Args, Subcommand};
use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::values;
use crate::base::problem::refusal;
use crate::engine::Target;
use crate::join::create::{self, NewToken};
use crate::join::{list, prune, revoke};
use crate::report::Report;

const LONGEST_LIFE: SignedDuration = SignedDuration::from_hours(3650 * 24);

#[derive(Subcommand)]
pub enum TokenTask {
    /// Print a token with which minions can --join this master
    Create(Create),
    /// Show the tokens, and who has joined with each
    List,
    /// Have a token admit no one else
    Revoke {
        /// As `token list` shows it
        name: String,
    },
    /// Forget the tokens that are expired, spent or revoked
    Prune,
}

#[derive(Args)]
pub struct Create {
    /// This master's name or address, as its minions know it (repeatable) [default: its first address]
    #[arg(short = 'A', long = "master-address", value_name = "HOST")]
    pub masters: Vec<String>,
    /// Admit only ids that fit this pattern, such as 'web*'
    #[arg(short, long, value_name = "GLOB")]
    pub id: Option<String>,
    /// How long it works, such as 30m, 1h or 7d
    #[arg(long, value_name = "TIME", default_value = "24h")]
    pub expires: String,
    /// Admit at most this many minions [default: 1, or any number with --id]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub uses: Option<u32>,
    /// Let one rebuilt host take over the --id of an accepted minion
    #[arg(long, requires = "id")]
    pub replace: bool,
}

pub fn run(task: TokenTask, target: &Target, report: &mut Report) -> Result<()> {
    match task {
        TokenTask::Create(flags) => create::run(&new_token(&flags)?, target, report),
        TokenTask::List => list::run(target, report),
        TokenTask::Revoke { name } => revoke::run(&name, target, report),
        TokenTask::Prune => prune::run(target, report),
    }
}

fn new_token(flags: &Create) -> Result<NewToken> {
    let (ids, life) = (flags.id.as_deref().map(id_pattern).transpose()?, lifetime(&flags.expires)?);
    if flags.replace && (ids.iter().any(|ids| ids.contains(['*', '?', '['])) || flags.uses.is_some_and(|uses| uses > 1))
    {
        return Err(refusal("--replace is for exactly one id and one use", "give the id itself, and leave --uses out"));
    }
    let masters = flags.masters.iter().map(|master| values::master(master)).collect::<Result<_>>()?;
    Ok(NewToken { masters, ids, life, uses: flags.uses, replace: flags.replace })
}

fn id_pattern(given: &str) -> Result<String> {
    let pattern = values::id(given, "--id")?;
    if pattern.contains(',') {
        return Err(refusal(format!("--id {given:?} holds a comma"), "give one pattern, and make a token for each"));
    }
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
