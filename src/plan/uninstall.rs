//! Takes away what the receipt says that we added, and nothing else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Situation;
use super::order::Performer;
use crate::base::text::listing;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::layout::OWN_PATH;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::step::{self, Remove, Step, Steps, Stop};
use crate::plan::sources::DATA_FOLDERS;

/// The order of an uninstall, for a real run and a forecast alike.
pub fn run(purge: bool, performer: &mut dyn Performer) -> Result<()> {
    let (request, scratch) = (Request::default(), performer.host().layout.scratch());
    let first = remove_salt(&Situation::new(&request, performer.host(), &scratch), purge);
    let unneeded = performer.perform(&first)?;
    performer.look_again(None)?;
    let rest = remove_the_rest(&Situation::new(&request, performer.host(), &scratch), purge, unneeded.as_deref());
    performer.perform(&rest).map(drop)
}

/// Stops and removes Salt. If it took packages, the last step's output names those that nothing needs any more.
fn remove_salt(situation: &Situation, purge: bool) -> Vec<Step> {
    let host = situation.host;
    let (salts, others) = added_packages(host);
    let mut stop = Steps::<Stop>::default();
    for daemon in Daemon::ALL.into_iter().rev().filter(|daemon| is_ours(host, *daemon, &salts)) {
        let (service, state, init) = (host.service(daemon), host.state(daemon), host.system.init);
        stop.add(format!("stop {}", service.name), if state.running { init.stop(&service) } else { Vec::new() });
        stop.add(
            format!("disable {} at boot", service.name),
            if state.enabled { init.disable(&service) } else { Vec::new() },
        );
        // A package's script that we replaced must be back before the package goes, or it would outlive it.
        stop.add(
            format!("put back the package's own script for {}", service.name),
            init.define(&service).into_iter().filter_map(|action| match action {
                Action::Write(file) if !salts.is_empty() => {
                    host.receipt.originals.get(&file.path)?.is_some().then_some(Action::Restore(file.path))
                }
                _ => None,
            }),
        );
    }

    let mut remove = Steps::<Remove>::default();
    if let Some(manager) = host.system.manager {
        let context = situation.packaging();
        let present: Vec<String> = salts.into_iter().filter(|name| host.packages.contains_key(name)).collect();
        let mut actions = Vec::new();
        if !present.is_empty() {
            actions = [
                manager.forbid_starts(&context),
                manager.repair(&context),
                manager.forget(&context),
                manager.remove(&context, &present, purge),
            ]
            .concat();
        }
        let held = host.after(&actions);
        actions.extend(manager.allow_starts(&situation.on(&held).packaging()));
        remove.note(situation.new_facts([Fact::PackagesAdded(host.uncounted_packages())]));
        remove.add(
            if present.is_empty() {
                "let packages start services again".into()
            } else {
                format!("remove {}", listing(&present))
            },
            actions,
        );
        let gone: Vec<String> =
            host.added_packages().into_iter().filter(|name| !host.packages.contains_key(name)).collect();
        if purge && !gone.is_empty() {
            remove.add(format!("purge {}", listing(&gone)), manager.purge_removed(&gone));
        }
        if !others.is_empty() {
            remove.add("find the packages that only Salt needed", manager.unneeded(&context, &others));
        }
    }
    [&stop[..], &remove].concat()
}

/// `output` is that of `remove_salt`'s last step; `None` assumes that no added package is needed.
fn remove_the_rest(situation: &Situation, purge: bool, output: Option<&str>) -> Vec<Step> {
    let (host, receipt, layout) = (situation.host, &situation.host.receipt, &situation.host.layout);
    let mut steps = Steps::<Remove>::default();
    if let Some(manager) = host.system.manager {
        let mut unneeded = added_packages(host).1;
        if let Some(named) = output.map(|output| manager.parse_unneeded(output)) {
            unneeded.retain(|name| named.contains(name));
        }
        if !unneeded.is_empty() {
            steps.add(
                format!("remove {}", listing(&unneeded)),
                manager.remove(&situation.packaging(), &unneeded, purge),
            );
        }
    }

    // dpkg removes /opt along with the last package that has files there.
    let made = |folder: &str| receipt.folders.contains(Path::new(folder));
    if made("/opt/saltstack") && !made("/opt") && !host.disk.exists("/opt") {
        steps.add("put back /opt", [Command::new("mkdir").args(["-m", "755", "/opt"])]);
    }

    let edited = edited_sources(situation);
    for path in paths_to_restore(host, purge).into_iter().filter(|path| !edited.contains(path)) {
        let verb = if receipt.originals[path].is_some() { "put back" } else { "remove" };
        steps.add(format!("{verb} {}", path.display()), [Action::Restore(path.clone())]);
    }
    if host.system.booted && step::actions(&steps).any(|action| matches!(action, Action::Restore(_))) {
        steps.add("have the init system read its services again", host.system.init.reload());
    }
    if purge && receipt.user_added {
        let commands = host.system.distro.remove_user.iter().map(|words| Command::new(&words[0]).args(&words[1..]));
        steps.add_optional("remove the user salt", commands);
    }
    let empty_folders = receipt.folders.iter().rev().cloned().map(Action::RemoveIfEmpty);
    if !host.disk.exists(layout.receipt()) {
        return steps.to_vec();
    }
    if purge {
        let actions =
            empty_folders.clone().chain([Action::Remove(layout.state())]).chain(own_traces(host)).chain(empty_folders);
        steps.add(format!("remove {}", layout.state().display()), actions);
    } else {
        // A folder that holds the configuration stays, and must not make every later uninstall a step.
        if !receipt.knows(&Fact::SaltRemoved) || !steps.is_empty() {
            steps.add("remove the folders that we made, where they are empty", situation.pending(empty_folders));
        }
        steps.note(situation.new_facts([Fact::SaltRemoved]));
    }
    steps.to_vec()
}

/// Files of the host's own sources that we took Salt's entries out of, and that someone has edited since.
pub fn edited_sources(situation: &Situation) -> Vec<PathBuf> {
    let (host, Some(manager)) = (situation.host, situation.host.system.manager) else { return Vec::new() };
    let originals = host.receipt.originals.iter().filter(|(path, _)| host.disk.exists(path));
    let put_back: Vec<Action> = originals
        .filter_map(|(path, copy)| Some(Action::put(path, host.disk.read(copy.as_ref()?)?, Access::Owner)))
        .collect();
    let as_we_left_them = manager.retire_other_sources(&situation.on(&host.after(&put_back)).packaging());
    let edited =
        as_we_left_them.iter().filter(|action| matches!(action, Action::Write(_)) && !host.disk.reflects(action));
    let tracked = |path: &&Path| host.receipt.originals.contains_key(*path);
    edited.filter_map(Action::tracked_path).filter(tracked).map(PathBuf::from).collect()
}

/// A folder brings back what is really in it. What lies behind a link in it comes back by itself, and first.
fn paths_to_restore(host: &Host, purge: bool) -> Vec<&PathBuf> {
    let Host { disk, layout, receipt, .. } = host;
    let configuration = [layout.config.clone(), disk.behind_link(&layout.config)];
    let data: Vec<PathBuf> = DATA_FOLDERS.iter().map(|folder| layout.at(folder)).chain(configuration).collect();
    let keys = [Daemon::Minion, Daemon::Master].map(|daemon| host.settings(daemon).pki());
    let stays =
        |path: &Path| data.iter().chain(&keys).any(|folder| path.starts_with(folder)) || path == Path::new(OWN_PATH);
    // A whole folder of Salt's goes only if that Salt was ours.
    let goes = |path: &&PathBuf| (purge || !stays(path)) && (receipt.installed_by_us || !data.contains(path));
    let paths = receipt.originals.keys().rev().filter(goes);
    let places: BTreeSet<PathBuf> = paths.clone().map(|path| disk.real_place(path)).collect();
    paths.filter(|path| !disk.real_place(path).ancestors().skip(1).any(|folder| places.contains(folder))).collect()
}

/// Salt's own, whether or not they are still installed; then the others that are.
fn added_packages(host: &Host) -> (Vec<String>, Vec<String>) {
    let distro = host.system.distro;
    let is_salts = |name: &String| {
        [&distro.vendor_packages, &distro.distro_packages].into_iter().flatten().any(|names| names.includes(name))
    };
    let (salts, mut others): (Vec<String>, Vec<String>) = host.added_packages().into_iter().partition(is_salts);
    others.retain(|name| host.packages.contains_key(name));
    (salts, others)
}

fn is_ours(host: &Host, daemon: Daemon, salt_packages: &[String]) -> bool {
    let names = host.salt.as_ref().and_then(|salt| salt.names).map(|names| names.of(daemon.name())).unwrap_or_default();
    host.receipt.installed_by_us || names.iter().any(|name| salt_packages.contains(name))
}

/// Under a prefix our log and lock go too, so that the folder can.
fn own_traces(host: &Host) -> Vec<Action> {
    let layout = &host.layout;
    let Some(prefix) = &layout.prefix else { return Vec::new() };
    let files = [layout.log(), layout.lock(), layout.at("/run/ma"), layout.at("/run/mi")].into_iter();
    let pid_files = |daemon: Daemon| {
        ["", "process_responsibility_"].map(|kind| layout.at(&format!("/var/run/{kind}{}.pid", daemon.program())))
    };
    let files = files.chain(Daemon::ALL.into_iter().flat_map(pid_files));
    let folders = ["var/log", "var/run", "var/lib", "var/cache", "var", "run", "etc", ""].map(|name| prefix.join(name));
    files.map(Action::Remove).chain(folders.map(Action::RemoveIfEmpty)).collect()
}
