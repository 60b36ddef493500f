//! Our copies of the trees: where they are, and what makes each match its tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::{Action, File};
use crate::model::layout::Layout;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::states::{Kind, Tree};
use crate::os::Disk;

/// Holds them all. It is closed to other users, since pillar is secret.
pub struct Copies(pub PathBuf);

impl Copies {
    pub fn of(layout: &Layout) -> Self {
        Self(layout.config.join("masterless"))
    }

    pub fn states(&self) -> PathBuf {
        self.0.join("states")
    }

    pub fn pillar(&self) -> PathBuf {
        self.0.join("pillar")
    }

    /// The places of formulas, in Salt's order and without end.
    pub fn formulas(&self) -> impl Iterator<Item = PathBuf> {
        (1..).map(|number| self.0.join(format!("formula-{number}")))
    }

    /// Each tree of the request, with the place of its copy.
    pub fn of_request<'a>(&self, request: &'a Request) -> Vec<(&'a Tree, PathBuf)> {
        let states = request.states.iter().map(|tree| (tree, self.states()));
        let formulas = request.states.iter().flat_map(|tree| &tree.formulas).zip(self.formulas());
        states.chain(formulas).chain(request.pillar.iter().map(|tree| (tree, self.pillar()))).collect()
    }
}

/// Makes `copy` hold the entries of `tree`, and no others.
pub fn mirror(host: &Host, tree: &Tree, copy: &Path) -> Vec<Action> {
    let disk = &host.disk;
    let wanted: BTreeMap<PathBuf, &Kind> =
        tree.entries.iter().map(|entry| (copy.join(&entry.name), &entry.kind)).collect();
    let (mut stale, mut to_look_at) = (BTreeSet::new(), disk.list(copy));
    while let Some(path) = to_look_at.pop() {
        let is_link = disk.link_target(&path).is_some();
        match wanted.get(&path) {
            Some(Kind::Link { .. }) if is_link => (),
            Some(Kind::Folder) if !is_link && disk.is_folder(&path) => to_look_at.extend(disk.list(&path)),
            Some(Kind::File { .. }) if !is_link && !disk.is_folder(&path) => (),
            _ => _ = stale.insert(path),
        }
    }
    let mut actions = remove(host, stale.iter().cloned());
    let folders_with_entries: BTreeSet<&Path> = wanted.keys().filter_map(|path| path.parent()).collect();
    for (path, kind) in &wanted {
        let action = match kind {
            // The others are made on the way to what they hold.
            Kind::Folder if folders_with_entries.contains(&**path) => continue,
            Kind::Folder => Action::MakeFolder { path: path.clone(), access: Access::Everyone },
            Kind::Link { target } => Action::Link { path: path.clone(), target: target.clone() },
            Kind::File { contents, mode } => {
                Action::Write(File { path: path.clone(), contents: contents.clone(), access: Access::Copied(*mode) })
            }
        };
        if path.ancestors().any(|above| stale.contains(above)) || !is_done(disk, &action) {
            actions.push(action);
        }
    }
    actions
}

fn is_done(disk: &Disk, action: &Action) -> bool {
    disk.reflects(action) && !matches!(action, Action::Write(file) if !disk.has_access(&file.path, file.access))
}

pub fn remove(host: &Host, paths: impl Iterator<Item = PathBuf> + Clone) -> Vec<Action> {
    // A folder of ours that someone has edited is backed up as theirs, and its files would stay in the receipt.
    let own_folders = paths.clone().filter(|path| host.receipt.folders.contains(path));
    paths.map(Action::RemoveTracked).chain(own_folders.map(|folder| Action::Note(Fact::Forgotten(folder)))).collect()
}
