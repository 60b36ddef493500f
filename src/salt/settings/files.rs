//! Which files Salt reads for a daemon, and how it combines what they set.

use std::path::{Path, PathBuf};

use crate::model::daemon::Daemon;
use crate::os::Disk;
use crate::salt::document::{Document, Loader, Value};
use crate::salt::glob;

/// Only files that include each other go deeper, or are read more often.
const MAX_INCLUDE_DEPTH: usize = 50;
const MAX_READS: usize = 10_000;

/// Something in a file that Salt cannot read or use.
#[derive(Clone)]
pub struct Flaw {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub cause: String,
    /// The daemon would not start. Otherwise it would go on without the file.
    pub stops_daemon: bool,
}

impl std::fmt::Display for Flaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file.display(), self.cause)
    }
}

#[derive(Default)]
pub struct File {
    pub path: PathBuf,
    pub document: Document,
    /// What its `include` names.
    included: Vec<File>,
}

#[derive(Default)]
pub struct Files {
    pub main: File,
    pub drop_ins: Vec<File>,
    pub flaws: Vec<Flaw>,
    /// Why there may be files that we have not read.
    pub gap: Option<String>,
}

impl Files {
    pub fn load(disk: &Disk, main: &Path, daemon: Daemon) -> Self {
        let mut loading = Loading { disk, flaws: Vec::new(), gap: None, reads: 0, set_aside: Vec::new() };
        // A main file that is a dangling link counts as absent.
        let is_there = disk.exists(main) && !disk.is_dangling(main);
        let document = if is_there { loading.document(main, true) } else { Document::default() };
        let mut main = File { path: main.into(), document, included: Vec::new() };
        // Only a minion stops at a bad drop-in.
        let strict = daemon == Daemon::Minion;
        let usual = format!("{}.d/*.conf", daemon.name());
        let patterns = loading.patterns(&main, "default_include").unwrap_or_else(|| vec![usual]);
        let drop_ins = loading.matching(&main, &patterns, strict, 0);
        main.included = loading.included_by(&main, strict, 0);
        Self { main, drop_ins, flaws: loading.flaws, gap: loading.gap }
    }

    pub fn of_text(yaml: &str) -> Self {
        let document = Document::read(yaml.as_bytes(), Loader::Salt).unwrap_or_default();
        Self { main: File { document, ..File::default() }, ..Self::default() }
    }

    /// In order of loading.
    pub fn all(&self) -> Vec<&File> {
        fn add<'a>(files: &'a [File], all: &mut Vec<&'a File>) {
            for file in files {
                all.push(file);
                add(&file.included, all);
            }
        }
        let mut all = vec![&self.main];
        add(&self.drop_ins, &mut all);
        add(&self.main.included, &mut all);
        all
    }

    /// What the main file includes replaces what drop-ins set, and that replaces the main file's own.
    pub fn get(&self, key: &str) -> Option<Value> {
        combined(&self.main.included, key).or_else(|| combined(&self.drop_ins, key)).or_else(|| self.main.own(key))
    }

    /// The files and lines from which `get` has its value.
    pub fn deciders(&self, key: &str) -> Vec<(&Path, usize)> {
        let groups = [&self.main.included[..], &self.drop_ins];
        let mut files = groups.into_iter().map(|files| deciders(files, key)).find(|found| !found.is_empty());
        let files = files.get_or_insert_with(|| vec![&self.main]).iter();
        files.filter_map(|file| Some((file.path.as_path(), file.document.get(key)?.1))).collect()
    }
}

impl File {
    pub fn own(&self, key: &str) -> Option<Value> {
        let (value, _) = self.document.get(key)?;
        // Salt makes text of an id as soon as it has read the file.
        let as_text = || value.printed().map_or(Value::Other, |text| Value::Text(text.into()));
        Some(if key == "id" { as_text() } else { value.clone() })
    }
}

/// Among the files of one `include`, or among drop-ins, lists are joined and any other value replaces the last.
fn combined(files: &[File], key: &str) -> Option<Value> {
    let values = files.iter().filter_map(|file| combined(&file.included, key).or_else(|| file.own(key)));
    values.reduce(|earlier, later| match (earlier, later) {
        (Value::List(earlier), Value::List(later)) => {
            let new = later.iter().filter(|item| !earlier.contains(item));
            Value::List(earlier.iter().chain(new).cloned().collect())
        }
        (Value::LongList, Value::List(_)) => Value::LongList,
        (_, later) => later,
    })
}

/// The last file that sets `key`, and before it those whose list or map Salt joins with its own.
fn deciders<'a>(files: &'a [File], key: &str) -> Vec<&'a File> {
    let are_joined = |earlier: &File, later: &File| {
        matches!(
            (earlier.own(key), later.own(key)),
            (Some(Value::List(_) | Value::LongList), Some(Value::List(_) | Value::LongList))
                | (Some(Value::Map { .. }), Some(Value::Map { .. }))
        )
    };
    let mut found: Vec<&File> = Vec::new();
    for file in files {
        let mut own = deciders(&file.included, key);
        if own.is_empty() && file.document.get(key).is_some() {
            own.push(file);
        }
        if found.last().zip(own.last()).is_some_and(|(earlier, later)| !are_joined(earlier, later)) {
            found.clear();
        }
        found.extend(own);
    }
    found
}

struct Loading<'a> {
    disk: &'a Disk,
    flaws: Vec<Flaw>,
    gap: Option<String>,
    reads: usize,
    /// Damaged files that Salt has renamed by now, by adding to their names.
    set_aside: Vec<PathBuf>,
}

impl Loading<'_> {
    /// With `strict`, bad YAML stops the daemon. Without, Salt logs it and skips the file.
    fn document(&mut self, path: &Path, strict: bool) -> Document {
        self.reads += 1;
        let Some(read) = self.disk.inspect(path, |bytes| Document::read(bytes, Loader::Salt)) else {
            if self.disk.is_folder(path) {
                self.stop(path, None, "it is a folder".into());
            } else if self.disk.is_dangling(path) {
                self.stop(path, None, "it is a link to nothing".into());
            } else {
                self.gap = Some(format!("{} cannot be read", path.display()));
            }
            return Document::default();
        };
        read.unwrap_or_else(|fault| {
            // Salt writes this file itself, and renames it if it finds it damaged.
            let is_schedule = path.to_string_lossy().ends_with("_schedule.conf");
            if is_schedule && !fault.is_fatal && !self.is_set_aside(path) {
                self.set_aside.push(path.into());
            } else {
                let (cause, stops_daemon) = (fault.cause.to_string(), strict || fault.is_fatal);
                self.flaws.push(Flaw { file: path.into(), line: Some(fault.line), cause, stops_daemon });
            }
            Document::default()
        })
    }

    fn included_by(&mut self, file: &File, strict: bool, depth: usize) -> Vec<File> {
        let patterns = self.patterns(file, "include").unwrap_or_default();
        if !patterns.is_empty() && (depth > MAX_INCLUDE_DEPTH || self.reads > MAX_READS) {
            // So that no other branch is followed as far.
            self.reads = MAX_READS + 1;
            let line = file.document.get("include").map(|(_, line)| line);
            self.stop(&file.path, line, "`include` leads in a circle, or to over 10,000 files".into());
            return Vec::new();
        }
        self.matching(file, &patterns, strict, depth)
    }

    /// `None` if the file does not set `key`.
    fn patterns(&mut self, file: &File, key: &str) -> Option<Vec<String>> {
        let (value, line) = file.document.get(key)?;
        let mut patterns = Vec::new();
        for item in value.items().iter().filter(|_| value.is_true()) {
            let pattern = item.as_str();
            // Salt would take a map's keys for paths, and `~` for the home of whoever starts it.
            if matches!(value, Value::Map { .. } | Value::LongList) || pattern.is_some_and(|path| path.starts_with('~'))
            {
                self.gap = Some(format!("`{key}` in {}, line {line}, is not made of plain paths", file.path.display()));
            } else if let Some(pattern) = pattern {
                patterns.push(pattern.into());
            } else {
                self.stop(&file.path, Some(line), format!("`{key}` must be a path or a list of paths"));
            }
        }
        Some(patterns)
    }

    fn matching(&mut self, from: &File, patterns: &[String], strict: bool, depth: usize) -> Vec<File> {
        let folder = from.path.parent().unwrap_or(&from.path);
        let mut files = Vec::new();
        for pattern in patterns {
            for path in glob::matching(self.disk, &folder.join(pattern)) {
                // Only an open-ended pattern finds it under its new name, where it is a file like any other.
                if self.is_set_aside(&path) && !pattern.ends_with('*') {
                    continue;
                }
                let mut file = File { document: self.document(&path, strict), path, included: Vec::new() };
                file.included = self.included_by(&file, false, depth + 1);
                files.push(file);
            }
        }
        files
    }

    fn is_set_aside(&self, path: &Path) -> bool {
        self.set_aside.iter().any(|damaged| damaged == path)
    }

    fn stop(&mut self, file: &Path, line: Option<usize>, cause: String) {
        self.flaws.push(Flaw { file: file.into(), line, cause, stops_daemon: true });
    }
}
