//! Commands for pip, and how to read what it prints.

use std::path::Path;

use super::{logins, origins, pip_files};
use crate::base::hiding::without_logins;
use crate::base::network::{authority_of, with_escaped_login};
use crate::engine::Situation;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::receipt::Pip;
use crate::model::salt::Salt;
use crate::model::source::InstalledForm;

/// Settings go in variables, where an index's password is not in the process list.
pub(super) fn configured(situation: &Situation, command: Command) -> Command {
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
    let Pip { index, extra_indexes, .. } = origins::pip(situation);
    let spelled = |index: &String| with_escaped_login(index).replace(' ', "%20");
    let unverified = index.iter().chain(&extra_indexes).filter(|index| network.insecure || index.starts_with("http:"));
    let lists: [(_, Vec<String>); 3] = [
        ("PIP_INDEX_URL", index.iter().map(|index| with_escaped_login(index)).collect()),
        ("PIP_EXTRA_INDEX_URL", extra_indexes.iter().map(spelled).collect()),
        ("PIP_TRUSTED_HOST", unverified.map(|index| authority_of(index)).collect()),
    ];
    for (name, values) in lists.iter().filter(|(_, values)| !values.is_empty()) {
        command = command.env(name, values.join(" "));
    }
    network.ca_file.iter().fold(command, |command, file| command.env("PIP_CERT", file))
}

pub fn pip(situation: &Situation, python: &Path) -> Command {
    let quiet = situation.request.git.quiet.then_some("--quiet");
    configured(situation, Command::new(python).args(["-I", "-m", "pip"]).args(quiet))
}

pub fn build_wheels(situation: &Situation, python: &Path, into: &Path) -> Command {
    pip(situation, python).args(["wheel", "--wheel-dir"]).arg(into)
}

/// Salt needs timelib from 3008 on. It comes as source, and optimising its date parser would take as long as all the
/// rest of the install. Built first, it also shows at once whether the host lacks a compiler or Python's headers.
pub fn build_timelib(situation: &Situation, python: &Path, into: &Path) -> Command {
    build_wheels(situation, python, into).args(["--no-deps", "timelib"]).env("CFLAGS", "-O0 -g0").may_fail()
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
pub fn install_extras(situation: &Situation, salt: &Salt, extras: &Pip) -> Vec<Action> {
    let command = match (&salt.home, salt.form) {
        (Some(home), InstalledForm::Pip | InstalledForm::Git) => {
            Command::new(home.join("bin/python3")).args(["-I", "-m", "pip", "install"])
        }
        // Without --upgrade, salt-pip leaves another version of the package in place, and succeeds.
        (Some(home), form) => {
            // salt-pip becomes the minion's user, who may write to a packaged Salt alone, and cannot read our files.
            let needs_our_files = |spec: &String| has_login(spec) || pip_files::split(spec).is_some();
            let as_minion = form == InstalledForm::Packages
                && situation.request.bundle.is_none()
                && !extras.packages.iter().any(needs_our_files);
            let config = if as_minion { &situation.host.layout.config } else { situation.scratch };
            Command::new(situation.host.layout.program_in(home, "salt-pip"))
                .env("SALT_CONFIG_DIR", config)
                .args(["install", "--upgrade"])
        }
        (None, _) => Command::new("python3").env("PIP_BREAK_SYSTEM_PACKAGES", "1").args(["-I", "-m", "pip", "install"]),
    };
    with_requirements(situation, configured(situation, command), &extras.packages)
}

fn has_login(requirement: &str) -> bool {
    without_logins(requirement) != requirement
}

/// Has a command of pip's work on these requirements. Those with a login go in a file, and git's logins in variables.
pub fn with_requirements(situation: &Situation, command: Command, requirements: &[String]) -> Vec<Action> {
    let (private, public): (Vec<String>, _) = requirements.iter().cloned().partition(|spec| has_login(spec));
    let command = command.args(public);
    if private.is_empty() {
        return vec![command.into()];
    }
    let (mut lines, mut starts, mut for_git) = (Vec::new(), Vec::new(), Vec::new());
    for requirement in &private {
        match requirement.split_once("git+") {
            Some((name, address)) if !name.contains("://") => {
                starts.push(format!("{name}git+"));
                for_git.push(address.to_string());
            }
            _ => lines.push(with_escaped_login(requirement)),
        }
    }
    let (command, bare) = logins::for_git(command, &for_git);
    lines.extend(starts.into_iter().zip(bare).map(|(start, address)| start + &address));
    let file = situation.scratch.join("requirements.txt");
    vec![Action::write_untracked(&file, lines.join("\n") + "\n", Access::Owner), command.arg("-r").arg(&file).into()]
}

/// The project that a requirement names, in pip's own spelling; an address stands for itself.
pub fn name_of(requirement: &str) -> String {
    let end = requirement.find(|c: char| "<>=!~[;@ ".contains(c)).filter(|end| !requirement[..*end].contains('/'));
    let name = pip_files::project(requirement).unwrap_or(&requirement[..end.unwrap_or(requirement.len())]);
    name.to_lowercase().replace(['_', '.'], "-")
}
