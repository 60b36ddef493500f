//! Reads a repository's signing key far enough to name every primary key in it. The package manager checks signatures.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest;

const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const END: &str = "-----END PGP PUBLIC KEY BLOCK-----";

const SECRET_KEY: u8 = 5;
const PUBLIC_KEY: u8 = 6;

#[derive(Clone, Copy)]
pub enum Encoding {
    Binary,
    Armored,
}

#[derive(Hash)]
pub struct Keyring {
    packets: Vec<u8>,
    /// Of each primary key, in upper-case hex.
    pub fingerprints: Vec<String>,
}

impl Keyring {
    pub fn parse(file: &[u8]) -> Result<Self> {
        let text = crate::base::text::decode(file).0;
        let packets = if text.contains(BEGIN) { dearmor(&text)? } else { file.to_vec() };
        let mut fingerprints = Vec::new();
        let mut rest = &packets[..];
        while !rest.is_empty() {
            let (tag, body) = next_packet(&mut rest).context("it is not an OpenPGP public key, or it is cut short")?;
            match tag {
                SECRET_KEY => bail!("it is a secret key"),
                PUBLIC_KEY => fingerprints.push(fingerprint(body)?),
                _ => ensure!(!fingerprints.is_empty(), "it is not an OpenPGP public key"),
            }
        }
        ensure!(!fingerprints.is_empty(), "it is empty");
        Ok(Self { packets, fingerprints })
    }

    /// Made from what was parsed, so nothing else in the file reaches the package manager.
    pub fn encode(&self, encoding: Encoding) -> Vec<u8> {
        if let Encoding::Binary = encoding {
            return self.packets.clone();
        }
        let lines: String = self.packets.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
        let checksum = BASE64_STANDARD.encode(&crc24(&self.packets).to_be_bytes()[1..]);
        format!("{BEGIN}\n\n{lines}={checksum}\n{END}\n").into()
    }
}

fn dearmor(text: &str) -> Result<Vec<u8>> {
    let mut packets = Vec::new();
    for block in text.split(BEGIN).skip(1) {
        let (inside, _) = block.split_once(END).context("it is cut short")?;
        let is_data = |line: &&str| !line.contains(':') && !line.starts_with('=');
        let data: String = inside.lines().map(str::trim).filter(is_data).collect();
        BASE64_STANDARD.decode_vec(data, &mut packets).context("its text is damaged")?;
    }
    Ok(packets)
}

fn next_packet<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let mut number =
        |bytes: usize| Some(rest.split_off(..bytes)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)));
    let header = number(1)? as u8;
    let (tag, length) = match header >> 6 {
        0b10 if header & 3 < 3 => (header >> 2 & 0xf, number(1 << (header & 3))?),
        0b11 => match number(1)? {
            short @ 0..192 => (header & 0x3f, short),
            high @ 192..224 => (header & 0x3f, ((high - 192) << 8) + number(1)? + 192),
            255 => (header & 0x3f, number(4)?),
            _ => return None,
        },
        _ => return None,
    };
    Some((tag, rest.split_off(..length)?))
}

fn fingerprint(key: &[u8]) -> Result<String> {
    let (algorithm, prefix) = match key.first() {
        Some(4) => {
            (&digest::SHA1_FOR_LEGACY_USE_ONLY, [&[0x99], &u16::try_from(key.len())?.to_be_bytes()[..]].concat())
        }
        Some(6) => (&digest::SHA256, [&[0x9b], &u32::try_from(key.len())?.to_be_bytes()[..]].concat()),
        _ => bail!("it holds a key that is neither version 4 nor version 6"),
    };
    Ok(hex::encode_upper(digest::digest(algorithm, &[&prefix, key].concat())))
}

/// Older rpm refuses armor without it.
fn crc24(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| if crc & 0x80_0000 == 0 { crc << 1 } else { (crc << 1) ^ 0x186_4cfb };
    bytes.iter().fold(0xb7_04ce, |crc, byte| (0..8).fold(crc ^ u32::from(*byte) << 16, shift))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made by gpg for this test, which also gave the fingerprint.
    const KEY: &str = include_str!("../../tests/samples/signing-key.asc");
    const FINGERPRINT: &str = "C406AB0F4B8357361F670A380600FEACD6543A6F";

    #[test]
    fn a_key_is_named_and_written_as_gpg_does() {
        let keyring = Keyring::parse(KEY.replace('\n', "\r\n").as_bytes()).unwrap();
        assert_eq!(keyring.fingerprints, [FINGERPRINT]);
        assert_eq!(keyring.encode(Encoding::Armored), KEY.as_bytes());
        assert_eq!(Keyring::parse(&keyring.encode(Encoding::Binary)).unwrap().fingerprints, [FINGERPRINT]);
    }

    #[test]
    fn a_second_key_in_the_file_is_seen() {
        assert_eq!(Keyring::parse(KEY.repeat(2).as_bytes()).unwrap().fingerprints.len(), 2);
    }

    #[test]
    fn a_web_page_or_half_a_key_is_no_key() {
        for file in ["", "<html>Sign in</html>", &KEY[..KEY.len() / 2]] {
            assert!(Keyring::parse(file.as_bytes()).is_err());
        }
    }

    #[test]
    fn a_damaged_primary_key_never_passes_for_the_real_one() {
        let packets = Keyring::parse(KEY.as_bytes()).unwrap().packets;
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let mut damaged = packets.clone();
            damaged[random.usize(1..2 + usize::from(packets[1]))] ^= random.u8(1..);
            assert!(!Keyring::parse(&damaged).is_ok_and(|keyring| keyring.fingerprints == [FINGERPRINT]));
        }
    }
}
