//! Arch's pacman. Salt itself comes from the vendor's archive there.

use super::listing::version_fields;
use super::{Context, Installed, Inventory, Package, PackageManager};
use crate::model::action::Action;
use crate::model::command::Command;

/// pacman's lock is a plain file, which outlives a pacman that was killed.
const DROP_STALE_LOCK: &str = "grep -qsx pacman /proc/[0-9]*/comm || rm -f /var/lib/pacman/db.lck";

const KEYRINGS: [&str; 4] = ["archlinux-keyring", "archlinuxarm-keyring", "manjaro-keyring", "cachyos-keyring"];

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

    /// A package from a newer index than the system's would be a partial upgrade, which Arch does not support.
    fn refresh(&self, context: &Context) -> Vec<Action> {
        let first_index = pacman("--sync").arg("--refresh").run_by(Command::script(include_str!("first_index.sh")));
        drop_stale_lock(context).into_iter().chain([first_index.into()]).collect()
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

    fn check_installed(&self, packages: &[Package]) -> Option<Command> {
        let script = r#"for name; do pacman --deptest "${name#*/}" || pacman --query --groups "$name" || exit; done"#;
        Some(Command::script(script).args(super::names(packages)))
    }

    /// The keyring goes first, since newer packages may be signed by keys that the installed one lacks.
    fn upgrade_system(&self, context: &Context) -> Vec<Action> {
        let keyrings: Vec<&str> = KEYRINGS.into_iter().filter(|name| context.installed.contains_key(*name)).collect();
        let mut actions = Vec::from_iter(drop_stale_lock(context));
        actions.push(pacman("--sync").arg("--refresh").into());
        if !keyrings.is_empty() {
            actions.push(pacman("--sync").arg("--needed").args(keyrings).uninterruptible().into());
        }
        actions.push(pacman("--sync").arg("--sysupgrade").uninterruptible().into());
        actions
    }

    fn upgrades_first(&self) -> bool {
        true
    }

    fn remove(&self, _context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        vec![pacman("--remove").args(purge.then_some("--nosave")).args(packages).uninterruptible().into()]
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        super::removable_by("pacman --remove --print", added)
    }
}

fn drop_stale_lock(context: &Context) -> Option<Action> {
    context.interrupted.then(|| Command::script(DROP_STALE_LOCK).into())
}

fn pacman(operation: &str) -> Command {
    Command::new("pacman").args([operation, "--noconfirm"]).busy_when(&["unable to lock database"]).transient_when(&[
        "returned error: 50",
        "Operation too slow",
        "Resolving timed out",
    ])
}
