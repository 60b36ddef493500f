//! The wait for a master to accept the minion.

use std::time::Duration;

use anyhow::Result;

use crate::base::problem::Problem;
use crate::host::Host;
use crate::host::link::{Link, LinkProbe, Verdict};
use crate::model::token::Token;

/// With a token, a pending key is no answer yet: the engine accepts a key only after the master has filed it.
pub fn wait(host: &Host, limit: Duration, has_token: bool, may_be_pending: bool) -> Result<Verdict> {
    let mut probe = LinkProbe::new(host);
    if may_be_pending && !has_token { probe.wait_for_any_answer(limit) } else { probe.wait(limit) }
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
