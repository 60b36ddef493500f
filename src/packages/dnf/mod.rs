//! dnf 4 and 5, which take the same commands, and their close kin yum and tdnf.

mod bundle;
mod repository;
mod tdnf;

use std::path::Path;

use super::{
    Collector, Context, Inventory, OtherSource, Package, PackageManager, Pin, Prerequisite, RepositoryDefinition, rpm,
};
use crate::base::network::{Login, Proxies};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::version::Wanted;
use crate::os::{Disk, env};

const BUSY: &[&str] = &["already locked by", "transaction lock", "holding the yum lock"];
const TRANSIENT: &[&str] = &["Status code: 50", "HTTPS Error 50", "Timeout was reached", "Transferred a partial file"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Dnf,
    /// By its own name, where `tdnf` is only a link to it.
    Dnf5,
    Yum,
    Tdnf,
}

impl PackageManager for Dialect {
    fn name(&self) -> &'static str {
        match self {
            Self::Dnf => "dnf",
            Self::Dnf5 => "dnf5",
            Self::Yum => "yum",
            Self::Tdnf => "tdnf",
        }
    }

    fn inventory(&self) -> Command {
        if *self == Self::Tdnf && !env::has_program("rpm") { tdnf::inventory() } else { rpm::inventory() }
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        rpm::parse_inventory(&tdnf::as_rpm_lists(output))
    }

    fn proxies(&self, disk: &Disk) -> Proxies {
        Proxies::for_all(repository::proxy(&disk.text(self.main_file()).unwrap_or_default()))
    }

    fn how_to_unhide_salt(&self, disk: &Disk) -> Option<String> {
        let (name, pattern) = repository::exclusion_of_salt(&disk.text(self.main_file())?)?;
        Some(format!("`{name}` in {} hides Salt's packages: take `{pattern}` out of it", self.main_file()))
    }

    /// tdnf needs rpm's library alone, so Photon's small images lack the program.
    fn prerequisite(&self, context: &Context, _uses_repository: bool) -> Option<Prerequisite> {
        let package = Package::any("rpm");
        let is_missing = *self == Self::Tdnf && !context.installed.is_empty() && !context.installed.contains_key("rpm");
        let install = vec![self.unattended().args(["install", "rpm"]).uninterruptible().into()];
        is_missing.then_some(Prerequisite { package, reason: "checks keys and packages", install })
    }

    fn is_unedited(&self, file: &Path) -> Option<Command> {
        Some(rpm::is_unedited(file))
    }

    fn define_repository(&self, context: &Context) -> Option<RepositoryDefinition> {
        Some(rpm::definition(context, vec![repository::define(context)]))
    }

    fn stored_login(&self, disk: &Disk, base: &str) -> Option<Login> {
        repository::stored_login(disk, base)
    }

    fn other_sources(&self, context: &Context) -> Vec<OtherSource> {
        rpm::other_sources(context.disk, repository::FILE)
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
            Self::Dnf | Self::Dnf5 => vec![self.tool(context).args(["--refresh", "makecache"]).into()],
            Self::Tdnf => {
                let refresh = self.tool(context).args(["--refresh", "makecache"]);
                let refresh = refresh.failed_when(["Failed to synchronize cache for repo 'Salt'".into()]);
                [tdnf::copy_sources(context), vec![refresh.into()]].concat()
            }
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
            Self::Dnf | Self::Dnf5 => query(tool, package),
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
            (None, Self::Dnf | Self::Dnf5) => {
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
        let (set_up, tool) = self.past_the_pin(context, self.tool(context));
        set_up.into_iter().chain(rpm::installing_salt(context, self.transact(context, tool, packages))).collect()
    }

    fn check_installed(&self, packages: &[Package]) -> Option<Command> {
        Some(rpm::check_installed(packages))
    }

    /// Salt is left to `install_salt`, which holds its scriptlets.
    fn upgrade_system(&self, context: &Context) -> Vec<Action> {
        let upgrade = self.tool(context).args(["--exclude=salt,salt-*", "upgrade"]).uninterruptible();
        vec![upgrade.excused_when(rpm::FAILED_SCRIPT, None).into()]
    }

    fn remove(&self, context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        let (set_up, tool) = self.past_the_pin(context, self.unattended());
        let alone = if *self == Self::Tdnf { "--noautoremove" } else { "--setopt=clean_requirements_on_remove=0" };
        let remove = tool.args(["--disablerepo=*", alone, "remove"]).args(packages).uninterruptible().into();
        set_up.into_iter().chain([remove]).chain((!purge).then(|| rpm::keep_configuration(context))).collect()
    }

    fn save_installed(&self, context: &Context, packages: &[Package], into: &Path) -> Vec<Action> {
        let (set_up, tool) = self.past_the_pin(context, self.tool(context));
        let download = tool.args(["reinstall", "--downloadonly"]);
        // dnf 4 remembers the paths that it has downloaded to, and deletes them at its next install.
        let (incoming, saved) = (into.join("incoming"), into.join("saved"));
        let download = match self {
            Self::Dnf | Self::Dnf5 => download.arg(format!("--setopt=destdir={}", incoming.display())),
            Self::Yum | Self::Tdnf => download.arg(format!("--downloaddir={}", incoming.display())),
        };
        let folder = Action::MakeFolder { path: incoming.clone(), access: Access::Owner };
        let download = download.args(specs(packages)).into();
        set_up
            .into_iter()
            .chain([folder, download, rpm::check_saved(into), Action::Rename { from: incoming, to: saved }])
            .collect()
    }

    fn install_saved(&self, context: &Context, folder: &Path) -> Vec<Action> {
        rpm::install_saved(context, folder)
    }

    fn remove_salt_alone(&self, context: &Context, packages: &[String]) -> Vec<Action> {
        super::with_systemd_offline(context, self.remove(context, packages, false))
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        rpm::unneeded(added)
    }

    fn collector(&self, context: &Context, key: Option<&Path>) -> Option<Box<dyn Collector>> {
        self.is_dnf().then(|| Box::new(bundle::PrivateDnf::new(context, key)) as _)
    }
}

impl Dialect {
    fn is_dnf(self) -> bool {
        matches!(self, Self::Dnf | Self::Dnf5)
    }

    fn unattended(self) -> Command {
        // With `exit_on_lock` we do the waiting for a lock; dnf 5 ignores it, and waits by itself.
        // With `skip_if_unavailable` a run goes on when a repository is dead. `tool` says otherwise of ours.
        let settings = match self {
            Self::Dnf | Self::Dnf5 => {
                &["assumeno=0", "exit_on_lock=1", "skip_if_unavailable=1", "install_weak_deps=0"][..]
            }
            Self::Yum => &["exit_on_lock=1", "skip_missing_names_on_install=0"],
            Self::Tdnf => &[],
        };
        let settings = settings.iter().map(|setting| format!("--setopt={setting}"));
        let tool = Command::new(self.name()).arg("-y").args(settings);
        tool.busy_when(BUSY).transient_when(TRANSIENT).showing(&["Waiting for a lock"])
    }

    fn main_file(self) -> &'static str {
        match self {
            Self::Dnf | Self::Dnf5 => "/etc/dnf/dnf.conf",
            Self::Yum => "/etc/yum.conf",
            Self::Tdnf => "/etc/tdnf/tdnf.conf",
        }
    }

    fn tool(self, context: &Context) -> Command {
        if !repository::is_defined(context.disk) {
            return self.unattended();
        }
        // The filters that pin Salt are for later upgrades. We name the version that we want.
        let past_the_filters = match self {
            Self::Dnf | Self::Dnf5 => &["--setopt=disable_excludes=salt"][..],
            Self::Yum => &["--disableexcludes=salt", "--setopt=salt.includepkgs=salt*"],
            Self::Tdnf => return self.unattended().args(tdnf::use_copied_sources(context)),
        };
        self.unattended().args(repository::transport_options(context)).args(past_the_filters)
    }

    /// Returns what to do first, and the tool that may then change or remove a pinned Salt.
    fn past_the_pin(self, context: &Context, tool: Command) -> (Option<Action>, Command) {
        if self == Self::Tdnf { tdnf::unlocked(context, tool) } else { (None, tool) }
    }

    fn transact(self, context: &Context, tool: Command, packages: &[Package]) -> Vec<Action> {
        if let Some(folder) = &context.bundle {
            return bundle::install(context, folder, &tool, packages);
        }
        let change = |verb, packages: &[Package]| tool.clone().arg(verb).args(specs(packages)).uninterruptible().into();
        // dnf alone goes back to an earlier version when asked to install it.
        let older: Vec<Package> = packages.iter().filter(|package| context.downgrades(package)).cloned().collect();
        let mut actions = Vec::from_iter((!self.is_dnf() && !older.is_empty()).then(|| change("downgrade", &older)));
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
