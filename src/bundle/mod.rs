//! `bundle`: collects an install into one file. It needs no root, and leaves nothing else behind.

pub mod plan;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::base::problem::refusal;
use crate::engine::forecast::Forecast;
use crate::engine::{Run, Situation, Target, scratch_in};
use crate::host::Host;
use crate::model::request::Request;
use crate::model::step;
use crate::os::{files, signals};
use crate::report::Report;

#[derive(Serialize)]
struct Outcome<'a> {
    salt_version: &'a str,
    bundle: &'a Path,
}

/// It changes no host, and so takes no lock and leaves no record.
pub fn run(request: &Request, output: &Path, target: &Target, report: &mut Report) -> Result<()> {
    let may_be_file = files::leads_to_file(output) || !files::exists(output);
    let Some(folder) = output.parent().filter(|folder| files::leads_to_folder(folder) && may_be_file) else {
        return Err(refusal(
            format!("-o {} is not a file in an existing folder", output.display()),
            "give a path such as ./salt.bundle",
        ));
    };
    if request.bundle.is_some() || request.skip_repository {
        return Err(refusal(
            "a bundle is made from repositories, so --bundle, -r and -b do not apply",
            "leave them out",
        ));
    }
    let mut system = target.system.clone();
    // What this host has installed, its libc too, says nothing of the hosts that the bundle is for.
    system.platform.vendor_builds = system.distro.vendor_builds;
    let host = Host::bare(system, target.layout.clone());

    let temporary =
        (!target.is_dry_run).then(|| scratch_in(request.tmp_dir.as_deref().unwrap_or(folder))).transpose()?;
    let situation =
        Situation::new(request, &host, temporary.as_ref().map_or(Path::new("SCRATCH"), |folder| folder.path()));
    let forecast = Forecast::of(&host, |performer| plan::run(&situation, output, performer))?;
    if target.is_dry_run {
        report.show_plan(&forecast.steps, &forecast.warnings, &host);
        return Ok(());
    }

    signals::watch()?;
    report.begin(
        &format!("Collecting Salt for {} ({})", host.system.name, host.system.arch),
        step::count(&forecast.steps),
    );
    let version =
        plan::run(&situation, output, &mut Run::new(Some(request), host.clone(), situation.scratch, None, report))?;
    report.add_fields(&Outcome { salt_version: &version, bundle: output });
    report.say(&format!("Wrote {} with Salt {version}. Install it with --bundle", output.display()));
    Ok(())
}
