//! Tells Salt's files from the owner's in the folder that Salt is installed in, which is the home of the user `salt` too.
//!
//! It goes by the entries at the top: all that lies within `lib` or `bin` counts as Salt's.

use std::path::{Path, PathBuf};

use super::sweep::{Sweep, Verdict};
use crate::host::Host;
use crate::host::installed_salt::COMMANDS;
use crate::os::Disk;

/// Lies in the folder of an archive, and has a line for each entry that the archive brought.
pub const LIST: &str = ".minion-bootstrap-entries";

/// What Salt's archives, packages and virtual environments are known to bring, besides its commands. In lower case.
const USUAL: &str = "__pycache__ _version.txt bin dlls include lib lib64 libs man multi-minion.cmd multi-minion.ps1 \
    pyvenv.cfg salt.ico scripts share ssm.exe uninst.exe";

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Salt,
    SaltPip,
    Others,
}

fn name_of(entry: &Path) -> String {
    entry.file_name().unwrap_or_default().to_string_lossy().into()
}

pub fn is_salt_pips(entry: &Path) -> bool {
    name_of(entry).starts_with("extras-3")
}

/// Says where an entry of `folder` has come from.
fn origins(disk: &Disk, folder: &Path) -> impl Fn(&Path) -> Origin + use<> {
    let listed = disk.text(folder.join(LIST)).unwrap_or_default();
    move |entry| {
        let name = name_of(entry);
        // Our mark, our list, or a draft.
        let is_ours = name.starts_with('.') && name.contains(".minion-bootstrap");
        // What dpkg or rpm was unpacking when it was cut off.
        let is_half_unpacked = name.ends_with(".dpkg-new")
            || name.ends_with(".dpkg-tmp")
            || name.rsplit_once(';').is_some_and(|(_, stamp)| stamp.len() == 8 && hex::decode(stamp).is_ok());
        let command = name.trim_end_matches(".exe").trim_end_matches(".bat");
        let is_usual = COMMANDS.contains(&command) || USUAL.split(' ').any(|usual| usual.eq_ignore_ascii_case(&name));
        if is_salt_pips(entry) {
            Origin::SaltPip
        } else if is_ours || is_half_unpacked || is_usual || listed.lines().any(|line| line == name) {
            Origin::Salt
        } else {
            Origin::Others
        }
    }
}

pub fn entries_from(disk: &Disk, folder: &Path, wanted: &[Origin]) -> Vec<PathBuf> {
    let origin = origins(disk, folder);
    disk.list(folder).into_iter().filter(|entry| wanted.contains(&origin(entry))).collect()
}

/// Where an archive is unpacked: beside the folder that it is for, so that it can be renamed into it.
pub fn staging(disk: &Disk, folder: &Path) -> PathBuf {
    let real = if disk.is_folder(folder) { disk.behind_link(folder) } else { folder.into() };
    real.with_file_name(".salt-staging")
}

/// Whether a Salt is installed in it, unlike in salt-pip's folder, say.
pub fn holds_salt(disk: &Disk, folder: &Path) -> bool {
    let has_any = |names: &[&str]| names.iter().any(|name| disk.exists(folder.join(name)));
    has_any(&["salt-call", "salt-call.exe", "bin/salt-call"]) && has_any(&["lib", "Lib"])
}

/// What someone else has put beside an installed Salt. No backup holds it, and no rollback touches it.
pub fn others_beside_salt(disk: &Disk, folder: &Path) -> Vec<PathBuf> {
    if holds_salt(disk, folder) { entries_from(disk, folder, &[Origin::Others]) } else { Vec::new() }
}

impl Host {
    /// Takes Salt out of its folder, with what salt-pip has installed.
    pub fn sweep_salt_folder(&self, folder: &Path) -> Sweep {
        self.sweep_salt_folder_with(folder, Verdict::Goes)
    }

    /// `extras` is the verdict on salt-pip's folders.
    pub fn sweep_salt_folder_with(&self, folder: &Path, extras: Verdict) -> Sweep {
        let origin = origins(&self.disk, folder);
        self.sweep(folder, |entry| match origin(entry) {
            Origin::Salt => Verdict::Goes,
            Origin::SaltPip => extras,
            Origin::Others => Verdict::Stays,
        })
    }
}
