//! `uninstall` as the engine runs it, and its last line.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::plan::Removal;
use crate::base::problem::refusal;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Uninstall {
    /// Remove configuration and keys too
    #[arg(long)]
    pub purge: bool,
}

#[cfg(test)]
impl Uninstall {
    pub fn from_options(options: &str) -> Self {
        Self { purge: options.contains("--purge") }
    }
}

#[derive(Default, Serialize)]
pub struct Outcome {
    #[serde(skip)]
    leaves_salt: bool,
    #[serde(skip)]
    leaves_configuration: bool,
}

pub fn run(uninstall: &Uninstall, target: &Target, report: &mut Report) -> Result<()> {
    let Some(done) = engine::run(uninstall, target, report)? else { return Ok(()) };
    let config = target.layout.config.display();
    report.say(&if !done.changed {
        "Nothing to do.".into()
    } else if done.outcome.leaves_salt {
        "What was ours alone is undone, and Salt is still installed".into()
    } else if !done.outcome.leaves_configuration {
        "Uninstalled".into()
    } else if uninstall.purge {
        format!("Uninstalled. Configuration and keys stay in {config}")
    } else {
        let purge = target.layout.own_command("uninstall --purge");
        format!("Uninstalled. Configuration and keys stay in {config}; `{purge}` removes them")
    });
    Ok(())
}

impl Task for Uninstall {
    type Planned = Removal;
    type Outcome = Outcome;

    fn title(&self, host: &Host, steps: usize) -> Option<String> {
        (steps > 0).then(|| format!("Uninstalling on {}", host.system.name))
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<Removal> {
        let removal = Removal::of(performer.host(), self.purge)?;
        if performer.host().salt_job.is_some() && removal.stops(Daemon::Minion) {
            let hint = "run it outside the minion; under systemd, `systemd-run minion-bootstrap uninstall` does that";
            return Err(refusal(
                "the minion is running this command, and stopping it would cut the uninstall short",
                hint,
            ));
        }
        removal.run(performer).map(|()| removal)
    }

    fn verify(&self, _run: &mut Run, removal: Result<Removal>, outcome: &mut Outcome) -> Result<()> {
        let removal = removal?;
        *outcome = Outcome { leaves_salt: removal.leaves_salt(), leaves_configuration: removal.leaves_configuration() };
        Ok(())
    }
}
