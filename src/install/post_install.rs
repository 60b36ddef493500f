//! What an installed Salt still needs before its first start: commands, a user, Python packages and owners.

use anyhow::Result;

use crate::base::problem::refusal;
use crate::base::shell::quote;
use crate::base::text::listing;
use crate::daemons::access;
use crate::engine::Situation;
use crate::engine::situation::package;
use crate::host::installed_salt::{COMMANDS, Distribution, program};
use crate::host::ownership::tree_mark;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::receipt::{Fact, Pip};
use crate::model::salt::Salt;
use crate::model::source::InstalledForm;
use crate::model::step::{self, Steps};
use crate::os::Account;
use crate::sources::{carry, origins, pip, pip_files, trust};

const TREE_MARK_TEXT: &str =
    "minion-bootstrap installed this Salt. Its uninstall leaves a folder without this file alone.\n";

pub fn plan(situation: &Situation, steps: &mut Steps) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let Some(salt) = &host.salt else { return Ok(()) };
    // The install has succeeded, so what still seems to be missing goes by another name.
    let provided = situation.missing(&request.packages).iter().map(|package| package.spelled("=")).collect();
    steps.note(situation.host.new_facts([Fact::Provided(provided)]));
    if host.receipt.packages_before.is_some() {
        steps.note(count_packages(situation)?);
    }
    if let Some(tree) = host.receipt.unpackaged.as_ref().filter(|_| host.receipt.tree_unmarked) {
        let mark = Action::write(tree_mark(&tree.home), TREE_MARK_TEXT, Access::Everyone);
        steps.add(format!("mark {} as ours", tree.home.display()), [mark, Action::Note(Fact::TreeMarked)]);
    }
    if salt.form == InstalledForm::Tarball && request.installs() {
        // No package manager keeps the login for an archive.
        let login = request.mirror.iter().flat_map(|mirror| mirror.login.clone());
        steps.note(situation.host.new_facts(login.map(Fact::MirrorLogin)));
    }
    if salt.form != InstalledForm::Packages {
        steps.add(
            format!("put Salt's commands in {}", host.layout.commands.display()),
            situation.host.pending(commands(situation, salt)),
        );
        steps.add("add the user salt", add_user(situation)?);
        // A daemon makes this folder closed to others, and then cannot enter it as the user that it becomes.
        let logs = host.layout.at("/var/log/salt");
        steps.add(
            format!("make {}", logs.display()),
            situation.host.pending([Action::MakeFolder { path: logs.clone(), access: Access::Everyone }]),
        );
    }
    if request.installs() {
        carry::finish(situation, steps);
    }
    if lacks_pip_packages(situation) {
        let (wanted, copies) = wanted_pip_packages(situation)?;
        let summary = format!("install {} into Salt's Python", listing(&wanted.packages));
        let (install, prune) =
            (pip::install_extras(situation, salt, &wanted), pip_files::prune(host, &wanted.packages));
        let (before, after) = (host.note_restarts(&Daemon::ALL), Action::Note(Fact::Pip(wanted)));
        steps.add(summary, [vec![before], copies, install, vec![after], prune].concat());
    } else if request.installs() {
        steps.note(host.new_facts([Fact::Pip(origins::pip(situation))]));
    }
    let so_far = host.after(step::actions(steps));
    steps.add("give each daemon's files to its user", access::plan(&so_far));
    if let Some(path) = host.layout.own_copy().filter(|_| request.installs() && !host.own_copy_is_current) {
        let mut copy = host.pending([Action::Track(path.into()), Action::CopySelf(path.into())]);
        if let Some(manager) = host.system.manager {
            copy = manager.with_writable_system(&situation.packaging(), copy);
        }
        steps.add_optional(format!("copy this program to {}", path.display()), copy);
    }
    if let Some((path, target)) = host.system.distro.own_link.clone().zip(host.layout.own_copy())
        && request.installs()
        && !host.disk.exists(&path)
    {
        let summary = format!("link {} to it, where sudo looks", path.display());
        steps.add_optional(summary, host.pending([Action::Link { path, target: target.into() }]));
    }
    Ok(())
}

/// Notes which of the packages that have appeared since the install began are ours. Others may have added some, above
/// all after a run that was killed.
fn count_packages(situation: &Situation) -> Result<Vec<Fact>> {
    let (host, records) = (situation.host, situation.host.package_records()?);
    // A group, a pattern or a file in `-p` does not tell which packages it stands for.
    let is_known = |spec: &String| records.providers(&package(spec).name).any(|name| host.packages.contains_key(name));
    let can_tell = records.knows_needs() && situation.request.packages.iter().all(is_known);
    Ok(host.claims(&records, !can_tell).facts)
}

fn commands(situation: &Situation, salt: &Salt) -> Vec<Action> {
    let (host, Some(home)) = (situation.host, &salt.home) else { return Vec::new() };
    let programs =
        COMMANDS.iter().map(|name| (host.layout.command(name), program(&host.layout, salt.form, home, name)));
    let present = programs.filter(|(path, target)| path != target && host.disk.exists(target));
    let command = |(path, target): (_, std::path::PathBuf)| {
        if host.layout.config == std::path::Path::new("/etc/salt") {
            return Action::Link { path, target };
        }
        let [config, target] = [&host.layout.config, &target].map(|path| quote(&path.to_string_lossy()));
        Action::write(path, format!("#!/bin/sh\nSALT_CONFIG_DIR={config} exec {target} \"$@\"\n"), Access::Program)
    };
    present.map(command).collect()
}

fn add_user(situation: &Situation) -> Result<Vec<Action>> {
    let host = situation.host;
    let named = situation.request.needed_daemons().into_iter().any(|daemon| host.settings(daemon).user() == "salt");
    if !named || !host.layout.is_system() || (host.system.real && Account::named("salt")?.is_some()) {
        return Ok(Vec::new());
    }
    let commands = host
        .system
        .distro
        .add_user
        .iter()
        .map(|words| Command::new(&words[0]).args(&words[1..]).uninterruptible().into());
    Ok([Action::Note(Fact::UserAdded)].into_iter().chain(commands).collect())
}

/// Those recorded, and those asked for now in place of any of the same name; and the actions that copy their files.
fn wanted_pip_packages(situation: &Situation) -> Result<(Pip, Vec<Action>)> {
    let asked = situation.request.pip_packages.iter().map(|requirement| pip_files::keep(situation, requirement));
    let (asked, copies): (Vec<String>, Vec<_>) =
        asked.map(|kept| kept.map(|kept| (kept.requirement, kept.copy))).collect::<Result<_>>()?;
    let mut wanted = origins::pip(situation);
    let is_replaced = |old: &String| asked.iter().any(|new| pip::name_of(new) == pip::name_of(old));
    wanted.packages.retain(|old| asked.contains(old) || !is_replaced(old));
    wanted.packages.extend(asked.iter().filter(|new| !situation.host.receipt.pip.packages.contains(new)).cloned());
    let python = situation.host.salt.as_ref().and_then(|salt| salt.python(&situation.host.disk));
    Ok((Pip { python, lost: false, ..wanted }, copies.concat()))
}

/// Refuses, before the run begins, the Python packages that it could not install at its end.
pub fn check_pip_packages(situation: &Situation) -> Result<()> {
    let Situation { request, host, .. } = situation;
    wanted_pip_packages(situation)?;
    if !request.installs() && !request.pip_packages.is_empty() && host.salt.is_none() {
        return Err(refusal("--pip-package needs a Salt to install into, and -C installs none", "leave -C out"));
    }
    if lacks_pip_packages(situation) { trust::check_python_packages(situation) } else { Ok(()) }
}

/// With `-C`, only those that the run names count.
pub fn lacks_pip_packages(situation: &Situation) -> bool {
    let (request, recorded) = (situation.request, &situation.host.receipt.pip);
    let Ok((wanted, _)) = wanted_pip_packages(situation) else { return true };
    if wanted.packages.is_empty() || (!request.installs() && request.pip_packages.is_empty()) {
        return false;
    }
    if recorded.lost || wanted.packages != recorded.packages || wanted.python != recorded.python {
        return true;
    }
    // One that someone has removed comes back only when it is asked for again.
    let (asked, host) = (&situation.request.pip_packages, situation.host);
    let Some(salt) = host.salt.as_ref().filter(|_| !asked.is_empty()) else { return false };
    let installed = salt.distributions(&host.disk);
    asked.iter().any(|requirement| is_unmet(requirement, &installed))
}

/// False where the names on disk cannot tell: for a path, an address, or a requirement with a condition.
fn is_unmet(requirement: &str, installed: &[Distribution]) -> bool {
    let name = pip::name_of(requirement);
    if pip_files::split(requirement).is_some() || name.contains('/') || requirement.contains(';') {
        return false;
    }
    // To pip, 1.16 and 1.16.0 are one version.
    let numbers = |version: &str| {
        let mut numbers = version.trim().split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>()?;
        while numbers.pop_if(|last| *last == 0).is_some() {}
        Some(numbers)
    };
    let exact = requirement.split_once("==").and_then(|(_, version)| numbers(version));
    let fits = |found: &Distribution| exact.is_none() || numbers(&found.version).is_none_or(|now| Some(now) == exact);
    !installed.iter().any(|found| pip::name_of(&found.name) == name && fits(found))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_is_unmet_only_if_the_names_on_disk_show_it() {
        let installed = [Distribution { name: "Py_YAML".into(), version: "6.0.0".into() }];
        for met in ["py-yaml", "py.yaml[c]>=5", "py-yaml==6", "py-yaml==6.*", "./six", "six.whl", "six; os_name=='nt'"]
        {
            assert!(!is_unmet(met, &installed), "{met}");
        }
        for unmet in ["six", "six>=1", "py-yaml==5.4", "six @ https://example.com/six.whl"] {
            assert!(is_unmet(unmet, &installed), "{unmet}");
        }
    }
}
