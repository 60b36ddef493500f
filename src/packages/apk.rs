//! Alpine's apk. A version given to `apk add` stays in its world file, which is how it pins.

use super::listing::inventory_of_words;
use super::{Context, Inventory, Package, PackageManager, Pin, names};
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::version::{Version, Wanted};
use crate::os::Disk;

/// In the last line of a transaction that has run to its end, as in `1 error; 9 MiB in 20 packages`. apk counts every
/// broken package on the host as an error of each transaction.
const SUMMARY: &str = "iB in ";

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

    fn pinned(&self, disk: &Disk) -> Option<Wanted> {
        let limit = |entry: &String| {
            let version = entry.strip_prefix("salt~").or_else(|| entry.strip_prefix("salt="))?;
            Wanted::parse(&Version::of_package(version)?.to_string())
        };
        world(disk).iter().find_map(limit)
    }

    fn pin(&self, context: &Context, pin: &Pin) -> Vec<Action> {
        let Some(wanted) = pin.wanted else { return Vec::new() };
        let limit = if wanted.is_series() { format!("~{wanted}") } else { format!("={}", pin.version) };
        let (entries, world) = (names(pin.packages).map(|name| format!("{name}{limit}")), world(context.disk));
        let missing: Vec<String> = entries.filter(|entry| !world.contains(entry)).collect();
        if missing.is_empty() { Vec::new() } else { vec![add(pin.packages).args(missing).into()] }
    }

    fn refresh(&self, _context: &Context) -> Vec<Action> {
        vec![apk("update").excused_for_a_repository_when("WARNING: ").into()]
    }

    fn offers(&self, _context: &Context, package: &str) -> Command {
        Command::new("apk").args(["policy", package])
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        output.lines().filter_map(|line| Some(line.strip_prefix("  ")?.strip_suffix(':')?.into())).collect()
    }

    fn install(&self, _context: &Context, packages: &[Package]) -> Vec<Action> {
        let mut actions =
            vec![add(packages).args(packages.iter().map(|package| package.spelled("="))).uninterruptible().into()];
        // Named again without their versions, they are free to be upgraded.
        if packages.iter().any(|package| package.version.is_some()) {
            actions.push(add(packages).args(names(packages)).uninterruptible().into());
        }
        actions
    }

    fn check_installed(&self, packages: &[Package]) -> Option<Command> {
        let script = r#"for name; do apk info -e "${name%@*}" | grep -q . || { echo "$name is not installed" >&2; exit 1; }; done"#;
        Some(Command::script(script).args(names(packages)))
    }

    fn upgrade_system(&self, _context: &Context) -> Vec<Action> {
        vec![apk("upgrade").excused_when(SUMMARY, None).uninterruptible().into()]
    }

    fn remove(&self, _context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        vec![
            apk("del")
                .args(purge.then_some("--purge"))
                .args(packages)
                .excused_when(SUMMARY, None)
                .uninterruptible()
                .into(),
        ]
    }

    /// `apk del` only takes a name out of the world file. What is then no longer needed goes, and the rest stays.
    fn unneeded(&self, context: &Context, added: &[String]) -> Vec<Action> {
        let named = added.iter().filter(|name| context.named_by_us.contains(*name));
        vec![Command::new("echo").arg("unneeded:").args(named).into()]
    }
}

fn world(disk: &Disk) -> Vec<String> {
    disk.text("/etc/apk/world").unwrap_or_default().split_whitespace().map(String::from).collect()
}

fn add(packages: &[Package]) -> Command {
    apk("add").excused_when(SUMMARY, Some(check_whole("/lib/apk/db/installed", packages)))
}

pub(super) fn check_whole(database: &str, packages: &[Package]) -> Command {
    Command::script(include_str!("apk_check_whole.sh")).arg(database).args(packages.iter().map(|it| it.spelled("=")))
}

fn apk(verb: &str) -> Command {
    Command::new("apk")
        .args(["--no-progress", verb])
        .busy_when(&["Unable to lock database"])
        .transient_when(&["temporary error", "transient error"])
}
