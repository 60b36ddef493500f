//! `seal` as the engine runs it.

use std::path::Path;

use anyhow::Result;

use super::{plan, secrets};
use crate::base::problem::failure;
use crate::base::text::listing;
use crate::engine::forecast::Forecast;
use crate::engine::{self, Performer, Run, Target, Task};
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::step::Step;
use crate::report::Report;

pub struct Seal;

pub fn run(target: &Target, report: &mut Report) -> Result<()> {
    let Some(done) = engine::run(&Seal, target, report)? else { return Ok(()) };
    let name_it = target.layout.own_command("-C -i NAME");
    report.say(&match done.host.salt_job {
        _ if !done.changed => "Nothing to do.".into(),
        Some(_) => "The minion is running this job. The host will be sealed when the job has returned, and then answers no more".into(),
        None => format!("Sealed. On each clone, `{name_it}` names the minion and starts it"),
    });
    Ok(())
}

impl Task for Seal {
    type Planned = ();
    type Outcome = ();

    fn look(&self, host: &mut Host, _outcome: &mut ()) -> Result<()> {
        if !host.has(Daemon::Minion) {
            let hint = format!("install one first, with `{}`", host.layout.own_command("--no-enable"));
            return Err(failure("there is no minion here to seal", hint));
        }
        // Salt may know of keys in a place that our own reading would miss.
        host.ask_salt(&[Daemon::Minion])?.iter().for_each(|fact| host.receipt.note(fact));
        Ok(())
    }

    fn title(&self, _host: &Host, steps: usize) -> Option<String> {
        (steps > 0).then(|| "Sealing this host".into())
    }

    fn steps(&self, performer: &mut dyn Performer, _scratch: &Path) -> Result<()> {
        plan::run(performer)
    }

    fn verify(&self, run: &mut Run, planned: Result<()>, outcome: &mut ()) -> Result<()> {
        planned?;
        if !run.changed || run.host.salt_job.is_some() {
            return Ok(());
        }
        run.look_again(None)?;
        self.look(&mut run.host, outcome)?;
        // Windows may list the log for as long as we have it open.
        let is_left = |step: &Step| step.is_shown() && step.summary != secrets::REMOVE_LOG;
        let left: Vec<Step> = Forecast::of(&run.host, plan::run)?.steps.into_iter().filter(is_left).collect();
        if left.is_empty() {
            return Ok(());
        }
        let message = format!("the host is not sealed; left to do: {}", listing(left.iter().map(|step| &step.summary)));
        Err(failure(message, "stop whatever starts the minion, then run `seal` again"))
    }
}
