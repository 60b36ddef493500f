//! `rollout`: on a master, runs one command on many minions, a batch at a time, and accounts for each.
//!
//! Salt's own job system does the targeting, the transport and the authentication. `master.py` is our client of it, and
//! `minion.py` is what each job runs. Nothing is stored: a minion that is not confirmed rolls back by itself.

mod answer;
mod batch;
mod fleet;
mod jobs;
mod order;
mod results;
mod salt_jobs;
mod served_folder;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::Result;

pub use self::order::{BatchSize, Order, Work};
use self::salt_jobs::SaltJobs;
use self::served_folder::ServedFolder;
use crate::base::problem::refusal;
use crate::engine::Target;
use crate::host::Host;
use crate::launcher;
use crate::model::daemon::Daemon;
use crate::model::version::Version;
use crate::os::signals;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Options {
    /// The minions, as a compound target such as 'web*' or 'G@os:Debian and not db*'
    pub target: String,
    /// How many minions go at once, after the first
    #[arg(long, value_name = "N|N%", default_value = "10%")]
    pub batch: String,
    /// How long a restarted minion waits to be confirmed before it rolls back
    #[arg(long, value_name = "SECS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// A build of this program for minions of another system or processor (repeatable)
    #[arg(long = "program", value_name = "FILE")]
    pub programs: Vec<PathBuf>,
    /// The id of the change on every minion [default: a random one]
    #[arg(long, value_name = "ID")]
    pub change_id: Option<String>,
    /// An install, or a line with -C, upgrade, revert or status
    #[arg(last = true, required = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

/// `programs` are builds of this program for other systems and processors.
pub fn run(order: &Order, programs: &[PathBuf], target: &Target, report: &mut Report) -> Result<()> {
    target.require_root()?;
    let host = target.observe()?;
    check_master(order, &host)?;
    let mut by_platform = launcher::read_by_platform(&[]).unwrap_or_default();
    if !programs.is_empty() {
        by_platform.extend(
            launcher::read_by_platform(programs).map_err(|error| refusal(format!("{error:#}"), "correct --program"))?,
        );
    }
    signals::watch()?;
    let mut jobs = SaltJobs::connect(&host, order, by_platform)?;
    let own_minion = host.minion_id().filter(|_| host.state(Daemon::Minion).running);
    let log = order.changes_minions().then(|| host.layout.log());
    let served = ServedFolder::make(&jobs.choose_folder(&served_folder::name()?)?, &host, target, report)?;
    let results = fleet::go_through(order, own_minion.as_deref(), log.as_deref(), &mut jobs, report);
    drop(jobs);
    let removed = served.remove(target, report);
    results::conclude(order, &results?, report).and(removed)
}

fn check_master(order: &Order, host: &Host) -> Result<()> {
    let Some(salt) = host.salt.as_ref().filter(|_| host.state(Daemon::Master).running) else {
        return Err(refusal("no Salt master is running on this host", "run `rollout` on the master"));
    };
    let series = Version::of_package(&salt.version).map(|version| version.major());
    match (order.series, series) {
        (Some(asked), Some(own)) if asked > own => Err(refusal(
            format!("the master runs Salt {own}, and minions of the newer series {asked} may not work with it"),
            format!(
                "upgrade the master first, from its own shell: `{}`",
                host.layout.own_command(&format!("upgrade {asked}"))
            ),
        )),
        _ => Ok(()),
    }
}
