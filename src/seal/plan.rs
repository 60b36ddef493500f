//! The order of a seal, and the minion's identity, which every clone has to make for itself.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{cache, secrets};
use crate::base::path::within;
use crate::base::problem::{failure, refusal};
use crate::change::{after_job, watcher};
use crate::daemons::control::{self, Wanted};
use crate::engine::Performer;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{Phase, Steps};
use crate::model::token::PROOF_FILE;
use crate::model::token_store::TokenStore;

/// It only lets a minion check its master, and is the same for a whole fleet.
const SIGNING_KEY: &str = "master_sign.pub";

pub fn run(performer: &mut dyn Performer) -> Result<()> {
    let host = performer.host();
    check(host)?;
    if host.salt_job.is_some() {
        let warnings = secrets::plan(host).1;
        performer.warn(&warnings);
        return performer.perform(&after_job::run(performer.host(), &["seal"], "have the host sealed")).map(drop);
    }
    let mut stop = watcher::forget_change(host, Phase::Stop);
    // A syndic signs in with the minion's key, and would make a new one.
    for wanted in [Wanted::Stopped, Wanted::Disabled] {
        control::bring(host, &[Daemon::Syndic, Daemon::Minion], wanted, &mut stop);
    }
    performer.perform(&stop)?;

    // Planned only now, since the minion may write more as it stops.
    let host = performer.host();
    let (mut steps, cache, (secrets, warnings)) = (remove_identity(host), cache::sweep(host), secrets::plan(host));
    steps.add("empty the minion's cache", cache.actions());
    steps.append(secrets);
    performer.warn(&cache.notice().into_iter().chain(warnings).collect::<Vec<_>>());
    performer.perform(&steps)?;

    performer.look_again(None)?;
    performer.perform(&secrets::remove_own_records(performer.host())).map(drop)
}

/// Fails if the image would hold something that `seal` must not remove.
fn check(host: &Host) -> Result<()> {
    let Host { disk, layout, .. } = host;
    if host.receipt.unfinished {
        let hint = format!("finish it with the same command, or run `{}`", layout.own_command("revert"));
        return Err(refusal("an install was cut off, so every clone would have half a Salt", hint));
    }
    let master_key = host.settings(Daemon::Master).pki().join("master.pem");
    let mut masters = [master_key].into_iter().chain(disk.list(TokenStore::of(layout).tokens()));
    if let Some(secret) = masters.find(|path| disk.exists(path)) {
        return Err(refusal(
            format!("{} is a master's secret, which every clone would have", secret.display()),
            "build the image on a host whose master has never started, or move that file off this host",
        ));
    }
    let settings = host.settings(Daemon::Minion);
    if let Some((file, line)) = settings.place_of("id") {
        let message = format!("`id` in {}, line {line}, would give every clone the same identity", file.display());
        return Err(failure(message, "remove that line, and name each clone with -i"));
    }

    let identity = identity_files(host);
    let mounts = [host.mounts_in(&layout.config), host.mounts_in(&settings.pki())].concat();
    for file in &identity {
        if disk.link_target(file).is_some() {
            let target = disk.behind_link(file);
            let message = format!("{} is a link, and `seal` does not remove what lies behind one", file.display());
            return Err(failure(message, format!("remove {} and the link, then run `seal` again", target.display())));
        }
        if mounts.contains(file) {
            let message = format!("{} is a mount point, and `seal` does not remove those", file.display());
            return Err(failure(message, "unmount it, then run `seal` again"));
        }
    }
    let holds_private_key = private_key_test(host);
    let is_stray = |file: &PathBuf| !identity.contains(file) && holds_private_key(file);
    match files_under(host, &layout.config).into_iter().find(is_stray) {
        Some(stray) => Err(failure(
            format!("{} is a copy of the minion's private key", stray.display()),
            "remove it, then run `seal` again",
        )),
        None => Ok(()),
    }
}

/// Where the id, the keys and the proof of a token are, or would be.
fn identity_places(host: &Host) -> Vec<PathBuf> {
    let (settings, config) = (host.settings(Daemon::Minion), &host.layout.config);
    let mut places = vec![settings.id_file(), config.join("minion_id"), config.join(PROOF_FILE)];
    places.extend(host.disk.list(settings.pki()).into_iter().filter(|file| is_minion_key(file)));
    places.dedup();
    places
}

/// A link that leads to nothing holds no identity.
fn identity_files(host: &Host) -> Vec<PathBuf> {
    identity_places(host).into_iter().filter(|file| host.disk.exists(file) && !host.disk.is_dangling(file)).collect()
}

/// Says whether a file has the bytes of the minion's private key.
fn private_key_test(host: &Host) -> impl Fn(&Path) -> bool {
    let key = host.disk.read(host.settings(Daemon::Minion).pki().join("minion.pem"));
    move |file| key.is_some() && host.disk.link_target(file).is_none() && host.disk.read(file) == key
}

fn remove_identity(host: &Host) -> Steps {
    let (places, pki) = (identity_places(host), host.settings(Daemon::Minion).pki());
    let holds_private_key = private_key_test(host);
    let is_identity = |copy: &PathBuf| {
        let in_key_folder = copy
            .parent()
            .is_some_and(|folder| folder.ends_with(within(Path::new(""), &pki)) || folder.ends_with("pki/minion"));
        (in_key_folder && is_minion_key(copy))
            || places.iter().any(|file| file.file_name() == copy.file_name())
            || holds_private_key(copy)
    };
    let copies: Vec<PathBuf> = files_under(host, &host.layout.kept()).into_iter().filter(is_identity).collect();

    let mut steps = Steps::new(Phase::Remove);
    // Copies go first: they are told by the key's own bytes too, which a second run would no longer have.
    steps.add("remove the backups of the id and the keys", copies.iter().cloned().map(Action::Remove));
    steps.add("remove the minion's id and keys", identity_files(host).into_iter().map(Action::Remove));
    steps.note(host.new_facts([Fact::Sealed([places, copies].concat())]));
    steps
}

/// In the minion's key folder, whatever is named like a key or a backup of one.
fn is_minion_key(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name != SIGNING_KEY
        && ["minion", "syndic_master"].iter().any(|stem| name.trim_start_matches('.').starts_with(stem))
        && name.contains('.')
}

/// Links are listed, and not followed.
fn files_under(host: &Host, folder: &Path) -> Vec<PathBuf> {
    let is_folder = |path: &Path| host.disk.link_target(path).is_none() && host.disk.is_folder(path);
    host.disk
        .list(folder)
        .into_iter()
        .flat_map(|path| if is_folder(&path) { files_under(host, &path) } else { vec![path] })
        .collect()
}
