//! The folder of the master's file server that one rollout serves from. Root makes it, and the master's user fills it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::engine::{self, Target};
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::process::Process;
use crate::model::step;
use crate::os::{processes, signals};
use crate::report::Report;

const STEM: &str = "minion-bootstrap-";

/// It names our process, so that a later rollout can tell the folder of one that was killed.
pub fn name() -> Result<String> {
    let own = processes::own().context("could not find our own process")?;
    Ok(format!("{STEM}{}-{}", own.id, own.start_time))
}

fn is_abandoned(folder: &Path) -> bool {
    let process = || {
        let (id, start_time) = folder.file_name()?.to_str()?.strip_prefix(STEM)?.split_once('-')?;
        Some(Process { id: id.parse().ok()?, start_time: start_time.parse().ok()? })
    };
    process().is_some_and(|process| !processes::is_alive(&process))
}

pub struct ServedFolder {
    /// It, and the folders above it that were made for it.
    made: Vec<PathBuf>,
}

impl ServedFolder {
    pub fn make(folder: &Path, host: &Host, target: &Target, report: &mut Report) -> Result<Self> {
        let made = folder.ancestors().take_while(|path| !host.disk.exists(path)).map(Path::to_path_buf).collect();
        let others = host.disk.list(folder.parent().unwrap_or(folder));
        let mut actions: Vec<_> = others.into_iter().filter(|it| is_abandoned(it)).map(Action::Remove).collect();
        actions.push(Action::MakeFolder { path: folder.into(), access: Access::Everyone });
        actions.extend(host.service_user(Daemon::Master).map(|user| Action::SetAccess {
            path: folder.into(),
            owner: user.clone(),
            group_of: user,
            access: Access::Everyone,
            is_folder: true,
        }));
        engine::run_aside(target, report, |_| step::unshown(actions)).map(|()| Self { made })
    }

    /// Comes once the master's client has emptied it.
    pub fn remove(self, target: &Target, report: &mut Report) -> Result<()> {
        signals::acknowledge();
        engine::run_aside(target, report, |_| step::unshown(self.made.into_iter().map(Action::RemoveIfEmpty)))
    }
}
