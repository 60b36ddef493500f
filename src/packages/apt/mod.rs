//! apt and dpkg.

mod bundle;
mod hooks;
mod policy;
mod sources;
mod transport;

use std::path::{Path, PathBuf};

use super::{
    Collector, Context, Installed, Inventory, OtherSource, Package, PackageManager, Pin, Prerequisite,
    RepositoryDefinition,
};
use crate::base::network::Proxies;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::places::ONEDIR;
use crate::model::version::{Version, Wanted};
use crate::os::Disk;
use crate::salt::bytecode;

const BUSY: &[&str] = &["Could not get lock", "Unable to lock", "locked by another process"];
const TRANSIENT: &[&str] = &[
    "  500  ",
    "  502  ",
    "  503  ",
    "  504  ",
    "Hash Sum mismatch",
    "File has unexpected size",
    "Error reading from server",
    "Temporary failure resolving",
];

const BASE: &str = "salt-common";

const CA_PACKAGE: &str = "ca-certificates";

/// In dpkg's line about a package whose last script has failed.
const FAILED_TO_CONFIGURE: &str = " (--configure):";

/// Syncing while the cores are busy leaves little for the sync that has to be waited for.
const WHILE_SYNCING: &str = r#"sync -f "$1" & shift; exec "$@""#;

pub struct Apt;

impl PackageManager for Apt {
    fn name(&self) -> &'static str {
        "apt"
    }

    fn program(&self) -> &'static str {
        "apt-get"
    }

    fn enables_services(&self) -> bool {
        true
    }

    fn inventory(&self) -> Command {
        Command::new("dpkg-query").args(["-W", r"-f=${Package} ${db:Status-Want} ${db:Status-Status} ${Version}\n"])
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        let package = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [_, _, "not-installed" | "config-files", _] => None,
            [name, wish, status, version] => {
                let (complete, held) = (status == "installed", wish == "hold");
                Some((name.into(), Installed { version: version.into(), complete, held }))
            }
            _ => None,
        };
        output.lines().filter_map(package).collect()
    }

    fn is_unedited(&self, file: &Path) -> Option<Command> {
        let script = r#"dpkg-query -W -f='${Conffiles}\n' 'salt-*' | grep -qF " $1 $(md5sum <"$1" | cut -c1-32)""#;
        Some(Command::script(script).arg(file))
    }

    fn login_files(&self, disk: &Disk) -> Vec<PathBuf> {
        let parts =
            disk.list("/etc/apt/auth.conf.d").into_iter().filter(|path| path.extension() == Some("conf".as_ref()));
        [PathBuf::from("/etc/apt/auth.conf")].into_iter().chain(parts).collect()
    }

    fn proxies(&self, disk: &Disk) -> Proxies {
        transport::proxies(disk)
    }

    fn with_writable_system(&self, context: &Context, actions: Vec<Action>) -> Vec<Action> {
        hooks::around(context.disk, actions)
    }

    fn prerequisite(&self, context: &Context, uses_repository: bool) -> Option<Prerequisite> {
        let network = &context.network;
        let needs_store = uses_repository && !(network.insecure || network.plain_http || network.ca_file.is_some());
        // A host that we could not look at has no packages at all.
        let lacks_package = !context.installed.is_empty() && !context.installed.contains_key(CA_PACKAGE);
        if !needs_store || !lacks_package || context.disk.exists("/etc/ssl/certs/ca-certificates.crt") {
            return None;
        }
        let package = Package::any(CA_PACKAGE);
        let refresh = tool("apt-get", context).arg("update").may_fail().into();
        let actions = [vec![refresh], self.repair(context), self.install(context, std::slice::from_ref(&package))];
        Some(Prerequisite { package, reason: "apt needs for HTTPS", install: actions.concat() })
    }

    fn define_repository(&self, context: &Context) -> Option<RepositoryDefinition> {
        Some(sources::define(context))
    }

    fn other_sources(&self, context: &Context) -> Vec<OtherSource> {
        sources::others(context.disk)
    }

    fn pinned(&self, disk: &Disk) -> Option<Wanted> {
        sources::pinned(disk)
    }

    fn pin(&self, _context: &Context, pin: &Pin) -> Vec<Action> {
        sources::pin(pin)
    }

    fn refresh(&self, context: &Context) -> Vec<Action> {
        let mut actions =
            context.bundle.as_deref().map_or_else(Vec::new, |folder| bundle::offer(&context.scratch, folder));
        actions.push(update(tool("apt-get", context), context).into());
        actions
    }

    fn offers(&self, context: &Context, package: &str) -> Command {
        tool("apt-cache", context).args(["madison", package])
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        let binary = output.lines().filter(|line| !line.ends_with("Sources"));
        binary.filter_map(|line| Some(line.split('|').nth(1)?.trim().into())).collect()
    }

    fn download(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        // apt does nothing at all until dpkg's work is finished, and that has to wait for the configuration.
        if context.bundle.is_some() || needs_repair(context) {
            return Vec::new();
        }
        vec![install(context, &["--download-only"], packages).into()]
    }

    fn forbid_starts(&self, context: &Context) -> Vec<Action> {
        hooks::around(context.disk, policy::begin(context.disk))
    }

    fn allow_starts(&self, context: &Context) -> Vec<Action> {
        hooks::around(context.disk, policy::end(context.disk))
    }

    fn repair(&self, context: &Context) -> Vec<Action> {
        // This fails for a package that is half unpacked, which `install` then fetches again.
        if !needs_repair(context) {
            return Vec::new();
        }
        let unfinished =
            context.installed.iter().filter(|(name, package)| name.starts_with("salt-") && !package.complete);
        let versions: Vec<&str> = unfinished.map(|(_, package)| package.version.as_str()).collect();
        holding_old_scripts(context, &versions, hooks::around(context.disk, vec![configure_unpacked(context).into()]))
    }

    fn install(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        vec![install_now(context, &[], packages).into()]
    }

    fn install_salt(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        let versions: Vec<&str> = packages.iter().filter_map(|package| package.version.as_deref()).collect();
        let mut install = install_now(context, &[], packages);
        if replaces_base(context, packages) && context.platform.cores > 1 {
            // dpkg syncs each file as usual. Only then does the package's script compile, and that is shared out.
            install = install.run_by(bytecode::help_to_compile(ONEDIR.as_ref(), context.platform.cores - 1));
        }
        let actions = [self.ahead_of_install(context, packages), vec![install.into()]].concat();
        holding_old_scripts(context, &versions, actions)
    }

    fn check_installed(&self, packages: &[Package]) -> Option<Command> {
        Some(check_installed(packages))
    }

    fn save_installed(&self, context: &Context, packages: &[Package], into: &Path) -> Vec<Action> {
        let save = |package: &Package| {
            let script = Command::script(include_str!("save_installed.sh")).transient_when(TRANSIENT);
            script.arg(into).arg(&package.name).args(&package.version).args(tool("apt-get", context).argv).into()
        };
        packages.iter().map(save).collect()
    }

    fn install_saved(&self, context: &Context, folder: &Path) -> Vec<Action> {
        let install = dpkg().args(["--force-confold", "--recursive", "--install"]).arg(folder);
        let mut actions = super::with_systemd_offline(context, hooks::around(context.disk, vec![install.into()]));
        // dpkg forgets the hold on a package that it installs from a file.
        let held: Vec<&String> =
            context.installed.keys().filter(|name| name.starts_with("salt-") && context.is_held(name)).collect();
        actions.extend((!held.is_empty()).then(|| Command::new("apt-mark").arg("hold").args(held).into()));
        actions
    }

    fn upgrade_system(&self, context: &Context) -> Vec<Action> {
        // Salt's own packages are checked once the install is over.
        let upgrade = change(context).args(["--allow-downgrades", "upgrade"]).uninterruptible();
        vec![upgrade.excused_when(FAILED_TO_CONFIGURE, None).into()]
    }

    fn remove_salt_alone(&self, context: &Context, packages: &[String]) -> Vec<Action> {
        if !packages.iter().any(|name| name == BASE) {
            return self.remove(context, packages, false);
        }
        // One command does both, since it outlives a kill of us, and the next run would find no Salt to switch from.
        let remove = remove("--remove", packages).run_by(Command::script(include_str!("finish_removal.sh")));
        hooks::around(context.disk, vec![remove.into()])
    }

    fn remove(&self, context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        hooks::around(context.disk, vec![remove(if purge { "--purge" } else { "--remove" }, packages).into()])
    }

    fn purge_removed(&self, packages: &[String]) -> Vec<Action> {
        let mut actions = vec![dpkg().arg("--purge").args(packages).into()];
        if packages.iter().any(|name| name == BASE) {
            actions.push(Command::script(include_str!("purge_leftovers.sh")).args(packages).may_fail().into());
        }
        actions
    }

    fn unneeded(&self, context: &Context, added: &[String]) -> Vec<Action> {
        let only_hard_needs =
            ["-o", "APT::AutoRemove::RecommendsImportant=false", "-o", "APT::AutoRemove::SuggestsImportant=false"];
        // Any other that is marked as wanted was someone else's wish.
        let named: Vec<_> = added.iter().filter(|name| context.named_by_us.contains(*name)).collect();
        let mark = (!named.is_empty()).then(|| Command::new("apt-mark").arg("auto").args(named));
        let list = tool("apt-get", context).args(only_hard_needs).args(["--simulate", "autoremove"]);
        mark.into_iter().chain([list]).map(Action::from).collect()
    }

    fn parse_unneeded(&self, output: &str) -> Vec<String> {
        output.lines().filter_map(|line| Some(line.strip_prefix("Remv ")?.split([' ', ':']).next()?.into())).collect()
    }

    fn collector(&self, context: &Context, key: Option<&Path>) -> Option<Box<dyn Collector>> {
        Some(Box::new(bundle::PrivateApt::new(context, key)))
    }
}

impl Apt {
    /// A first install unpacks salt-common ahead of apt, to spare it ten thousand syncs and a compile on one core.
    /// No Salt is there for a power cut to damage, and the run after one installs it again.
    fn ahead_of_install(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        if context.interrupted && context.installed.values().any(|package| !package.complete) {
            // apt cannot reinstall a package that is only unpacked, so it first has to finish it.
            let as_usual = Context { interrupted: false, ..context.clone() };
            return vec![install_now(&as_usual, &["--fix-broken"], packages).into()];
        }
        if hooks::are_needed(context.disk) {
            return Vec::new();
        }
        let is_first = !context.installed.contains_key(BASE) && !self.download(context, packages).is_empty();
        let Some(version) = version_of_base(packages).filter(|_| is_first) else { return Vec::new() };
        let ahead = |script| unattended(Command::script(script)).may_fail().uninterruptible();
        let mut actions = vec![ahead(include_str!("unpack_base.sh")).arg(version.replace(':', "%3a")).into()];
        if context.platform.cores > 1 {
            // The package's own script then finds nothing left to compile.
            let compile = bytecode::compile(ONEDIR.as_ref(), context.platform.cores);
            actions.push(ahead(WHILE_SYNCING).arg(ONEDIR).args(compile.argv).into());
        }
        actions.push(Command::new("sync").args(["-f", "/etc", "/usr", "/opt"]).uninterruptible().into());
        actions.push(configure_unpacked(context).into());
        actions
    }
}

fn version_of_base(packages: &[Package]) -> Option<&String> {
    packages.iter().find(|package| package.name == BASE)?.version.as_ref()
}

fn replaces_base(context: &Context, packages: &[Package]) -> bool {
    version_of_base(packages)
        .zip(context.installed.get(BASE))
        .is_some_and(|(wanted, installed)| *wanted != installed.version)
}

/// Before 3008, the scripts of some releases call systemctl themselves, which `policy-rc.d` cannot stop.
fn holding_old_scripts(context: &Context, versions: &[&str], actions: Vec<Action>) -> Vec<Action> {
    let is_old = |version: &&str| Version::of_package(version).is_some_and(|version| version.major() < 3008);
    if versions.iter().any(is_old) { super::with_systemd_offline(context, actions) } else { actions }
}

fn check_installed(packages: &[Package]) -> Command {
    Command::script(include_str!("check_installed.sh")).args(packages.iter().map(|package| package.spelled("=")))
}

/// apt also finishes any package that was left half installed, and fails if that package's script does.
fn install_now(context: &Context, options: &[&str], packages: &[Package]) -> Command {
    let install = install(context, options, packages).uninterruptible();
    install.excused_when(FAILED_TO_CONFIGURE, Some(check_installed(packages)))
}

fn needs_repair(context: &Context) -> bool {
    context.interrupted
        || context.installed.values().any(|package| !package.complete)
        || !context.disk.list("/var/lib/dpkg/updates").is_empty()
}

fn unattended(command: Command) -> Command {
    command
        .env("DEBIAN_FRONTEND", "noninteractive")
        // needrestart would restart the minion behind our back.
        .env("NEEDRESTART_SUSPEND", "1")
        .env(policy::MARKER, "1")
        .busy_when(BUSY)
}

fn dpkg() -> Command {
    unattended(Command::new("dpkg")).uninterruptible()
}

/// apt would also remove whatever depends on them.
fn remove(verb: &str, packages: &[String]) -> Command {
    dpkg().args(["--force-remove-reinstreq", verb]).args(packages)
}

/// If that fails for want of a dependency, apt fetches it, which it does only when it is given no package names.
fn configure_unpacked(context: &Context) -> Command {
    let fix = change(context).args(["--no-install-recommends", "--no-remove", "--fix-broken", "install"]);
    unattended(Command::script(r#"dpkg --force-confold --configure -a || exec "$@""#))
        .args(fix.argv)
        .may_fail()
        .uninterruptible()
}

fn option(command: Command, setting: impl AsRef<str>) -> Command {
    command.args(["-o", setting.as_ref()])
}

fn tool(program: &str, context: &Context) -> Command {
    let mut settings = vec!["Acquire::Languages=none".into()];
    if program == "apt-get" {
        settings.extend(["Acquire::Retries=3".into(), "Acquire::http::Timeout=30".to_string()]);
        settings.extend(transport::without_tls_checks(context));
    }
    if context.bundle.is_some() {
        settings.extend(bundle::private_settings(&context.scratch));
    }
    let tool = settings.iter().fold(unattended(Command::new(program)).arg("-q").transient_when(TRANSIENT), option);
    if program == "apt-get" { transport::with_ca_file(context, tool) } else { tool }
}

/// apt fails when any repository is dead, and succeeds when Salt's cannot be reached. Only Salt's matters here.
fn update(apt_get: Command, context: &Context) -> Command {
    let base = &context.repository.base;
    let complaints =
        ["Failed to fetch ", "GPG error: ", "signature verification failed: ", "The repository '", "Release file for "];
    let unreadable = ["The list of sources could not be read", "No space left on device"].map(String::from);
    // The cause follows an `Err:` line, indented. apt does not sum it up if another repository's fault comes first.
    let unfetched = format!("{base}/saltproject-deb stable InRelease\n  ");
    transport::with_temporary_folder(context, apt_get.arg("update"))
        .may_fail()
        .failed_when(complaints.iter().map(|words| format!("{words}{base}")).chain(unreadable).chain([unfetched]))
}

fn change(context: &Context) -> Command {
    tool("apt-get", context).args(["-y", "-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Use-Pty=0"])
}

fn install(context: &Context, options: &[&str], packages: &[Package]) -> Command {
    let mut command =
        change(context).args(options).args(["--no-install-recommends", "--no-remove", "--allow-downgrades"]);
    if context.interrupted {
        command = command.args(["--reinstall", "--fix-broken"]);
    }
    command.arg("install").args(packages.iter().map(|package| package.spelled("=")))
}
