//! `--all`: enters a packaged Salt that we did not install in the receipt, so that it goes as our own would.

use anyhow::Result;

use crate::host::Host;
use crate::model::action::Action;
use crate::model::receipt::Fact;

pub fn facts(host: &Host) -> Result<Vec<Fact>> {
    let Some(salt) = host.salt_in_brief().filter(|salt| !salt.packages.is_empty()) else { return Ok(Vec::new()) };
    let mut facts = host.claims(&host.package_records()?, false).facts;
    facts.extend([Fact::SaltAdopted, Fact::PackagesAdded(salt.packages.clone())]);
    let folders = host.layout.data_folders().into_iter().chain([host.disk.behind_link(&host.layout.config)]);
    facts.extend(folders.chain(salt.home).map(Fact::WasAbsent));

    // Otherwise the package manager's log would show them to be someone else's.
    let records = with_facts(host, &facts).package_records()?;
    let arrivals = salt.packages.iter().map(|name| (name.clone(), records.arrival(name, &host.packages)));
    facts.push(Fact::Arrivals(arrivals.collect()));
    Ok(facts)
}

pub fn with_facts(host: &Host, facts: &[Fact]) -> Host {
    host.after(&facts.iter().cloned().map(Action::Note).collect::<Vec<_>>())
}
