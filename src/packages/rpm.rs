//! What every package manager that installs RPMs shares: the database, the key and Salt's scriptlets.

use std::path::{Path, PathBuf};

use super::{Context, Installed, Inventory, RepositoryDefinition};
use crate::base::openpgp::Encoding;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::repository::Repository;
use crate::os::Disk;

pub const KEY: &str = "/etc/pki/rpm-gpg/RPM-GPG-KEY-salt";

/// Heads our section of a `.repo` file.
const SECTION: &str = "[salt]\n";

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

pub fn definition(files: Vec<Action>) -> RepositoryDefinition {
    RepositoryDefinition { key: KEY.into(), key_encoding: Encoding::Armored, files, activate: vec![import_key()] }
}

pub fn import_key() -> Action {
    Command::new("rpm").args(["--import", KEY]).busy_when(&["transaction lock"]).into()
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

/// Every `.repo` file in `folder`, with what is left of it without Salt's sections, and whether it had any.
pub fn without_salt(disk: &Disk, folder: &Path) -> impl Iterator<Item = (PathBuf, String, bool)> {
    let is_salts = |section: &String| {
        let address = setting(section, "baseurl").unwrap_or_default();
        ["[salt]", "[salt-repo", "[saltstack"].iter().any(|name| section.starts_with(name))
            || ["saltproject", "saltstack"].iter().any(|name| address.contains(name))
    };
    let files = disk.list(folder).into_iter().filter(|path| path.extension() == Some("repo".as_ref()));
    files.filter_map(move |path| {
        let (salts, others): (Vec<_>, Vec<_>) = sections(&disk.text(&path)?).into_iter().partition(is_salts);
        Some((path, others.concat(), !salts.is_empty()))
    })
}

/// Takes Salt's sections out of the files beside `ours`.
pub fn retire_others(disk: &Disk, ours: &str) -> Vec<Action> {
    let ours = Path::new(ours);
    without_salt(disk, ours.parent().unwrap_or(ours))
        .filter(|(path, _, had_salt)| *had_salt && path != ours)
        .map(|(path, rest, _)| match sections(&rest).len() {
            1 => Action::SetAside(path),
            _ => Action::write(&path, rest, Access::AsBefore),
        })
        .collect()
}

/// Salt's scriptlets stop and restart its daemons with systemctl. Told that it is offline, it ignores them.
pub fn holding_daemons(context: &Context, actions: Vec<Action>) -> Vec<Action> {
    let offline = |action| match action {
        Action::Run(command) => command.env("SYSTEMD_OFFLINE", "1").into(),
        other => other,
    };

    actions.into_iter().map(offline).chain(context.reload_init.clone()).collect()
}

/// rpm renames an edited configuration file as it removes its package.
pub fn keep_configuration(context: &Context) -> Action {
    let script = r#"for saved in "$1"/*.rpmsave; do [ ! -f "$saved" ] || [ -e "${saved%.*}" ] || mv "$saved" "${saved%.*}"; done"#;
    Command::script(script).arg(&context.platform.distro.config_dir).into()
}

pub fn unneeded(added: &[String]) -> Vec<Action> {
    super::removable_by("rpm --erase --test", added)
}
