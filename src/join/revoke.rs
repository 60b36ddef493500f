//! `token revoke`.

use std::path::Path;

use anyhow::Result;

use super::master;
use crate::base::problem::refusal;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::{Host, tokens};
use crate::model::token;
use crate::report::Report;

struct Revoke<'a> {
    name: &'a str,
}

pub fn run(given: &str, target: &Target, report: &mut Report) -> Result<()> {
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
