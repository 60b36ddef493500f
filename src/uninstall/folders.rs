//! What an uninstall takes out of a folder: what we wrote, and what Salt and its packages are known to put there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::packages;
use crate::host::Host;
use crate::host::ownership::{Sweep, Verdict};
use crate::model::action::Action;

/// Salt names its logs, caches and sockets after these.
const PROGRAMS: &str = "api cloud key master minion proxy spm ssh syndic";
/// What Salt's packages put at the top of the configuration.
const PACKAGES_FILES: &str = "cloud master minion proxy roster spm";
/// What a package manager adds to the name of such a file.
const PACKAGE_ENDINGS: &str = "dist dpkg-dist dpkg-new dpkg-old dpkg-tmp pacnew pacsave rpmnew rpmorig rpmsave sample";
const ASIDE: &str = ".set-aside.";

/// `folder` is one that the receipt tracks as a whole. The paths in `settled` have been put back, or are to stay.
pub fn sweep(host: &Host, folder: &Path, settled: &[PathBuf]) -> Sweep {
    let layout = &host.layout;
    if is_configuration(host, folder) {
        let configuration = Configuration::of(host, folder, settled);
        host.sweep(folder, |path| configuration.judge(path))
    } else if layout.data_folders().iter().any(|data| data == folder) {
        host.sweep(folder, judge_data)
    } else if layout.private_root() == Some(folder) && folder != layout.onedir() {
        // People keep their states in Salt's root, as they do in /srv elsewhere.
        host.sweep(folder, |path| match path {
            _ if folder.join(path) == layout.config => Verdict::Skipped,
            _ if path == Path::new("var") => Verdict::Goes,
            _ => Verdict::Stays,
        })
    } else {
        host.sweep_salt_folder(folder)
    }
}

pub fn is_configuration(host: &Host, folder: &Path) -> bool {
    folder == host.layout.config || host.disk.is_same_file(folder, &host.layout.config)
}

/// Where `path` is within `folder`, by whichever link or mount it is reached.
pub fn place_within(host: &Host, path: &Path, folder: &Path) -> Option<PathBuf> {
    let place = host.disk.real_place(path);
    let above = place.ancestors().skip(1).find(|above| *above == folder || host.disk.is_same_file(above, folder))?;
    place.strip_prefix(above).ok().map(PathBuf::from)
}

/// Wraps a purge of packages. With each of their files, dpkg deletes whatever it takes for an editor's copy of it.
pub fn keeping_copies(host: &Host, purge: Vec<Action>) -> Vec<Action> {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for path in host.disk.list(&host.layout.usual.config) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // An interrupted run has left this one aside.
        if let Some(original) = name.strip_prefix(ASIDE) {
            after.push(Action::Rename { to: path.with_file_name(original), from: path });
            continue;
        }
        let original = name.trim_start_matches('#').split(['.', '~', '%', '#']).next().unwrap_or_default();
        let is_copy = name.ends_with(['~', '%', '#']) || name.ends_with(".bak");
        if is_copy && is_among(PACKAGES_FILES, original) && !host.receipt.originals.contains_key(&path) {
            let aside = path.with_file_name(format!("{ASIDE}{name}"));
            before.push(Action::Rename { from: path.clone(), to: aside.clone() });
            after.push(Action::Rename { from: aside, to: path });
        }
    }
    [before, purge, after].concat()
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// Such as `minion`, `minion.2.gz`, `minion-20300101` and `salt-minion.pid`.
fn judge_data(path: &Path) -> Verdict {
    let name = path.to_string_lossy();
    let mut words = name.trim_start_matches("salt-").split(['.', '-']);
    let is_ending = |word: &str| word.parse::<u64>().is_ok() || is_among("gz log out pid xz zst", word);
    let is_salts = words.next().is_some_and(|word| is_among(PROGRAMS, word)) && words.all(is_ending);
    if is_salts { Verdict::Goes } else { Verdict::Stays }
}

/// `path` starts within the configuration.
pub fn is_written_by_salt(host: &Host, path: &Path) -> bool {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
    let is_key = |name: &str| name.ends_with(".pem") || name.ends_with(".pub");
    let had_packages = || host.receipt.packages.iter().any(|name| packages::is_salts(host, name));
    match parts[..] {
        ["minion_id"] | ["minion.d", "_schedule.conf"] | ["proxy.d", _, "_schedule.conf"] => true,
        ["pki", "minion", name] | ["pki", "proxy", .., name] => {
            is_key(name) && (name.starts_with("minion") || name.starts_with("syndic_master"))
        }
        ["pki", "master", name, ..] => {
            is_key(name) || name.starts_with("minions") || is_among(".aes .key_cache master_pubkey_signature ssh", name)
        }
        [name] => {
            let (stem, ending) = name.split_once('.').unwrap_or((name, "dist"));
            is_among(PACKAGES_FILES, stem) && is_among(PACKAGE_ENDINGS, ending) && had_packages()
        }
        _ => false,
    }
}

/// Its paths start within the folder.
struct Configuration<'a> {
    host: &'a Host,
    ours: BTreeSet<PathBuf>,
    /// Those that we made, or wrote into.
    our_folders: BTreeSet<PathBuf>,
    settled: BTreeSet<PathBuf>,
}

impl<'a> Configuration<'a> {
    fn of(host: &'a Host, folder: &Path, settled: &[PathBuf]) -> Self {
        let within = |path: &PathBuf| place_within(host, path, folder);
        let ours: BTreeSet<PathBuf> = host.receipt.originals.keys().filter_map(within).collect();
        let mut our_folders: BTreeSet<PathBuf> = host.receipt.folders.iter().filter_map(within).collect();
        our_folders.extend(ours.iter().flat_map(|path| path.ancestors().skip(1).map(PathBuf::from)));
        Self { host, ours, our_folders, settled: settled.iter().filter_map(within).collect() }
    }

    fn judge(&self, path: &Path) -> Verdict {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_draft = name.starts_with('.') && name.ends_with(".minion-bootstrap");
        let is_salts_folder = ["pki", "pki/minion", "pki/master"].iter().any(|folder| path == Path::new(folder))
            || path.starts_with("pki/proxy")
            || path.parent() == Some("proxy.d".as_ref())
            || (path.iter().count() == 1
                && name.ends_with(".d")
                && name.split('.').next().is_some_and(|stem| is_among(PACKAGES_FILES, stem)));
        if self.settled.contains(path) {
            Verdict::Skipped
        } else if self.our_folders.contains(path) && !is_written_by_salt(self.host, path) {
            Verdict::Mixed
        } else if self.ours.contains(path) || is_draft || is_written_by_salt(self.host, path) {
            Verdict::Goes
        } else if is_salts_folder {
            Verdict::Mixed
        } else {
            Verdict::Stays
        }
    }
}
