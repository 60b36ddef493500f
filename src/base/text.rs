//! Reads the text that people hand us, however their editor saved it.

use std::io::{self, ErrorKind, Read};

use anyhow::Result;

use super::problem::refusal;

/// The most that we read of any one input.
pub const LIMIT: u64 = 16 * 1024 * 1024;

/// Reads UTF-8, or UTF-16 with a byte-order mark. The flag says that some bytes were neither.
/// Every line ends in LF, as it does when Python reads the file for Salt.
pub fn decode(bytes: &[u8]) -> (String, bool) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }, malformed)
}

pub fn decode_input(bytes: &[u8], name: &str) -> Result<String> {
    match decode(bytes) {
        (text, false) if !text.contains('\0') => Ok(text),
        _ => Err(refusal(format!("{name} is neither UTF-8, nor UTF-16 with a byte-order mark"), "save it as UTF-8")),
    }
}

pub fn read_at_most(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let (mut bytes, mut reader) = (Vec::new(), reader.take(limit));
    reader.read_to_end(&mut bytes)?;
    let has_more = reader.limit() == 0 && reader.into_inner().read(&mut [0])? > 0;
    if has_more { Err(too_large(limit)) } else { Ok(bytes) }
}

pub fn too_large(limit: u64) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than the limit of {} MiB", limit >> 20))
}

/// `name` is what messages call the input.
pub fn read_limited(reader: impl Read, name: &str) -> Result<Vec<u8>> {
    read_at_most(reader, LIMIT).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => {
            refusal(format!("{name} is larger than the limit of 16 MiB"), "move bulky data to pillar or to states")
        }
        _ => unreadable(name, &error),
    })
}

pub fn unreadable(name: &str, error: &impl std::fmt::Display) -> anyhow::Error {
    refusal(format!("could not read {name}: {error}"), "check the path, and that this user may read it")
}

/// Text that stays on its line, and can neither move a terminal's cursor nor reverse what follows it.
pub fn escaped(text: &str) -> String {
    let is_layout = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if (c.is_control() && c != '\t') || is_layout(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// The one of `names` that `given` is most like.
pub fn nearest<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given[..given.floor_char_boundary(100)].to_lowercase();
    let likeness =
        |name: &str| strsim::jaro_winkler(&given, name) + strsim::normalized_damerau_levenshtein(&given, name);
    names.into_iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}

/// `a`, `a and b`, `a, b and c`.
pub fn listing(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
