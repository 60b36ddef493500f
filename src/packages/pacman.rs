//! Arch's pacman. Salt itself comes from the vendor's archive there.

use super::listing::version_fields;
use super::{Context, Installed, Inventory, Package, PackageManager};
use crate::model::action::Action;
use crate::model::command::Command;

/// pacman's lock is a plain file, which outlives a pacman that was killed.
const DROP_STALE_LOCK: &str = "grep -qsx pacman /proc/[0-9]*/comm || rm -f /var/lib/pacman/db.lck";

pub struct Pacman;

impl PackageManager for Pacman {
    fn name(&self) -> &'static str {
        "pacman"
    }

    fn inventory(&self) -> Command {
        // It also exits with 1 when no package is installed.
        Command::new("pacman").arg("--query").also_fine(&[1]).failed_when(["error: ".into()])
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        let packages = output.lines().filter_map(|line| line.split_once(' '));
        packages.map(|(name, version)| (name.into(), Installed::at(version))).collect()
    }

    fn refresh(&self, context: &Context) -> Vec<Action> {
        let unlock = context.interrupted.then(|| Command::script(DROP_STALE_LOCK).into());
        unlock.into_iter().chain([pacman("--sync").arg("--refresh").into()]).collect()
    }

    fn offers(&self, _context: &Context, package: &str) -> Command {
        pacman("--sync").args(["--info", package]).may_fail()
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        version_fields(output)
    }

    fn install(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        vec![
            pacman("--sync")
                .arg("--needed")
                .args(packages.iter().map(|package| package.spelled("=")))
                .uninterruptible()
                .into(),
        ]
    }

    fn upgrade_system(&self, _context: &Context) -> Vec<Action> {
        vec![pacman("--sync").arg("--sysupgrade").uninterruptible().into()]
    }

    fn remove(&self, _context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        vec![pacman("--remove").args(purge.then_some("--nosave")).args(packages).uninterruptible().into()]
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        super::removable_by("pacman --remove --print", added)
    }
}

fn pacman(operation: &str) -> Command {
    Command::new("pacman").args([operation, "--noconfirm"]).busy_when(&["unable to lock database"]).transient_when(&[
        "returned error: 50",
        "Operation too slow",
        "Resolving timed out",
    ])
}
