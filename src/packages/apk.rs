//! Alpine's apk. A version given to `apk add` stays in its world file, which is how it pins.

use super::listing::inventory_of_words;
use super::{Context, Inventory, Package, PackageManager, Pin, names};
use crate::model::action::Action;
use crate::model::command::Command;

pub struct Apk;

impl PackageManager for Apk {
    fn name(&self) -> &'static str {
        "apk"
    }

    fn inventory(&self) -> Command {
        Command::new("apk").args(["info", "-v"])
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        inventory_of_words(output)
    }

    fn pins_once_installed(&self) -> bool {
        true
    }

    fn pin(&self, context: &Context, pin: &Pin) -> Vec<Action> {
        let (Some(wanted), Some(base)) = (pin.wanted, pin.packages.first()) else { return Vec::new() };
        let limit = if wanted.is_series() { format!("~{wanted}") } else { format!("={}", pin.version) };
        let entry = format!("{}{limit}", base.name);
        let world = context.disk.text("/etc/apk/world").unwrap_or_default();
        if world.lines().any(|line| line == entry) { Vec::new() } else { vec![apk("add").arg(entry).into()] }
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        vec![apk("update").into()]
    }

    fn offers(&self, _context: &Context, package: &str) -> Command {
        Command::new("apk").args(["policy", package])
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        output.lines().filter_map(|line| Some(line.strip_prefix("  ")?.strip_suffix(':')?.into())).collect()
    }

    fn install(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        let mut actions =
            vec![apk("add").args(packages.iter().map(|package| package.spelled("="))).uninterruptible().into()];
        // Named again without their versions, they are free to be upgraded.
        if packages.iter().any(|package| package.version.is_some()) {
            actions.push(apk("add").args(names(packages)).uninterruptible().into());
        }
        actions
    }

    fn upgrade_system(&self, _context: &Context) -> Vec<Action> {
        vec![apk("upgrade").uninterruptible().into()]
    }

    fn remove(&self, _context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        vec![apk("del").args(purge.then_some("--purge")).args(packages).uninterruptible().into()]
    }
}

fn apk(verb: &str) -> Command {
    Command::new("apk")
        .args(["--no-progress", verb])
        .busy_when(&["Unable to lock database"])
        .transient_when(&["temporary error"])
}
