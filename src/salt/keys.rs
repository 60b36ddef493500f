//! Fingerprints of Salt's keys.
//!
//! Minions hash a key's base64 text, and so does `salt-key`, except in early releases of Salt 3008. There it hashes the
//! whole file.

use ring::digest::{self, Algorithm};

/// Whose `salt-key` prints the whole file's fingerprint.
pub const WHOLE_FILE_VERSIONS: &str = "Salt 3008 before 3008.7";

/// For hints. An early Salt 3008's own `salt-key -F` prints a form that no minion takes.
pub const WHERE_TO_FIND_FINGER: &str = "the master_finger that `minion-bootstrap status` prints on the master";

pub fn fingerprint(pem: &str) -> String {
    fingerprint_by(pem, &digest::SHA256)
}

/// As a minion with this `hash_type` has it. `None` for a kind of hash that we cannot compute.
pub fn fingerprint_as(pem: &str, hash_type: &str) -> Option<String> {
    let algorithm = match hash_type.to_ascii_lowercase().as_str() {
        "sha1" => &digest::SHA1_FOR_LEGACY_USE_ONLY,
        "sha256" => &digest::SHA256,
        "sha384" => &digest::SHA384,
        "sha512" => &digest::SHA512,
        _ => return None,
    };
    Some(fingerprint_by(pem, algorithm))
}

/// What an early Salt 3008's `salt-key` prints for a key that a minion has sent.
pub fn whole_fingerprint(pem: &str) -> String {
    sha256_in_pairs(pem.trim())
}

/// What it prints for a file that was put among its keys, byte for byte.
pub fn fingerprint_of_file(pem: &str) -> String {
    sha256_in_pairs(pem)
}

/// `given` as a minion's `master_finger` wants it, if it is the whole file's fingerprint of the key `pem`.
pub fn translated(given: &str, pem: &str) -> Option<String> {
    let is_whole = ["", "\n"].iter().any(|end| sha256_in_pairs(&format!("{}{end}", pem.trim())) == given);
    is_whole.then(|| fingerprint(pem))
}

fn sha256_in_pairs(text: &str) -> String {
    in_pairs(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}

/// Whether `pem` is not the key that `expected` names. False for a kind of hash that we cannot compute.
pub fn contradicts(pem: &str, expected: &str) -> bool {
    let algorithms = [&digest::SHA1_FOR_LEGACY_USE_ONLY, &digest::SHA256, &digest::SHA384, &digest::SHA512];
    algorithms
        .map(|algorithm| fingerprint_by(pem, algorithm))
        .iter()
        .any(|real| real.len() == expected.len() && real != expected)
        && translated(expected, pem).is_none()
}

/// Salt hashes the base64 text between the first line and the last.
fn fingerprint_by(pem: &str, algorithm: &'static Algorithm) -> String {
    let mut lines = pem.lines().filter(|line| !line.trim().is_empty());
    lines.next();
    lines.next_back();
    let body: String = lines.flat_map(|line| [line, "\n"]).collect();
    in_pairs(digest::digest(algorithm, body.as_bytes()).as_ref())
}

pub fn in_pairs(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_and_blank_lines_do_not_count() {
        let print = fingerprint("-----BEGIN PUBLIC KEY-----\r\nabc\r\n\r\n-----END PUBLIC KEY-----\r\n");
        // printf 'abc\n' | sha256sum
        assert_eq!(print.replace(':', ""), "edeaaff3f1774ad2888673770c6d64097e391bc362d7d6fb34982ddf0efd18cb");
        assert!(!contradicts("-\nabc\n-", &print));
        assert!(contradicts("-\nabd\n-", &print));
    }
}
