//! FreeBSD's pkg. A package goes by its name or by its origin, and a repository holds one version of it.

use super::{Context, Installed, Inventory, Package, PackageManager, Pin, names};
use crate::model::action::Action;
use crate::model::command::Command;

pub struct Pkg;

impl PackageManager for Pkg {
    fn name(&self) -> &'static str {
        "pkg"
    }

    fn inventory(&self) -> Command {
        // On a fresh host pkg has yet to install itself, and there are no packages.
        Command::script("[ ! -x /usr/local/sbin/pkg ] || exec pkg query '%n %o %v %k'")
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        let mut inventory = Inventory::new();
        for line in output.lines() {
            if let [name, origin, version, locked] = line.split(' ').collect::<Vec<_>>()[..] {
                let installed = Installed { held: locked == "1", ..Installed::at(version) };
                inventory.extend([name, origin].map(|key| (key.into(), installed.clone())));
            }
        }
        inventory
    }

    fn pins_once_installed(&self) -> bool {
        true
    }

    fn pin(&self, context: &Context, pin: &Pin) -> Vec<Action> {
        let loose = names(pin.packages).filter(|name| pin.wanted.is_some() && !context.is_held(name));
        loose.map(|name| pkg("lock").arg(name).into()).collect()
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        vec![pkg("update").into()]
    }

    fn offers(&self, _context: &Context, package: &str) -> Command {
        pkg("rquery").args(["--no-repo-update", "%v", package]).may_fail()
    }

    fn download(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        vec![pkg("fetch").args(["--no-repo-update", "--dependencies"]).args(names(packages)).into()]
    }

    fn install(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        vec![pkg("install").arg("--no-repo-update").args(names(packages)).uninterruptible().into()]
    }

    fn install_salt(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        unlock(context, names(packages)).chain(self.install(context, packages)).collect()
    }

    fn upgrade_system(&self, _context: &Context) -> Vec<Action> {
        vec![pkg("upgrade").arg("--no-repo-update").uninterruptible().into()]
    }

    fn remove(&self, context: &Context, packages: &[String], _purge: bool) -> Vec<Action> {
        let delete = pkg("delete").args(packages).uninterruptible().into();
        unlock(context, packages.iter().map(String::as_str)).chain([delete]).collect()
    }

    /// `pkg delete` takes whatever depends on a package along, so a trial of it would tell nothing.
    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        let by_name = added.iter().filter(|name| !name.contains('/'));
        vec![Command::script(include_str!("unneeded.sh")).args(by_name).into()]
    }
}

fn unlock<'a>(context: &Context, names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Action> {
    names.filter(|name| context.is_held(name)).map(|name| pkg("unlock").arg(name).into())
}

fn pkg(verb: &str) -> Command {
    Command::new("pkg")
        .arg(verb)
        // This also answers the question of a fresh host, on which pkg has yet to install itself.
        .env("ASSUME_ALWAYS_YES", "yes")
        .env("HANDLE_RC_SCRIPTS", "no")
        .busy_when(&["locked by another process"])
}
