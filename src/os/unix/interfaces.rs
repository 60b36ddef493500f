//! This machine's own addresses.

use std::net::IpAddr;

use anyhow::{Context, Result};
use nix::ifaddrs::getifaddrs;
use nix::net::if_::InterfaceFlags;

/// The first address that another machine might reach, with IPv4 before IPv6.
pub fn first_address() -> Result<Option<IpAddr>> {
    let mut found = Vec::new();
    for interface in getifaddrs().context("could not list this host's addresses")? {
        let Some(address) = interface.address.filter(|_| interface.flags.contains(InterfaceFlags::IFF_RUNNING)) else {
            continue;
        };
        let four = address.as_sockaddr_in().map(|address| address.ip()).filter(|ip| !ip.is_link_local());
        let six = address.as_sockaddr_in6().map(|address| address.ip()).filter(|ip| !ip.is_unicast_link_local());
        found.extend(four.map(IpAddr::from).or(six.map(IpAddr::from)));
    }
    Ok(found.into_iter().filter(|address| !address.is_loopback()).min_by_key(IpAddr::is_ipv6))
}
