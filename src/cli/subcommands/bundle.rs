//! `bundle`: collects an install into one file. It needs no root, and leaves nothing else behind.

use std::path::Path;

use anyhow::Result;

use super::{locate, print_plan, request};
use crate::apply::run::{Run, scratch_in};
use crate::base::problem::refusal;
use crate::cli::flags::{Common, Configuration, Install};
use crate::cli::request::as_json;
use crate::cli::values;
use crate::host::Host;
use crate::model::step;
use crate::os::{files, signals};
use crate::plan::forecast::Forecast;
use crate::plan::{self, Situation};
use crate::report::Report;

pub fn run(output: &Path, mut flags: Install, common: &Common, report: &mut Report) -> Result<()> {
    if std::mem::take(&mut flags.configuration) != Configuration::default() {
        report.warn("a bundle holds no configuration and no key; give those options with --bundle");
    }
    let request = request(flags, common, report)?;
    let output = values::absolute(output, "-o")?;
    let may_be_file = files::leads_to_file(&output) || !files::exists(&output);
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
    let (mut system, layout) = locate(common)?;
    // What this host has installed, its libc too, says nothing of the hosts that the bundle is for.
    system.platform.vendor_builds = system.distro.vendor_builds;
    let host = Host::bare(system, layout);

    let temporary = (!common.dry_run).then(|| scratch_in(request.tmp_dir.as_deref().unwrap_or(folder))).transpose()?;
    let situation =
        Situation::new(&request, &host, temporary.as_ref().map_or(Path::new("SCRATCH"), |folder| folder.path()));
    let forecast = Forecast::of(&host, |performer| plan::bundle::run(&situation, &output, performer))?;
    if common.dry_run {
        report.set("request", as_json(&request));
        print_plan(&forecast, common, report);
        return Ok(());
    }

    signals::watch()?;
    report.begin(
        &format!("Collecting Salt for {} ({})", host.system.name, host.system.arch),
        step::count(&forecast.steps),
    );
    let version =
        plan::bundle::run(&situation, &output, &mut Run::new(&request, host.clone(), situation.scratch, None, report))?;
    report.set("salt_version", &version);
    report.set("bundle", &output);
    report.say(&format!("Wrote {} with Salt {version}. Install it with --bundle", output.display()));
    Ok(())
}
