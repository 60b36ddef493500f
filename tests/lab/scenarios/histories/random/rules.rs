//! What must hold after each step: nothing of the administrator's is lost, and nothing that we say is false.
//! The witness checks the id, version and link of every run; the rest is here.

use std::collections::BTreeSet;

use super::state::{Mark, State};
use super::steps::Command;
use crate::harness::Outcome;

/// What is the administrator's, going by what they did and not by our receipt.
#[derive(Default)]
pub struct Theirs {
    pub packages: BTreeSet<String>,
    /// What their files held before our first run, which a purge puts back. `None` until that run.
    pub originals: Option<BTreeSet<Mark>>,
}

impl Theirs {
    pub fn note_their_step(&mut self, before: &State, after: &State) {
        self.packages.extend(after.packages.difference(&before.packages).cloned());
        self.packages.retain(|package| after.packages.contains(package));
        if let Some(originals) = &mut self.originals {
            originals.retain(|mark| after.marks.contains(mark) || !before.marks.contains(mark));
        }
    }
}

/// One of our commands, and the host around it.
pub struct Change<'a> {
    pub command: &'a Command,
    /// `None` if it was killed.
    pub run: Option<&'a Outcome>,
    pub before: &'a State,
    pub after: &'a State,
    pub theirs: &'a Theirs,
}

impl Change<'_> {
    pub fn check(&self) {
        let lost: Vec<_> = self.before.planted.difference(&self.after.planted).collect();
        assert!(lost.is_empty(), "these planted things are gone: {lost:#?}");
        self.their_edits_stay();
        self.their_packages_stay();
        self.the_key_stays();
        if let Some(run) = self.run {
            self.its_status_is_true(run);
            self.a_minion_that_ran_still_runs(run);
        }
    }

    pub fn succeeded(&self) -> bool {
        self.run.is_some_and(|run| run.status == 0)
    }

    fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.command.has(word))
    }

    /// Any run may roll back a change that an earlier one left undecided.
    fn may_go_back(&self) -> bool {
        self.command.has("revert") || self.before.is_undecided()
    }

    fn may_replace(&self, path: &str) -> bool {
        match path {
            "/etc/salt/minion" => self.command.has("-j"),
            "/etc/salt/minion.d/99-master-address.conf" => self.command.has("-A"),
            _ => path.contains(".d/vendor-") && self.has_any(&["-R", "upgrade", "revert"]),
        }
    }

    fn their_edits_stay(&self) {
        let Self { before, after, theirs, .. } = self;
        let is_purge = self.command.has("--purge");
        for mark in before.marks.iter().filter(|mark| !mark.is_in_a_kept_copy() && !after.marks.contains(mark)) {
            let is_kept = after.marks.iter().any(|other| other.word == mark.word);
            // A purge returns Salt's folder to how we found it. Of a Salt that stays, it undoes our changes alone.
            let is_their_own_file = mark.path.contains("/theirs-") && theirs.packages.contains("salt-minion");
            let is_purged = is_purge && mark.path.starts_with("/etc/salt/") && !is_their_own_file;
            assert!(is_purged || is_kept, "their {mark:?} is lost, with no copy");
            assert!(is_purged || self.may_replace(&mark.path), "their {mark:?} is no longer in its place");
        }
        if is_purge && self.succeeded() {
            let lost: Vec<_> = theirs.originals.iter().flatten().filter(|mark| !after.marks.contains(mark)).collect();
            assert!(lost.is_empty(), "the purge did not put back {lost:?}");
        }
    }

    fn their_packages_stay(&self) {
        for package in &self.theirs.packages {
            let is_switched =
                package.starts_with("salt") && (self.command.has("--switch-source") || self.may_go_back());
            // A killed change of version may leave packages half installed, for the next run to finish.
            let is_under_way = self.run.is_none() && !self.command.has("uninstall");
            if is_switched || is_under_way {
                continue;
            }
            assert!(self.after.packages.contains(package), "their package {package} is gone");
            let was_broken = self.before.broken.contains(package);
            assert!(was_broken || !self.after.broken.contains(package), "their package {package} has lost programs");
        }
    }

    fn the_key_stays(&self) {
        let may_go = self.has_any(&["--new-key", "seal", "--purge"]) || self.may_go_back();
        assert!(may_go || self.before.key.is_none() || self.after.key == self.before.key, "the minion's key is gone");
    }

    fn its_status_is_true(&self, run: &Outcome) {
        let Self { command, before, after, .. } = self;
        let output = run.output();
        assert!((0..=3).contains(&run.status) && !output.contains("panicked"), "it crashed");
        let is_misread = ["unexpected argument", "unrecognized", "invalid value", "is not a type"];
        assert!(!is_misread.iter().any(|words| output.contains(words)), "it does not know this command");

        let says_untouched = ["Nothing was changed", "nothing had to change", "Nothing to do"];
        if run.status == 2 || says_untouched.iter().any(|words| output.contains(words)) {
            let changed: Vec<_> = before.files.symmetric_difference(&after.files).collect();
            assert!(changed.is_empty(), "it claims to have changed nothing, but these differ: {changed:#?}");
        }
        if command.has("uninstall") && !before.is_undecided() {
            let theirs_stays = self.theirs.packages.iter().any(|package| package.starts_with("salt"))
                && output.contains("Salt is still installed");
            assert!(run.status == i32::from(theirs_stays), "the uninstall failed");
        }
        if run.status != 0 {
            return;
        }
        if let Some(version) = command.version() {
            assert!(after.status["salt_version"] == version, "it succeeded, and Salt is not {version}");
        }
        if command.has("--new-key") && before.key.is_some() {
            assert!(after.key != before.key, "it succeeded, and the key is the old one");
        }
        if command.has("seal") {
            assert!(after.key.is_none() && after.daemon.is_none(), "a sealed host has a key or a running minion");
        }
        if command.has("uninstall") && !self.theirs.packages.iter().any(|package| package.starts_with("salt")) {
            assert!(!after.has_salt() && after.daemon.is_none(), "Salt stays, and none of it is theirs");
        }
    }

    fn a_minion_that_ran_still_runs(&self, run: &Outcome) {
        let Self { command, before, after, .. } = self;
        let may_stop = match command.has("uninstall") {
            true => !self.theirs.packages.contains("salt-minion"),
            false => command.has("seal") || self.may_go_back(),
        };
        if before.daemon.is_none() || before.is_refused() || after.is_refused() || may_stop {
            return;
        }
        assert!(after.daemon.is_some(), "the minion ran before, and does not now");
        assert!(!command.crashes_the_minion() || run.status != 0, "a setting that crashes the minion is a success");
    }
}
