//! How a token's holders reach the master.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;

use anyhow::Result;

use crate::base::network::split_port;
use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::daemon::Daemon;
use crate::model::token::SHARED_SETTINGS;
use crate::os::{interfaces, net};

/// Each with the master's port, if that is not the usual one.
pub fn of_master(mut given: Vec<String>, host: &Host) -> Result<Vec<String>> {
    let settings = host.settings(Daemon::Master);
    if given.is_empty() {
        let bound = settings.text("interface").filter(|address| !["0.0.0.0", "::", "[::]"].contains(&address.as_str()));
        let address = bound.or(interfaces::first_address()?.map(|address| address.to_string()));
        let none = || refusal("this host has no address that a minion could reach", "name one with -A");
        given.push(address.ok_or_else(none)?.trim_matches(['[', ']']).into());
    }
    let mut addresses = Vec::new();
    for address in given {
        let address = match settings.port("ret_port", 4506) {
            port if port == 4506 || split_port(&address).1.is_some() => address,
            port if address.parse::<Ipv6Addr>().is_ok() => format!("[{address}]:{port}"),
            port => format!("{address}:{port}"),
        };
        if !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    // One address may be anything that leads here. With several, a minion signs in at each, and may meet another master.
    if addresses.len() > 1
        && let Some(other) = addresses.iter().find(|address| !is_this_host(address))
    {
        return Err(refusal(
            format!("{other} is not an address of this host, and only the master that makes a token admits with it"),
            "give one -A. For a second master, copy the accepted keys to it, then add it on the minions with -C -A",
        ));
    }
    Ok(addresses)
}

fn is_this_host(address: &str) -> bool {
    let found = net::resolve(split_port(address).0.trim_matches(['[', ']']), 0);
    found.is_ok_and(|found| found.into_iter().any(net::is_own))
}

/// Minions need not be told Salt's defaults.
pub fn shared_settings(host: &Host) -> BTreeMap<String, String> {
    let master = host.settings(Daemon::Master);
    let changed = |(name, usual): (&str, &str)| Some((name.into(), master.text(name).filter(|value| value != usual)?));
    SHARED_SETTINGS.into_iter().filter_map(changed).collect()
}
