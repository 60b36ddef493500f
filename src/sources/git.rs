//! Checks out the ref of Salt's repository that a request names.

use std::path::PathBuf;

use crate::base::network::with_escaped_login;
use crate::base::secrets::without_logins;
use crate::engine::Situation;
use crate::model::command::Command;
use crate::model::source::InstalledForm;

const SALT_REPOSITORY: &str = "https://github.com/saltstack/salt.git";

pub fn folder(situation: &Situation) -> PathBuf {
    let usual = if situation.request.keep_inputs { situation.host.layout.state() } else { situation.scratch.into() };
    situation.request.git.checkout.clone().unwrap_or_else(|| usual.join("salt"))
}

/// The repository and the ref. A run that names no type keeps those of the run before.
fn origin(situation: &Situation) -> (String, String) {
    let git = &situation.request.git;
    let recorded = situation.host.receipt.unpackaged_from(InstalledForm::Git);
    let earlier = recorded.filter(|_| situation.request.kind.is_none()).and_then(|salt| salt.version.split_once(' '));
    let (url, reference) = earlier.unwrap_or((SALT_REPOSITORY, "master"));
    let reference = git.reference.as_deref().unwrap_or(reference);
    let is_series =
        reference.len() == 4 && reference.starts_with("30") && reference.bytes().all(|byte| byte.is_ascii_digit());
    (git.url.as_deref().unwrap_or(url).into(), format!("{reference}{}", if is_series { ".x" } else { "" }))
}

pub fn version(situation: &Situation) -> String {
    let (url, reference) = origin(situation);
    format!("{} {reference}", without_logins(&url))
}

pub fn check_out(situation: &Situation) -> Vec<Command> {
    let ((url, reference), checkout, network) = (origin(situation), folder(situation), &situation.request.network);
    let mut git = Command::new("git")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
        .env("GIT_HTTP_LOW_SPEED_TIME", "60");
    git = network.ca_file.iter().fold(git, |git, file| git.env("GIT_SSL_CAINFO", file));
    if network.insecure {
        git = git.env("GIT_SSL_NO_VERIFY", "1");
    }
    git = git.transient_when(&["returned error: 5", "early EOF", "RPC failed"]);
    let inside = || git.clone().arg("-C").arg(&checkout);
    // These three can be repeated on a checkout that a crash, or -K, has left. Tags give Salt its version.
    let partial = situation.request.git.partial.then_some("--filter=blob:none");
    let mut pick = Command::script(include_str!("git_check_out.sh")).arg(&checkout).arg(reference);
    pick.env = git.env.clone();
    vec![
        git.clone().args(["init", "-q"]).arg(&checkout),
        inside().args(["config", "remote.origin.url", &with_escaped_login(&url)]),
        inside()
            .args(["fetch", "-q", "--tags", "--force"])
            .args(partial)
            .args(["origin", "+refs/heads/*:refs/remotes/origin/*"]),
        pick,
    ]
}
