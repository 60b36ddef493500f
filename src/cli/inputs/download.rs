//! Fetches an archive that `-c` names by its address.

use std::path::PathBuf;

use anyhow::Result;

use super::archive;
use crate::base::problem::refusal;
use crate::cli::address::Address;
pub use crate::cli::address::is_address;
use crate::model::request::{Inputs, Request};
use crate::report::Report;

/// Does nothing unless `-c` is an address. A dry run opens no connection, and so plans without the files.
pub fn download(request: &mut Request, dry_run: bool, report: &mut Report) -> Result<()> {
    let Some(given) = request.config_inputs.take_if(|inputs| is_address(&inputs.origin)) else { return Ok(()) };
    let address = Address::parse(&given.origin, "-c", report)?;
    let (shown, origin) = (&address.shown, PathBuf::from(&address.shown));
    if !address.is_https && !request.network.plain_http {
        return Err(refusal("-c would be fetched without TLS", "give an https address, or add -l"));
    }
    if archive::compression_of(&origin).is_none() {
        let message = "the address in -c does not name an archive";
        return Err(refusal(message, "give one that ends in .tar, .tar.gz, .tar.bz2 or .tar.xz"));
    }
    if request.network.insecure || !address.is_https {
        report
            .warn(&format!("{shown} is not checked by TLS, so anyone on the way can change this host's configuration"));
    }
    if dry_run {
        report.warn(&format!("{shown} is not fetched in a dry run, so the plan lacks its files"));
        return Ok(());
    }

    let packed = address.read(request.network.clone(), report)?;
    request.config_inputs = Some(Inputs { files: archive::files(&origin, &mut &packed[..], request.cloud)?, origin });
    Ok(())
}
