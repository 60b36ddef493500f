//! `seal`: makes this host fit to be cloned.

use anyhow::Result;

use super::{locate, print_plan, require_root};
use crate::apply::lock::Lock;
use crate::apply::run::Run;
use crate::base::problem::failure;
use crate::cli::flags::Common;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::model::step;
use crate::os::signals;
use crate::plan::forecast::Forecast;
use crate::plan::order::Performer;
use crate::plan::seal;
use crate::report::Report;

pub fn run(common: &Common, report: &mut Report) -> Result<()> {
    report.set("changed", false);
    let (system, layout) = locate(common)?;
    if !common.dry_run {
        require_root(&layout)?;
    }
    let observe = || {
        let mut host = Host::observe(&system, &layout)?;
        if !host.has(Daemon::Minion) {
            return Err(failure(
                "there is no minion here to seal",
                format!("install one first, with `{}`", layout.own_command("--no-enable")),
            ));
        }
        // Salt may know of keys in a place that our own reading would miss.
        host.ask_salt(&[Daemon::Minion])?.iter().for_each(|fact| host.receipt.note(fact));
        Ok(host)
    };
    let order = |performer: &mut dyn Performer| {
        let (steps, warnings) = seal::plan(performer.host())?;
        performer.warn(&warnings);
        performer.perform(&steps).map(drop)
    };
    let forecast = Forecast::of(&observe()?, order)?;
    if common.dry_run || forecast.steps.is_empty() {
        print_plan(&forecast, common, report);
        return Ok(());
    }

    signals::watch()?;
    let lock = Lock::acquire(&layout, report)?;
    let host = observe()?;
    let is_put_off = host.salt_job.is_some();
    report.begin("Sealing this host", step::count(&forecast.steps));
    report.set("changed", true);
    let mut run = Run::new(&Request::default(), host, &layout.scratch(), Some(lock), report);
    let outcome = order(&mut run);
    run.close(outcome)?;
    report.say(&match is_put_off {
        true => "The minion is running this job. The host will be sealed when the job has returned, and then answers no more".into(),
        false => format!("Sealed. On each clone, `{}` names the minion and starts it", layout.own_command("-C -i NAME")),
    });
    Ok(())
}
