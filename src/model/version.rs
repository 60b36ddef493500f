//! Salt's versions, however a source spells them, and which of them a request means.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::problem::Problem;

/// The first release that the vendor's repository holds.
pub const OLDEST_MAJOR: u32 = 3006;

/// Fields are in order of weight, so the derived order is the order of release.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: Vec<u32>,
    stage: Stage,
    /// The packager's count, as in `3008.1-1`.
    revision: Option<u32>,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Candidate(u32),
    Final,
}

impl Version {
    /// Reads any source's spelling, such as `3008.0~rc1`, `1:3007.1-r0` or `3004.1+dfsg-2`.
    pub fn of_package(text: &str) -> Option<Self> {
        let without_epoch = text.split_once(':').map_or(text, |(_, rest)| rest);
        Self::read(without_epoch).map(|(version, _)| version)
    }

    /// Returns the version at the start of `text`, and what follows it.
    fn read(text: &str) -> Option<(Self, &str)> {
        let (major, mut rest) = number(text)?;
        let mut numbers = vec![major];
        while let Some((next, after)) = rest.strip_prefix('.').and_then(number) {
            numbers.push(next);
            rest = after;
        }
        let mut stage = Stage::Final;
        if let Some((count, after)) = rest.trim_start_matches(['~', '_', '-', '.']).strip_prefix("rc").and_then(number)
        {
            (stage, rest) = (Stage::Candidate(count), after);
        }
        let mut revision = None;
        if let Some((count, after)) = rest.strip_prefix('-').and_then(number) {
            (revision, rest) = (Some(count), after);
        }
        Some((Self { numbers, stage, revision }, rest))
    }

    pub fn major(&self) -> u32 {
        self.numbers[0]
    }

    pub fn is_candidate(&self) -> bool {
        self.stage != Stage::Final
    }
}

fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// As Salt itself spells it: without the packager's count.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.numbers.iter().map(u32::to_string).collect::<Vec<_>>().join("."))?;
        match self.stage {
            Stage::Candidate(count) => write!(f, "rc{count}"),
            Stage::Final => Ok(()),
        }
    }
}

/// What a version word asks for: `3008` is a series, anything longer one release.
#[derive(Clone, Debug, Hash, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Wanted(Version);

impl Wanted {
    pub fn parse(word: &str) -> Option<Self> {
        let word = word.strip_prefix('v').unwrap_or(word);
        match Version::read(word)? {
            (version, "") => Some(Self(version)),
            (version, ".x" | ".*") if version.numbers.len() == 1 => Some(Self(version)),
            _ => None,
        }
    }

    pub fn major(&self) -> u32 {
        self.0.major()
    }

    pub fn is_series(&self) -> bool {
        self.0.numbers.len() == 1 && !self.0.is_candidate()
    }

    pub fn is_candidate(&self) -> bool {
        self.0.is_candidate()
    }

    pub fn allows(&self, version: &Version) -> bool {
        if self.is_series() {
            return self.major() == version.major();
        }
        let Self(wanted) = self;
        (&wanted.numbers, wanted.stage) == (&version.numbers, version.stage)
            && wanted.revision.is_none_or(|revision| revision == version.revision.unwrap_or(0))
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        self.0.revision.map_or(Ok(()), |revision| write!(f, "-{revision}"))
    }
}

impl From<Wanted> for String {
    fn from(wanted: Wanted) -> Self {
        wanted.to_string()
    }
}

impl TryFrom<String> for Wanted {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        Self::parse(&word).ok_or_else(|| format!("{word} is no version of Salt"))
    }
}

/// One version that a source has. The derived order is the one that package managers share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer<'a> {
    epoch: u32,
    /// Without its revision, which is compared as a part of `revision`.
    version: Version,
    /// What the packager added to Salt's version, such as `+dfsg` or `p2`.
    suffix: Vec<Piece<'a>>,
    /// What follows the last dash.
    revision: Vec<Piece<'a>>,
    text: &'a str,
}

/// A run of letters or digits in a version. A tilde sorts before everything, even the end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece<'a> {
    Tilde,
    End,
    Letters(&'a str),
    Number(u64),
}

fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let same_kind = |c: char| c.is_ascii_alphanumeric() && c.is_ascii_digit() == first.is_ascii_digit();
        let length = text.find(|c| !same_kind(c)).unwrap_or(text.len());
        let (run, rest) = text.split_at(length.max(first.len_utf8()));
        match first {
            '~' => pieces.push(Piece::Tilde),
            '0'..='9' => pieces.push(Piece::Number(run.parse().unwrap_or(u64::MAX))),
            _ if first.is_ascii_alphabetic() => pieces.push(Piece::Letters(run)),
            _ => (),
        }
        text = rest;
    }
    pieces.push(Piece::End);
    pieces
}

impl<'a> Offer<'a> {
    /// `None` for what is neither a release nor a candidate, such as the nightly build `3008.2+205.g46fc3b1fb4`.
    fn parse(text: &'a str) -> Option<Self> {
        // FreeBSD puts the epoch last.
        let epoch_last = || text.rsplit_once(',').map(|(rest, epoch)| (epoch, rest));
        let (epoch, rest) = text.split_once(':').or_else(epoch_last).unwrap_or(("0", text));
        let is_revision = |(_, last): &(&str, &str)| !last.starts_with("rc");
        let (upstream, revision) = rest.rsplit_once('-').filter(is_revision).unwrap_or((rest, ""));
        let (version, suffix) = Version::read(upstream)?;
        let is_nightly = suffix.strip_prefix('+').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let suffix = pieces(suffix);
        let is_unreleased = matches!(suffix[0], Piece::Letters("a" | "alpha" | "b" | "beta" | "pre" | "dev"));
        if is_nightly || is_unreleased {
            return None;
        }
        Some(Self { epoch: epoch.parse().ok()?, version, suffix, revision: pieces(revision), text })
    }
}

/// Picks the newest of a source's `offers` that fits, and returns it as the source spells it.
///
/// That is a release, unless `candidates` allows release candidates or `wanted` names one. Pins follow the same rule.
pub fn choose(offers: &[String], wanted: Option<&Wanted>, candidates: bool) -> Result<String> {
    let mut offers: Vec<Offer> = offers.iter().filter_map(|text| Offer::parse(text)).collect();
    offers.sort();
    let known: Vec<(Version, &str)> =
        offers.iter().filter_map(|offer| Some((Version::of_package(offer.text)?, offer.text))).collect();
    let named = |version: &Version| wanted.is_none_or(|wanted| wanted.allows(version));
    let candidates = candidates || wanted.is_some_and(Wanted::is_candidate);
    if let Some((_, text)) =
        known.iter().rfind(|(version, _)| named(version) && (candidates || !version.is_candidate()))
    {
        return Ok(text.to_string());
    }

    let mut names: Vec<String> = known.iter().rev().map(|(version, _)| version.to_string()).collect();
    names.dedup();
    let asked = wanted.map_or("release of Salt".into(), |wanted| format!("Salt {wanted}"));
    let hint = match known.iter().any(|(version, _)| named(version)) {
        true => "only release candidates fit; use the type `testing`, or name one in full",
        false if names.is_empty() => {
            "check the repository's address, or choose another type, such as `tarball` or `pip`"
        }
        false => "name one of those versions, or none for the newest",
    };
    let listing = if names.is_empty() { "none at all".into() } else { names.join(", ") };
    Err(Problem::failed(format!("the source has no {asked}; it has {listing}")).hint(hint).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(word: &str, candidates: bool) -> Result<String> {
        let offers = ["3006.9", "3006.10", "3008.1", "3008.1-1", "3009.0~rc1", "3008.0~rc2", "junk"].map(String::from);
        choose(&offers, Wanted::parse(word).as_ref(), candidates)
    }

    #[test]
    fn the_newest_fit_is_chosen_by_number() {
        assert_eq!(chosen("3006", false).unwrap(), "3006.10");
        assert_eq!(chosen("v3006.9", false).unwrap(), "3006.9");
        assert_eq!(chosen("3008.1", false).unwrap(), "3008.1-1");
        assert_eq!(chosen("3008.1-0", false).unwrap(), "3008.1");
    }

    #[test]
    fn a_release_candidate_is_chosen_only_when_allowed_or_named() {
        assert_eq!(chosen("", false).unwrap(), "3008.1-1");
        assert_eq!(chosen("", true).unwrap(), "3009.0~rc1");
        assert_eq!(chosen("3008.0rc2", false).unwrap(), "3008.0~rc2");
        assert!(chosen("3009", false).is_err());
    }

    #[test]
    fn a_nightly_build_is_never_chosen() {
        let offers = ["3008.2", "3008.2+205.g46fc3b1fb4", "3008.3+0na.1a2b3c4-0", "3009.0_pre1", "3009.0b1"];
        for (word, candidates) in [("", false), ("", true), ("3008", false), ("3008.2", false)] {
            assert_eq!(choose(&offers.map(String::from), Wanted::parse(word).as_ref(), candidates).unwrap(), "3008.2");
        }
    }

    #[test]
    fn builds_of_one_release_are_ordered_as_their_package_manager_orders_them() {
        for (older, newer) in [
            ("3007.1-r9", "3007.1-r10"),
            ("3006.0-150500.4.9.2", "3006.0-150500.4.55.1"),
            ("3007.1-9.fc44", "3007.1-10.fc44"),
            ("3004.1+dfsg-2~bpo11+1", "3004.1+dfsg-2"),
            ("3004.1+dfsg-2", "3004.1+dfsg-2+deb11u1"),
            ("3007.1-r3", "3007.1_p1"),
            ("3008.2p9", "3008.2p10"),
            ("3006.9_9,1", "3006.9_10,1"),
            ("3007.1", "3006.9,1"),
            ("3007.1-1", "1:3006.9-1"),
        ] {
            for offers in [[older, newer], [newer, older]] {
                assert_eq!(choose(&offers.map(String::from), None, false).unwrap(), newer);
            }
        }
    }

    #[test]
    fn any_offer_is_read_without_a_panic_and_the_choice_does_not_depend_on_the_order() {
        let mut random = fastrand::Rng::with_seed(2);
        let parts = ["3008", "1", "10", ".", "rc", "~", "-", "+", ":", ",", "r", "_", "é", "99999999999999999999"];
        for _ in 0..3000 {
            let mut offer =
                || (0..random.usize(..5)).fold("3008".to_string(), |text, _| text + random.choice(parts).unwrap());
            let mut offers = vec![offer(), offer(), offer()];
            let first = choose(&offers, None, true).ok();
            random.shuffle(&mut offers);
            assert_eq!(choose(&offers, None, true).ok(), first, "{offers:?}");
        }
    }

    #[test]
    fn a_missing_version_lists_what_there_is() {
        assert_eq!(
            chosen("3006.1", false).unwrap_err().to_string(),
            "the source has no Salt 3006.1; it has 3009.0rc1, 3008.1, 3008.0rc2, 3006.10, 3006.9"
        );
    }

    #[test]
    fn any_version_word_survives_being_written_and_read() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["3008", "0", "12", ".", ".", "rc", "~", "-", "v", "x", "99999999999", "é"];
        let mut accepted = 0;
        for _ in 0..20_000 {
            let word: String = (0..random.usize(..7)).map(|_| random.choice(pieces).unwrap()).collect();
            if let Some(wanted) = Wanted::parse(&word) {
                accepted += 1;
                assert_eq!(Wanted::parse(&wanted.to_string()).as_ref(), Some(&wanted), "{word}");
                assert!(wanted.allows(&Version::of_package(&wanted.to_string()).unwrap()), "{word}");
            }
        }
        assert!(accepted > 500);
    }
}
