//! Runs apt on sources and indexes of its own, to fill a bundle and to install from one.

use std::path::{Path, PathBuf};

use super::{option, sources, tool, update};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::packages::{Collector, Context, OtherSource, Package};

fn home(scratch: &Path) -> PathBuf {
    scratch.join("apt")
}

pub fn private_settings(scratch: &Path) -> Vec<String> {
    let places = [
        ("Dir::Etc::SourceList", "none"),
        ("Dir::Etc::SourceParts", "sources"),
        ("Dir::State::Lists", "lists"),
        ("Dir::Cache", "cache"),
    ];
    let places = places.map(|(setting, name)| format!("{setting}={}", home(scratch).join(name).display()));
    // The scratch folder is closed to apt's own user.
    places.into_iter().chain(["APT::Sandbox::User=root".into()]).collect()
}

fn folders(scratch: &Path) -> Vec<Action> {
    let partial = ["lists/partial", "cache/archives/partial"];
    partial.map(|name| Action::MakeFolder { path: home(scratch).join(name), access: Access::Owner }).into()
}

/// Makes the bundle apt's only source. The manifest has vouched for its files.
pub fn offer(scratch: &Path, bundle: &Path) -> Vec<Action> {
    let entry = format!("deb [trusted=yes] \"file:{}\" ./\n", bundle.display());
    let mut actions = folders(scratch);
    actions.push(Action::write_untracked(home(scratch).join("sources/bundle.list"), entry, Access::Owner));
    actions
}

pub struct PrivateApt {
    set_up: Vec<Action>,
    apt_get: Command,
    apt_cache: Command,
}

impl PrivateApt {
    pub fn new(context: &Context, key: Option<&Path>) -> Self {
        let home = home(&context.scratch);
        let mut settings = private_settings(&context.scratch);
        // With nothing installed and nothing pinned, apt fetches all that a minimal host could lack.
        settings.push("Dir::State::status=/dev/null".into());
        settings.push(format!("Dir::Etc::PreferencesParts={}", home.join("cache").display()));

        let mut set_up = folders(&context.scratch);
        for (number, OtherSource { path, rest, .. }) in sources::all(context.disk).into_iter().enumerate() {
            let name = format!("sources/{number}.{}", path.extension().unwrap_or_default().display());
            set_up.push(Action::write_untracked(home.join(name), rest, Access::Owner));
        }
        if let Some(key) = key {
            set_up.push(Action::write_untracked(
                home.join("sources/salt.sources"),
                sources::entry(&context.repository, key),
                Access::Owner,
            ));
        }
        if let Some(entry) = sources::login_entry(&context.repository) {
            set_up.push(Action::write_untracked(home.join("auth.conf"), entry, Access::Owner));
            settings.push(format!("Dir::Etc::netrc={}", home.join("auth.conf").display()));
        }
        let private = |program| settings.iter().fold(tool(program, context), option);
        set_up.push(update(private("apt-get"), context).into());
        Self { set_up, apt_get: private("apt-get"), apt_cache: private("apt-cache") }
    }
}

impl Collector for PrivateApt {
    fn refresh(&self) -> Vec<Action> {
        self.set_up.clone()
    }

    fn offers(&self, package: &str) -> Command {
        self.apt_cache.clone().args(["madison", package])
    }

    fn collect(&self, packages: &[Package], into: &Path) -> Vec<Action> {
        let download = option(self.apt_get.clone(), format!("Dir::Cache::Archives={}", into.display()))
            .args(["-y", "-o", "Debug::NoLocking=1", "--download-only", "--no-install-recommends", "install"])
            .args(packages.iter().map(|package| package.spelled("=")));
        vec![
            Action::MakeFolder { path: into.join("partial"), access: Access::Owner },
            download.into(),
            Command::script(include_str!("index.sh")).arg(into).into(),
        ]
    }

    fn extract_salt(&self, from: &Path, into: &Path) -> Command {
        Command::script(r#"dpkg-deb --extract "$1"/salt-common_*.deb "$2""#).args([from, into])
    }
}
