//! The vendor's repository or its mirror: where it is, and whose key we trust for it.

use std::path::{Path, PathBuf};

use crate::base::network::Url;
use crate::base::openpgp::Encoding;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::repository::VENDOR;
use crate::model::request::Request;
use crate::packages::is_salts_address;

const VENDOR_FINGERPRINT: &str = "10857FFDD3F91EAE577A21D664CBBC8173D76B3F";

/// The file in which someone else has named a mirror of Salt's. Without `-R` their source stays as it is, with its key.
pub fn their_mirror(situation: &Situation) -> Option<PathBuf> {
    let (host, context) = (situation.host, situation.packaging());
    let (Some(manager), None) = (host.system.manager, &situation.request.mirror) else { return None };
    // An uninstall has put back the source that an earlier `-R` had replaced, and that choice still holds.
    if host.salt.is_none() && host.receipt.mirror.is_some() {
        return None;
    }
    let ours = manager.define_repository(&context)?.files;
    let in_our_place = ours.iter().filter_map(Action::tracked_path).map(|path| (path.into(), addresses_in(host, path)));
    let mut files = manager.other_sources(&context).into_iter().map(|it| (it.path, it.addresses)).chain(in_our_place);
    let is_theirs = |path: &Path, address: &str| {
        let Some(url) = Url::parse(address).filter(|url| url.scheme.is_some()) else { return false };
        match format!("{}{}", url.authority, url.path).split_once("/saltproject-") {
            Some((place, _)) => place != VENDOR && place != situation.repository.place(),
            // The vendor's earlier repositories are gone, and their mirrors have no current Salt.
            None => path.file_stem() == Some("salt".as_ref()) && !is_salts_address(address),
        }
    };
    files.find(|(path, addresses)| addresses.iter().any(|address| is_theirs(path, address))).map(|(path, _)| path)
}

fn addresses_in(host: &Host, path: &Path) -> Vec<String> {
    let text = host.disk.text(path).unwrap_or_default();
    let values = text.lines().filter_map(|line| line.strip_prefix("URIs:").or(line.strip_prefix("baseurl")));
    values.flat_map(|value| value.trim_start_matches([' ', '=']).split_whitespace()).map(String::from).collect()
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
