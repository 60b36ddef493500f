//! Every place in which we store a secret, other than the minion's keys, and what `seal` does about each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::hiding::{names_a_secret, without_logins};
use crate::base::text::listing;
use crate::host::Host;
use crate::host::ownership::pillar::SEALED_TOP_FILE;
use crate::host::ownership::{Sweep, Verdict};
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::step::{Phase, Steps};
use crate::os::files;
use crate::sources::{bundled_packages, extras};
use crate::states::apply::result_file;

/// What a clone needs of our state folder, besides backups. Whatever else comes to be stored there goes.
const NEEDED_STATE: [&str; 6] =
    ["receipt.json", "minion-settings.conf", "master-settings.conf", "pip-files", bundled_packages::FOLDER, "scratch"];

pub const REMOVE_LOG: &str = "remove our log";

/// Returns the steps and the warnings.
pub fn plan(host: &Host) -> (Steps, Vec<String>) {
    let mut steps = Steps::new(Phase::Remove);
    let forgotten = |path: &PathBuf| Action::Note(Fact::Forgotten(path.clone()));
    let pillar = sweep_pillar(host);
    if !pillar.removed.is_empty() {
        let copy = host.pillar_copy();
        let top = Action::write(copy.join("top.sls"), SEALED_TOP_FILE, Access::Everyone);
        // The new top file comes first, so that no crash leaves a pillar that is empty and renders.
        let removals = pillar.removed.iter().filter(|path| **path != copy.join("top.sls"));
        let removals = removals.flat_map(|path| [Action::Remove(path.clone()), forgotten(path)]);
        steps.add("remove our copy of the pillar", [top].into_iter().chain(removals));
    }
    // A state's name or error may quote pillar, and Salt logs those.
    let salts_log = host.log_of(Daemon::Minion);
    if host.disk.exists(result_file(&host.layout)) && files::leads_to_file(&salts_log) {
        steps.add("remove the minion's log, in which --apply may have left pillar", [Action::Remove(salts_log)]);
    }
    let unused = unused_logins(host);
    let removals = unused.iter().cloned().map(Action::RestoreOriginal);
    steps.add("remove the login of a mirror that is no longer in use", removals);
    (steps, pillar.notice().into_iter().chain(logins_that_stay(host, &unused)).collect())
}

/// Comes last, since the steps before it make backups and write to the log.
pub fn remove_own_records(host: &Host) -> Steps {
    let (layout, mut steps) = (&host.layout, Steps::new(Phase::Remove));
    let mut needed: Vec<PathBuf> = NEEDED_STATE.map(|name| layout.state().join(name)).into();
    // `uninstall` puts these back, and they hold only what someone else wrote.
    needed.extend(host.receipt.originals.values().flatten().cloned().chain(extras::kept_copies(host)));
    let records = host.sweep_all_but(&layout.state(), &needed).actions();
    steps.add("remove our records and the backups that `uninstall` does not need", records);
    steps.add(REMOVE_LOG, host.pending(host.own_logs().map(Action::Remove)));
    steps
}

fn sweep_pillar(host: &Host) -> Sweep {
    let (copy, top) = (host.pillar_copy(), Path::new("top.sls"));
    let is_sealed = host.has_sealed_pillar();
    let mut sweep = host.sweep(&copy, |path| if path == top && is_sealed { Verdict::Skipped } else { Verdict::Goes });
    if sweep.removed == [copy.clone()] {
        sweep.removed = host.disk.list(&copy);
    }
    sweep
}

fn unused_logins(host: &Host) -> Vec<PathBuf> {
    let files = host.system.manager.map(|manager| manager.login_files(&host.disk)).unwrap_or_default();
    let mirror = host.repository(None, false);
    let is_unused = |path: &PathBuf| {
        let is_ours = host.receipt.written.contains_key(path) && !host.is_edited(path);
        is_ours && host.disk.text(path).is_some_and(|text| !text.contains(&format!("{} ", mirror.place())))
    };
    files.into_iter().filter(is_unused).collect()
}

/// Our files and the minion's settings that hold a password: a mirror's, an index's, a proxy's or a setting's.
fn logins_that_stay(host: &Host, going: &[PathBuf]) -> Option<String> {
    let Host { disk, layout, receipt, .. } = host;
    let holds_login = |text: &str| without_logins(text) != text;
    let names_password = |line: &str| {
        !line.trim_start().starts_with('#') && line.to_lowercase().split([' ', ':', '=', '"', '{']).any(names_a_secret)
    };
    let states = layout.config.join("masterless");
    let ours = receipt.written.keys().filter(|path| !going.contains(path) && !path.starts_with(&states));
    let minion = host.settings(Daemon::Minion);
    let files: BTreeSet<&Path> = ours.map(PathBuf::as_path).chain(minion.files()).collect();
    let holds_password =
        |path: &&Path| disk.text(path).is_some_and(|text| holds_login(&text) || text.lines().any(names_password));
    let mut places: Vec<PathBuf> = files.into_iter().filter(holds_password).map(Path::to_path_buf).collect();
    if receipt.mirror_login.is_some() || serde_json::to_string_pretty(receipt).is_ok_and(|text| holds_login(&text)) {
        places.push(layout.receipt());
    }
    (!places.is_empty()).then(|| {
        let places = listing(places.iter().map(|path| path.display()));
        format!("the image will hold the passwords in {places}, because its clones need them")
    })
}
