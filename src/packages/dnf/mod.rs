//! dnf 4 and 5, which take the same commands, and their close kin yum and tdnf.

mod bundle;
mod repository;
mod tdnf;

use std::path::Path;

use super::{Collector, Context, Inventory, Package, PackageManager, Pin, RepositoryDefinition, rpm};
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::version::Wanted;
use crate::os::Disk;

const BUSY: &[&str] = &["already locked by", "transaction lock", "holding the yum lock"];
const TRANSIENT: &[&str] = &["Status code: 50", "HTTPS Error 50", "Timeout was reached", "Transferred a partial file"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Dnf,
    Yum,
    Tdnf,
}

impl PackageManager for Dialect {
    fn name(&self) -> &'static str {
        match self {
            Self::Dnf => "dnf",
            Self::Yum => "yum",
            Self::Tdnf => "tdnf",
        }
    }

    fn inventory(&self) -> Command {
        rpm::inventory()
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        rpm::parse_inventory(output)
    }

    fn is_unedited(&self, file: &Path) -> Option<Command> {
        Some(rpm::is_unedited(file))
    }

    fn define_repository(&self, context: &Context) -> Option<RepositoryDefinition> {
        Some(rpm::definition(vec![repository::define(context)]))
    }

    fn retire_other_sources(&self, context: &Context) -> Vec<Action> {
        rpm::retire_others(context.disk, repository::FILE)
    }

    fn pinned(&self, disk: &Disk) -> Option<Wanted> {
        repository::pinned(disk)
    }

    fn pin(&self, context: &Context, pin: &Pin) -> Vec<Action> {
        Vec::from_iter(if *self == Self::Tdnf { tdnf::lock(pin) } else { repository::pin(context, pin) })
    }

    fn forget(&self, context: &Context) -> Vec<Action> {
        rpm::forget_key(context)
    }

    fn refresh(&self, context: &Context) -> Vec<Action> {
        match self {
            _ if context.bundle.is_some() => Vec::new(),
            Self::Yum => vec![self.tool(context).args(["makecache", "fast"]).into()],
            _ => vec![self.tool(context).args(["--refresh", "makecache"]).into()],
        }
    }

    fn offers(&self, context: &Context, package: &str) -> Command {
        if let Some(folder) = &context.bundle {
            return bundle::offers(folder, package);
        }
        let only_ours =
            ["--disablerepo=*", "--enablerepo=salt"].iter().filter(|_| repository::is_defined(context.disk));
        let tool = self.tool(context).args(only_ours);
        match self {
            Self::Dnf => query(tool, package),
            Self::Yum => tool.args(["--quiet", "--showduplicates", "list", package]).may_fail(),
            Self::Tdnf => tool.args(["list", package]).may_fail(),
        }
    }

    /// Of the words in either kind of listing, only a version with its release looks like this.
    fn parse_offers(&self, output: &str) -> Vec<String> {
        let words = output.split_whitespace().map(|word| word.split_once(':').map_or(word, |(_epoch, rest)| rest));
        words
            .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('-'))
            .map(String::from)
            .collect()
    }

    fn download(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        match (&context.bundle, self) {
            (Some(folder), _) => vec![bundle::select(context, folder, packages)],
            (None, Self::Dnf) => {
                vec![self.tool(context).args(["install", "--downloadonly"]).args(specs(packages)).into()]
            }
            (None, _) => Vec::new(),
        }
    }

    fn repair(&self, context: &Context) -> Vec<Action> {
        rpm::repair(context)
    }

    fn install(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        self.transact(context, self.tool(context), packages)
    }

    fn install_salt(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        let (set_up, tool) = self.past_the_pin(context);
        set_up.into_iter().chain(rpm::holding_daemons(context, self.transact(context, tool, packages))).collect()
    }

    /// Salt is left to `install_salt`, which holds its scriptlets.
    fn upgrade_system(&self, context: &Context) -> Vec<Action> {
        vec![self.tool(context).args(["--exclude=salt,salt-*", "upgrade"]).uninterruptible().into()]
    }

    fn remove(&self, context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        let (set_up, tool) = self.past_the_pin(context);
        let alone = if *self == Self::Tdnf { "--noautoremove" } else { "--setopt=clean_requirements_on_remove=0" };
        let remove = tool.args(["--disablerepo=*", alone, "remove"]).args(packages).uninterruptible().into();
        set_up.into_iter().chain([remove]).chain((!purge).then(|| rpm::keep_configuration(context))).collect()
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        rpm::unneeded(added)
    }

    fn collector(&self, context: &Context, key: Option<&Path>) -> Option<Box<dyn Collector>> {
        (*self == Self::Dnf).then(|| Box::new(bundle::PrivateDnf::new(context, key)) as _)
    }
}

impl Dialect {
    fn unattended(self) -> Command {
        // The second lets a run go on when a repository is dead. Ours says otherwise of itself.
        let settings = match self {
            Self::Dnf => &["exit_on_lock=1", "skip_if_unavailable=1", "install_weak_deps=0"][..],
            Self::Yum => &["exit_on_lock=1", "skip_missing_names_on_install=0"],
            Self::Tdnf => &[],
        };
        let settings = settings.iter().map(|setting| format!("--setopt={setting}"));
        Command::new(self.name()).arg("-y").args(settings).busy_when(BUSY).transient_when(TRANSIENT)
    }

    fn tool(self, context: &Context) -> Command {
        if !repository::is_defined(context.disk) {
            return self.unattended();
        }
        // The filters that pin Salt are for later upgrades. We name the version that we want.
        self.unattended().args(repository::transport_options(context)).args(match self {
            Self::Dnf => &["--setopt=disable_excludes=salt"][..],
            Self::Yum => &["--disableexcludes=salt", "--setopt=salt.includepkgs=salt*"],
            Self::Tdnf => &[],
        })
    }

    /// Returns what to do first, and the tool that may then change or remove a pinned Salt.
    fn past_the_pin(self, context: &Context) -> (Option<Action>, Command) {
        if self == Self::Tdnf { tdnf::unlocked(context, self.tool(context)) } else { (None, self.tool(context)) }
    }

    fn transact(self, context: &Context, tool: Command, packages: &[Package]) -> Vec<Action> {
        if let Some(folder) = &context.bundle {
            return bundle::install(context, folder, &tool, packages);
        }
        let change = |verb, packages: &[Package]| tool.clone().arg(verb).args(specs(packages)).uninterruptible().into();
        // dnf alone goes back to an earlier version when asked to install it.
        let older: Vec<Package> = packages.iter().filter(|package| context.downgrades(package)).cloned().collect();
        let mut actions = Vec::from_iter((self != Self::Dnf && !older.is_empty()).then(|| change("downgrade", &older)));
        actions.push(change("install", packages));
        // The database lists a package before its last scriptlets have run.
        actions.extend(context.interrupted.then(|| change("reinstall", packages)));
        actions
    }
}

fn query(dnf: Command, package: &str) -> Command {
    dnf.args(["--quiet", "repoquery", "--queryformat", r"%{version}-%{release}\n", package])
}

fn specs(packages: &[Package]) -> impl Iterator<Item = String> {
    packages.iter().map(|package| package.spelled("-"))
}
