//! `uninstall` as the engine runs it, and its last line.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::plan::{Removal, Removed};
use crate::base::problem::failure;
use crate::base::text::listing;
use crate::change::after_job;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::report::Report;

#[derive(clap::Args, Clone, Copy)]
pub struct Uninstall {
    /// Remove configuration and keys too
    #[arg(long)]
    pub purge: bool,
    /// Also remove a packaged Salt that minion-bootstrap did not install, and every Salt source and pin
    #[arg(long)]
    pub all: bool,
}

#[cfg(test)]
impl Uninstall {
    pub fn from_options(options: &str) -> Self {
        Self { purge: options.contains("--purge"), all: options.contains("--all") }
    }
}

#[derive(Default, Serialize)]
pub struct Outcome {
    #[serde(skip)]
    waits_for_job: bool,
    #[serde(skip)]
    leaves_configuration: bool,
}

pub fn run(uninstall: &Uninstall, target: &Target, report: &mut Report) -> Result<()> {
    let Some(done) = engine::run(uninstall, target, report)? else { return Ok(()) };
    let config = target.layout.config.display();
    report.say(&if !done.changed {
        "Nothing to do.".into()
    } else if done.outcome.waits_for_job {
        "The minion is running this job. Salt will be removed when the job has returned, and then answers no more"
            .into()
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

impl Uninstall {
    fn arguments(self) -> Vec<&'static str> {
        ["uninstall"].into_iter().chain(self.purge.then_some("--purge")).chain(self.all.then_some("--all")).collect()
    }

    fn salt_stays(self, host: &Host) -> anyhow::Error {
        let message = "Salt is still installed, because what remains of it is not ours to remove";
        let is_packaged = host.salt.as_ref().is_some_and(|salt| salt.names.is_some());
        if is_packaged && !self.all {
            let all = host.layout.own_command(&Self { all: true, ..self }.arguments().join(" "));
            return failure(message, format!("`{all}` also removes packages of Salt's that we did not install"));
        }
        failure(message, "the warnings above say what stays, and why; release or remove that yourself")
    }
}

impl Task for Uninstall {
    /// `None` if the work is left to a run after the Salt job.
    type Planned = Option<Removed>;
    type Outcome = Outcome;

    fn title(&self, host: &Host, steps: usize) -> Option<String> {
        (steps > 0).then(|| format!("Uninstalling on {}", host.system.name))
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<Option<Removed>> {
        let removal = Removal::of(performer.host(), self.purge, self.all)?;
        if performer.host().salt_job.is_some() && removal.stops(Daemon::Minion) {
            performer.warn(&removal.notices(performer.host()));
            performer.perform(&after_job::run(performer.host(), &self.arguments(), "have Salt removed"))?;
            return Ok(None);
        }
        removal.run(performer).map(Some)
    }

    fn verify(&self, run: &mut Run, removed: Result<Option<Removed>>, outcome: &mut Outcome) -> Result<()> {
        let Some(removed) = removed? else {
            outcome.waits_for_job = true;
            return Ok(());
        };
        outcome.leaves_configuration = removed.leaves_configuration;
        // The outcome would be all that a new receipt holds.
        if !run.host.disk.exists(run.host.layout.receipt()) {
            run.leave_no_outcome();
        }
        run.look_again(None)?;
        let host = &run.host;
        let left: Vec<_> = removed.paths.iter().filter(|path| host.disk.exists(path)).collect();
        if !left.is_empty() {
            let message = format!("{} came back after the removal", listing(left.iter().map(|path| path.display())));
            return Err(failure(message, "stop whatever still runs Salt, and remove that by hand"));
        }
        if removed.leaves_salt {
            return Err(self.salt_stays(host));
        }
        match &host.salt {
            Some(salt) => Err(failure(
                format!("Salt {} is still installed after its removal", salt.plain_version()),
                "run the same command again; if Salt stays, remove it by hand",
            )),
            None => Ok(()),
        }
    }
}
