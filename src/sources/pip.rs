//! Commands for pip, and how to read what it prints.

use std::path::Path;

use crate::base::network::{authority_of, with_escaped_login};
use crate::base::text::listing;
use crate::engine::Situation;
use crate::model::command::Command;
use crate::model::receipt::Pip;
use crate::model::salt::Salt;
use crate::model::source::InstalledForm;

/// Settings go in variables, where an index's password is not in the process list.
fn configured(situation: &Situation, index: Option<&String>, command: Command) -> Command {
    let network = &situation.request.network;
    let mut command = command.env("PIP_DISABLE_PIP_VERSION_CHECK", "1").env("PIP_NO_INPUT", "1");
    // Any value switches the cache off, but pip before 19 crashes on one that means "true".
    command = command.env("PIP_NO_CACHE_DIR", "off").showing(&["Collecting ", "Building wheel for "]);
    // Builds run what they unpack, and /tmp may be noexec.
    command = command.env("TMPDIR", situation.scratch);
    if let Some(wheels) = situation.bundled("wheels") {
        // pip splits the variable at spaces.
        let url = format!("file://{}", wheels.display().to_string().replace('%', "%25").replace(' ', "%20"));
        return command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", url);
    }
    if let Some(index) = index {
        command = command.env("PIP_INDEX_URL", with_escaped_login(index));
        if network.insecure || index.starts_with("http:") {
            command = command.env("PIP_TRUSTED_HOST", authority_of(index));
        }
    }
    network.ca_file.iter().fold(command, |command, file| command.env("PIP_CERT", file))
}

pub fn pip(situation: &Situation, python: &Path) -> Command {
    let quiet = situation.request.git.quiet.then_some("--quiet");
    configured(
        situation,
        situation.request.pip_index.as_ref(),
        Command::new(python).args(["-I", "-m", "pip"]).args(quiet),
    )
}

pub fn build_wheels(situation: &Situation, python: &Path, into: &Path) -> Command {
    pip(situation, python).args(["wheel", "--wheel-dir"]).arg(into)
}

/// Salt needs timelib from 3008 on. It comes as source, and optimising its date parser would take as long as all the
/// rest of the install. Built first, it also shows at once whether the host lacks a compiler or Python's headers.
pub fn build_timelib(situation: &Situation, python: &Path, into: &Path) -> Command {
    build_wheels(situation, python, into).args(["--no-deps", "timelib"]).env("CFLAGS", "-O0 -g0").may_fail()
}

/// What is fetched with nothing to vouch for it: neither Python packages nor git's commits are signed.
pub fn warning_on_transport(situation: &Situation, form: InstalledForm) -> Option<String> {
    let request = situation.request;
    let is_unverified = |url: &String| request.network.insecure || url.starts_with("http:");
    let uses_pip = matches!(form, InstalledForm::Pip | InstalledForm::Git) || !request.pip_packages.is_empty();
    let mut sources = Vec::new();
    if form == InstalledForm::Git && (request.network.insecure || request.git.url.as_ref().is_some_and(is_unverified)) {
        sources.push("the git repository");
    }
    if uses_pip && request.pip_index.as_ref().is_some_and(is_unverified) {
        sources.push("--pip-index");
    }
    (!sources.is_empty() && request.bundle.is_none()).then(|| {
        format!("with -I or plain HTTP nothing vouches for what comes from {}: it has no signature", listing(sources))
    })
}

/// Every pip names the versions that it has when it is asked for one that it has not; only some have `pip index`.
pub fn offers(situation: &Situation, python: &Path) -> Command {
    let command = pip(situation, python).args(["download", "--no-deps", "--pre", "salt==0"]);
    command.also_fine(&[1]).failed_when(["(from versions: none)", "No module named pip"].map(String::from))
}

pub fn parse_offers(output: &str) -> Vec<String> {
    let list = output.split_once("(from versions: ").and_then(|(_, rest)| rest.split_once(')'));
    list.map_or_else(Vec::new, |(list, _)| list.split(", ").map(String::from).collect())
}

/// Installs into the Python that Salt runs on.
pub fn install_extras(situation: &Situation, salt: &Salt, extras: &Pip) -> Command {
    let command = match (&salt.home, salt.form) {
        (Some(home), InstalledForm::Pip | InstalledForm::Git) => {
            Command::new(home.join("bin/python3")).args(["-I", "-m", "pip", "install"])
        }
        // Without --upgrade, salt-pip leaves another version of the package in place, and succeeds.
        (Some(home), form) => {
            // salt-pip becomes the minion's user, who may write to a packaged Salt alone, and cannot read a bundle.
            let as_minion = form == InstalledForm::Packages && situation.request.bundle.is_none();
            let config = if as_minion { &situation.host.layout.config } else { situation.scratch };
            Command::new(situation.host.layout.program_in(home, "salt-pip"))
                .env("SALT_CONFIG_DIR", config)
                .args(["install", "--upgrade"])
        }
        (None, _) => Command::new("python3").env("PIP_BREAK_SYSTEM_PACKAGES", "1").args(["-I", "-m", "pip", "install"]),
    };
    configured(situation, extras.index.as_ref(), command)
        .args(extras.packages.iter().map(|package| with_escaped_login(package)))
}

/// The project that a requirement names, in pip's own spelling; a path or an address stands for itself.
pub fn name_of(requirement: &str) -> String {
    let end = requirement.find(|c: char| "<>=!~[;@ ".contains(c)).filter(|end| !requirement[..*end].contains('/'));
    requirement[..end.unwrap_or(requirement.len())].to_lowercase().replace(['_', '.'], "-")
}
