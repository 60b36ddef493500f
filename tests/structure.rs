//! Holds `src/` to the layout that `docs/dev/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A part may import only those before it.
const PARTS: [&str; 24] = [
    "base",
    "model",
    "os",
    "salt",
    "packages",
    "services",
    "host",
    "report",
    "net",
    "engine",
    "daemons",
    "sources",
    "states",
    "change",
    "join",
    "configure",
    "seal",
    "install",
    "bundle",
    "uninstall",
    "status",
    "launcher",
    "rollout",
    "cli",
];

/// Ways to reach the operating system, which only `os` may take.
const SYSTEM_CALLS: &str = "std::fs fs_err std::os:: std::process:: std::env::var std::env::args std::env::home nix:: \
    libc:: procfs windows_sys windows_registry windows_service cfg(windows) cfg!(windows) which:: TcpStream ToSocketAddrs Instant SystemTime Timestamp::now Zoned::now thread::sleep \
    .exists() .try_exists() .metadata() .canonicalize() .read_dir()";

/// Functions of `os` that change the host, which only `engine` may call. The log is the one exception.
const CHANGES: &str = "files::write files::create files::make_folder files::remove files::rename files::copy \
    files::link removal::re removal::copy removal::fill_in files::set_access files::private_folder_in programs:: processes::kill processes::terminate \
    files::unzip first_come:: private_folders::close windows_api::perform";

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each line of a part's code, with its place. Comments are left out, and tests unless they are asked for.
fn lines_of(part: &str, with_tests: bool) -> Vec<(String, String)> {
    let mut lines = Vec::new();
    for entry in walkdir::WalkDir::new(source().join(part)) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(source()).unwrap().display().to_string();
        if !name.ends_with(".rs") || (name.contains("tests") && !with_tests) {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let code = if with_tests { &text } else { text.split("#[cfg(test)]\nmod tests {").next().unwrap() };
        let numbered = (1..).zip(code.lines()).filter(|(_, line)| !line.trim_start().starts_with("//"));
        lines.extend(numbered.map(|(number, line)| (format!("{name}:{number}"), line.to_string())));
    }
    assert!(!lines.is_empty(), "there is no part named {part}");
    lines
}

fn places_with(part: &str, with_tests: bool, signs: &[&str]) -> Vec<String> {
    let lines = lines_of(part, with_tests).into_iter().filter(|(_, line)| signs.iter().any(|sign| line.contains(sign)));
    lines.map(|(place, line)| format!("{place}: {}", line.trim())).collect()
}

#[test]
fn every_folder_is_a_known_part_and_few_files_lie_loose() {
    let (folders, files): (Vec<_>, Vec<_>) =
        fs::read_dir(source()).unwrap().map(|entry| entry.unwrap().path()).partition(|path| path.is_dir());
    assert!(folders.iter().all(|folder| PARTS.iter().any(|part| folder.ends_with(part))), "{folders:?}");
    assert!(files.len() <= 5, "{files:?}");
}

/// A file, by the path of its module.
type Module = Vec<String>;

/// Each `use` of the crate's own items in a file, one path for each item, and whether it is a `pub use`.
fn uses(code: &str) -> Vec<(String, bool)> {
    fn items(tree: &str) -> Vec<String> {
        let Some((start, list)) = tree.split_once('{') else { return vec![tree.into()] };
        let mut depth = 0;
        let is_separator = |sign| {
            depth += i32::from(sign == '{') - i32::from(sign == '}');
            sign == ',' && depth == 0
        };
        let list = list.strip_suffix('}').unwrap().split(is_separator).filter(|item| !item.is_empty());
        list.flat_map(items).map(|item| format!("{start}{item}")).collect()
    }
    let mut found = Vec::new();
    for statement in format!("\n{code}").split(';') {
        let is_public = statement.contains("\npub use ");
        let Some((_, tree)) = statement.rsplit_once(if is_public { "\npub use " } else { "\nuse " }) else { continue };
        let paths = items(&tree.replace(" as ", "::").split_whitespace().collect::<String>());
        let is_own = |path: &String| ["crate::", "super::", "self::"].iter().any(|start| path.starts_with(start));
        found.extend(paths.into_iter().filter(is_own).map(|path| (path, is_public)));
    }
    found
}

/// The files that each file imports from. An item that a `mod.rs` merely hands on counts for the file that has it.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut files = BTreeMap::new();
    for path in walkdir::WalkDir::new(source()).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = path.strip_prefix(source()).unwrap().display().to_string();
        let Some(name) = name.strip_suffix(".rs").filter(|name| !name.contains("tests")) else { continue };
        let module: Module = name.trim_end_matches("/mod").split('/').map(String::from).collect();
        let text = fs::read_to_string(&path).unwrap();
        let absolute = |(path, is_public): (String, bool)| {
            let (start, rest) = path.split_once("::").unwrap();
            let kept = match start {
                "crate" => 0,
                "super" => module.len() - 1,
                _ => module.len(),
            };
            (module[..kept].iter().cloned().chain(rest.split("::").map(String::from)).collect::<Module>(), is_public)
        };
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        files.insert(module.clone(), uses(code).into_iter().map(absolute).collect::<Vec<_>>());
    }
    let file_of =
        |item: &Module| (1..=item.len()).rev().map(|end| item[..end].to_vec()).find(|file| files.contains_key(file));
    let origin_of = |item: &Module| {
        let file = file_of(item)?;
        let handed_on =
            files[&file].iter().find(|(other, is_public)| *is_public && other.last() == item.get(file.len()));
        handed_on.map_or(Some(file), |(other, _)| file_of(other))
    };
    let origins = |(file, uses): (&Module, &Vec<(Module, bool)>)| {
        (file.clone(), uses.iter().filter_map(|(item, _)| origin_of(item)).filter(|other| other != file).collect())
    };
    files.iter().map(origins).collect()
}

#[test]
fn a_part_imports_only_the_parts_before_it() {
    let mut found = Vec::new();
    for (position, part) in PARTS.iter().enumerate() {
        let mut signs: Vec<String> = PARTS[position + 1..].iter().map(|later| format!("crate::{later}::")).collect();
        signs.push("super::super::".into());
        found.extend(places_with(part, true, &signs.iter().map(String::as_str).collect::<Vec<_>>()));
    }
    let rank = |file: &Module| PARTS.iter().position(|part| *part == file[0]);
    for (file, others) in imports() {
        found.extend(
            others.iter().filter(|other| rank(other) > rank(&file)).map(|other| format!("{file:?}: {other:?}")),
        );
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
    assert!(left[&vec!["engine".to_string(), "task".into()]].contains(&vec!["engine".to_string(), "run".into()]));
    // A file that imports none of the others, or that none of them imports, is in no circle.
    loop {
        let before = left.clone();
        left.retain(|file, others| {
            others.iter().any(|other| before.contains_key(other)) && before.values().any(|others| others.contains(file))
        });
        if left.len() == before.len() {
            break;
        }
    }
    assert!(left.is_empty(), "{:#?}", left.keys().map(|file| file.join("/")).collect::<Vec<_>>());
}

#[test]
fn only_os_calls_the_operating_system() {
    let signs: Vec<&str> = SYSTEM_CALLS.split_whitespace().collect();
    let others = PARTS.iter().filter(|part| **part != "os");
    let found: Vec<String> = others.flat_map(|part| places_with(part, false, &signs)).collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn only_the_engine_changes_the_host() {
    let signs: Vec<&str> = CHANGES.split_whitespace().collect();
    let others = PARTS.iter().filter(|part| !["os", "engine"].contains(part));
    let mut found: Vec<String> = others.flat_map(|part| places_with(part, false, &signs)).collect();
    found.retain(|place| !place.starts_with("report/log.rs"));
    assert!(found.is_empty(), "{found:#?}");
}
