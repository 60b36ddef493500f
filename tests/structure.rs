//! Holds `src/` to the layout that `docs/architecture.md` describes.

use std::fs;
use std::path::{Path, PathBuf};

/// A part may import only those before it.
const PARTS: [&str; 11] =
    ["base", "model", "os", "salt", "packages", "services", "host", "plan", "report", "apply", "cli"];

/// Ways to reach the operating system, which only `os` may take.
const SYSTEM_CALLS: &str = "std::fs fs_err std::os:: std::process:: std::env::var std::env::args std::env::home nix:: \
    libc:: procfs windows_sys windows_registry windows_service cfg(windows) cfg!(windows) which:: TcpStream ToSocketAddrs Instant SystemTime Timestamp::now Zoned::now thread::sleep \
    .exists() .try_exists() .metadata() .canonicalize() .read_dir()";

/// Functions of `os` that change the host, which only `apply` may call. The log is the one exception.
const CHANGES: &str = "files::write files::create files::make_folder files::remove files::rename files::copy \
    files::link files::refill files::set_access files::private_folder_in programs:: processes::kill processes::terminate \
    files::unzip private_folders::close windows_api::perform";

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

#[test]
fn a_part_imports_only_the_parts_before_it() {
    let mut found = Vec::new();
    for (position, part) in PARTS.iter().enumerate() {
        let mut signs: Vec<String> = PARTS[position + 1..].iter().map(|later| format!("crate::{later}")).collect();
        // These two would hide which part is meant.
        signs.extend(["crate::{".into(), "super::super::".into()]);
        found.extend(places_with(part, true, &signs.iter().map(String::as_str).collect::<Vec<_>>()));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn only_os_calls_the_operating_system() {
    let signs: Vec<&str> = SYSTEM_CALLS.split_whitespace().collect();
    let others = PARTS.iter().filter(|part| **part != "os");
    let found: Vec<String> = others.flat_map(|part| places_with(part, false, &signs)).collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn only_apply_changes_the_host() {
    let signs: Vec<&str> = CHANGES.split_whitespace().collect();
    let others = PARTS.iter().filter(|part| !["os", "apply"].contains(part));
    let mut found: Vec<String> = others.flat_map(|part| places_with(part, false, &signs)).collect();
    found.retain(|place| !place.starts_with("report/log.rs"));
    assert!(found.is_empty(), "{found:#?}");
}
