//! `token prune`: forgets the tokens that will never admit anyone again.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::master;
use crate::base::text::listing;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::{Host, tokens};
use crate::os::clock;
use crate::report::Report;

struct Prune;

#[derive(Default, Serialize)]
struct Pruned {
    pruned: Vec<String>,
}

pub fn run(target: &Target, report: &mut Report) -> Result<()> {
    if let Some(done) = engine::run(&Prune, target, report)? {
        report.say(&match &done.outcome.pruned[..] {
            [] => "No token is expired, spent or revoked".into(),
            names => format!("Forgot {}. Minions that have joined stay", listing(names)),
        });
    }
    Ok(())
}

impl Task for Prune {
    type Planned = Vec<String>;
    type Outcome = Pruned;

    fn title(&self, _host: &Host, steps: usize) -> Option<String> {
        (steps > 0).then(|| "Pruning tokens".into())
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<Vec<String>> {
        let (host, mut ended) = (performer.host(), Vec::new());
        for token in tokens::all(host)? {
            if token.end(tokens::joins(host, &token)?.len(), clock::now()).is_some() {
                ended.push(token.name);
            }
        }
        performer.perform(&master::forget(host, &ended))?;
        Ok(ended)
    }

    fn verify(&self, run: &mut Run, ended: Result<Vec<String>>, outcome: &mut Pruned) -> Result<()> {
        for name in ended? {
            anyhow::ensure!(tokens::named(&run.host, &name)?.is_none(), "token {name} is still there");
            outcome.pruned.push(name);
        }
        Ok(())
    }
}
