//! Fetches an archive that `-c` names by its address.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::archive;
use crate::base::network::Url;
use crate::base::problem::{failure, refusal};
use crate::base::text;
use crate::model::request::{Inputs, Request};
use crate::net::http::Http;
use crate::report::Report;

pub fn is_address(given: &Path) -> bool {
    given.to_string_lossy().contains("://")
}

/// Does nothing unless `-c` is an address. A dry run opens no connection, and so plans without the files.
pub fn download(request: &mut Request, dry_run: bool, report: &mut Report) -> Result<()> {
    let Some(given) = request.config_inputs.take_if(|inputs| is_address(&inputs.origin)) else { return Ok(()) };
    let given = given.origin.to_string_lossy();
    let unreadable = || refusal("the address in -c cannot be read", "percent-encode any signs in its password");
    let url = Url::parse(&given).ok_or_else(unreadable)?;
    let scheme = url.scheme.as_deref().unwrap_or_default();
    let address = format!("{scheme}://{}{}", url.authority, url.path);
    // A signed address has its secret in the query.
    let (shown, query) = address.split_once('?').unwrap_or((&address, ""));
    report.secrets.add(query);
    report.secrets.add_password_of(&given);
    let origin = PathBuf::from(shown);

    match scheme {
        "https" => (),
        "http" if request.network.plain_http => (),
        "http" => return Err(refusal("-c would be fetched without TLS", "give an https address, or add -l")),
        _ => return Err(refusal("-c can fetch over HTTPS and HTTP alone", "download it first, and give the file")),
    }
    if archive::compression_of(&origin).is_none() {
        let message = "the address in -c does not name an archive";
        return Err(refusal(message, "give one that ends in .tar, .tar.gz, .tar.bz2 or .tar.xz"));
    }
    if request.network.insecure || scheme == "http" {
        report
            .warn(&format!("{shown} is not checked by TLS, so anyone on the way can change this host's configuration"));
    }
    if dry_run {
        report.warn(&format!("{shown} is not fetched in a dry run, so the plan lacks its files"));
        return Ok(());
    }

    let login = url.login().map(|login| (address.clone(), login));
    let http = Http { network: request.network.clone(), login, netrc: String::new() };
    let fetched = http.read(&address, report).with_context(|| format!("could not fetch {shown}"))?;
    let absent = || failure(format!("the server has no {shown}, or denies it"), "check the address in -c");
    let packed = fetched.ok_or_else(absent)?;
    if packed.len() as u64 >= text::LIMIT {
        return Err(refusal(format!("{shown} is larger than the limit of 16 MiB"), "pack the configuration alone"));
    }
    request.config_inputs = Some(Inputs { files: archive::files(&origin, &mut &packed[..], request.cloud)?, origin });
    Ok(())
}
