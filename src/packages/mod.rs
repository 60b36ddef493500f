//! Package managers. Each turns what we want into actions, and reads its own tools' output; none runs anything.

mod apk;
mod apt;
mod apt_rpm;
mod dnf;
mod emerge;
pub mod installers;
mod listing;
mod other_sources;
pub mod ownership;
mod pacman;
mod pkg;
mod pkg_add;
pub mod rpm;
#[cfg(test)]
mod tests;
mod xbps;
mod zypper;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use self::other_sources::{OtherSource, is_salts_address};
use crate::base::network::{Login, Network, Proxies};
use crate::base::openpgp::Encoding;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::platform::Platform;
use crate::model::repository::Repository;
use crate::model::version::{Version, Wanted};
use crate::os::Disk;

const ALL: &[&dyn PackageManager] = &[
    &apk::Apk,
    &apt::Apt,
    &apt_rpm::AptRpm,
    &dnf::Dialect::Dnf,
    &dnf::Dialect::Dnf5,
    &dnf::Dialect::Tdnf,
    &dnf::Dialect::Yum,
    &emerge::Emerge,
    &pacman::Pacman,
    &pkg::Pkg,
    &pkg_add::PkgAdd,
    &xbps::Xbps,
    &zypper::Zypper,
];

pub fn named(name: &str) -> Option<&'static dyn PackageManager> {
    ALL.iter().copied().find(|manager| manager.name() == name)
}

/// The host's packages by name.
pub type Inventory = BTreeMap<String, Installed>;

#[derive(Clone, PartialEq)]
pub struct Installed {
    /// As the package manager spells it.
    pub version: String,
    /// False for a package whose install was cut off.
    pub complete: bool,
    /// Locked to this version: by us where that is how the package manager pins, and with apt by the host's owner.
    pub held: bool,
}

impl Installed {
    fn at(version: &str) -> Self {
        Self { version: version.into(), complete: true, held: false }
    }
}

fn names(packages: &[Package]) -> impl Iterator<Item = &str> {
    packages.iter().map(|package| package.name.as_str())
}

/// A package to install; with a version, exactly that, up or down.
#[derive(Clone)]
pub struct Package {
    pub name: String,
    pub version: Option<String>,
}

impl Package {
    pub fn any(name: &str) -> Self {
        Self { name: name.into(), version: None }
    }

    /// `name`, or `name` and `version` with the package manager's `separator` between them.
    pub fn spelled(&self, separator: &str) -> String {
        self.version.as_ref().map_or_else(|| self.name.clone(), |version| format!("{}{separator}{version}", self.name))
    }
}

/// What every call of a package manager may depend on.
#[derive(Clone)]
pub struct Context<'a> {
    pub platform: &'a Platform,
    /// Has a running init system notice the services that packages define.
    pub reload_init: Vec<Action>,
    pub disk: &'a Disk,
    pub installed: &'a Inventory,
    /// Proxy variables are set for every command already; `insecure` and `ca_file` are for `repository` alone.
    pub network: Network,
    pub repository: Repository,
    /// A private folder that is empty at the start of a run, and gone after it.
    pub scratch: PathBuf,
    /// From `-T`. Every command has it as `TMPDIR` already.
    pub tmp_dir: Option<PathBuf>,
    /// A folder that `collect` filled: install from it, with every repository switched off.
    pub bundle: Option<PathBuf>,
    /// An earlier run was cut off while it changed packages.
    pub interrupted: bool,
    pub prefer_binaries: bool,
    /// Packages that we installed by name, and not as another's dependency.
    pub named_by_us: &'a BTreeSet<String>,
}

impl Context<'_> {
    fn is_held(&self, name: &str) -> bool {
        self.installed.get(name).is_some_and(|installed| installed.held)
    }

    /// Whether installing `package` would replace a later release of it.
    fn downgrades(&self, package: &Package) -> bool {
        let now = self.installed.get(&package.name).and_then(|installed| Version::of_package(&installed.version));
        now.zip(package.version.as_deref().and_then(Version::of_package)).is_some_and(|(now, next)| next < now)
    }
}

/// How a package manager is told about the vendor's repository.
pub struct RepositoryDefinition {
    pub key: PathBuf,
    pub key_encoding: Encoding,
    /// Writes that define the repository. Those already in place are dropped from the plan.
    pub files: Vec<Action>,
    /// Run after the key or the files were written, such as an import of the key.
    pub activate: Vec<Action>,
    /// Takes `activate` back, if the repository turns out not to work.
    pub deactivate: Vec<Action>,
}

pub struct Prerequisite {
    pub package: Package,
    /// Completes "install the package, which".
    pub reason: &'static str,
    pub install: Vec<Action>,
}

/// The version that later upgrades must stay on.
pub struct Pin<'a> {
    /// `None` leaves the pin that is there, if any.
    pub wanted: Option<&'a Wanted>,
    /// The version that will be installed, as the package manager spells it.
    pub version: &'a str,
    pub candidates: bool,
    /// Salt's packages on this host, once the run is over.
    pub packages: &'a [Package],
}

impl Pin<'_> {
    /// Matches the versions that no upgrade may take, though the vendor lists them among its releases.
    fn unwanted_regex(&self) -> &'static str {
        if self.candidates { "[+][0-9]" } else { "rc[0-9]|[+][0-9]" }
    }

    /// The same, as patterns for what follows a package's name. `aarch64` holds an `rc`, but with no digit after it.
    fn unwanted_globs(&self) -> &'static [&'static str] {
        if self.candidates { &["[0-9]*+[0-9]*"] } else { &["[0-9]*rc[0-9]*", "[0-9]*+[0-9]*"] }
    }
}

pub trait PackageManager: Sync {
    fn name(&self) -> &'static str;

    /// A host that has this program has this package manager.
    fn program(&self) -> &'static str {
        self.name()
    }

    /// Whether Salt's packages enable their services as they are installed. Only a forecast needs to know.
    fn enables_services(&self) -> bool {
        false
    }

    /// Lists every installed package, quickly and with no network.
    fn inventory(&self) -> Command;
    fn parse_inventory(&self, output: &str) -> Inventory;

    /// Succeeds if `file` belongs to a package of Salt's, and no one has edited it.
    fn is_unedited(&self, _file: &Path) -> Option<Command> {
        None
    }

    /// Logins that this package manager would use, in the format of `.netrc`.
    fn login_files(&self, _disk: &Disk) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The login that an earlier run stored for the repository at `base`, where that is in none of `login_files`.
    fn stored_login(&self, _disk: &Disk, _base: &str) -> Option<Login> {
        None
    }

    /// What to do about a setting of the host's owner that hides Salt's packages from it, if there is one.
    fn how_to_unhide_salt(&self, _disk: &Disk) -> Option<String> {
        None
    }

    /// The proxies that its own configuration names.
    fn proxies(&self, _disk: &Disk) -> Proxies {
        Proxies::default()
    }

    /// A package that the host lacks and an install cannot do without, and the actions that install it.
    fn prerequisite(&self, _context: &Context, _uses_repository: bool) -> Option<Prerequisite> {
        None
    }

    /// Wraps actions that write under `/usr`, on a host where only the package manager can make that writable.
    fn with_writable_system(&self, _context: &Context, actions: Vec<Action>) -> Vec<Action> {
        actions
    }

    /// `None` where the vendor has no repository.
    fn define_repository(&self, _context: &Context) -> Option<RepositoryDefinition> {
        None
    }

    /// The files in which others have defined a repository of Salt's.
    fn other_sources(&self, _context: &Context) -> Vec<OtherSource> {
        Vec::new()
    }

    /// Gets those out of the way, with tracked actions.
    fn retire_other_sources(&self, context: &Context) -> Vec<Action> {
        self.other_sources(context).iter().map(OtherSource::retire).collect()
    }

    /// A pin that is in force and that we did not write.
    fn pinned(&self, _disk: &Disk) -> Option<Wanted> {
        None
    }

    /// Must come to nothing when the pin is in place. Writes that are already in place are dropped for it.
    fn pin(&self, _context: &Context, _pin: &Pin) -> Vec<Action> {
        Vec::new()
    }

    /// True where only an installed package can be pinned: `pin` then follows `install_salt`.
    fn pins_once_installed(&self) -> bool {
        false
    }

    /// Undoes whatever `define_repository` and `pin` did by other means than tracked actions.
    fn forget(&self, _context: &Context) -> Vec<Action> {
        Vec::new()
    }

    fn refresh(&self, context: &Context) -> Vec<Action>;

    /// Lists the versions of `package` that can be installed, whatever the pin says.
    fn offers(&self, context: &Context, package: &str) -> Command;
    /// Returns them as `inventory` and `install` spell them.
    fn parse_offers(&self, output: &str) -> Vec<String> {
        output.split_whitespace().map(String::from).collect()
    }

    /// Fetches packages ahead of `install`, so that a network fault comes before any configuration changes.
    fn download(&self, _context: &Context, _packages: &[Package]) -> Vec<Action> {
        Vec::new()
    }

    /// Keeps package scripts from starting, stopping or restarting Salt's daemons, until `allow_starts`.
    fn forbid_starts(&self, _context: &Context) -> Vec<Action> {
        Vec::new()
    }

    /// Runs after a failure too. `context.disk` is as `forbid_starts` leaves it. Empty if nothing is forbidden.
    fn allow_starts(&self, _context: &Context) -> Vec<Action> {
        Vec::new()
    }

    /// Finishes what a crash left undone. Comes after `forbid_starts`, and before any other change.
    fn repair(&self, _context: &Context) -> Vec<Action> {
        Vec::new()
    }

    /// Never prompts, and keeps configuration files that are already there.
    fn install(&self, context: &Context, packages: &[Package]) -> Vec<Action>;

    /// As `install`, for Salt's own packages.
    fn install_salt(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        self.install(context, packages)
    }

    /// The installed packages that have to go for Salt's `packages` to come. `install_salt` removes them.
    fn displaced_by(&self, _context: &Context, _packages: &[Package]) -> Vec<String> {
        Vec::new()
    }

    /// Fails unless the host has `packages`. An install can succeed without that: to apt, `hello-` means a removal.
    fn check_installed(&self, _packages: &[Package]) -> Option<Command> {
        None
    }

    fn upgrade_system(&self, context: &Context) -> Vec<Action>;

    /// True where a package may be installed only from the index that the whole system was last upgraded to.
    /// `upgrade_system` then refreshes the index itself, and comes before any install.
    fn upgrades_first(&self) -> bool {
        false
    }

    /// Leaves the files of these installed packages in the folder `into`, so that going back needs no network. Empty
    /// where we cannot.
    fn save_installed(&self, _context: &Context, _packages: &[Package], _into: &Path) -> Vec<Action> {
        Vec::new()
    }

    /// Installs what `save_installed` left in `folder`, over any other version.
    fn install_saved(&self, _context: &Context, _folder: &Path) -> Vec<Action> {
        Vec::new()
    }

    /// As `remove`, for Salt's own packages, whose scripts must not stop the daemons. Comes after `forbid_starts`.
    fn remove_salt_alone(&self, context: &Context, packages: &[String]) -> Vec<Action> {
        self.remove(context, packages, false)
    }

    /// With `purge`, their configuration files go too.
    fn remove(&self, context: &Context, packages: &[String], purge: bool) -> Vec<Action>;

    /// Removes the configuration that `remove` left, where the package manager remembers it.
    fn purge_removed(&self, _packages: &[String]) -> Vec<Action> {
        Vec::new()
    }

    /// The last action's output tells `parse_unneeded` which of the packages that we `added` nothing else needs.
    /// Empty where we cannot tell: they then stay.
    fn unneeded(&self, _context: &Context, _added: &[String]) -> Vec<Action> {
        Vec::new()
    }

    fn parse_unneeded(&self, output: &str) -> Vec<String> {
        let listed = output.lines().filter_map(|line| line.strip_prefix("unneeded:"));
        listed.flat_map(str::split_whitespace).map(String::from).collect()
    }

    /// For `bundle`: a view of the repositories that lives in `context.scratch` and changes nothing on the host.
    /// `key` is where the vendor's key will be, if its repository is wanted. `None` where we cannot make bundles.
    fn collector(&self, _context: &Context, _key: Option<&Path>) -> Option<Box<dyn Collector>> {
        None
    }
}

pub trait Collector {
    fn refresh(&self) -> Vec<Action>;

    /// Read by `PackageManager::parse_offers`.
    fn offers(&self, package: &str) -> Command;

    /// Leaves `packages` and all that they need on a minimal host in the flat folder `into`.
    fn collect(&self, packages: &[Package], into: &Path) -> Vec<Action>;

    /// Unpacks the files of the vendor's base package, which `collect` left in `from`, under `into`.
    fn extract_salt(&self, from: &Path, into: &Path) -> Command;
}

/// Prints those of `packages` that can go together, as `trial` tells by pretending to remove them.
fn removable_by(trial: &str, packages: &[String]) -> Vec<Action> {
    vec![Command::script(include_str!("removable.sh")).arg(trial).args(packages).into()]
}

/// Told that it is offline, systemctl ignores the package scripts that would start, stop or restart Salt's daemons.
fn with_systemd_offline(context: &Context, actions: Vec<Action>) -> Vec<Action> {
    let offline = |action| match action {
        Action::Run(command) => command.env("SYSTEMD_OFFLINE", "1").into(),
        other => other,
    };
    actions.into_iter().map(offline).chain(context.reload_init.clone()).collect()
}
