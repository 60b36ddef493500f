//! What TLS trusts.

use std::sync::Arc;

use anyhow::Result;
use rustls::crypto::ring;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};

use crate::base::network::Network;
use crate::os::{input, machine};

#[allow(deprecated, reason = "the alternative to ring, aws-lc, is hard to cross-build")]
pub fn config(network: &Network) -> Result<TlsConfig> {
    let config = TlsConfig::builder().root_certs(roots(network)?).disable_verification(network.insecure);
    Ok(config.unversioned_rustls_crypto_provider(Arc::new(ring::default_provider())).build())
}

/// The host's store and the CA file; bundled roots where there is neither.
fn roots(network: &Network) -> Result<RootCerts> {
    if machine::JUDGES_CERTIFICATES && network.ca_file.is_none() {
        return Ok(RootCerts::PlatformVerifier);
    }
    let found = rustls_native_certs::load_native_certs().certs;
    let mut roots: Vec<_> = found.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    if let Some(file) = &network.ca_file {
        for item in parse_pem(input::text(file)?.as_bytes()) {
            if let PemItem::Certificate(root) = item? {
                roots.push(root);
            }
        }
    }
    Ok(if roots.is_empty() { RootCerts::WebPki } else { RootCerts::new_with_certs(&roots) })
}
