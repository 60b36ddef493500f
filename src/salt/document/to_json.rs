//! Turns a YAML map into JSON text as it is parsed, with no tree in between.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::ops::Range;

use super::events::{Event, Kind, Parser};
use super::loader::{Fault, Loader};
use super::scalar;
use super::value::Value;
use crate::base::text::LIMIT;
use crate::salt::{json, yaml};

const MAX_ANCHORS: usize = 100_000;
/// How many values all the aliases of a file may stand for.
const MAX_EXPANSION: usize = 1_000_000;

/// What becomes of a value with no quotes that YAML would change, such as `010`, `1.10` or `no`.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// It is what Salt's loader makes of it.
    AsSalt,
    /// For a key at the top, whose reader knows what type it wants, it is text. Within a map it is a fault.
    Kept,
}

pub struct Converted {
    /// Empty for a text of comments alone. Every key is text.
    pub json: String,
    /// For each key at the top, where its entry begins in `json`, and its line in the YAML.
    pub lines: Vec<(usize, usize)>,
}

pub fn convert(text: &str, spelling: Spelling) -> Result<Converted, Fault> {
    let mut converter = Converter {
        parser: Parser::new(text),
        spelling,
        out: Vec::new(),
        lines: Vec::new(),
        anchors: HashMap::new(),
        size: text.len(),
        expansion: 0,
    };
    if converter.next_part()?.is_some() {
        let root = converter.parser.next()?;
        if !matches!(root.kind, Kind::MapStart) {
            return Err(Fault::new(root.line, "it is not a map of `key: value` lines"));
        }
        converter.node(root, Place { depth: 0, is_in_inner_map: false })?;
        converter.parser.next()?;
        if let Some(second) = converter.next_part()? {
            return Err(Fault::new(second.line, "a second document begins"));
        }
    }
    let json = String::from_utf8(converter.out).expect("only whole texts are written");
    Ok(Converted { json, lines: converter.lines })
}

/// A small file of Salt's as a tree. The error is for a message.
pub fn settings(text: &str) -> Result<serde_json::Map<String, serde_json::Value>, String> {
    let converted = convert(text, Spelling::AsSalt).map_err(|fault| format!("line {}: {}", fault.line, fault.cause))?;
    let json = if converted.json.is_empty() { "{}" } else { &converted.json };
    serde_json::from_str(json).map_err(|error| error.to_string())
}

struct Converter<'a> {
    parser: Parser<'a>,
    spelling: Spelling,
    out: Vec<u8>,
    lines: Vec<(usize, usize)>,
    anchors: HashMap<String, (Range<usize>, Measure)>,
    /// The bytes of the text, and those that its aliases have stood for so far.
    size: usize,
    expansion: usize,
}

#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    is_in_inner_map: bool,
}

/// What an alias has to know of the node that it repeats.
#[derive(Clone, Copy, Default)]
struct Measure {
    values: usize,
    levels: usize,
    /// It holds a value that is text only because of where it stands.
    has_doubt: bool,
}

impl Measure {
    const EMPTY_COLLECTION: Self = Self { values: 1, levels: 1, has_doubt: false };

    fn add(&mut self, part: Self) {
        self.values += part.values;
        self.levels = self.levels.max(part.levels + 1);
        self.has_doubt |= part.has_doubt;
    }
}

impl Converter<'_> {
    /// `None` at the end of what is being read.
    fn next_part(&mut self) -> Result<Option<Event>, Fault> {
        Ok(Some(self.parser.next()?).filter(|event| !matches!(event.kind, Kind::End)))
    }

    fn node(&mut self, event: Event, place: Place) -> Result<Measure, Fault> {
        let Event { kind, anchor, tag, line, .. } = event;
        let (start, tag) = (self.out.len(), tag.as_deref().map(scalar::tag_name));
        let measure = match (kind, tag) {
            (Kind::Alias(name), _) => {
                let (range, measure) = self.alias(&name, line, place)?;
                self.out.extend_from_within(range);
                measure
            }
            (Kind::Scalar { text, implicit: true, .. }, None) => self.bare_scalar(&text, line, place)?,
            (Kind::Scalar { text, .. }, None | Some("str")) => self.text(&text),
            (Kind::ListStart | Kind::MapStart, _) if place.depth > yaml::MAX_DEPTH => return Err(too_deep(line)),
            (Kind::ListStart, None | Some("seq")) => self.list(place)?,
            (Kind::MapStart, None | Some("map")) => self.map(place)?,
            _ => return Err(Fault::new(line, "a value begins with `!`, which makes it a tag")),
        };
        self.anchors.extend(anchor.map(|anchor| (anchor, (start..self.out.len(), measure))));
        if self.anchors.len() > MAX_ANCHORS {
            return Err(Fault::new(line, format!("it passes the limit of {MAX_ANCHORS} anchors")));
        }
        Ok(measure)
    }

    fn alias(&mut self, name: &str, line: usize, place: Place) -> Result<(Range<usize>, Measure), Fault> {
        let unknown = "a value begins with `*`, which makes it an alias, but no anchor before it has its name";
        let (range, measure) = self.anchors.get(name).cloned().ok_or_else(|| Fault::new(line, unknown))?;
        self.size += range.len();
        self.expansion += measure.values;
        if self.size as u64 > LIMIT || self.expansion > MAX_EXPANSION {
            let cause = format!("aliases expand past the limit of 16 MiB, or of {MAX_EXPANSION} values");
            return Err(Fault::new(line, cause));
        }
        if place.depth + measure.levels > yaml::MAX_DEPTH + 1 {
            return Err(too_deep(line));
        }
        if measure.has_doubt && place.is_in_inner_map {
            return Err(Fault::new(line, "an alias stands for a value that may or may not be text, and has no quotes"));
        }
        Ok((range, measure))
    }

    fn text(&mut self, text: &str) -> Measure {
        serde_json::to_writer(&mut self.out, text).expect("memory can be written");
        Measure { values: 1, ..Measure::default() }
    }

    fn bare_scalar(&mut self, text: &str, line: usize, place: Place) -> Result<Measure, Fault> {
        self.check_edges(text, line)?;
        let tag = scalar::implied_tag(text);
        let json = match (tag, self.spelling) {
            ("str" | "timestamp" | "merge" | "value", _) => return Ok(self.text(text)),
            ("null", _) => Some("null".into()),
            ("bool", _) if ["true", "false"].contains(&text) => Some(text.into()),
            ("int" | "float", _) if is_usual_number(text) => Some(text.into()),
            (_, Spelling::AsSalt) => as_salt_reads(tag, text),
            (_, Spelling::Kept) if !place.is_in_inner_map => None,
            ("bool", _) if ["True", "TRUE", "False", "FALSE"].contains(&text) => Some(text.to_lowercase()),
            // Neither message quotes the value, which may be a password.
            ("bool", _) => return Err(Fault::new(line, "yes, no, on or off with no quotes may be a word or a switch")),
            _ => {
                return Err(Fault::new(line, "a value with no quotes would become a number that is spelled otherwise"));
            }
        };
        let Some(json) = json else {
            return Ok(Measure { has_doubt: self.spelling == Spelling::Kept, ..self.text(text) });
        };
        self.out.extend(json.as_bytes());
        Ok(Measure { values: 1, ..Measure::default() })
    }

    /// Pasted text brings signs that look like quotes or spaces, and that YAML takes for part of the value.
    fn check_edges(&self, text: &str, line: usize) -> Result<(), Fault> {
        let is_blank = |c: char| c.is_whitespace() || "\u{200b}\u{feff}".contains(c);
        match self.spelling {
            Spelling::Kept if text.starts_with(['“', '”', '‘', '’', '„']) => {
                Err(Fault::new(line, "it has curly quotes, which YAML does not take for quotes"))
            }
            Spelling::Kept if text.starts_with(is_blank) || text.ends_with(is_blank) || text.contains(":\u{a0}") => {
                Err(Fault::new(line, "it has a non-breaking or invisible space, which YAML does not take for a space"))
            }
            _ => Ok(()),
        }
    }

    fn list(&mut self, place: Place) -> Result<Measure, Fault> {
        let mut measure = Measure::EMPTY_COLLECTION;
        self.out.push(b'[');
        while let Some(event) = self.next_part()? {
            self.out.extend((measure.values > 1).then_some(b','));
            measure.add(self.node(event, Place { depth: place.depth + 1, ..place })?);
        }
        self.out.push(b']');
        Ok(measure)
    }

    fn map(&mut self, place: Place) -> Result<Measure, Fault> {
        let inside = Place { depth: place.depth + 1, is_in_inner_map: place.depth > 0 };
        let (mut measure, mut keys, mut merges) = (Measure::EMPTY_COLLECTION, HashSet::new(), Vec::new());
        self.out.push(b'{');
        while let Some(Event { kind, line, .. }) = self.next_part()? {
            let Kind::Scalar { text: key, plain, .. } = kind else {
                return Err(Fault::new(line, "a key is not text, as in a template's `{{ }}` left unfilled"));
            };
            if plain && key == "<<" {
                merges.extend(self.maps_to_merge(line, place)?.into_iter().map(|map| (line, map)));
                continue;
            }
            self.check_edges(if plain { &key } else { "" }, line)?;
            if !self.begin_entry(&key, line, place, &mut keys) {
                return Err(Fault::new(line, format!("the key {key:?} is a duplicate")));
            }
            let value = self.parser.next()?;
            measure.add(self.node(value, inside)?);
        }
        // The map's own keys win, and then those of the earlier merge.
        for (line, (range, merged)) in merges {
            let source = String::from_utf8_lossy(&self.out[range]).into_owned();
            let copied = json::each_entry(&source, |key, value| {
                if self.begin_entry(&key, line, place, &mut keys) {
                    self.out.extend(value.as_bytes());
                }
                Ok(())
            });
            copied.map_err(|_| bad_merge(line))?;
            measure.add(Measure { levels: merged.levels - 1, ..merged });
        }
        self.out.push(b'}');
        Ok(measure)
    }

    /// Writes the key, unless the map has it already. `keys` holds hashes, since there may be a million.
    fn begin_entry(&mut self, key: &str, line: usize, place: Place, keys: &mut HashSet<u64>) -> bool {
        let is_new = keys.insert(keys.hasher().hash_one(key));
        if is_new {
            self.out.extend((keys.len() > 1).then_some(b','));
            self.lines.extend((place.depth == 0).then_some((self.out.len(), line)));
            self.text(key);
            self.out.push(b':');
        }
        is_new
    }

    fn maps_to_merge(&mut self, line: usize, place: Place) -> Result<Vec<(Range<usize>, Measure)>, Fault> {
        let first = self.parser.next()?;
        let is_list = matches!(first.kind, Kind::ListStart);
        let (mut next, mut maps) = (if is_list { self.next_part()? } else { Some(first) }, Vec::new());
        while let Some(event) = next {
            let Kind::Alias(name) = event.kind else { return Err(bad_merge(line)) };
            maps.push(self.alias(&name, line, place)?);
            next = if is_list { self.next_part()? } else { None };
        }
        Ok(maps)
    }
}

/// Whether the number, written out again, would be spelled the same.
fn is_usual_number(text: &str) -> bool {
    let is_64_bits = |number: i128| i64::try_from(number).is_ok() || u64::try_from(number).is_ok();
    match (text.parse::<i128>(), text.parse::<f64>()) {
        (Ok(number), _) => is_64_bits(number) && number.to_string() == text,
        (_, Ok(number)) => text.contains('.') && (number.to_string() == text || yaml::float(number) == text),
        _ => false,
    }
}

/// `None` for what JSON has no form for.
fn as_salt_reads(tag: &str, text: &str) -> Option<String> {
    match scalar::build(tag, &text.into(), Loader::Salt, 0).ok()? {
        Value::Bool(truth) => Some(truth.to_string()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) if number.is_finite() => Some(yaml::float(number)),
        _ => None,
    }
}

fn too_deep(line: usize) -> Fault {
    Fault::new(line, format!("it is nested deeper than the limit of {} levels", yaml::MAX_DEPTH))
}

fn bad_merge(line: usize) -> Fault {
    Fault::new(line, "`<<` takes the alias of a map, or a list of such aliases")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::salt::yaml::tests::{any_text, any_value};

    fn read(text: &str, spelling: Spelling) -> Result<Value, String> {
        let converted = convert(text, spelling).map_err(|fault| format!("{}: {}", fault.line, fault.cause))?;
        Ok(serde_json::from_str(&converted.json).unwrap())
    }

    #[test]
    fn whatever_we_write_is_read_back_the_same() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..700 {
            let given = json!({any_text(&mut random): any_value(&mut random, 0), "last": any_value(&mut random, 0)});
            let yaml = yaml::from_value(&given);
            for spelling in [Spelling::AsSalt, Spelling::Kept] {
                assert_eq!(read(&yaml, spelling).as_ref(), Ok(&given), "{yaml}");
            }
        }
    }

    #[test]
    fn a_bare_value_keeps_its_spelling_or_is_refused() {
        let mut random = fastrand::Rng::with_seed(16);
        let pieces = ["0", "1", "9", "10", ".", "_", ":", "-", "+", "e", "x", "no", "On", "99999999999"];
        let (mut kept, mut refused) = (0, 0);
        for _ in 0..5000 {
            let word: String = (0..random.usize(1..5)).map(|_| random.choice(pieces).unwrap()).collect();
            let Ok(top) = convert(&format!("a: {word}"), Spelling::Kept) else { continue };
            assert_eq!(top.json.replace('"', ""), format!("{{a:{word}}}"));
            match convert(&format!("a:\n  b: {word}"), Spelling::Kept) {
                Ok(inner) => {
                    assert_eq!(inner.json.replace('"', ""), format!("{{a:{{b:{word}}}}}"));
                    assert!(serde_json::from_str::<Value>(&inner.json).is_ok(), "{word}");
                    kept += 1;
                }
                Err(_) => refused += 1,
            }
        }
        assert!(kept > 1000 && refused > 300, "{kept} {refused}");
    }

    #[test]
    fn as_salt_a_value_is_what_its_loader_makes_of_it() {
        let read = read("a: [off, 010, 1.10, 12:30, 2026-01-02, .inf]", Spelling::AsSalt);
        assert_eq!(read, Ok(json!({"a": [false, 10, 1.1, 750, "2026-01-02", ".inf"]})));
    }

    #[test]
    fn aliases_and_merges_are_filled_in() {
        let text = "a: &a {x: 1, y: 2}\nb: &b {y: 3, z: [*a]}\nc: {x: 0, <<: [*a, *b]}\n";
        assert_eq!(read(text, Spelling::Kept).unwrap()["c"], json!({"x": 0, "y": 2, "z": [{"x": 1, "y": 2}]}));
        for (text, cause) in [
            ("a: &a [*a]", "1: a value begins with `*`"),
            ("a: &a 1\nb: {<<: *a}", "2: `<<` takes"),
            ("a: &a no\nb: {c: *a}", "2: an alias stands for a value that may or may not be text"),
        ] {
            assert!(read(text, Spelling::Kept).unwrap_err().starts_with(cause), "{text}");
        }
    }

    #[test]
    fn the_depth_limit_is_that_of_json_and_counts_what_aliases_bring() {
        let nested = |levels, core: &str| format!("{}{core}{}", "[".repeat(levels), "]".repeat(levels));
        let fits = |text: String| convert(&text, Spelling::Kept).is_ok();
        assert!(fits(format!("a: {}", nested(128, ""))) && !fits(format!("a: {}", nested(129, ""))));
        let through_alias = |levels| format!("a: &a {}\nb: {}", nested(100, ""), nested(levels, "*a"));
        assert!(fits(through_alias(28)) && !fits(through_alias(29)));
    }

    #[test]
    fn any_damaged_text_gives_a_fault_or_valid_json() {
        let mut random = fastrand::Rng::with_seed(17);
        let pieces =
            ["a: ", "b: ", "\n", "\n  ", "- ", "&x ", "*x ", "<<: ", "{", "}", "[", "]", ", ", "1", "\"é\"", "? "];
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
            if let Ok(Converted { json, .. }) = convert(&text, Spelling::Kept) {
                assert!(json.is_empty() || yaml::from_json(&json, None).is_ok(), "{text}");
            }
        }
    }
}
