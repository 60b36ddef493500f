//! The settings that a daemon will really run with, by Salt's own order of loading.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::model::answer::Answer;
use crate::model::daemon::Daemon;
use crate::os::Disk;

pub struct Settings {
    /// In order of loading.
    files: Vec<(PathBuf, String)>,
    drop_ins: PathBuf,
    cached_id: Option<String>,
    pki: PathBuf,
    /// Salt's own word on some settings, which beats our reading of the files.
    answered: BTreeMap<String, Value>,
}

impl Settings {
    pub fn load(disk: &Disk, config: &Path, daemon: Daemon) -> Self {
        let name = daemon.configured_by().name();
        let drop_ins = config.join(format!("{name}.d"));
        let read = |path: PathBuf| disk.text(&path).map(|text| (path, text));
        let mut settings = Self {
            files: read(config.join(name))
                .into_iter()
                .chain(matching(disk, &drop_ins.join("*.conf")).filter_map(read))
                .collect(),
            drop_ins,
            cached_id: disk.text(config.join("minion_id")).and_then(|text| Some(text.lines().next()?.trim().into())),
            pki: config.join("pki").join(name),
            answered: BTreeMap::new(),
        };
        for pattern in settings.texts("include") {
            settings.files.extend(matching(disk, &config.join(pattern)).filter_map(read));
        }
        settings
    }

    pub fn of_text(yaml: &str) -> Self {
        let nowhere = PathBuf::new;
        Self {
            files: vec![(nowhere(), yaml.into())],
            drop_ins: nowhere(),
            cached_id: None,
            pki: nowhere(),
            answered: BTreeMap::new(),
        }
    }

    /// Salt's values are final: its id has `append_domain` in it already, and its paths `root_dir`.
    pub fn with_answer(self, answer: &Answer) -> Self {
        Self { answered: answer.values.clone(), ..self }
    }

    /// The files that were read, in order.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    /// What `minion_id` holds.
    pub fn cached_id(&self) -> Option<&str> {
        self.cached_id.as_deref()
    }

    /// The files that set `key`, the winner last.
    pub fn setters(&self, key: &str) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(move |(_, text)| block(text, key).is_some()).map(|(path, _)| path.as_path())
    }

    fn get(&self, key: &str) -> Option<Value> {
        if let Some(value) = self.answered.get(key) {
            return Some(value.clone());
        }
        let mut found: Option<(bool, Value)> = None;
        for (path, text) in &self.files {
            let Some(value) = block(text, key).and_then(|block| parse(&block)?.get(key).cloned()) else { continue };
            let drop_in = path.parent() == Some(&self.drop_ins);
            found = Some(match (found, value) {
                // Salt joins the lists of drop-ins, and lets anything else replace.
                (Some((true, Value::Array(earlier))), Value::Array(later)) if drop_in => {
                    let new = later.iter().filter(|item| !earlier.contains(item));
                    (true, earlier.iter().chain(new).cloned().collect())
                }
                (_, value) => (drop_in, value),
            });
        }
        found.map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).as_ref().and_then(scalar)
    }

    /// A list, or one value as a list of one.
    pub fn texts(&self, key: &str) -> Vec<String> {
        match self.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(scalar).collect(),
            other => other.as_ref().and_then(scalar).into_iter().collect(),
        }
    }

    /// As `texts`, by one file alone.
    pub fn texts_in(&self, file: &Path, key: &str) -> Vec<String> {
        let own_lines = self.files.iter().find(|(path, _)| path == file).and_then(|(_, text)| block(text, key));
        Self::of_text(&own_lines.unwrap_or_default()).texts(key)
    }

    pub fn port(&self, key: &str, default: u16) -> u16 {
        self.text(key).and_then(|text| text.parse().ok()).unwrap_or(default)
    }

    /// A path that Salt puts under `root_dir`.
    pub fn path(&self, key: &str, default: &Path) -> PathBuf {
        let path = self.text(key).map_or_else(|| default.into(), PathBuf::from);
        match self.text("root_dir") {
            Some(root) if !path.starts_with(&root) => Path::new(&root).join(path.strip_prefix("/").unwrap_or(&path)),
            _ => path,
        }
    }

    pub fn pki(&self) -> PathBuf {
        self.path("pki_dir", &self.pki)
    }

    pub fn user(&self) -> String {
        self.text("user").unwrap_or_else(|| "root".into())
    }

    /// `None` until Salt has guessed one from the host's name.
    pub fn id(&self) -> Option<String> {
        self.text("id").or_else(|| self.cached_id.clone().filter(|id| !id.is_empty() && id != "localhost"))
    }

    pub fn is_masterless(&self) -> bool {
        self.text("master_type").as_deref() == Some("disable")
    }

    pub fn masters(&self) -> Vec<String> {
        match self.texts("master") {
            _ if self.is_masterless() => Vec::new(),
            none if none.is_empty() => vec!["salt".into()],
            masters => masters,
        }
    }
}

/// The YAML of one top-level key, as it was written. Finding it by its lines spares us parsing a large file.
pub fn block(yaml: &str, key: &str) -> Option<String> {
    let is_filler =
        |line: &str| matches!(line.trim_start().chars().next(), None | Some('#')) || line.starts_with("---");
    if yaml.lines().find(|line| !is_filler(line))?.starts_with([' ', '{']) {
        return Some(super::yaml::from_value(&json!({key: parse(yaml)?.get(key)?})));
    }
    let opens = |line: &str| {
        let after_key = line.trim_start_matches(['"', '\'']).strip_prefix(key);
        after_key.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
    };
    let continues = |line: &&str| {
        line.is_empty() || (line.starts_with([' ', '\t', '#', '-', ']', '}']) && !line.starts_with("---"))
    };
    let mut lines = yaml.lines().skip_while(|line| !opens(line));
    let mut found: Vec<&str> = [lines.next()?].into_iter().chain(lines.take_while(continues)).collect();
    while found.pop_if(|line| line.is_empty() || line.starts_with('#')).is_some() {}
    Some(found.join("\n") + "\n")
}

fn parse(yaml: &str) -> Option<Value> {
    serde_yaml::from_str(yaml).ok()
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The files that fit a path with at most one `*`, in its last part.
fn matching(disk: &Disk, pattern: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut paths = vec![pattern.to_path_buf()];
    if let (Some((start, end)), Some(folder)) = (name(pattern).split_once('*'), pattern.parent()) {
        paths = disk.list(folder);
        paths.retain(|path| !name(path).starts_with('.') && name(path).starts_with(start) && name(path).ends_with(end));
    }
    paths.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::access::Access;
    use crate::model::action::Action;

    fn minion(files: &[(&str, &str)]) -> Settings {
        let writes: Vec<_> =
            files.iter().map(|(name, text)| Action::write(format!("/etc/salt/{name}"), text, Access::Owner)).collect();
        Settings::load(&Disk::default().after(&writes), Path::new("/etc/salt"), Daemon::Minion)
    }

    #[test]
    fn a_drop_in_replaces_the_main_file_and_joins_other_drop_ins() {
        let main = ("minion", "#master: no\r\nmaster_port: 1\r\nmaster:\r\n- a\r\n\r\n# end\r\nid: web1\r\n");
        assert_eq!(minion(&[main]).masters(), ["a"]);
        let drop_ins =
            [("minion.d/1.conf", "master: [b]"), ("minion.d/2.conf", "'master': [c]"), ("minion.d/3", "master: d")];
        assert_eq!(minion(&[&[main], &drop_ins[..]].concat()).masters(), ["b", "c"]);
    }

    #[test]
    fn an_included_file_wins() {
        let files = [("minion", "include: more/*"), ("minion.d/1.conf", "master: b"), ("more/x", r#"{"master": "c"}"#)];
        assert_eq!(minion(&files).masters(), ["c"]);
    }

    #[test]
    fn the_configured_id_beats_the_cached_one() {
        assert_eq!(minion(&[("minion_id", "a\n")]).id().unwrap(), "a");
        assert_eq!(minion(&[("minion_id", "a\n"), ("minion", "grains:\n  id: c\nid: 7")]).id().unwrap(), "7");
        assert_eq!(minion(&[("minion", "master: a\rid: b\r")]).id().unwrap(), "b");
        assert_eq!(minion(&[("minion_id", "localhost\n")]).id(), None);
    }
}
