//! The steps that copy the trees of `--states`, `--formula` and `--pillar`, and the one that applies states.

use anyhow::Result;

use super::copies::{self, Copies};
use super::roots;
pub use super::roots::DROP_IN;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::model::states::Kind;
use crate::model::step::{Phase, Steps};
use crate::salt::states::SaltCall;

fn has_trees(request: &Request) -> bool {
    request.states.is_some() || request.pillar.is_some()
}

/// Copies the trees, and makes the minion masterless. The host is as the rest of the configuration leaves it.
pub fn copy_trees(situation: &Situation) -> Result<Steps> {
    let (Situation { request, host, .. }, mut steps) = (situation, Steps::new(Phase::Configure));
    if !has_trees(request) {
        return Ok(steps);
    }
    refuse_to_cut_off(request, host)?;
    let copies = Copies::of(&host.layout);
    let mut make_folder = host.pending([Action::MakeFolder { path: copies.0.clone(), access: Access::Daemon }]);
    for (tree, copy) in copies.of_request(request) {
        let actions = make_folder.drain(..).chain(copies::mirror(host, tree, &copy));
        steps.add(format!("copy {} to {}", tree.origin.display(), copy.display()), actions);
    }
    let write = roots::drop_in(situation)?;
    if !host.disk.reflects(&write) {
        let summary = format!("write {}", write.tracked_path().unwrap_or(DROP_IN.as_ref()).display());
        steps.add(summary, [host.note_restarts(&[Daemon::Minion]), write]);
    }
    if let Some(tree) = &request.states {
        let unused = copies.formulas().skip(tree.formulas.len()).take_while(|copy| host.disk.exists(copy));
        // The last goes first, so that a kill leaves no gap in their numbers.
        let unused = unused.collect::<Vec<_>>().into_iter().rev();
        steps.add("remove the copies of formulas that are no longer given", copies::remove(host, unused));
    }
    Ok(steps)
}

/// A minion caches its master's key when it is first accepted.
fn refuse_to_cut_off(request: &Request, host: &Host) -> Result<()> {
    let settings = host.settings(Daemon::Minion);
    let given = request.single_settings.get(&Daemon::Minion).and_then(|given| given.get("file_client")?.as_ref());
    let is_meant = given.is_some_and(|value| value == "local");
    if is_meant || settings.is_masterless() || !host.disk.exists(settings.pki().join("minion_master.pub")) {
        return Ok(());
    }
    Err(refusal(
        "--states and --pillar would cut this minion off from the master that it has joined",
        "put the files on the master, and use --apply alone; to make the minion masterless, add --set file_client=local",
    ))
}

/// Comes after the install, which may be what adds the minion's user.
pub fn open_to_the_minion(situation: &Situation) -> Steps {
    let (Situation { request, host, .. }, mut steps) = (situation, Steps::new(Phase::Install));
    let user = host.user_of(Daemon::Minion);
    if !has_trees(request) || !host.layout.has_owners() || host.salt.is_none() || user == "root" {
        return steps;
    }
    let copies = Copies::of(&host.layout);
    let give = |path, owner: &str, access, is_folder| Action::SetAccess {
        path,
        owner: owner.into(),
        group_of: user.clone(),
        access,
        is_folder,
    };
    let mut actions = vec![give(copies.0.clone(), "root", Access::Daemon, true)];
    for (tree, copy) in copies.of_request(request) {
        for entry in &tree.entries {
            // The mode has to stay, so the owner changes.
            if let Kind::File { mode, .. } = entry.kind
                && mode & 0o004 == 0
            {
                actions.push(give(copy.join(&entry.name), &user, Access::Copied(mode), false));
            }
        }
    }
    steps.add(format!("let {user} read {}", copies.0.display()), host.pending(actions));
    steps
}

pub(super) fn salt_call(host: &Host) -> SaltCall {
    let layout = &host.layout;
    SaltCall {
        program: layout.command("salt-call"),
        config: (layout.config != layout.usual.config).then(|| layout.config.clone()),
        is_masterless: host.settings(Daemon::Minion).is_masterless(),
        user: host.keeper_of_salts_code(),
    }
}

/// The last step of a run. It is taken once the lock is released, since a state may run this program.
pub fn apply(names: &[String], host: &Host) -> Result<Steps> {
    let (salt_call, mut steps) = (salt_call(host), Steps::new(Phase::Apply));
    if host.salt.is_none() {
        return Err(refusal("--apply needs Salt, and -C installs nothing", "leave -C out"));
    }
    if salt_call.is_masterless && host.has_sealed_pillar() {
        return Err(refusal("`seal` has removed this host's copy of the pillar", "give it again with --pillar DIR"));
    }
    let summary = format!("apply {}", if names.is_empty() { "the highstate".into() } else { listing(names) });
    steps.add(summary, [salt_call.sync(None), salt_call.pillar(), salt_call.apply(names)]);
    Ok(steps)
}
