//! A minion that is already at work.

use super::{Host, Master};

impl Host {
    /// Installs a minion whose id is the host's name, and waits until it answers `master`.
    #[track_caller]
    pub fn join(&self, master: &Master, arguments: &str) {
        self.install(&format!("-i {} {arguments}", self.name));
        master.accept(&self.name);
        self.bootstrap("status --wait").succeeds();
        master.wait_for_ping(&self.name);
    }
}
