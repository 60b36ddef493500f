//! Our files that someone has edited or removed since we wrote them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use super::ownership::tree_mark;
use super::{Host, tokens};
use crate::base::checksum::sha256;
use crate::model::action::Action;
use crate::packages::ownership::is_among_sources;

#[derive(Clone, Copy, PartialEq)]
pub enum Drift {
    Edited,
    Removed,
}

impl Drift {
    pub fn name(self) -> &'static str {
        if self == Self::Edited { "edited" } else { "removed" }
    }
}

impl Host {
    /// Sorted by path.
    pub fn drift(&self) -> Vec<(Cow<'_, Path>, Drift)> {
        let paths = self.receipt.written.keys().chain(self.receipt.linked.keys());
        let mut drift: BTreeMap<_, _> = paths.filter_map(|path| Some((path.into(), self.drift_of(path)?))).collect();
        // Earlier releases did not track the engine's file.
        drift.extend(tokens::outdated_engine(self).map(|path| (Cow::from(path), Drift::Edited)));
        drift.into_iter().collect()
    }

    pub fn drift_of(&self, path: &Path) -> Option<Drift> {
        let is_as_written = match (self.receipt.written.get(path), self.receipt.linked.get(path)) {
            _ if !self.is_kept_up(path) => true,
            // Through any link: a master of 3008 moves its key, and leaves one.
            (Some(digest), _) => self.disk.inspect(path, sha256).as_ref() == Some(digest),
            (None, Some(target)) => self.disk.link_target(path).as_ref() == Some(target),
            (None, None) => true,
        };
        (!is_as_written).then(|| if self.disk.exists(path) { Drift::Edited } else { Drift::Removed })
    }

    /// Such a write is due even if someone has already made the same change by hand: it makes the file ours again.
    pub fn is_drift_mended_by(&self, action: &Action) -> bool {
        matches!(action, Action::Write(file) if self.drift_of(&file.path).is_some())
    }

    /// False for what we wrote once and no later run looks after: backups, our own records, and others' lists of
    /// sources from which we only took Salt's entry.
    fn is_kept_up(&self, path: &Path) -> bool {
        let is_backup = path.parent() == Some(&self.layout.config) && path.extension().is_some_and(|end| end == "bak");
        let is_record =
            path.starts_with(self.layout.state()) || path.parent().is_some_and(|home| tree_mark(home) == path);
        let is_named_for_salt =
            path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains("salt"));
        let was_there = self.receipt.originals.get(path).is_some_and(Option::is_some);
        !(is_backup || is_record || (is_among_sources(path) && was_there && !is_named_for_salt))
    }
}
