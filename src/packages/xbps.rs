//! Void's xbps. It starts no service, and puts a new configuration file beside one that is already there.

use super::listing::{name_and_version, versions_of_words};
use super::{Context, Installed, Inventory, Package, PackageManager, Pin, names};
use crate::model::action::Action;
use crate::model::command::Command;

const BUSY: &[&str] = &["lock the pkgdb", "lock pkgdb", "lock package database"];

pub struct Xbps;

impl PackageManager for Xbps {
    fn name(&self) -> &'static str {
        "xbps"
    }

    fn program(&self) -> &'static str {
        "xbps-install"
    }

    fn inventory(&self) -> Command {
        Command::script("xbps-query --list-pkgs && xbps-query --list-hold-pkgs | sed 's/^/held /'")
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        let package = |line: &str| {
            let mut words = line.split_whitespace();
            let (state, (name, version)) = (words.next()?, name_and_version(words.next()?)?);
            let held = state == "held";
            Some((name.into(), Installed { version: version.into(), complete: held || state == "ii", held }))
        };
        output.lines().filter_map(package).collect()
    }

    fn pins_once_installed(&self) -> bool {
        true
    }

    fn pin(&self, context: &Context, pin: &Pin) -> Vec<Action> {
        let loose = names(pin.packages).filter(|name| pin.wanted.is_some() && !context.is_held(name));
        loose.map(|name| set_mode("hold", name)).collect()
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        vec![xbps("install").arg("--sync").into()]
    }

    fn offers(&self, _context: &Context, package: &str) -> Command {
        // The long form of -R takes the next word for an address.
        Command::new("xbps-query").args(["-R", "--property=pkgver", package]).may_fail()
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        versions_of_words(output)
    }

    fn repair(&self, context: &Context) -> Vec<Action> {
        let unconfigured = context.installed.values().any(|package| !package.complete);
        Vec::from_iter(unconfigured.then(|| Command::new("xbps-reconfigure").arg("--all").busy_when(BUSY).into()))
    }

    fn install(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        let install = xbps("install").args(packages.iter().map(|package| package.spelled("-")));
        vec![update_itself(), install.uninterruptible().into()]
    }

    fn install_salt(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        let held = names(packages).filter(|name| context.is_held(name));
        held.map(|name| set_mode("unhold", name)).chain(self.install(context, packages)).collect()
    }

    fn upgrade_system(&self, _context: &Context) -> Vec<Action> {
        vec![update_itself(), xbps("install").arg("--update").uninterruptible().into()]
    }

    fn remove(&self, _context: &Context, packages: &[String], _purge: bool) -> Vec<Action> {
        vec![xbps("remove").args(packages).uninterruptible().into()]
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        super::removable_by("xbps-remove --dry-run", added)
    }
}

fn xbps(tool: &str) -> Command {
    // Older releases exit with EEXIST when there is nothing to do.
    Command::new(format!("xbps-{tool}")).arg("--yes").busy_when(BUSY).also_fine(&[17])
}

/// xbps refuses all other work while there is a newer xbps.
fn update_itself() -> Action {
    xbps("install").args(["--update", "xbps"]).uninterruptible().into()
}

fn set_mode(mode: &str, name: &str) -> Action {
    Command::new("xbps-pkgdb").args(["--mode", mode, name]).busy_when(BUSY).into()
}
