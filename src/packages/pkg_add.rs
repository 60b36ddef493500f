//! OpenBSD's pkg_add. It has no index to refresh, starts no service, and keeps a package on its branch of Salt.

use super::listing::{inventory_of_words, versions_of_words};
use super::{Context, Inventory, Package, PackageManager};
use crate::model::action::Action;
use crate::model::command::Command;

pub struct PkgAdd;

impl PackageManager for PkgAdd {
    fn name(&self) -> &'static str {
        "pkg_add"
    }

    fn inventory(&self) -> Command {
        Command::new("pkg_info").arg("-q")
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        inventory_of_words(output)
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        Vec::new()
    }

    /// pkg_info finds every name that holds the word.
    fn offers(&self, _context: &Context, package: &str) -> Command {
        Command::script(r#"pkg_info -aQ "$1" | sed -n "s/^\($1-[0-9][^ ]*\).*/\1/p""#).arg(package)
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        versions_of_words(output)
    }

    fn install(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        let replace = unattended("pkg_add").args(["-r", "-D", "downgrade"]);
        vec![replace.args(packages.iter().map(|package| package.spelled("-"))).into()]
    }

    fn upgrade_system(&self, _context: &Context) -> Vec<Action> {
        vec![unattended("pkg_add").arg("-u").into()]
    }

    /// With `-c`, pkg_delete would wipe Salt's folders of keys, and those may be older than our install.
    fn remove(&self, _context: &Context, packages: &[String], _purge: bool) -> Vec<Action> {
        vec![unattended("pkg_delete").args(packages).into()]
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        super::removable_by("pkg_delete -I -x -n", added)
    }
}

fn unattended(program: &str) -> Command {
    Command::new(program).args(["-I", "-x"]).uninterruptible()
}
