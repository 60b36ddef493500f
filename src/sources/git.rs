//! Checks out the ref of Salt's repository that a request names.

use std::path::PathBuf;

use super::logins;
use crate::base::hiding::without_logins;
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
    // The receipt has the address with its login blanked. An earlier release kept the login nowhere.
    let whole = situation.host.receipt.origins.git_url.clone().filter(|whole| without_logins(whole) == url);
    let url = whole.unwrap_or(url.into());
    let reference = git.reference.as_deref().unwrap_or(reference);
    let is_series =
        reference.len() == 4 && reference.starts_with("30") && reference.bytes().all(|byte| byte.is_ascii_digit());
    (git.url.clone().unwrap_or(url), format!("{reference}{}", if is_series { ".x" } else { "" }))
}

pub fn url(situation: &Situation) -> String {
    origin(situation).0
}

pub fn version(situation: &Situation) -> String {
    let (url, reference) = origin(situation);
    format!("{} {reference}", without_logins(&url))
}

pub fn check_out(situation: &Situation) -> Vec<Command> {
    let ((url, reference), checkout, network) = (origin(situation), folder(situation), &situation.request.network);
    let url = url.replace("://***@", "://");
    let mut git = Command::new("git")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
        .env("GIT_HTTP_LOW_SPEED_TIME", "60");
    git = network.ca_file.iter().fold(git, |git, file| git.env("GIT_SSL_CAINFO", file));
    if network.insecure {
        git = git.env("GIT_SSL_NO_VERIFY", "1");
    }
    let (git, bare) = logins::for_git(git.transient_when(&["returned error: 5", "early EOF", "RPC failed"]), &[url]);
    let inside = || git.clone().arg("-C").arg(&checkout);
    // These three can be repeated on a checkout that a crash, or -K, has left. Tags give Salt its version.
    let partial = situation.request.git.partial.then_some("--filter=blob:none");
    let mut pick = Command::script(include_str!("git_check_out.sh")).arg(&checkout).arg(reference);
    (pick.env, pick.secret_env) = (git.env.clone(), git.secret_env.clone());
    vec![
        git.clone().args(["init", "-q"]).arg(&checkout),
        inside().args(["config", "remote.origin.url", &bare[0]]),
        inside()
            .args(["fetch", "-q", "--tags", "--force"])
            .args(partial)
            .args(["origin", "+refs/heads/*:refs/remotes/origin/*"]),
        pick,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::{Host, System};
    use crate::model::layout::Layout;
    use crate::model::receipt::Unpackaged;
    use crate::model::request::Request;

    #[test]
    fn a_later_run_has_the_login_of_the_first_in_a_variable_alone() {
        let system = System::described_by("ID=debian").unwrap();
        let mut host = Host::bare(system.clone(), Layout::new(system.distro, None, None));
        let version = "https://***@git.example.com/salt v1".into();
        host.receipt.unpackaged =
            Some(Unpackaged { form: InstalledForm::Git, home: "/venv".into(), version, python: None });
        host.receipt.origins.git_url = Some("https://me:sesame@git.example.com/salt".into());

        let commands = check_out(&Situation::new(&Request::default(), &host, "/scratch".as_ref()));

        assert!(commands[1].line().ends_with("remote.origin.url https://git.example.com/salt"));
        assert!(commands[2].secret_env.iter().any(|(_, value)| value.expose().ends_with("password=sesame")));
        assert!(commands.iter().all(|command| !command.to_string().contains("sesame")));
    }
}
