//! `--bundle`: the install is that of the bundle's contents.

use anyhow::Result;

use crate::base::problem::refusal;
use crate::base::secrets::without_logins;
use crate::base::text;
use crate::model::manifest::Bundle;
use crate::model::request::Request;
use crate::model::source::RequestedType;
use crate::model::version::{Version, Wanted};

/// Makes the request one for what the bundle holds, and refuses it if it asks for more.
pub fn take(bundle: Bundle, request: &mut Request) -> Result<()> {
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
