//! The settings that a daemon will really run with, by Salt's own order of loading.

mod checks;
mod files;
mod identity;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::files::Files;
pub use self::files::Flaw;
use super::document::Value;
use crate::base::path::{has_drive, within};
use crate::model::answer::Answer;
use crate::model::daemon::Daemon;
use crate::model::distro::UNKNOWN;
use crate::model::layout::Layout;
use crate::os::Disk;

pub struct Settings {
    daemon: Daemon,
    layout: Layout,
    files: Files,
    cached_id: Option<String>,
    /// Whether a master has a key on this host. Looked up only for a minion that ignores its `master`.
    master_is_here: bool,
    /// Salt's own word on some settings, which beats our reading of the files.
    answer: BTreeMap<String, serde_json::Value>,
}

impl Settings {
    pub fn load(disk: &Disk, layout: &Layout, daemon: Daemon) -> Self {
        let daemon = daemon.configured_by();
        let mut settings =
            Self::of_files(Files::load(disk, &layout.config.join(daemon.name()), daemon), layout.clone(), daemon);
        settings.read_id_file(disk);
        if daemon != Daemon::Master && settings.ignores_master() {
            settings.master_is_here = disk.exists(Self::load(disk, layout, Daemon::Master).pki().join("master.pub"));
        }
        settings
    }

    /// A minion's, by one text alone.
    pub fn of_text(yaml: &str) -> Self {
        Self::of_files(
            Files::of_text(yaml),
            Layout::with_places(&UNKNOWN, UNKNOWN.places(), None, None),
            Daemon::Minion,
        )
    }

    fn of_files(files: Files, layout: Layout, daemon: Daemon) -> Self {
        let answer = BTreeMap::new();
        Self { daemon, layout, files, cached_id: None, master_is_here: false, answer }
    }

    /// Salt's values are final: its id has `append_domain` in it already, and its paths `root_dir`.
    pub fn with_answer(self, answer: &Answer) -> Self {
        Self { answer: answer.values.clone(), ..self }
    }

    /// What `minion_id` holds.
    pub fn cached_id(&self) -> Option<&str> {
        self.cached_id.as_deref()
    }

    fn is_answered(&self, key: &str) -> bool {
        self.answer.contains_key(key)
    }

    /// Every file that Salt reads, in its order.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.all().into_iter().map(|file| file.path.as_path())
    }

    /// The files that set `key`, the winner last.
    pub fn setters(&self, key: &str) -> impl Iterator<Item = &Path> {
        self.files.all().into_iter().filter(|file| file.document.get(key).is_some()).map(|file| file.path.as_path())
    }

    /// The files and lines that make up the value of `key`: the winner last, after those that Salt joins with it.
    pub fn deciders(&self, key: &str) -> Vec<(&Path, usize)> {
        self.files.deciders(key)
    }

    pub fn line_in(&self, file: &Path, key: &str) -> Option<usize> {
        Some(self.files.all().into_iter().find(|read| read.path == file)?.document.get(key)?.1)
    }

    /// By the files alone.
    pub fn value(&self, key: &str) -> Option<Value> {
        self.files.get(key)
    }

    /// The file and the line that win.
    pub fn place_of(&self, key: &str) -> Option<(&Path, usize)> {
        self.files.all().into_iter().rev().find_map(|file| Some((file.path.as_path(), file.document.get(key)?.1)))
    }

    /// For a message, as in "`id` in /etc/salt/minion (line 3)".
    pub fn describe(&self, key: &str) -> String {
        let place = self.place_of(key).map(|(file, line)| format!(" in {} (line {line})", file.display()));
        format!("`{key}`{}", place.unwrap_or_default())
    }

    pub fn main_file_sets(&self, key: &str) -> bool {
        self.files.main.document.get(key).is_some()
    }

    fn get(&self, key: &str) -> Option<Value> {
        self.answer.get(key).map(Value::from).or_else(|| self.files.get(key))
    }

    /// Whether it is set to anything that Python takes for true.
    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.is_true())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        text_of(&self.get(key)?)
    }

    /// As `text`, by the files alone: without the default or the lookup that Salt's answer may hold.
    pub fn written(&self, key: &str) -> Option<String> {
        text_of(&self.files.get(key)?)
    }

    /// A list, or one value as a list of one.
    pub fn texts(&self, key: &str) -> Vec<String> {
        texts_of(self.get(key))
    }

    /// As `texts`, by one file alone.
    pub fn texts_in(&self, file: &Path, key: &str) -> Vec<String> {
        texts_of(self.files.all().into_iter().find(|read| read.path == file).and_then(|file| file.own(key)))
    }

    pub fn port(&self, key: &str, default: u16) -> u16 {
        self.text(key).and_then(|text| text.parse().ok()).unwrap_or(default)
    }

    /// A path that Salt puts under `root_dir`.
    pub fn path(&self, key: &str, default: &Path) -> PathBuf {
        let mut path = self.text(key).map(PathBuf::from);
        if let Some(answered) = path.take_if(|_| self.is_answered(key)) {
            return answered;
        }
        if key == "log_file" && self.is_on("log_dir") {
            let name = path.as_deref().unwrap_or(default.file_name().unwrap_or_default().as_ref());
            path = self.text("log_dir").map(|folder| Path::new(&folder).join(name));
        }
        let mut path = path.unwrap_or_else(|| default.into());
        if self.daemon != Daemon::Master && self.texts("append_minionid_config_dirs").iter().any(|listed| listed == key)
        {
            path.extend(self.id());
        }
        let usual_root = &self.layout.usual.root;
        let root = self.root().unwrap_or(usual_root.clone());
        match path.strip_prefix(usual_root) {
            _ if path.starts_with(&root) => path,
            Ok(rest) => within(&root, rest),
            Err(_) if has_drive(usual_root) && has_drive(&path) => path,
            Err(_) => within(&root, path),
        }
    }

    /// `None` for the usual one.
    fn root(&self) -> Option<PathBuf> {
        let usual = &self.layout.usual.root;
        // A service starts in `/`, so a relative path begins there.
        let in_full = |root: String| if has_drive(usual) { root.into() } else { usual.join(root) };
        self.text("root_dir").map(in_full).filter(|root| root != usual)
    }

    pub fn pki(&self) -> PathBuf {
        self.path("pki_dir", &self.layout.config.join("pki").join(self.daemon.name()))
    }

    pub fn cache(&self) -> PathBuf {
        self.path("cachedir", &within(&self.layout.usual.root, "var/cache/salt").join(self.daemon.name()))
    }
}

fn text_of(value: &Value) -> Option<String> {
    value.printed().filter(|_| !matches!(value, Value::Null | Value::Bool(_)))
}

fn texts_of(value: Option<Value>) -> Vec<String> {
    value.iter().flat_map(Value::items).filter_map(text_of).collect()
}
