//! `uninstall`: removes what we added, and puts back what we replaced.

use anyhow::Result;

use super::{locate, print_plan, require_root};
use crate::apply::lock::Lock;
use crate::apply::run::Run;
use crate::base::problem::refusal;
use crate::cli::flags::Common;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::model::step;
use crate::os::{files, signals};
use crate::plan::forecast::Forecast;
use crate::plan::uninstall::Uninstall;
use crate::report::Report;

pub fn run(purge: bool, common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    let (request, scratch) = (Request::default(), layout.scratch());
    report.set("changed", false);
    if !common.dry_run {
        require_root(&layout)?;
        signals::watch()?;
    }
    let lock =
        (!common.dry_run && files::exists(&layout.receipt())).then(|| Lock::acquire(&layout, report)).transpose()?;
    let host = Host::observe(&system, &layout)?;
    let uninstall = Uninstall::of(&host, purge)?;
    let forecast = Forecast::of(&host, |performer| uninstall.run(performer))?;
    if common.dry_run || step::count(&forecast.steps) == 0 {
        print_plan(&forecast, common, report);
        return Ok(());
    }
    if host.salt_job.is_some() && uninstall.stops(Daemon::Minion) {
        let hint = "run it outside the minion; under systemd, `systemd-run minion-bootstrap uninstall` does that";
        return Err(refusal("the minion is running this command, and stopping it would cut the uninstall short", hint));
    }

    report.begin(&format!("Uninstalling on {}", system.name), step::count(&forecast.steps));
    report.set("changed", true);
    let mut run = Run::new(&request, host, &scratch, lock, report);
    let outcome = uninstall.run(&mut run);
    run.close(outcome)?;
    let config = layout.config.display();
    report.say(&if uninstall.leaves_salt() {
        "What was ours alone is undone, and Salt is still installed".into()
    } else if !uninstall.leaves_configuration() {
        "Uninstalled".into()
    } else if purge {
        format!("Uninstalled. Configuration and keys stay in {config}")
    } else {
        let purge = layout.own_command("uninstall --purge");
        format!("Uninstalled. Configuration and keys stay in {config}; `{purge}` removes them")
    });
    Ok(())
}
