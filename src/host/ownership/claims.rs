//! Holds the receipt's claims against what the host shows. A claim stands unless the host contradicts it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::checksum::sha256;
use crate::host::{Host, installed_salt};
use crate::model::receipt::Fact;
use crate::model::source::InstalledForm;
use crate::os::probe;
use crate::packages::ownership::{Database, Names, Records};

/// Lies in the folder of a Salt that no package brought, so that another tree in its place can be told from ours.
const TREE_MARK: &str = ".minion-bootstrap";

pub fn tree_mark(home: &Path) -> PathBuf {
    home.join(TREE_MARK)
}

/// Which of the packages that the receipt names, or that have appeared since an install began, are ours.
pub struct Claims {
    /// Whether or not they are still installed.
    pub ours: Names,
    /// Once ours; someone else has installed them since.
    pub given_up: Names,
    /// They appeared during or after an install that was cut off, and nothing shows that it brought them.
    pub strangers: Names,
    /// What brings the receipt up to date.
    pub facts: Vec<Fact>,
}

impl Host {
    /// Apart from `observe`, since only a run that adds or removes packages needs to know.
    pub fn package_records(&self) -> Result<Records> {
        let names = self.added_packages();
        let database = self.system.manager.and_then(Database::of).filter(|_| self.system.real && !names.is_empty());
        let Some(database) = database else { return Ok(Records::default()) };
        let output = probe::output(database.query(&names)).context("could not ask what the host's packages need")?;
        Ok(database.parse(&output))
    }

    /// Of the packages that no run has counted yet, ours are those that we named and what they need. With
    /// `whatever_appeared` they all are, for an install whose names do not tell what it brought.
    pub fn claims(&self, records: &Records, whatever_appeared: bool) -> Claims {
        let receipt = &self.receipt;
        let appeared = self.uncounted_packages();
        let counted = receipt.packages.difference(&appeared).cloned();
        let (retaken, mut ours): (Names, Names) = counted.partition(|name| self.was_installed_anew(name, records));

        let may_be_ours = |name: &&String| !records.was_installed_by_others(name) && !retaken.contains(*name);
        let named = receipt.named_packages.iter().flat_map(|name| records.providers(name));
        let brought = records.with_dependencies(&named.filter(may_be_ours).cloned().collect(), &self.packages);
        let is_ours = |name: &String| may_be_ours(&name) && (whatever_appeared || brought.contains(name));
        let (added, strangers): (Names, Names) = appeared.into_iter().partition(is_ours);
        ours.extend(added.iter().cloned());

        let was_claimed = |name: &&String| receipt.packages.contains(*name) || receipt.named_packages.contains(*name);
        let lost: Names = strangers.iter().filter(was_claimed).chain(&retaken).cloned().collect();
        let given_up = receipt.given_up.difference(&added).chain(&lost).cloned().collect();
        let installed = ours.iter().filter(|name| self.packages.contains_key(*name));
        let arrivals = installed.map(|name| (name.clone(), records.arrival(name, &self.packages))).collect();
        let facts = vec![Fact::PackagesAdded(added), Fact::PackagesGivenUp(lost), Fact::Arrivals(arrivals)];
        Claims { ours, given_up, strangers, facts }
    }

    fn was_installed_anew(&self, name: &String, records: &Records) -> bool {
        let is_installed = self.packages.contains_key(name);
        if is_installed && self.receipt.removed_packages.contains(name) {
            return true;
        }
        match self.receipt.arrivals.get(name) {
            Some(ours) => records.arrival(name, &self.packages).replaces(ours),
            None => records.was_installed_by_others(name) || (is_installed && self.has_salt_again()),
        }
    }

    /// An uninstall has taken away the Salt that we put in the vendor's folder, and one is there again.
    /// In a receipt of an earlier release, this is the only sign of that uninstall.
    fn has_salt_again(&self) -> bool {
        let (receipt, home) = (&self.receipt, self.layout.onedir());
        let we_made_room = home.parent().is_some_and(|parent| receipt.folders.contains(parent));
        let is_claimed = receipt.originals.contains_key(&home) || receipt.unpackaged.is_some();
        we_made_room && !is_claimed && self.disk.exists(self.layout.program_in(&home, "salt-call"))
    }

    /// Whether something else stands where we wrote a file or made a link. A file that is gone has not been edited.
    pub fn is_edited(&self, path: &Path) -> bool {
        let Self { disk, receipt, .. } = self;
        let differs = match (receipt.written.get(path), receipt.linked.get(path)) {
            (Some(digest), _) => {
                disk.link_target(path).is_some() || disk.read(path).is_none_or(|now| sha256(&now) != *digest)
            }
            (None, Some(target)) => disk.link_target(path).as_ref() != Some(target),
            (None, None) => self.is_anothers_command(path),
        };
        differs && disk.exists(path)
    }

    /// Each command that we make leads into Salt's folder, which tells it where the receipt has no record of it.
    fn is_anothers_command(&self, path: &Path) -> bool {
        let Some(salt) = self.receipt.unpackaged.as_ref() else { return false };
        if path.parent() != Some(&self.layout.commands) || self.layout.commands == salt.home {
            return false;
        }
        match self.disk.link_target(path) {
            Some(target) => !target.starts_with(&salt.home),
            None => !self.disk.text(path).is_some_and(|script| script.starts_with("#!/bin/sh\nSALT_CONFIG_DIR=")),
        }
    }

    /// The folder of a Salt that no package holds, if someone else has put it in the vendor's place or in that of ours.
    pub fn foreign_install_dir(&self) -> Option<PathBuf> {
        let Self { disk, receipt, .. } = self;
        if receipt.unfinished {
            return None;
        }
        if let Some(salt) = &receipt.unpackaged {
            let mark = tree_mark(&salt.home);
            let lost_its_mark = receipt.originals.contains_key(&mark) && !receipt.tree_unmarked && !disk.exists(&mark);
            // pip upgrades a virtual environment in place, and nothing does that to an archive.
            let unpacked_over = salt.form == InstalledForm::Tarball && installed_salt::holds_other_than(disk, salt);
            if disk.exists(&salt.home) && (lost_its_mark || unpacked_over) {
                return Some(salt.home.clone());
            }
        }
        let onedir = self.layout.onedir();
        let is_packaged = self.salt.as_ref().is_some_and(|salt| salt.form == InstalledForm::Packages);
        let is_ours = receipt.unpackaged.as_ref().is_some_and(|salt| salt.home == onedir);
        (!is_packaged && !is_ours && disk.exists(self.layout.program_in(&onedir, "salt-call"))).then_some(onedir)
    }

    /// Whether the entry `path`, which may be a link, is in `folder`, by whichever link or mount it is reached.
    pub fn lies_below(&self, path: &Path, folder: &Path) -> bool {
        let place = self.disk.real_place(path);
        place.ancestors().skip(1).any(|above| above == folder || self.disk.is_same_file(above, folder))
    }
}
