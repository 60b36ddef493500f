//! This machine's own addresses. Only a master needs one, and Windows has no master.

use std::net::IpAddr;

use anyhow::Result;

pub fn first_address() -> Result<Option<IpAddr>> {
    Ok(None)
}
