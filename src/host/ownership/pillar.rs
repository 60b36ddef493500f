//! Our copy of `--pillar`, and what `seal` leaves in its place.

use std::path::PathBuf;

use crate::host::Host;

/// As the only top file, it fails every state run, which would otherwise go ahead with an empty pillar.
pub const SEALED_TOP_FILE: &str =
    "{{ raise('minion-bootstrap seal has removed the pillar of this host. Give it again with --pillar.') }}\n";

impl Host {
    pub fn pillar_copy(&self) -> PathBuf {
        self.layout.config.join("masterless").join("pillar")
    }

    /// Whether `seal` has removed the copy, and no `--pillar` has brought another.
    pub fn has_sealed_pillar(&self) -> bool {
        self.disk.text(self.pillar_copy().join("top.sls")).is_some_and(|text| text == SEALED_TOP_FILE)
    }
}
