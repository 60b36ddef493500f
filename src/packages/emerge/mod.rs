//! Gentoo's Portage. It starts no service, keeps edited configuration, and waits for its own locks.

use super::listing::{inventory_of_words, name_and_version, versions_of_words};
use super::{Context, Inventory, Package, PackageManager, Pin};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;

const MASKS: &str = "/etc/portage/package.mask";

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
        let mut masks = match wanted.is_series() {
            true => format!(">={name}-{}\n", wanted.major() + 1),
            false => format!(">{name}-{}\n", pin.version),
        };
        if !pin.candidates {
            masks += &format!("={name}-*_rc*\n");
        }
        vec![Action::write(format!("{MASKS}/salt"), masks, Access::Everyone)]
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        vec![emerge().arg("--sync").into()]
    }

    fn offers(&self, context: &Context, package: &str) -> Command {
        Command::script(include_str!("offers.sh")).arg(package).arg(context.scratch.join("portage"))
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        // Version 9999 builds whatever Salt's repository holds today.
        let atoms: Vec<&str> = output.lines().filter(|line| !line.contains(' ')).collect();
        versions_of_words(&atoms.join("\n")).into_iter().filter(|version| !version.contains("9999")).collect()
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

    /// A package in the world file that we did not name is there by someone else's wish.
    fn unneeded(&self, context: &Context, added: &[String]) -> Vec<Action> {
        let world = context.disk.text("/var/lib/portage/world").unwrap_or_default();
        let is_ours = |atom: &&String| {
            let bare_name = atom.rsplit('/').next().unwrap_or_default();
            let is_named = context.named_by_us.contains(*atom) || context.named_by_us.contains(bare_name);
            is_named || !world.lines().any(|line| line == *atom)
        };
        let ours: Vec<&String> = added.iter().filter(is_ours).collect();
        // With no package named, it would judge the whole system.
        let pretend = Command::new("emerge").args(["--ask=n", "--color=n", "--pretend", "--depclean"]).args(&ours);
        if ours.is_empty() { Vec::new() } else { vec![pretend.may_fail().into()] }
    }

    fn parse_unneeded(&self, output: &str) -> Vec<String> {
        let selected = output.lines().filter_map(|line| line.strip_prefix("All selected packages:"));
        let atoms = selected.flat_map(str::split_whitespace).map(|atom| atom.trim_start_matches('='));
        atoms.filter_map(name_and_version).map(|(name, _)| name.into()).collect()
    }
}

fn emerge() -> Command {
    Command::new("emerge").args(["--ask=n", "--quiet"])
}

fn build(context: &Context) -> Command {
    emerge().args(context.prefer_binaries.then_some("--getbinpkg")).showing(&[">>> Emerging"])
}
