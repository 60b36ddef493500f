//! What every package manager that installs RPMs shares: the database, the key and Salt's scriptlets.

use std::path::{Path, PathBuf};

use super::other_sources::is_salts_address;
use super::{Context, Installed, Inventory, OtherSource, Package, RepositoryDefinition};
use crate::base::network::Login;
use crate::base::openpgp::Encoding;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::places::ONEDIR;
use crate::model::repository::Repository;
use crate::os::Disk;
use crate::salt::bytecode;

pub const KEY: &str = "/etc/pki/rpm-gpg/RPM-GPG-KEY-salt";

/// Heads our section of a `.repo` file.
const SECTION: &str = "[salt]\n";

/// In the line of rpm's about a package whose script has failed.
pub const FAILED_SCRIPT: &str = "scriptlet failed";

pub fn inventory() -> Command {
    // With a database that it cannot open, rpm can complain and still exit with 0.
    Command::new("rpm")
        .args(["-qa", "--queryformat", r"%{NAME} %{VERSION}-%{RELEASE}\n"])
        .failed_when(["error: ".into()])
}

pub fn parse_inventory(output: &str) -> Inventory {
    let mut inventory = Inventory::new();
    for (name, version) in
        output.lines().filter_map(|line| line.split_once(' ')).filter(|(name, _)| *name != "gpg-pubkey")
    {
        // An upgrade that was cut off leaves both versions. Kernels are there more than once on purpose.
        let twice = inventory.contains_key(name) && (name == "salt" || name.starts_with("salt-"));
        inventory.insert(name.into(), Installed { complete: !twice, ..Installed::at(version) });
    }
    inventory
}

/// Drops packages that are there twice from the database, so that they are installed afresh.
pub fn repair(context: &Context) -> Vec<Action> {
    let twice = context.installed.iter().filter(|(_, package)| !package.complete);
    let drop = || Command::new("rpm").args(["--erase", "--justdb", "--nodeps", "--noscripts", "--allmatches"]);
    twice.map(|(name, _)| drop().arg(name).uninterruptible().into()).collect()
}

pub fn is_unedited(file: &Path) -> Command {
    Command::script(r#"rpm -qf "$1" && ! rpm -Vf --nodeps --noscripts "$1" | grep -q "^..5.* $1\$""#).arg(file)
}

pub fn definition(context: &Context, files: Vec<Action>) -> RepositoryDefinition {
    let imported = context.scratch.join("imported-keys");
    let import = Command::script(include_str!("import_key.sh")).arg(KEY).arg(&imported);
    let erase = Command::script(r#"[ ! -s "$1" ] || rpm --erase --allmatches $(cat "$1")"#).arg(&imported);
    RepositoryDefinition {
        key: KEY.into(),
        key_encoding: Encoding::Armored,
        files,
        activate: vec![import.busy_when(&["transaction lock"]).into()],
        deactivate: vec![erase.may_fail().into()],
    }
}

/// An empty database tells what rpm calls the key.
pub fn forget_key(context: &Context) -> Vec<Action> {
    let script = r#"rpm --dbpath "$1" --import "$2" && rpm --erase --allmatches $(rpm --dbpath "$1" -q gpg-pubkey)"#;
    let forget = Command::script(script).arg(context.scratch.join("keys")).arg(KEY).may_fail();
    Vec::from_iter(context.disk.exists(KEY).then(|| forget.into()))
}

/// Our section of a `.repo` file. Its priority puts it before a Salt of the distribution's own.
pub fn repository_entry(repository: &Repository, query: &str, key: &Path) -> String {
    format!(
        "{SECTION}name=Salt\nbaseurl={}/saltproject-rpm/{query}\nenabled=1\npriority=10\ngpgcheck=1\ngpgkey=file://{}\n",
        repository.base,
        key.display(),
    )
}

pub fn is_ours(text: &str) -> bool {
    text.starts_with(SECTION)
}

/// The sections of a `.repo` file, and before them whatever comes first.
pub fn sections(text: &str) -> Vec<String> {
    let mut sections = vec![String::new()];
    for line in text.split_inclusive('\n') {
        match sections.last_mut() {
            Some(section) if !line.starts_with('[') => section.push_str(line),
            _ => sections.push(line.into()),
        }
    }
    sections
}

pub fn setting<'a>(section: &'a str, name: &str) -> Option<&'a str> {
    let mut settings = section.lines().filter_map(|line| line.split_once('='));
    settings.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

/// The user and password of a section, or of zypper's file of credentials.
pub fn login_in(text: &str) -> Option<Login> {
    Some(Login { user: setting(text, "username")?.into(), password: setting(text, "password")?.into() })
}

pub fn login_lines(Login { user, password }: &Login) -> String {
    format!("username={user}\npassword={}\n", password.expose())
}

/// Every `.repo` file in `folder`, whether or not it has a section of Salt's.
pub fn all_sources(disk: &Disk, folder: &Path) -> Vec<OtherSource> {
    let files = disk.list(folder).into_iter().filter(|path| path.extension() == Some("repo".as_ref()));
    files.filter_map(|path| split(disk, path)).collect()
}

/// The files beside `ours` that have a section of Salt's.
pub fn other_sources(disk: &Disk, ours: &str) -> Vec<OtherSource> {
    let ours = Path::new(ours);
    let all = all_sources(disk, ours.parent().unwrap_or(ours));
    all.into_iter().filter(|file| !file.addresses.is_empty() && file.path != ours).collect()
}

fn split(disk: &Disk, path: PathBuf) -> Option<OtherSource> {
    let (salts, others): (Vec<_>, Vec<_>) = sections(&disk.text(&path)?).into_iter().partition(|text| is_salts(text));
    let address = |section: &String| setting(section, "baseurl").unwrap_or(name_of(section)).to_string();
    let mut addresses: Vec<String> = salts.iter().map(address).collect();
    addresses.dedup();
    let has_others = others.iter().any(|section| section.starts_with('['));
    Some(OtherSource { path, addresses, rest: others.concat(), has_others })
}

fn name_of(section: &str) -> &str {
    section.strip_prefix('[').and_then(|rest| rest.split(']').next()).unwrap_or_default()
}

/// Under the names that the vendor's files have used, a section is Salt's whichever mirror it points to.
fn is_salts(section: &str) -> bool {
    let name = name_of(section);
    matches!(name, "salt" | "saltstack" | "saltstack-repo" | "salt-repo")
        || name.starts_with("salt-repo-")
        || setting(section, "baseurl").is_some_and(is_salts_address)
}

/// For the commands that install Salt's packages: no scriptlet touches a daemon, and every core compiles the vendor's.
pub fn installing_salt(context: &Context, actions: Vec<Action>) -> Vec<Action> {
    let cores = context.platform.cores;
    let helped = |action| match action {
        Action::Run(command) if cores > 1 && command.uninterruptible => {
            command.run_by(bytecode::help_to_compile(ONEDIR.as_ref(), cores - 1)).into()
        }
        other => other,
    };
    super::with_systemd_offline(context, actions.into_iter().map(helped).collect())
}

pub fn check_installed(packages: &[Package]) -> Command {
    Command::script(include_str!("check_installed.sh")).args(super::names(packages))
}

/// rpm renames an edited configuration file as it removes its package.
pub fn keep_configuration(context: &Context) -> Action {
    let script = r#"for saved in "$1"/*.rpmsave; do [ ! -f "$saved" ] || [ -e "${saved%.*}" ] || mv "$saved" "${saved%.*}"; done"#;
    Command::script(script).arg(&context.platform.places.config).into()
}

/// Some tools download without checking signatures, and rpm installs a file whose key it lacks.
pub fn check_saved(folder: &Path) -> Action {
    Command::script(include_str!("saved.sh")).arg(folder).arg("--checksig").into()
}

pub fn install_saved(context: &Context, folder: &Path) -> Vec<Action> {
    let install =
        Command::script(include_str!("saved.sh")).arg(folder).args(["--upgrade", "--oldpackage", "--replacepkgs"]);
    super::with_systemd_offline(context, vec![install.busy_when(&["transaction lock"]).uninterruptible().into()])
}

pub fn unneeded(added: &[String]) -> Vec<Action> {
    super::removable_by("rpm --erase --test", added)
}
