//! A YAML map as JSON text.

use std::collections::HashMap;
use std::rc::Rc;

pub use super::json_text::Spelling;
use super::loader::{Fault, Loader};
use super::nodes::{Node, Reader, Shape};

#[derive(Default)]
pub struct Converted {
    /// Empty for a text of comments alone. Every key is text.
    pub json: String,
    /// Each key at the top, with its line in the YAML.
    pub lines: HashMap<Rc<str>, usize>,
}

pub fn convert(text: &str, spelling: Spelling) -> Result<Converted, Fault> {
    let root = Reader::new(text, Loader::Salt, Some(spelling)).only_document()?;
    match root {
        None => Ok(Converted::default()),
        Some(Node { value, shape: Shape::Map(entries), json: Some(json), .. }) => {
            value?;
            let lines = entries.iter().map(|entry| (entry.name.clone(), entry.line)).collect();
            Ok(Converted { json: Rc::unwrap_or_clone(json).text, lines })
        }
        Some(other) => Err(Fault::new(other.line, "it is not a map of `key: value` lines")),
    }
}

/// A small file of Salt's as a tree. The error is for a message.
pub fn settings(text: &str) -> Result<serde_json::Map<String, serde_json::Value>, String> {
    let converted = convert(text, Spelling::AsSalt).map_err(|fault| format!("line {}: {}", fault.line, fault.cause))?;
    let json = if converted.json.is_empty() { "{}" } else { &converted.json };
    serde_json::from_str(json).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::salt::yaml;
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
            ("a: &a [*a]", "1: an alias stands for a value that contains it"),
            ("a: &a 1\nb: {<<: *a}", "2: `<<` takes"),
            ("a: &a no\nb: {c: *a}", "1: yes, no, on or off"),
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
