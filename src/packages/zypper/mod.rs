//! SUSE's zypper.

mod locks;

use std::path::{Path, PathBuf};

use super::{Context, Inventory, OtherSource, Package, PackageManager, Pin, RepositoryDefinition, rpm};
use crate::base::network::{Login, Proxies};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::version::Wanted;
use crate::os::Disk;

const FOLDER: &str = "/etc/zypp/repos.d";
const FILE: &str = "/etc/zypp/repos.d/salt.repo";
const LOGIN: &str = "/etc/zypp/credentials.d/salt";

const USE_LOGIN: &str = "credentials=salt";

/// Updates are waiting, a reboot or a restart of zypper is due, or a repository was skipped.
const INFORMATIONAL: &[i32] = &[100, 101, 102, 103, 106];
const NOT_FOUND: &[i32] = &[104, 106];

pub struct Zypper;

impl PackageManager for Zypper {
    fn name(&self) -> &'static str {
        "zypper"
    }

    fn inventory(&self) -> Command {
        rpm::inventory()
    }

    fn parse_inventory(&self, output: &str) -> Inventory {
        rpm::parse_inventory(output)
    }

    fn is_unedited(&self, file: &Path) -> Option<Command> {
        Some(rpm::is_unedited(file))
    }

    fn define_repository(&self, context: &Context) -> Option<RepositoryDefinition> {
        let write_login = |login| Action::write(LOGIN, rpm::login_lines(login), Access::Owner);
        let mut files = Vec::from_iter(context.repository.login.as_ref().map(write_login));
        files.push(Action::write(FILE, entry(context, None), Access::Everyone));
        Some(rpm::definition(context, files))
    }

    fn stored_login(&self, disk: &Disk, base: &str) -> Option<Login> {
        let address = format!("{base}/saltproject-rpm/?{USE_LOGIN}");
        disk.text(FILE).filter(|text| rpm::setting(text, "baseurl") == Some(&address))?;
        rpm::login_in(&disk.text(LOGIN)?)
    }

    fn proxies(&self, disk: &Disk) -> Proxies {
        let text = disk.text("/etc/sysconfig/proxy").unwrap_or_default();
        let value = |name| rpm::setting(&text, name).map(|value| value.trim_matches('"')).unwrap_or_default();
        if value("PROXY_ENABLED") != "yes" {
            return Proxies::default();
        }
        let exempt = value("NO_PROXY").split([',', ' ']).map(|host| (format!("http://{host}"), String::new()));
        let by_scheme = [("http", "HTTP_PROXY"), ("https", "HTTPS_PROXY")];
        Proxies(by_scheme.map(|(scheme, name)| (scheme.into(), value(name).into())).into_iter().chain(exempt).collect())
    }

    fn other_sources(&self, context: &Context) -> Vec<OtherSource> {
        rpm::other_sources(context.disk, FILE)
    }

    fn pinned(&self, disk: &Disk) -> Option<Wanted> {
        locks::pinned(disk)
    }

    fn pin(&self, context: &Context, pin: &Pin) -> Vec<Action> {
        Vec::from_iter(locks::pin(context.disk, pin, has_ours(context)))
    }

    fn forget(&self, context: &Context) -> Vec<Action> {
        locks::lift(context.disk).into_iter().chain(rpm::forget_key(context)).collect()
    }

    fn refresh(&self, context: &Context) -> Vec<Action> {
        let mut actions = Vec::new();
        if let Some(copy) = unverified_sources(context) {
            actions.push(Action::Copy { from: FOLDER.into(), to: copy.clone() });
            actions.push(Action::write_untracked(
                copy.join("salt.repo"),
                entry(context, Some("ssl_verify=no")),
                Access::Owner,
            ));
        }
        // It fails when any repository is dead. Only Salt's matters here.
        let fatal = ["Skipping repository 'Salt'", "System management is locked"].map(String::from);
        actions.push(zypper(context).arg("refresh").may_fail().failed_when(fatal).into());
        actions
    }

    fn offers(&self, context: &Context, package: &str) -> Command {
        let search = cached(context).args(["search", "--details", "--match-exact", "--type", "package"]);
        search.args(has_ours(context).then_some("--repo=salt")).arg(package).also_fine(NOT_FOUND)
    }

    fn parse_offers(&self, output: &str) -> Vec<String> {
        let rows = output.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
        rows.filter(|row| row.len() > 3 && row[2] == "package").map(|row| row[3].into()).collect()
    }

    fn download(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        let download = || install(context, &["--download-only"], packages).into();
        Vec::from_iter((!locks::in_the_way(context, packages)).then(download))
    }

    fn repair(&self, context: &Context) -> Vec<Action> {
        rpm::repair(context)
    }

    fn install(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        // The database lists a package before its last scriptlets have run.
        let again: &[&str] = if context.interrupted { &["--force"] } else { &[] };
        vec![install(context, again, packages).uninterruptible().into()]
    }

    fn install_salt(&self, context: &Context, packages: &[Package]) -> Vec<Action> {
        let actions = rpm::installing_salt(context, self.install(context, packages));
        if locks::in_the_way(context, packages) { locks::lifted_for(context.disk, actions) } else { actions }
    }

    fn displaced_by(&self, context: &Context, packages: &[Package]) -> Vec<String> {
        displaced_by(context, packages)
    }

    fn check_installed(&self, packages: &[Package]) -> Option<Command> {
        Some(rpm::check_installed(packages))
    }

    fn upgrade_system(&self, context: &Context) -> Vec<Action> {
        let update = cached(context).args(["update", "--auto-agree-with-licenses"]).uninterruptible();
        vec![update.excused_when(rpm::FAILED_SCRIPT, None).into()]
    }

    fn remove(&self, context: &Context, packages: &[String], purge: bool) -> Vec<Action> {
        let remove = cached(context).args(["--disable-repositories", "remove", "--no-clean-deps"]).args(packages);
        [remove.uninterruptible().into()]
            .into_iter()
            .chain((!purge).then(|| rpm::keep_configuration(context)))
            .collect()
    }

    fn save_installed(&self, context: &Context, packages: &[Package], into: &Path) -> Vec<Action> {
        let download = cached(context).arg("--pkg-cache-dir").arg(into).arg("download");
        vec![download.args(packages.iter().map(|package| package.spelled("="))).into(), rpm::check_saved(into)]
    }

    fn install_saved(&self, context: &Context, folder: &Path) -> Vec<Action> {
        rpm::install_saved(context, folder)
    }

    fn remove_salt_alone(&self, context: &Context, packages: &[String]) -> Vec<Action> {
        super::with_systemd_offline(context, self.remove(context, packages, false))
    }

    fn unneeded(&self, _context: &Context, added: &[String]) -> Vec<Action> {
        rpm::unneeded(added)
    }
}

/// The vendor signs its packages. Whether a mirror's index is signed, and by whom, we cannot know.
fn entry(context: &Context, parameter: Option<&str>) -> String {
    let parameters: Vec<&str> = context.repository.login.iter().map(|_| USE_LOGIN).chain(parameter).collect();
    let query = if parameters.is_empty() { String::new() } else { format!("?{}", parameters.join("&")) };
    rpm::repository_entry(&context.repository, &query, Path::new(rpm::KEY))
        + "autorefresh=1\nrepo_gpgcheck=0\npkg_gpgcheck=1\n"
}

fn has_ours(context: &Context) -> bool {
    context.disk.text(FILE).is_some_and(|text| rpm::is_ours(&text))
}

/// Only a repository's address can switch off TLS checks, so a run that wants that works on a copy of the sources.
fn unverified_sources(context: &Context) -> Option<PathBuf> {
    (context.network.insecure && has_ours(context)).then(|| context.scratch.join("repositories"))
}

fn zypper(context: &Context) -> Command {
    Command::new("zypper")
        .arg("--non-interactive")
        .args(unverified_sources(context).map(|folder| format!("--reposd-dir={}", folder.display())))
        .also_fine(INFORMATIONAL)
        .busy_when(&["System management is locked"])
        .transient_when(&["HTTP response: 50", "Timeout exceeded"])
}

fn cached(context: &Context) -> Command {
    zypper(context).arg("--no-refresh")
}

fn install(context: &Context, options: &[&str], packages: &[Package]) -> Command {
    let removals: Vec<String> = displaced_by(context, packages).iter().map(|name| format!("!{name}")).collect();
    let changes_vendor = !removals.is_empty();
    cached(context)
        .args(["install", "--no-recommends", "--auto-agree-with-licenses", "--oldpackage"])
        .args(changes_vendor.then_some("--allow-vendor-change"))
        .args(options)
        .args(packages.iter().map(|package| package.spelled("=")))
        .args(removals)
}

/// SUSE splits its own Salt into more packages than the vendor does, and each needs that very version of `salt`.
fn displaced_by(context: &Context, packages: &[Package]) -> Vec<String> {
    let is_suses_library = |name: &str| name.starts_with("python3") && name.ends_with("-salt");
    let Some(now) = context.installed.get("salt") else { return Vec::new() };
    let moves = |package: &Package| package.name == "salt" && package.version.as_ref() != Some(&now.version);
    if !has_ours(context) || !packages.iter().any(moves) || !context.installed.keys().any(|name| is_suses_library(name))
    {
        return Vec::new();
    }
    let same_build = context.installed.iter().filter(|(_, package)| package.version == now.version);
    let salts = same_build.map(|(name, _)| name).filter(|name| name.starts_with("salt-") || is_suses_library(name));
    salts.filter(|name| !packages.iter().any(|package| package.name == **name)).cloned().collect()
}
