//! What dpkg and rpm can tell of whose a package is: when it arrived, at whose command, and what needs it.

mod dpkg;
mod rpm;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Context, Inventory, PackageManager};
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::receipt::InstallRecord;

/// Where package managers keep their sources, with the keys, logins and pins.
const SOURCE_FOLDERS: [&str; 5] = ["/etc/apt", "/etc/pki/rpm-gpg", "/etc/tdnf", "/etc/yum.repos.d", "/etc/zypp"];

pub type Names = BTreeSet<String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Database {
    Dpkg,
    Rpm,
}

impl Database {
    pub fn of(manager: &dyn PackageManager) -> Option<Self> {
        match manager.inventory().argv[0].as_str() {
            "dpkg-query" => Some(Self::Dpkg),
            "rpm" => Some(Self::Rpm),
            _ => None,
        }
    }

    /// `names` are the packages that may be ours.
    pub fn query(self, names: &Names) -> Command {
        match self {
            Self::Dpkg => Command::script(include_str!("dpkg.sh")),
            Self::Rpm => Command::script(include_str!("rpm.sh")).args(names),
        }
    }

    pub fn parse(self, output: &str) -> Records {
        match self {
            Self::Dpkg => dpkg::parse(output),
            Self::Rpm => rpm::parse(output),
        }
    }
}

/// Empty for a package manager that we cannot ask.
#[derive(Default)]
pub struct Records {
    /// With `apt-mark hold`, which we never use.
    pub on_hold: Names,
    /// Each of a package's needs is met by any one of its names.
    needs: BTreeMap<String, Vec<Vec<String>>>,
    /// The packages that answer to a name, besides the one that bears it.
    providers: BTreeMap<String, Names>,
    /// The log's line on the last time that each package was installed afresh, and not upgraded.
    logged: BTreeMap<String, String>,
    installed_at: BTreeMap<String, String>,
    /// Packages whose last fresh install was at a command that is not ours.
    by_others: Names,
}

impl Records {
    pub fn knows_needs(&self) -> bool {
        !self.needs.is_empty()
    }

    pub fn was_installed_by_others(&self, name: &str) -> bool {
        self.by_others.contains(name)
    }

    pub fn arrival(&self, name: &str, installed: &Inventory) -> InstallRecord {
        InstallRecord {
            logged: self.logged.get(name).cloned(),
            version: installed.get(name).map(|package| package.version.clone()),
            time: self.installed_at.get(name).cloned(),
        }
    }

    /// The packages that answer to `name`, installed or not.
    pub fn providers<'a>(&'a self, name: &'a String) -> impl Iterator<Item = &'a String> {
        self.providers.get(name).into_iter().flatten().chain([name])
    }

    /// For each need of `package`, the packages that would meet it.
    fn needs_of<'a>(&'a self, package: &str) -> impl Iterator<Item = Vec<&'a String>> + use<'a> {
        let needs = self.needs.get(package).into_iter().flatten();
        needs.map(|names| names.iter().flat_map(|name| self.providers(name)).collect())
    }

    /// `roots`, and the installed packages that they need, directly or not.
    pub fn with_dependencies(&self, roots: &Names, installed: &Inventory) -> Names {
        let (mut found, mut unvisited) = (Names::new(), Vec::from_iter(roots));
        while let Some(name) = unvisited.pop() {
            if installed.contains_key(name) && found.insert(name.clone()) {
                unvisited.extend(self.needs_of(name).flatten());
            }
        }
        found
    }

    /// Those of `leaving` that the other packages cannot do without, each with one that needs it.
    pub fn still_needed(&self, leaving: &Names, installed: &Inventory) -> BTreeMap<String, String> {
        let mut needed = BTreeMap::new();
        let mut unvisited: Vec<&String> = installed.keys().filter(|name| !leaving.contains(*name)).collect();
        while let Some(package) = unvisited.pop() {
            for mut providers in self.needs_of(package) {
                providers.retain(|name| installed.contains_key(*name));
                if providers.iter().all(|name| leaving.contains(*name) && !needed.contains_key(*name)) {
                    needed.extend(providers.iter().map(|name| (name.to_string(), package.clone())));
                    unvisited.extend(providers);
                }
            }
        }
        needed
    }
}

pub fn is_among_sources(path: &Path) -> bool {
    SOURCE_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Wraps a removal of packages, so that `link` is there after it even if we have been killed meanwhile.
pub fn keeping_link(removal: Command, link: &Path, target: &Path) -> Command {
    removal.run_by(Command::script(include_str!("keep_link.sh")).arg(link).arg(target))
}

/// Removes packages that are not Salt's. On an RPM host `purge` decides only whether Salt's configuration is rescued,
/// which these do not touch.
pub fn remove_others(manager: &dyn PackageManager, context: &Context, names: &[String], purge: bool) -> Vec<Action> {
    manager.remove(context, names, purge || Database::of(manager) == Some(Database::Rpm))
}
