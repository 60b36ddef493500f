//! The wait for a master under `--join` and `--apply`.

use std::time::Duration;

use anyhow::Result;

use crate::base::problem::Problem;
use crate::host::Host;
use crate::host::link::{Link, Verdict, Watch};
use crate::model::daemon::Daemon;
use crate::model::request::{Request, USUAL_WAIT};
use crate::os::clock::{self, Stopwatch};

/// Long enough for the minion to ask six times.
const DENIAL_IS_FINAL_AFTER: Duration = Duration::from_secs(15);

/// How long the run waits for a master, if it does. States that come from a master need its acceptance first.
pub fn limit(request: &Request, host: &Host) -> Option<Duration> {
    let needs_master = || host.state(Daemon::Minion).running && !host.settings(Daemon::Minion).is_masterless();
    request.acceptance_limit().or_else(|| (request.apply.is_some() && needs_master()).then_some(USUAL_WAIT))
}

/// While another key has the minion's id, the master denies it once before the engine has seen its proof.
pub fn wait(request: &Request, host: &Host, limit: Duration) -> Result<Verdict> {
    let (mut watch, start) = (Watch::new(host), Stopwatch::start());
    let mut verdict = watch.wait(limit)?;
    if request.join.is_some() && is_denied(&verdict) {
        clock::poll(DENIAL_IS_FINAL_AFTER.min(limit.saturating_sub(start.elapsed())), || {
            verdict = watch.wait(limit.saturating_sub(start.elapsed()))?;
            Ok((!is_denied(&verdict)).then_some(()))
        })?;
    }
    Ok(verdict)
}

fn is_denied(verdict: &Verdict) -> bool {
    matches!(verdict.link, Link::Rejected | Link::Denied)
}

/// Gives the likely causes in place of the usual advice to run `salt-key`. The master tells a minion none.
pub fn explain(problem: Problem, request: &Request, verdict: &Verdict) -> Problem {
    let Some(token) = &request.join else { return problem };
    let causes = match verdict.link {
        Link::Pending => format!(
            "token {} is revoked, spent or expired, is another master's, or has admitted this key before",
            token.name
        ),
        Link::Rejected | Link::Denied => {
            "a key with this id is rejected, or another is accepted and the token was made without --replace".into()
        }
        Link::Untrusted(_) => {
            return problem.hint(
                "this is not the master that made the token, or its key has changed since; make a new token there",
            );
        }
        _ => return problem,
    };
    problem.hint(format!(
        "it is likely that {causes}. On the master, see `minion-bootstrap token list`, and `Join token` in its log"
    ))
}
