//! The vendor's repository or its mirror: where it is, and whose key we trust for it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::openpgp::Encoding;
use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::repository::VENDOR;
use crate::model::request::{Goal, Request};

const VENDOR_FINGERPRINT: &str = "10857FFDD3F91EAE577A21D664CBBC8173D76B3F";

/// `upgrade` keeps the host's source, so it must not leave a mirror that someone else set up.
/// Nor does it adopt that mirror unasked, since we would then trust whichever key the mirror serves.
pub fn refuse_to_leave_their_mirror<'a>(situation: &Situation, files: impl Iterator<Item = &'a Path>) -> Result<()> {
    let Situation { request, host, .. } = situation;
    if request.goal != Goal::Upgrade || request.mirror.is_some() {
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
    let trusted_mirror = situation.repository.mirror_name().is_some() && transport_is_verified(situation.request);
    let url = format!("{}/api/security/keypair/SaltProjectKey/public", situation.repository.base);
    Action::FetchKey { url, fingerprint: (!trusted_mirror).then_some(VENDOR_FINGERPRINT), to, encoding }
}
