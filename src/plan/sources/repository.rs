//! The vendor's repository or its mirror: where it is, and whose key we trust for it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::network::authority_of;
use crate::base::openpgp::Encoding;
use crate::base::problem::refusal;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::repository::Repository;
use crate::model::request::Request;
use crate::plan::Situation;

const VENDOR: &str = "packages.broadcom.com/artifactory";
const VENDOR_FINGERPRINT: &str = "10857FFDD3F91EAE577A21D664CBBC8173D76B3F";

/// That of `-R`, or else the one that an earlier run was given, or else the vendor's. It keeps its login.
pub fn in_force(request: &Request, host: &Host) -> Repository {
    let given = request.mirror.as_ref();
    let place = given.map(place).or(host.receipt.mirror.as_deref()).unwrap_or(VENDOR);
    let base = format!("{}://{place}", if request.network.plain_http { "http" } else { "https" });
    let stored_login = || host.system.manager?.stored_login(&host.disk, &base);
    let login = given.and_then(|mirror| mirror.login.clone()).or_else(stored_login);
    Repository { base, host: authority_of(place), login }
}

fn place(repository: &Repository) -> &str {
    repository.base.split_once("://").map_or(&repository.base, |(_, place)| place)
}

/// `None` for the vendor's own.
pub fn mirror_name(repository: &Repository) -> Option<String> {
    Some(place(repository).to_string()).filter(|place| place != VENDOR)
}

/// `upgrade` keeps the host's source, so it must not leave a mirror that someone else set up.
/// Nor does it adopt that mirror unasked, since we would then trust whichever key the mirror serves.
pub fn refuse_to_leave_their_mirror<'a>(situation: &Situation, files: impl Iterator<Item = &'a Path>) -> Result<()> {
    let Situation { request, host, .. } = situation;
    if !request.keep_roles || request.mirror.is_some() {
        return Ok(());
    }
    let known = host.receipt.mirror.as_deref().unwrap_or(VENDOR);
    for path in files {
        let text = host.disk.text(path).unwrap_or_default();
        let words = text.lines().flat_map(|line| line.split('#').next().unwrap_or_default().split([' ', '\t', '=']));
        let place_of = |word: &str| {
            let place = word.split_once("://")?.1.split_once("/saltproject-")?.0;
            Some(place.rsplit('@').next()?.to_string())
        };
        if let Some(mirror) = words.filter_map(place_of).find(|place| place != VENDOR && place != known) {
            return Err(refusal(
                format!("{} gets Salt from {mirror}, a mirror that we were not told of", path.display()),
                format!("add `-R {mirror}` to stay with it, or -r to leave the host's sources and pins as they are"),
            ));
        }
    }
    Ok(())
}

pub fn transport_is_verified(request: &Request) -> bool {
    !request.network.insecure && !request.network.plain_http
}

/// Only a mirror that we reach over verified HTTPS may bring a key of its own.
pub fn key(situation: &Situation, to: PathBuf, encoding: Encoding) -> Action {
    if let Some(keyring) = &situation.request.repo_key {
        return Action::write(to, keyring.encode(encoding), Access::Everyone);
    }
    let trusted_mirror = mirror_name(&situation.repository).is_some() && transport_is_verified(situation.request);
    let url = format!("{}/api/security/keypair/SaltProjectKey/public", situation.repository.base);
    Action::FetchKey { url, fingerprint: (!trusted_mirror).then_some(VENDOR_FINGERPRINT), to, encoding }
}
