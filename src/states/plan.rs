//! The steps that copy the trees of `--states` and `--pillar`, and the one that applies states.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::base::path::within;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::states::Tree;
use crate::model::step::{Phase, Steps};
use crate::os::Disk;
use crate::salt::{states, yaml};

pub const DROP_IN: &str = "minion.d/99-masterless.conf";

/// Holds the copies of both trees. It is closed to other users, since pillar is secret.
fn folder(situation: &Situation) -> Option<PathBuf> {
    let Situation { request, host, .. } = situation;
    (request.states.is_some() || request.pillar.is_some()).then(|| host.layout.config.join("masterless"))
}

/// Copies the trees, and makes the minion masterless.
pub fn configure(situation: &Situation) -> Steps {
    let (Situation { request, host, .. }, mut steps) = (situation, Steps::new(Phase::Configure));
    let Some(folder) = folder(situation) else { return steps };
    let (states, pillar) = (folder.join("states"), folder.join("pillar"));
    let mut make_folder = situation.host.pending([Action::MakeFolder { path: folder, access: Access::Daemon }]);
    for (tree, copy) in [(&request.states, &states), (&request.pillar, &pillar)] {
        if let Some(tree) = tree {
            let actions = make_folder.drain(..).chain(situation.host.pending(mirror(&host.disk, tree, copy)));
            steps.add(format!("copy {} to {}", tree.origin.display(), copy.display()), actions);
        }
    }
    let settings = json!({
        "master_type": "disable",
        "file_client": "local",
        "file_roots": {"base": [states]},
        "pillar_roots": {"base": [pillar]},
    });
    let path = within(&host.layout.config, DROP_IN);
    let write = Action::write(&path, yaml::from_value(&settings), Access::Daemon);
    if !host.disk.reflects(&write) {
        steps.add(format!("write {}", path.display()), [situation.host.note_restarts(&[Daemon::Minion]), write]);
    }
    steps
}

/// Makes `copy` hold the files of `tree`, and no others.
fn mirror(disk: &Disk, tree: &Tree, copy: &Path) -> Vec<Action> {
    let files: BTreeSet<PathBuf> = tree.files.iter().map(|file| copy.join(&file.name)).collect();
    let folders: BTreeSet<&Path> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
    let (mut actions, mut to_look_at) = (Vec::new(), disk.list(copy));
    while let Some(path) = to_look_at.pop() {
        match disk.is_folder(&path) && disk.link_target(&path).is_none() {
            true if folders.contains(&*path) => to_look_at.extend(disk.list(&path)),
            false if files.contains(&path) => (),
            _ => actions.push(Action::RemoveTracked(path)),
        }
    }
    for file in &tree.files {
        // A state with `mode: keep` hands these modes on.
        let access = if file.is_program { Access::Program } else { Access::Everyone };
        actions.push(Action::write(copy.join(&file.name), &file.contents, access));
    }
    actions
}

/// Comes after the install, which may be what adds the minion's user.
pub fn open_to_the_minion(situation: &Situation) -> Steps {
    let (host, mut steps) = (situation.host, Steps::new(Phase::Install));
    let user = host.user_of(Daemon::Minion);
    if let Some(path) = folder(situation).filter(|_| host.layout.has_owners() && host.salt.is_some() && user != "root")
    {
        let summary = format!("let {user} read {}", path.display());
        let (owner, access) = ("root".into(), Access::Daemon);
        steps.add(
            summary,
            situation.host.pending([Action::SetAccess { path, owner, group_of: user, access, is_folder: true }]),
        );
    }
    steps
}

/// The last step of a run. It is taken once the lock is released, since a state may run this program.
pub fn apply(names: &[String], host: &Host) -> Result<Steps> {
    let mut steps = Steps::new(Phase::Apply);
    if host.salt.is_none() {
        return Err(refusal("--apply needs Salt, and -C installs nothing", "leave -C out"));
    }
    let masterless = host.settings(Daemon::Minion).is_masterless();
    // A job that runs us may itself be applying states, and would never let ours begin.
    let command = states::command(&host.layout.command("salt-call"), names, masterless, host.salt_job.is_none());
    steps.add(format!("apply {}", if names.is_empty() { "the highstate".into() } else { listing(names) }), [command]);
    Ok(steps)
}
