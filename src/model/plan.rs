//! The parts of an install's plan, which the sources, the configuration and the daemons each add to.

use super::step::{Phase, Step, Steps};

/// Downloads, configuration and Salt itself. Each phase has a field, so that no package can come before a setting.
pub struct InstallPlan {
    pub prepare: Steps,
    pub configure: Steps,
    pub install: Steps,
    /// Removes the files of `-c` and `-k`, once all else has succeeded.
    pub consume: Steps,
    /// Whether `install` stops the minion, and with it any job of its.
    pub stops_minion: bool,
    pub warnings: Vec<String>,
}

impl Default for InstallPlan {
    fn default() -> Self {
        Self {
            prepare: Steps::new(Phase::Prepare),
            configure: Steps::new(Phase::Configure),
            install: Steps::new(Phase::Install),
            consume: Steps::new(Phase::Start),
            stops_minion: false,
            warnings: Vec::new(),
        }
    }
}

impl InstallPlan {
    pub fn configures_or_installs(&self) -> bool {
        self.configure.iter().chain(self.install.iter()).any(Step::is_shown)
    }
}
