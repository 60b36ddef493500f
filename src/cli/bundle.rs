//! `--bundle`: the install is that of the bundle's contents.

use std::path::Path;

use anyhow::Result;

use super::address::{Address, is_address};
use super::values;
use crate::base::hiding::without_logins;
use crate::base::network::Network;
use crate::base::problem::refusal;
use crate::base::text;
use crate::engine::bundle_file;
use crate::model::manifest::Bundle;
use crate::model::request::Request;
use crate::model::source::RequestedType;
use crate::model::version::{Version, Wanted};
use crate::report::Report;

/// A dry run fetches a bundle too, since there is no plan without its manifest.
fn open(given: &Path, sha256: Option<&str>, request: &Request, report: &mut Report) -> Result<Bundle> {
    if !is_address(given) {
        return bundle_file::open(&values::absolute(given, "--bundle")?, sha256);
    }
    let address = Address::parse(given, "--bundle", report)?;
    if sha256.is_none() && (!address.is_https || request.network.insecure) {
        return Err(refusal(
            "neither TLS nor a checksum would vouch for the bundle",
            "give --sha256, or an https address without -I",
        ));
    }
    let http = address.client(Network { plain_http: sha256.is_some(), ..request.network.clone() });
    let name = Path::new(&address.shown);
    address.found(bundle_file::download(&http, &address.url, name, request.tmp_dir.as_deref(), report))?;
    bundle_file::open(name, sha256)
}

/// Makes the request one for what the bundle holds, and refuses it if it asks for more.
pub fn take(given: &Path, request: &mut Request, report: &mut Report) -> Result<()> {
    let sha256 = request.sha256.take();
    let bundle = open(given, sha256.as_deref(), request, report)?;
    let held = &bundle.manifest;
    let unpackaged = matches!(held.kind, RequestedType::Tarball | RequestedType::Pip | RequestedType::Git);
    let has_part = |part: &&str| unpackaged || held.parts.iter().any(|held| held == part);
    let has_version =
        |wanted: &&Wanted| Version::of_package(&held.version).is_some_and(|version| wanted.allows(&version));
    let mut missing: Vec<String> =
        request.parts().into_iter().filter(|part| !has_part(part)).map(|part| format!("salt-{part}")).collect();
    missing.extend(request.kind.filter(|kind| *kind != held.kind).map(|kind| format!("the type {}", kind.name())));
    missing.extend(request.version.iter().filter(|wanted| !has_version(wanted)).map(|wanted| format!("Salt {wanted}")));
    missing.extend(request.packages.iter().filter(|name| !held.packages.contains(name)).cloned());
    missing
        .extend(request.pip_packages.iter().filter(|spec| !held.pip_packages.contains(&without_logins(spec))).cloned());
    if !missing.is_empty() {
        let message =
            format!("the bundle lacks {}; it holds {} {}", text::listing(missing), held.kind.name(), held.version);
        return Err(refusal(message, "make the bundle with the same options as the install"));
    }
    request.kind = Some(held.kind);
    // What is installed must be what was carried here, not an older Salt that the host happens to have.
    request.version =
        request.version.take().or_else(|| Wanted::parse(&Version::of_package(&held.version)?.to_string()));
    (request.packages, request.pip_packages) = (held.packages.clone(), held.pip_packages.clone());
    request.bundle = Some(bundle);
    Ok(())
}
