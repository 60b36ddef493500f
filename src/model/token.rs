//! A join token as its holder has it, and the proof that a minion makes from it.
//!
//! Its text is `mb1.NAME.BODY`, where 1 is the format. The body is URL-safe base64 of the secret, the master's
//! fingerprint, the expiry, some lines of text (the pattern for ids, each address, and each setting as `NAME VALUE`) and a
//! checksum of it all.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use ring::{digest, hmac};

use crate::base::problem::refusal;
use crate::base::secret::Secret;

pub const FORMAT: u32 = 1;

/// The drop-in that holds a minion's proof, within Salt's configuration folder.
pub const PROOF_FILE: &str = "minion.d/99-join-proof.conf";

/// The most characters that a token may have.
pub const LONGEST: usize = 2048;

const CHECKSUM_BYTES: usize = 4;

/// The settings in which a minion must agree with its master, with Salt's defaults. From 3008.7 on, a master turns away
/// any other algorithm than its own, and one that is not RSA's needs its own type of key.
pub const SHARED_SETTINGS: [(&str, &str); 4] = [
    ("encryption_algorithm", "OAEP-SHA1"),
    ("key_type", "rsa"),
    ("signing_algorithm", "PKCS1v15-SHA1"),
    ("transport", "zeromq"),
];

#[derive(Clone, PartialEq, Hash)]
pub struct Token {
    /// Eight hex digits, which are no secret.
    pub name: String,
    pub secret: Secret<[u8; 16]>,
    /// The SHA-256 that a minion's `master_finger` takes.
    pub master_finger: [u8; 32],
    pub expires: Timestamp,
    /// A glob. The master has its own copy, and this one only lets a minion see a mistake early.
    pub ids: Option<String>,
    pub masters: Vec<String>,
    /// Those of `SHARED_SETTINGS` that the master has changed.
    pub settings: BTreeMap<String, String>,
}

impl Token {
    pub fn text(&self) -> String {
        let mut lines = format!("{}\n{}", self.ids.as_deref().unwrap_or_default(), self.masters.join("\n"));
        // No address holds a space, so a release that does not know one of these lines refuses the token.
        lines.extend(self.settings.iter().map(|(name, value)| format!("\n{name} {value}")));
        let expires = self.expires.as_second().to_be_bytes();
        let mut body = [&self.secret.expose()[..], &self.master_finger, &expires, lines.as_bytes()].concat();
        body.extend(checksum(&self.name, &body));
        format!("mb{FORMAT}.{}.{}", self.name, BASE64_URL_SAFE_NO_PAD.encode(body))
    }

    /// No message repeats the text, which may be a real token with one wrong character.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let format = text.strip_prefix("mb").and_then(|rest| rest.split_once('.')?.0.parse::<u32>().ok());
        if let Some(format) = format.filter(|format| *format > FORMAT) {
            let message = format!("the token has format {format}, from a later minion-bootstrap");
            return Err(refusal(message, "use the release that made it, or a later one"));
        }
        Self::decode(text).ok_or_else(|| {
            let fault = if format.is_some() { "the token is mistyped or cut short" } else { "that is not a token" };
            refusal(fault, "copy the whole word that `minion-bootstrap token create` prints on the master")
        })
    }

    fn decode(text: &str) -> Option<Self> {
        let (name, body) = text.strip_prefix(&format!("mb{FORMAT}."))?.split_once('.')?;
        if !is_name(name) || text.len() > LONGEST {
            return None;
        }
        let body = BASE64_URL_SAFE_NO_PAD.decode(body).ok()?;
        let (body, sum) = body.split_last_chunk::<CHECKSUM_BYTES>()?;
        if *sum != checksum(name, body) {
            return None;
        }
        let (secret, rest) = body.split_first_chunk()?;
        let (master_finger, rest) = rest.split_first_chunk()?;
        let (expires, lines) = rest.split_first_chunk()?;
        let (ids, masters) = str::from_utf8(lines).ok()?.split_once('\n')?;
        let as_setting = |line: &str| {
            let (name, value) = line.split_once(' ')?;
            SHARED_SETTINGS.iter().any(|(known, _)| *known == name).then(|| (name.into(), value.into()))
        };
        Some(Self {
            name: name.into(),
            secret: Secret::new(*secret),
            master_finger: *master_finger,
            expires: Timestamp::from_second(i64::from_be_bytes(*expires)).ok()?,
            ids: (!ids.is_empty()).then(|| ids.into()),
            masters: masters.split('\n').filter(|line| as_setting(line).is_none()).map(String::from).collect(),
            settings: masters.split('\n').filter_map(as_setting).collect(),
        })
    }

    pub fn is_for(&self, id: &str) -> bool {
        self.ids.as_deref().is_none_or(|ids| glob::Pattern::new(ids).is_ok_and(|pattern| pattern.matches(id)))
    }

    /// What the minion sends in place of the secret. It is worthless with any other id or key.
    pub fn proof(&self, id: &str, public_key: &str) -> String {
        // The minion sends its key with plain line ends, and with none after the last line.
        let key = public_key.trim().lines().collect::<Vec<_>>().join("\n");
        let mut mac = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, self.secret.expose()));
        for field in [&FORMAT.to_string(), &self.name, id, &key] {
            mac.update(&(field.len() as u32).to_be_bytes());
            mac.update(field.as_bytes());
        }
        format!("minion-bootstrap-proof-{FORMAT}:{}:{}", self.name, hex::encode(mac.sign()))
    }
}

/// Salt's commands take an id with one of these for a pattern or a list, so that `salt-key -d` would delete others.
pub const SIGNS_OF_PATTERNS: [char; 4] = ['*', '?', '[', ','];

pub fn is_name(word: &str) -> bool {
    word.len() == 8 && word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn checksum(name: &str, body: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let sum = digest::digest(&digest::SHA256, &[name.as_bytes(), body].concat());
    std::array::from_fn(|at| sum.as_ref()[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../tests/samples/token-1.txt");

    #[test]
    fn a_format_1_token_opens_whole() {
        let token = Token::parse(SAMPLE).unwrap();
        assert_eq!((token.name.as_str(), token.ids.as_deref()), ("0a1b2c3d", Some("web*")));
        assert_eq!(token.masters, ["salt.example.com", "[2001:db8::1]:4507"]);
        assert_eq!(token.expires.to_string(), "2100-01-01T00:00:00Z");
        assert_eq!((*token.secret.expose(), token.master_finger), (std::array::from_fn(|at| at as u8), [0xab; 32]));
        assert_eq!(token.text(), SAMPLE.trim());
    }

    #[test]
    fn any_token_survives_being_written_and_read() {
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..500 {
            let mut word = || (0..random.usize(1..30)).map(|_| random.char('!'..'\u{3000}')).collect::<String>();
            let (ids, masters) = (word(), [word(), word(), word()]);
            let token = Token {
                name: format!("{:08x}", random.u32(..)),
                secret: Secret::new(std::array::from_fn(|_| random.u8(..))),
                master_finger: std::array::from_fn(|_| random.u8(..)),
                expires: Timestamp::from_second(random.i64(0..1 << 36)).unwrap(),
                ids: random.bool().then_some(ids),
                masters: masters[..random.usize(1..=3)].into(),
                settings: SHARED_SETTINGS
                    .iter()
                    .filter(|_| random.bool())
                    .map(|(name, _)| (name.to_string(), "other".into()))
                    .collect(),
            };
            let text = token.text();
            assert_eq!(crate::base::shell::quote(&text), text);
            assert!(Token::parse(&format!(" {text}\r\n")).unwrap() == token, "{text}");
        }
    }

    #[test]
    fn any_wrong_missing_or_swapped_character_is_noticed() {
        let sample = SAMPLE.trim();
        for at in 0..sample.len() {
            let (before, here, after) = (&sample[..at], &sample[at..=at], &sample[at + 1..]);
            let (next, rest) = after.split_at(after.len().min(1));
            let wrong = ["", "0", "a", "Z", "-", ".", "é"].map(|other| format!("{before}{other}{after}"));
            for text in wrong.into_iter().chain([before.into(), format!("{before}{next}{here}{rest}")]) {
                assert!(text == sample || Token::parse(&text).is_err(), "{text}");
            }
        }
        assert!(Token::parse("mb2.anything").err().unwrap().to_string().contains("from a later"));
    }

    #[test]
    fn a_proof_is_the_hmac_of_its_fields_with_their_lengths() {
        let token = Token::parse(SAMPLE).unwrap();
        // From Python's hmac module.
        let expected =
            "minion-bootstrap-proof-1:0a1b2c3d:05a3d9b5e0dfce55b16f874339ee4489473b5fa3541b9a9f28abb76751e93576";
        assert_eq!(token.proof("web1", "A\r\nB\n"), expected);
        assert_ne!(token.proof("web1A", "\nB"), token.proof("web1", "AB"));
    }

    #[test]
    fn ids_are_matched_whole_and_by_case() {
        let token = Token::parse(SAMPLE).unwrap();
        assert_eq!(["web", "web1.example.com", "Web1", "aweb"].map(|id| token.is_for(id)), [true, true, false, false]);
    }
}
