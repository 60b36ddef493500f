//! Plans the removal of what we or Salt have put in a folder that others may have put things in too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::text::listing;
use crate::host::Host;
use crate::model::action::Action;
use crate::os::removal;

/// More paths than this are counted, and not named.
const MOST_NAMED: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// With all that is in it.
    Goes,
    /// A folder whose entries are judged one by one, and that goes if they all do.
    Mixed,
    /// Someone else's, and so to be named.
    Stays,
    /// Something else takes care of it.
    Skipped,
}

#[derive(Default)]
pub struct Sweep {
    pub removed: Vec<PathBuf>,
    /// Someone else's files, links and mounts.
    pub left: Vec<PathBuf>,
}

impl Sweep {
    pub fn actions(&self) -> Vec<Action> {
        self.removed.iter().cloned().map(Action::Remove).collect()
    }

    pub fn notice(&self) -> Option<String> {
        let mut names: Vec<String> = self.left.iter().take(MOST_NAMED).map(|path| path.display().to_string()).collect();
        if self.left.len() > MOST_NAMED {
            names.push(format!("{} more", self.left.len() - MOST_NAMED));
        }
        let (verb, pronoun) = if names.len() == 1 { ("stays", "it") } else { ("stay", "them") };
        (!names.is_empty()).then(|| format!("{} {verb}: neither we nor Salt put {pronoun} there", listing(names)))
    }
}

impl Host {
    /// The mount points at and below `folder`.
    pub fn mounts_in(&self, folder: &Path) -> Vec<PathBuf> {
        if self.system.real { removal::mounts_in(folder) } else { Vec::new() }
    }

    /// `judge` gets each path from `folder` on. Whatever it says, a mount stays, and so does a link that leads out of
    /// `folder`, unless that lies in a tree which goes. `folder` itself goes if nothing stays, and it is no link or mount.
    pub fn sweep(&self, folder: &Path, judge: impl Fn(&Path) -> Verdict) -> Sweep {
        let mut sweeper =
            Sweeper { host: self, root: folder, mounts: self.mounts_in(folder), judge, sweep: Sweep::default() };
        if self.disk.is_folder(folder) {
            let is_emptied = sweeper.visit_entries(folder, false);
            if self.disk.link_target(folder).is_some() || sweeper.is_mount(folder) {
                sweeper.sweep.left.insert(0, folder.into());
            } else if is_emptied {
                sweeper.sweep.removed = vec![folder.into()];
            }
        } else if self.disk.exists(folder) {
            sweeper.sweep.left.push(folder.into());
        }
        sweeper.sweep
    }

    /// For a folder that is ours alone.
    pub fn sweep_all_but(&self, folder: &Path, kept: &[PathBuf]) -> Sweep {
        let above: BTreeSet<&Path> = kept.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let kept: BTreeSet<&PathBuf> = kept.iter().collect();
        self.sweep(folder, |path| match folder.join(path) {
            path if kept.contains(&path) => Verdict::Skipped,
            path if above.contains(&*path) => Verdict::Mixed,
            _ => Verdict::Goes,
        })
    }

    /// An earlier release may have written a secret to them.
    pub fn own_logs(&self) -> [PathBuf; 2] {
        [self.layout.log().with_added_extension("1"), self.layout.log()]
    }
}

struct Sweeper<'a, Judge> {
    host: &'a Host,
    root: &'a Path,
    mounts: Vec<PathBuf>,
    judge: Judge,
    sweep: Sweep,
}

impl<Judge: Fn(&Path) -> Verdict> Sweeper<'_, Judge> {
    /// Returns whether they all go.
    fn visit_entries(&mut self, folder: &Path, all_go: bool) -> bool {
        let entries = self.host.disk.list(folder);
        entries.iter().filter(|entry| !self.visit(entry, all_go)).count() == 0
    }

    /// Returns whether it goes.
    fn visit(&mut self, path: &Path, parent_goes: bool) -> bool {
        let disk = &self.host.disk;
        let verdict =
            if parent_goes { Verdict::Goes } else { (self.judge)(path.strip_prefix(self.root).unwrap_or(path)) };
        let is_link = disk.link_target(path).is_some();
        let holds_mount = self.mounts.iter().any(|mount| mount.starts_with(path));
        let is_attached =
            self.is_mount(path) || (is_link && !parent_goes && !self.is_our_link(path) && self.leads_out(path));
        let first = self.sweep.removed.len();
        match verdict {
            Verdict::Skipped => return false,
            Verdict::Goes if !is_attached && !holds_mount => (),
            Verdict::Goes | Verdict::Mixed if !is_attached && !is_link && disk.is_folder(path) => {
                if !self.visit_entries(path, verdict == Verdict::Goes) {
                    return false;
                }
            }
            _ => {
                self.sweep.left.push(path.into());
                return false;
            }
        }
        self.sweep.removed.truncate(first);
        self.sweep.removed.push(path.into());
        true
    }

    /// One in our own folder is a backup.
    fn is_our_link(&self, link: &Path) -> bool {
        let Host { disk, layout, receipt, .. } = self.host;
        link.starts_with(layout.state()) || receipt.linked.get(link) == disk.link_target(link).as_ref()
    }

    fn is_mount(&self, path: &Path) -> bool {
        self.mounts.iter().any(|mount| mount == path)
    }

    /// Salt's own links, such as that of a master's key, do not.
    fn leads_out(&self, link: &Path) -> bool {
        !self.host.lies_below(&self.host.disk.behind_link(link), self.root)
    }
}
