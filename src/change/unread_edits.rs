//! Edits that the running minion has not read. A restart puts them in force, and no snapshot has the files without them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::recording::guard_of;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::daemons::as_minion;
use crate::engine::Performer;
use crate::host::Host;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::link::Link;
use crate::model::plan::InstallPlan;
use crate::model::request::Request;
use crate::model::step::{self, Phase, Steps};
use crate::salt::keys;
use crate::salt::sign_in::Reply;

/// `None` if there are none, apart from those that `plan` mends.
pub fn describe(host: &Host, plan: &InstallPlan) -> Option<String> {
    let edited = files(host, plan)?;
    let names = listing(edited.iter().map(|file| file.display()));
    let which = if edited.is_empty() { names } else { format!(" ({names})") };
    Some(format!("someone has changed the minion's files since it started{which}"))
}

/// A job that only restarts the minion has nothing to roll back, so the edits are tried on the master first.
pub fn try_out(request: &Request, scratch: &Path, performer: &mut dyn Performer, plan: &InstallPlan) -> Result<()> {
    let host = performer.host();
    if !request.wants(Daemon::Minion) || guard_of(request, host).is_none() {
        return Ok(());
    }
    let Some(cause) = describe(host, plan) else { return Ok(()) };
    let obstacle = if host.settings(Daemon::Minion).is_masterless() {
        host.minion_masters().is_some_and(|masters| !masters.is_empty()).then(|| "it would have no master".into())
    } else {
        let mut steps = Steps::new(Phase::Prepare);
        steps.add("sign in to the master with the edited files", as_minion::sign_in(host, scratch));
        let reply = performer.perform(&steps)?.and_then(|output| Reply::parse(&output).ok());
        reply.and_then(|reply| obstacle(&reply, performer.host()))
    };
    let Some(obstacle) = obstacle else { return Ok(()) };
    Err(refusal(
        format!("{cause}, and a restart would cut the minion off: {obstacle}"),
        "correct or undo those edits; with --unguarded the minion is restarted all the same, and may be lost",
    ))
}

/// As under a job's guard, a key that is pending on a master will do.
fn obstacle(reply: &Reply, host: &Host) -> Option<String> {
    let (settings, master) = (host.settings(Daemon::Minion), &reply.master);
    let cached = host.disk.text(settings.pki().join("minion_master.pub")).map(|key| keys::fingerprint(&key));
    let mut trusted = cached.into_iter().chain(settings.text("master_finger").filter(|finger| !finger.is_empty()));
    match reply.link() {
        Link::Unreachable(why) => Some(why),
        Link::Rejected => Some(format!("{master} turns its key away")),
        _ => trusted
            .any(|finger| reply.key.as_ref().is_some_and(|key| keys::contradicts(key, &finger)))
            .then(|| format!("it would not trust the key of {master}")),
    }
}

/// Empty if the minion is outdated in a way that no file explains, such as an upgrade by hand.
fn files(host: &Host, plan: &InstallPlan) -> Option<Vec<PathBuf>> {
    if !host.needs_restart(Daemon::Minion) || host.minion_gave_up || host.unfinished_change().is_some() {
        return None;
    }
    let mending = step::actions(&plan.configure).filter(|action| host.is_drift_mended_by(action));
    let mended: Vec<&Path> = mending.filter_map(Action::tracked_path).collect();
    // An earlier run that held back its restart has changed its own files, and its packages may have changed theirs.
    let is_owed = host.owes_restart(Daemon::Minion);
    let drop_ins = host.layout.config.join("minion.d");
    let is_as_we_left_it = |file: &Path| host.receipt.originals.contains_key(file) && host.drift_of(file).is_none();
    let is_staged = |file: &Path| is_owed && (file.parent() != Some(&drop_ins) || is_as_we_left_it(file));

    let (explained, edited): (Vec<PathBuf>, Vec<PathBuf>) = host
        .unread_files()
        .into_iter()
        .partition(|file| is_staged(file) || mended.iter().any(|path| path.starts_with(file)));
    let is_explained = edited.is_empty() && (is_owed || !explained.is_empty());
    (!is_explained).then_some(edited)
}
