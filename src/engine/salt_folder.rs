//! Swaps the Salt in a folder for another, around what else is in that folder.

use std::path::Path;

use anyhow::Result;

use crate::base::problem::failure;
use crate::host::ownership::salt_folder::{self, LIST, Origin};
use crate::model::access::Access;
use crate::os::{Disk, files, removal};

/// Moves an unpacked archive to `home`. The owner's files and salt-pip's stay.
pub fn install(new: &Path, home: &Path) -> Result<()> {
    let disk = Disk::new(true);
    let names: Vec<_> = files::list(new)?.iter().filter_map(|entry| Some(entry.file_name()?.to_owned())).collect();
    let list: String = names.iter().map(|name| format!("{}\n", name.display())).collect();
    files::write_bytes(&new.join(LIST), Access::Everyone, list.as_bytes())?;

    let mut kept = salt_folder::entries_from(&disk, home, &[Origin::SaltPip, Origin::Others]);
    let is_in_archive = |entry: &Path| names.iter().any(|name| entry.ends_with(name));
    // Without a list, the new archive is the best sign of what the old one brought.
    if salt_folder::holds_salt(&disk, home) && !disk.exists(home.join(LIST)) {
        kept.retain(|entry| !is_in_archive(entry));
    }
    let others = salt_folder::entries_from(&disk, home, &[Origin::Others]);
    if let Some(entry) = kept.iter().find(|entry| others.contains(entry) && is_in_archive(entry)) {
        let message = format!("{} is not Salt's, and the archive has an entry of that name", entry.display());
        return Err(failure(message, "move it elsewhere, then run the same command again"));
    }
    disk.check()?;
    removal::replace_tree(new, home, &kept)
}

/// Puts back a folder that `Backups::back_up_tree` has saved.
pub fn restore(backup: &Path, folder: &Path) -> Result<()> {
    let disk = Disk::new(true);
    let mut others = Vec::new();
    if salt_folder::holds_salt(&disk, backup) {
        let saved = salt_folder::entries_from(&disk, backup, &[Origin::Salt]);
        others = salt_folder::entries_from(&disk, folder, &[Origin::Others]);
        others.retain(|entry| !saved.iter().any(|salts| salts.file_name() == entry.file_name()));
    }
    disk.check()?;
    removal::copy_sharing(backup, folder, &others)
}
