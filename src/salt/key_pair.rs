//! The public half of one of Salt's RSA keys, worked out from the private one.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

/// In DER, with the name of its algorithm.
pub struct PublicKey(Vec<u8>);

impl PublicKey {
    /// `None` if the key is damaged or encrypted, or has under 2,048 or over 4,096 bits.
    pub fn of_private(pem: &str) -> Option<Self> {
        let private = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()?;
        let pair = rustls::crypto::ring::sign::any_supported_type(&private).ok()?;
        let is_rsa = pair.algorithm() == rustls::SignatureAlgorithm::RSA;
        Some(Self(pair.public_key().filter(|_| is_rsa)?.to_vec()))
    }

    /// As Salt writes it.
    pub fn to_pem(&self) -> String {
        let lines: String = self.0.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
        format!("-----BEGIN PUBLIC KEY-----\n{lines}-----END PUBLIC KEY-----\n")
    }

    /// Whether `pem` is this key, however its lines are broken.
    pub fn is(&self, pem: &str) -> bool {
        let body: String = pem.lines().map(str::trim).filter(|line| !line.starts_with("-----")).collect();
        let Ok(der) = BASE64_STANDARD.decode(body) else { return false };
        // The older form is the same without the name of the algorithm, which comes first.
        let is_older_form = pem.contains("BEGIN RSA PUBLIC KEY") && der.len() > self.0.len() / 2;
        der == self.0 || (is_older_form && self.0.ends_with(&der))
    }
}
