//! Turns JSON into YAML that Salt's loader reads back unchanged.
//!
//! Salt reads YAML 1.1, in the locale's encoding, so the output is ASCII and quotes all that is not plainly a word.
//! It is written as the JSON is parsed, with no tree in between.

use std::collections::HashSet;
use std::fmt::{self, Write};
use std::hash::BuildHasher;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

pub const MAX_DEPTH: usize = 128;

/// Deeper collections are written on one line, or indentation could outgrow the data many times over.
const BLOCK_DEPTH: usize = 6;

/// YAML needs a `?` before a key of more than 1,024 characters.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// With `under`, the document is a map of that one key.
pub fn from_json(json: &str, under: Option<&str>) -> serde_json::Result<String> {
    let mut out = under.map_or_else(String::new, |key| format!("{key}:"));
    let mut parser = serde_json::Deserializer::from_str(json);
    parser.disable_recursion_limit();
    let indent = usize::from(under.is_some());
    Node { out: &mut out, depth: 0, indent, before: "", same_line: under.is_none() }.deserialize(&mut parser)?;
    parser.end()?;
    if under.is_none() {
        out.remove(0);
    }
    Ok(out + "\n")
}

pub fn from_value(value: &serde_json::Value) -> String {
    from_json(&value.to_string(), None).expect("our own settings are shallow, and have no duplicate keys")
}

struct Node<'a> {
    out: &'a mut String,
    depth: usize,
    indent: usize,
    /// Written only if there turns out to be a node, such as the dash of a list's item.
    before: &'a str,
    /// Whether a first entry may stay on the current line, as it may after a dash.
    same_line: bool,
}

impl Node<'_> {
    fn scalar<E>(self, text: impl fmt::Display) -> Result<(), E> {
        let _ = write!(self.out, " {text}");
        Ok(())
    }

    fn child<'a>(&'a mut self, before: &'a str, same_line: bool) -> Node<'a> {
        Node { out: self.out, depth: self.depth + 1, indent: self.indent + 1, before, same_line }
    }

    fn is_block(&self) -> bool {
        self.depth < BLOCK_DEPTH
    }

    fn new_line(&self) -> String {
        format!("\n{}", "  ".repeat(self.indent))
    }

    /// What comes before a collection's first entry, and before each later one.
    fn separators<E: Error>(&self, opening: &str) -> Result<(String, String), E> {
        match (self.is_block(), self.same_line) {
            _ if self.depth == MAX_DEPTH => {
                Err(E::custom(format!("nested deeper than the limit of {MAX_DEPTH} levels")))
            }
            (true, true) => Ok((" ".into(), self.new_line())),
            (true, false) => Ok((self.new_line(), self.new_line())),
            (false, _) => Ok((format!(" {opening}"), ", ".into())),
        }
    }

    fn close<E>(self, empty: bool, brackets: &str) -> Result<(), E> {
        if empty {
            return self.scalar(brackets);
        }
        if !self.is_block() {
            self.out.push_str(&brackets[1..]);
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        self.out.push_str(self.before);
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar("null")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.scalar(float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.out.push(' ');
        push_string(self.out, value);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let (first, later) = self.separators("[")?;
        let dash = if self.is_block() { "-" } else { "" };
        let (first, later) = (first + dash, later + dash);
        let mut empty = true;
        while items.next_element_seed(self.child(if empty { &first } else { &later }, true))?.is_some() {
            empty = false;
        }
        self.close(empty, "[]")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let (first, later) = self.separators("{")?;
        // As hashes, since there may be a million keys.
        let mut seen = HashSet::<u64>::new();
        while let Some(key) = entries.next_key::<String>()? {
            // Salt's package scripts take the first `user:` line, however indented, for the daemon's user.
            let mut written = if key == "user" && self.indent > 0 { r#""user""#.into() } else { string(&key) };
            if written.len() > LONGEST_SIMPLE_KEY {
                written = format!("? {written}{}", if self.is_block() { &later } else { " " });
            }
            let before = format!("{}{written}:", if seen.is_empty() { &first } else { &later });
            if !seen.insert(seen.hasher().hash_one(&key)) {
                return Err(A::Error::custom(format!("duplicate key {key:?}")));
            }
            entries.next_value_seed(self.child(&before, false))?;
        }
        self.close(seen.is_empty(), "{}")
    }
}

/// YAML 1.1 wants a point, and a sign on the exponent.
pub fn float(value: f64) -> String {
    let shortest = format!("{value:?}");
    let Some((digits, exponent)) = shortest.split_once('e') else { return shortest };
    let point = if digits.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with('-') { "" } else { "+" };
    format!("{digits}{point}e{sign}{exponent}")
}

fn string(text: &str) -> String {
    let mut out = String::new();
    push_string(&mut out, text);
    out
}

fn push_string(out: &mut String, text: &str) {
    let special = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "_/".contains(c))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_/.-".contains(c))
        && !special.iter().any(|word| word.eq_ignore_ascii_case(text));
    if plain { out.push_str(text) } else { push_quoted(out, text) }
}

fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            '\n' => write!(out, "\\n"),
            ' '..='~' => write!(out, "{c}"),
            '\0'..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
            _ => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out.push('"');
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_configuration_reads_as_a_person_would_write_it() {
        let given =
            json!({"user": "salt", "master": ["a.example.com", "::1"], "x": [{"user": "bob", "b": []}, [1, {}]]});
        let expected = "user: salt\nmaster:\n  - a.example.com\n  - \"::1\"\nx:\n  - \"user\": bob\n    b: []\n  - - 1\n    - {}\n";
        assert_eq!(from_value(&given), expected);
        assert_eq!(from_json("{}", None).unwrap(), "{}\n");
        assert_eq!(from_json(r#"{"a":1}"#, Some("grains")).unwrap(), "grains:\n  a: 1\n");
    }

    #[test]
    fn what_yaml_1_1_would_misread_is_spelled_out() {
        for text in ["yes", "Off", "n", "0755", "1:30", "1_000", "2026-12-25", "<<", "=", "~", ".inf", ""] {
            assert_eq!(string(text), format!("\"{text}\""));
        }
        assert_eq!(string("Bogotá 🧂\t"), r#""Bogot\u00e1 \U0001f9c2\u0009""#);
        assert_eq!([1e21, 1e-7, 1.5e300, 1.0].map(float), ["1.0e+21", "1.0e-7", "1.5e+300", "1.0"]);
    }

    #[test]
    fn the_depth_limit_is_exact() {
        let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
        assert!(from_json(&nested(MAX_DEPTH), None).is_ok());
        assert!(from_json(&nested(MAX_DEPTH + 1), None).unwrap_err().to_string().contains("limit of 128"));
    }

    pub fn any_text(random: &mut fastrand::Rng) -> String {
        let pieces =
            ["a", "no", "user", "1", ".", "-", " ", ": ", "#", "\n", "\"", "\\", ",", "]", "é", "\u{85}", "🧂", "\0"];
        let length = if random.u8(..40) == 0 { 700 } else { random.usize(..4) };
        (0..length).map(|_| random.choice(pieces).unwrap()).collect()
    }

    pub fn any_value(random: &mut fastrand::Rng, depth: usize) -> Value {
        match random.u8(..if depth < 10 { 10 } else { 5 }) {
            0 => json!(random.bool().then(|| random.bool())),
            1 => json!(random.i64(..)),
            2 => json!(f64::from_bits(random.u64(..))),
            3 | 4 => json!(any_text(random)),
            5 | 6 => (0..random.u8(..4)).map(|_| any_value(random, depth + 1)).collect(),
            _ => Value::Object((0..random.u8(..4)).map(|_| (any_text(random), any_value(random, depth + 1))).collect()),
        }
    }

    #[test]
    fn any_document_comes_back_the_same_and_is_ascii() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..1500 {
            let given = json!({any_text(&mut random): any_value(&mut random, 0), "last": any_value(&mut random, 0)});
            let yaml = from_value(&given);
            assert!(yaml.is_ascii());
            assert_eq!(serde_yaml::from_str::<Value>(&yaml).unwrap(), given, "{yaml}");
        }
    }
}
