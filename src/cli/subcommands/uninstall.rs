//! `uninstall`: removes what we added, and puts back what we replaced.

use anyhow::Result;

use super::{locate, print_plan, require_root};
use crate::apply::lock::Lock;
use crate::apply::run::Run;
use crate::base::problem::refusal;
use crate::cli::flags::Common;
use crate::host::Host;
use crate::model::request::Request;
use crate::model::step;
use crate::os::{files, signals};
use crate::plan::forecast::Forecast;
use crate::plan::uninstall::edited_sources;
use crate::plan::{self, Situation};
use crate::report::Report;

pub fn run(purge: bool, common: &Common, report: &mut Report) -> Result<()> {
    let (system, layout) = locate(common)?;
    let (request, scratch) = (Request::default(), layout.scratch());
    report.set("changed", false);
    if !common.dry_run {
        require_root(&layout)?;
        signals::watch()?;
    }
    let lock = (!common.dry_run && files::exists(&layout.receipt()))
        .then(|| Lock::acquire(&layout.lock(), report))
        .transpose()?;
    let host = Host::observe(&system, &layout)?;
    let situation = Situation::new(&request, &host, &scratch);
    let forecast = Forecast::of(&host, |performer| plan::uninstall::run(purge, performer))?;
    let salt_stays = host.salt.is_some() && !host.receipt.installed_by_us;
    if salt_stays {
        report.warn("Salt was here before minion-bootstrap, or came by other means, so it stays");
    }
    for file in edited_sources(&situation) {
        report.warn(&format!(
            "{} has been edited since we took Salt's entries out of it, so it stays as it is",
            file.display()
        ));
    }
    if common.dry_run || step::count(&forecast.steps) == 0 {
        print_plan(&forecast, common, report);
        return Ok(());
    }
    if host.salt_job.is_some() && host.receipt.installed_by_us {
        let hint = "run it outside the minion, such as with `systemd-run minion-bootstrap uninstall`";
        return Err(refusal("the minion is running this command, and stopping it would cut the uninstall short", hint));
    }

    report.begin(&format!("Uninstalling on {}", system.name), step::count(&forecast.steps));
    report.set("changed", true);
    let mut run = Run::new(&request, host, &scratch, lock, report);
    let outcome = plan::uninstall::run(purge, &mut run);
    run.close(outcome)?;
    report.say(&if salt_stays {
        "Our changes are undone, and Salt is still installed".into()
    } else if purge {
        "Uninstalled".into()
    } else {
        let config = layout.config.display();
        format!("Uninstalled. Configuration and keys stay in {config}; `uninstall --purge` removes them")
    });
    Ok(())
}
