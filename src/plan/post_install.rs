//! What an installed Salt still needs before its first start: commands, a user, Python packages and owners.

use anyhow::Result;

use super::{Finish, Situation, access};
use crate::base::shell::quote;
use crate::host::Salt;
use crate::host::installed_salt::{COMMANDS, program};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::step;
use crate::os::Account;

use crate::base::text::listing;
use crate::model::receipt::Fact;
use crate::model::receipt::Form;
use crate::model::receipt::Pip;
use crate::plan::sources::pip;

pub fn plan(situation: &Situation, finish: &mut Finish) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let Some(salt) = &host.salt else { return Ok(()) };
    let steps = &mut finish.post_install;
    // The install has succeeded, so what still seems to be missing goes by another name.
    let provided = situation.missing(&request.packages).iter().map(|package| package.spelled("=")).collect();
    steps.note(situation.new_facts([Fact::Provided(provided)]));
    if salt.form != Form::Packages {
        steps.add(
            format!("put Salt's commands in {}", host.layout.commands.display()),
            situation.pending(commands(situation, salt)),
        );
        steps.add("add the user salt", add_user(situation)?);
        // A daemon makes this folder closed to others, and then cannot enter it as the user that it becomes.
        let logs = host.layout.at("/var/log/salt");
        steps.add(
            format!("make {}", logs.display()),
            situation.pending([Action::MakeFolder { path: logs.clone(), access: Access::Everyone }]),
        );
    }
    if !request.config_only && lacks_pip_packages(situation) {
        let wanted = wanted_pip_packages(situation);
        let summary = format!("install {} into Salt's Python", listing(&wanted.packages));
        let install = pip::install_extras(situation, salt, &wanted);
        steps.add(summary, [situation.note_restarts(&Daemon::ALL), install.into(), Action::Note(Fact::Pip(wanted))]);
    }
    let so_far = host.after(step::actions(steps));
    steps.add("give each daemon's files to its user", access::plan(&situation.on(&so_far)));
    if let Some(path) = host.layout.own_copy().filter(|_| !request.config_only && !host.has_this_program) {
        steps.add_optional(
            format!("copy this program to {}", path.display()),
            [Action::Keep(path.into()), Action::CopySelf(path.into())],
        );
    }
    Ok(())
}

fn commands(situation: &Situation, salt: &Salt) -> Vec<Action> {
    let (host, Some(home)) = (situation.host, &salt.home) else { return Vec::new() };
    let programs = COMMANDS.iter().map(|name| (host.layout.commands.join(name), program(salt.form, home, name)));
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

/// Those recorded, and those asked for now in place of any of the same name.
fn wanted_pip_packages(situation: &Situation) -> Pip {
    let (recorded, asked) = (&situation.host.receipt.pip, &situation.request.pip_packages);
    let mut packages = recorded.packages.clone();
    packages.retain(|old| asked.contains(old) || !asked.iter().any(|new| pip::name_of(new) == pip::name_of(old)));
    packages.extend(asked.iter().filter(|new| !recorded.packages.contains(new)).cloned());
    let python = situation.host.salt.as_ref().and_then(|salt| salt.python(&situation.host.disk));
    Pip { packages, index: situation.request.pip_index.clone().or(recorded.index.clone()), python }
}

pub fn lacks_pip_packages(situation: &Situation) -> bool {
    let (recorded, wanted) = (&situation.host.receipt.pip, wanted_pip_packages(situation));
    !wanted.packages.is_empty() && (wanted.packages != recorded.packages || wanted.python != recorded.python)
}
