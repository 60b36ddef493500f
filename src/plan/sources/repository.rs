//! The vendor's repository or its mirror: where it is, and whose key we trust for it.

use std::path::PathBuf;

use crate::base::network::authority_of;
use crate::base::openpgp::Encoding;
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
