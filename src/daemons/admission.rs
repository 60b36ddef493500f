//! The wait for a master to accept the minion.

use std::time::Duration;

use anyhow::Result;

use crate::base::problem::Problem;
use crate::host::Host;
use crate::host::link::{Link, LinkProbe, Verdict};
use crate::model::token::Token;
use crate::os::clock::{self, Stopwatch};

/// Long enough for the minion to ask six times.
const DENIAL_IS_FINAL_AFTER: Duration = Duration::from_secs(15);

/// While another key has the minion's id, the master denies it once before the engine has seen its token's proof.
pub fn wait(host: &Host, limit: Duration, has_token: bool, may_be_pending: bool) -> Result<Verdict> {
    let (mut probe, start) = (LinkProbe::new(host), Stopwatch::start());
    if may_be_pending && !has_token {
        return probe.wait_for_any_answer(limit);
    }
    let mut verdict = probe.wait(limit)?;
    if has_token && is_denied(&verdict) {
        clock::poll(DENIAL_IS_FINAL_AFTER.min(limit.saturating_sub(start.elapsed())), || {
            verdict = probe.wait(limit.saturating_sub(start.elapsed()))?;
            Ok((!is_denied(&verdict)).then_some(()))
        })?;
    }
    Ok(verdict)
}

fn is_denied(verdict: &Verdict) -> bool {
    matches!(verdict.link, Link::Rejected | Link::Denied)
}

/// Gives the likely causes in place of the usual advice to run `salt-key`. The master tells a minion none.
pub fn explain(problem: Problem, token: Option<&Token>, verdict: &Verdict) -> Problem {
    let Some(token) = token else { return problem };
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
