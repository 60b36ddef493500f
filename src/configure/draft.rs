//! The configuration so far: its steps, and the disk as they leave it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::base::path::within;
use crate::daemons::access::Operators;
use crate::engine::Situation;
use crate::model::access::Access;
use crate::model::action::{Action, File};
use crate::model::contents::Contents;
use crate::model::daemon::Daemon;
use crate::model::step::Steps;
use crate::os::Disk;
use crate::salt::Settings;

/// What a packaged master is configured with, and so what we give any other.
pub const DEFAULT_MASTER: &str = "user: salt\n";

pub struct Draft<'a> {
    pub situation: &'a Situation<'a>,
    /// No package brings Salt, or brought it, so its services are ours.
    pub unpackaged: bool,
    pub disk: Disk,
    pub steps: Steps,
    pub changed: BTreeSet<Daemon>,
    pub consumed: Vec<PathBuf>,
    /// For each file that we place, the option or the given file that it comes from.
    pub origins: BTreeMap<PathBuf, PathBuf>,
    /// For each given file that is not placed, the host's file that only `-F` would replace.
    pub blocked: BTreeMap<PathBuf, PathBuf>,
    pub operators: Operators,
    pub warnings: Vec<String>,
}

impl Draft<'_> {
    pub fn path(&self, name: &str) -> PathBuf {
        within(&self.situation.host.layout.config, name)
    }

    pub fn settings(&self, daemon: Daemon) -> Settings {
        self.situation.host.settings_on(&self.disk, daemon)
    }

    /// As `Settings::describe`, but a file that this run would write is named as the caller knows it.
    pub fn describe(&self, settings: &Settings, key: &str) -> String {
        match settings.place_of(key).and_then(|(file, line)| Some((self.origins.get(file)?.to_str()?, line))) {
            Some((option, _)) if option.starts_with('-') => format!("`{key}` in {option}"),
            Some((file, line)) => format!("`{key}` in {file} (line {line})"),
            None => settings.describe(key),
        }
    }

    /// `readers` owe a restart if any of the actions changes anything.
    pub fn add(&mut self, summary: String, readers: &[Daemon], mut actions: Vec<Action>) {
        actions.retain(|action| !self.disk.reflects(action) || self.situation.host.is_drift_mended_by(action));
        if actions.iter().any(|action| !matches!(action, Action::MakeFolder { .. })) {
            self.add_whole(summary, readers, actions);
        }
    }

    /// As `add`, with every one of the actions.
    pub fn add_whole(&mut self, summary: String, readers: &[Daemon], mut actions: Vec<Action>) {
        let host = self.situation.host;
        let mut grants = Vec::new();
        for action in &mut actions {
            let Action::Write(file @ File { access: Access::Daemon, .. }) = action else { continue };
            file.access = self.operators.access_to(&host.disk, &file.path);
            // Salt is asked about its files as this user, before the others get their owners.
            if let Some(group_of) = readers.iter().find_map(|daemon| host.service_user(*daemon)) {
                let (path, access) = (file.path.clone(), file.access);
                grants.push(Action::SetAccess { path, owner: "root".into(), group_of, access, is_folder: false });
            }
        }
        self.disk.foresee(&actions);
        self.changed.extend(readers);
        self.steps.add(summary, actions.into_iter().chain(grants));
    }

    pub fn write(&mut self, reader: Daemon, path: &Path, text: impl Into<Rc<str>>) {
        // A large configuration is shared with the request, not copied.
        let file = File { path: path.into(), contents: Contents::Bytes(text.into().into()), access: Access::Daemon };
        self.add(format!("write {}", path.display()), &[reader], vec![Action::Write(file)]);
    }

    /// A file as its package shipped it counts as absent.
    pub fn holds_other_than(&self, path: &Path, contents: &[u8]) -> bool {
        let is_default =
            |now: &[u8]| now == DEFAULT_MASTER.as_bytes() && self.situation.host.receipt.originals.contains_key(path);
        !self.situation.host.unedited.contains(path)
            && self.disk.inspect(path, |now| now != contents && !is_default(now)) == Some(true)
    }

    pub fn write_json(&mut self, daemon: Daemon, option: &str, yaml: Option<&Rc<str>>) {
        let (Some(yaml), path) = (yaml, self.path(daemon.name())) else { return };
        if !self.situation.request.force && self.holds_other_than(&path, yaml.as_bytes()) {
            let backup = path.with_extension("bak");
            let contents = Contents::Bytes(self.disk.read(&path).unwrap_or_default());
            let copy = Action::Write(File { path: backup.clone(), contents, access: Access::Daemon });
            self.add(format!("keep the present file as {}", backup.display()), &[], vec![copy]);
        }
        self.write(daemon, &path, yaml.clone());
        self.origins.insert(path, option.into());
    }
}
