//! ALT's apt, which installs RPMs. Salt itself comes from the vendor's archive there.

use super::listing::version_fields;
use super::{Context, Inventory, Package, PackageManager, rpm};
use crate::model::action::Action;
use crate::model::command::Command;

pub struct AptRpm;

impl PackageManager for AptRpm {
    fn name(&self) -> &'static str {
        "apt-rpm"
    }

    /// Debian has an `apt-get` too.
    fn program(&self) -> &'static str {
        "apt-shell"
    }

    fn inventory(&self) -> Command {
        rpm::inventory()
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        rpm::parse_inventory(output)
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        vec![apt_get("update").into()]
    }

    fn offers(&self, _context: &Context, package: &str) -> Command {
        Command::new("apt-cache").args(["show", package]).may_fail()
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        version_fields(output)
    }

    fn install(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        vec![apt_get("install").args(packages.iter().map(|package| package.spelled("="))).uninterruptible().into()]
    }

    fn upgrade_system(&self, _context: &Context) -> Vec<Action> {
        vec![apt_get("dist-upgrade").uninterruptible().into()]
    }

    fn remove(&self, _context: &Context, packages: &[String], _purge: bool) -> Vec<Action> {
        vec![apt_get("remove").args(packages).uninterruptible().into()]
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        rpm::unneeded(added)
    }
}

fn apt_get(verb: &str) -> Command {
    Command::new("apt-get").args(["-q", "-y", verb]).busy_when(&["Could not get lock", "Unable to lock"])
}
