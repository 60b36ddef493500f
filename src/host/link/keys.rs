//! The keys of the minion and the master on this host, and their fingerprints.

use std::path::PathBuf;

use super::logged::log_text;
use crate::host::{Host, tokens};
use crate::model::daemon::Daemon;
use crate::model::link::Link;
use crate::salt::{keys, log};

fn key(host: &Host, daemon: Daemon, name: &str) -> Option<String> {
    if daemon == Daemon::Minion && host.other_minion_folder().is_some() {
        return None;
    }
    host.disk.text(host.settings(daemon).pki().join(name)).filter(|text| !text.trim().is_empty())
}

/// A power cut can leave these.
pub fn empty_key_files(host: &Host, daemon: Daemon) -> Vec<PathBuf> {
    let names: &[&str] = match daemon {
        Daemon::Master => &["master.pem", "master.pub"],
        _ => &["minion.pem", "minion.pub", "minion_master.pub"],
    };
    let pki = host.settings(daemon).pki();
    let is_empty = |file: &PathBuf| host.disk.inspect(file, |key| key.trim_ascii().is_empty()) == Some(true);
    names.iter().map(|name| pki.join(name)).filter(is_empty).collect()
}

/// Whether someone has yet to decide on the minion's key. It has its master's key only once it has been accepted.
pub fn has_fingerprint_to_compare(host: &Host, link: &Link) -> bool {
    match link {
        Link::Accepted | Link::Masterless | Link::Untrusted(_) => false,
        Link::Pending | Link::Rejected | Link::Denied => true,
        _ => key(host, Daemon::Minion, "minion_master.pub").is_none(),
    }
}

pub fn fingerprint(host: &Host) -> Option<String> {
    Some(keys::fingerprint(&key(host, Daemon::Minion, "minion.pub")?))
}

/// The form that a minion's `master_finger` takes.
pub fn master_finger(host: &Host) -> Option<String> {
    tokens::served_key(host).filter(|key| !key.trim().is_empty()).map(|key| keys::fingerprint(&key))
}

/// What the `salt-key` of Salt 3008 before 3008.7 may print for the minion's key, the likelier first, each with when it does.
///
/// It hashes its own copy of the file. A key that the minion sent has lost its last line break on the way, and one
/// that was put on the master beforehand, as salt-cloud does, still has it.
pub fn whole_fingerprints(host: &Host) -> Vec<(String, &'static str)> {
    let Some(own) = key(host, Daemon::Minion, "minion.pub") else { return Vec::new() };
    if let Some(filed) = ["minions", "minions_pre"].iter().find_map(|folder| filed_here(host, folder)) {
        return vec![(keys::fingerprint_of_file(&filed), "")];
    }
    let (sent, seeded) = (keys::whole_fingerprint(&own), keys::fingerprint_of_file(&own));
    let was_given = host.receipt.originals.contains_key(&host.settings(Daemon::Minion).pki().join("minion.pub"));
    let seeded_form = (seeded, ", if the key was put there beforehand");
    match was_given {
        _ if sent == seeded_form.0 || log::was_ever_pending(&log_text(host)) => vec![(sent, "")],
        true => vec![seeded_form, (sent, ", if the minion sent the key")],
        false if host.receipt.installed_by_us => vec![(sent, "")],
        false => vec![(sent, ""), seeded_form],
    }
}

/// The `master_finger` that the minion wants, if it has met the right master but was given `salt-key`'s form.
pub fn translated_finger(host: &Host) -> Option<String> {
    keys::translated(
        &host.settings(Daemon::Minion).text("master_finger")?,
        &key(host, Daemon::Minion, "minion_master.pub")?,
    )
}

pub fn is_accepted_here(host: &Host) -> bool {
    filed_here(host, "minions").is_some()
}

/// The copy of the minion's key that the master on this host has in that folder.
pub fn filed_here(host: &Host, folder: &str) -> Option<String> {
    let filed = key(host, Daemon::Master, &format!("{folder}/{}", host.settings(Daemon::Minion).id()?))?;
    filed.contains(key(host, Daemon::Minion, "minion.pub")?.trim()).then_some(filed)
}
