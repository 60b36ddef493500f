//! Gentoo's Portage. It starts no service, keeps edited configuration, and waits for its own locks.

use std::time::Duration;

use super::listing::{inventory_of_words, versions_of_words};
use super::{Context, Inventory, Package, PackageManager, Pin};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;

const MASKS: &str = "/etc/portage/package.mask";

/// It compiles what it installs.
const LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Emerge;

impl PackageManager for Emerge {
    fn name(&self) -> &'static str {
        "emerge"
    }

    fn inventory(&self) -> Command {
        Command::script(r"cd /var/db/pkg && printf '%s\n' */*")
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        inventory_of_words(output)
    }

    fn pin(&self, context: &Context, pin: &Pin) -> Vec<Action> {
        let (Some(wanted), Some(Package { name, .. })) = (pin.wanted, pin.packages.first()) else { return Vec::new() };
        // Where the masks are one file and not a folder, that file is the user's.
        if context.disk.read(MASKS).is_some() {
            return Vec::new();
        }
        let later = match wanted.is_series() {
            true => format!(">={name}-{}\n", wanted.major() + 1),
            false => format!(">{name}-{}\n", pin.version),
        };
        vec![Action::write(format!("{MASKS}/salt"), later, Access::Everyone)]
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        vec![emerge().arg("--sync").into()]
    }

    fn offers(&self, _context: &Context, package: &str) -> Command {
        Command::script(r#"ls "$(portageq get_repo_path / gentoo)/$1" | sed -n 's/\.ebuild$//p'"#).arg(package)
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        // Version 9999 builds whatever Salt's repository holds today.
        versions_of_words(output).into_iter().filter(|version| !version.contains("9999")).collect()
    }

    fn install(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        let atom =
            |package: &Package| format!("{}{}", package.version.as_ref().map_or("", |_| "="), package.spelled("-"));
        // Salt and some of its libraries are often keyworded as testing.
        let unmask = ["--autounmask=y", "--autounmask-continue=y", "--autounmask-keep-masks=y"];
        vec![build(context).arg("--noreplace").args(unmask).args(packages.iter().map(atom)).into()]
    }

    fn upgrade_system(&self, context: &Context) -> Vec<Action> {
        vec![build(context).args(["--update", "--deep", "--newuse", "@world"]).into()]
    }

    fn remove(&self, _context: &Context, packages: &[String], _purge: bool) -> Vec<Action> {
        vec![emerge().env("CLEAN_DELAY", "0").arg("--unmerge").args(packages).uninterruptible().into()]
    }
}

fn emerge() -> Command {
    Command::new("emerge").args(["--ask=n", "--quiet"])
}

fn build(context: &Context) -> Command {
    emerge().args(context.prefer_binaries.then_some("--getbinpkg")).limit(LIMIT)
}
