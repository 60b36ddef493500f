//! `seal`: takes the minion's identity off a host, so that every clone of it makes its own.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::path::within;
use crate::base::problem::{failure, refusal};
use crate::change::{after_job, watcher};
use crate::daemons::control::{self, Wanted};
use crate::host::Host;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{Phase, Step, Steps};
use crate::model::token::PROOF_FILE;

/// It only lets a minion check its master, and is the same for a whole fleet.
const SIGNING_KEY: &str = "master_sign.pub";

/// Returns the steps and the warnings.
pub fn plan(host: &Host) -> Result<(Vec<Step>, Vec<String>)> {
    if host.receipt.unfinished {
        let hint = format!("finish it with the same command, or run `{}`", host.layout.own_command("revert"));
        return Err(refusal("an install was cut off, so every clone would have half a Salt", hint));
    }
    let settings = host.settings(Daemon::Minion);
    if let Some((file, line)) = settings.place_of("id") {
        let message = format!("`id` in {}, line {line}, would give every clone the same identity", file.display());
        return Err(failure(message, "remove that line, and name each clone with -i"));
    }
    if host.salt_job.is_some() {
        return Ok((after_job::run(host, &["seal"], "have the host sealed").to_vec(), Vec::new()));
    }
    let mut stop = watcher::forget_change(host, Phase::Stop);
    // A syndic signs in with the minion's key, and would make a new one.
    for wanted in [Wanted::Stopped, Wanted::Disabled] {
        control::bring(host, &[Daemon::Syndic, Daemon::Minion], wanted, &mut stop);
    }

    let (mut remove, mut warnings) = (Steps::new(Phase::Remove), Vec::new());
    let (pki, cache, layout) = (settings.pki(), settings.cache(), &host.layout);
    let private_key = host.disk.read(pki.join("minion.pem"));
    let holds_private_key = |path: &PathBuf| private_key.is_some() && host.disk.read(path) == private_key;
    let mut identity = vec![settings.id_file(), layout.config.join("minion_id"), layout.config.join(PROOF_FILE)];
    identity.extend(host.disk.list(&pki).into_iter().filter(|file| is_minion_key(file)));
    identity.dedup();
    let is_kept_identity = |copy: &PathBuf| {
        let in_key_folder = copy
            .parent()
            .is_some_and(|folder| folder.ends_with(within(Path::new(""), &pki)) || folder.ends_with("pki/minion"));
        (in_key_folder && is_minion_key(copy))
            || identity.iter().any(|file| file.file_name() == copy.file_name())
            || holds_private_key(copy)
    };
    let copies: Vec<PathBuf> = files_under(host, &layout.kept()).into_iter().filter(is_kept_identity).collect();
    // A folder of the user's own choosing may hold more than Salt's cache.
    let is_salts_alone = cache.iter().any(|part| part.to_string_lossy().contains("salt"));
    let caches = if is_salts_alone { host.disk.list(&cache) } else { Vec::new() };
    if !is_salts_alone {
        warnings.push(format!("{} may hold more than Salt's cache, so it stays; empty it yourself", cache.display()));
    }
    let is_stray =
        |file: &PathBuf| !identity.contains(file) && host.disk.link_target(file).is_none() && holds_private_key(file);
    if let Some(stray) = files_under(host, &layout.config).into_iter().find(is_stray) {
        return Err(failure(
            format!("{} is a copy of the minion's private key", stray.display()),
            "remove it, then run `seal` again",
        ));
    }
    if host.is_set_up(Daemon::Master) {
        warnings.push("the master's own keys stay, so every clone's master has the same".into());
    }

    let removals = |paths: &[PathBuf]| {
        paths.iter().filter(|path| host.disk.exists(path)).cloned().map(Action::Remove).collect::<Vec<_>>()
    };
    // Copies go first: they are told by the key's own bytes too, which a second run would no longer have.
    remove.add("remove the backups of the id and the keys", removals(&copies));
    remove.add("remove the minion's id and keys", removals(&identity));
    // A minion that is still running may fill the cache as it stops, so the folder is named and not its files.
    remove.add("empty the minion's cache", (!caches.is_empty()).then(|| Action::Remove(cache.clone())));
    if !remove.is_empty() {
        remove.note([Fact::Sealed([identity, copies].concat())]);
    }
    Ok(([&stop[..], &remove].concat(), warnings))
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

/// `--no-enable` is for images, and an enrolled host needs more than that.
pub fn suggest(host: &Host) -> Option<String> {
    host.disk.exists(host.settings(Daemon::Minion).pki().join("minion.pem")).then(|| {
        format!(
            "this host has a minion's key, which every clone would share; `{}` makes it fit for an image",
            host.layout.own_command("seal")
        )
    })
}
