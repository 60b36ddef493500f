//! Checks the JSON that people type, and names the usual causes when it is not JSON.

use std::fmt;
use std::ops::ControlFlow;

use anyhow::Result;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::yaml;
use crate::base::problem::refusal;

/// Returns `json`, which must be an object, as YAML. Errors give a place and never quote a value, which may be secret.
pub fn to_yaml(json: &str, origin: &str, under: Option<&str>) -> Result<String> {
    let example = r#"give an object, such as '{"key": "value"}'"#;
    if json.trim().is_empty() {
        return Err(refusal(format!("{origin} is empty"), example));
    }
    let yaml = yaml::from_json(json, under).map_err(|error| invalid(json, origin, &error))?;
    if !json.trim_start().starts_with('{') {
        return Err(refusal(format!("{origin} is JSON, but not an object"), example));
    }
    match overlong_integer(json) {
        Some(line) => Err(refusal(
            format!("{origin} has an integer on line {line} that does not fit in 64 bits, so Salt could not send it"),
            "put it in quotes",
        )),
        None => Ok(yaml),
    }
}

pub fn invalid(json: &str, origin: &str, error: &serde_json::Error) -> anyhow::Error {
    let (cause, hint) = diagnose(json, error);
    refusal(format!("{origin} is not valid JSON: {error}{cause}"), hint)
}

/// Hands each key of an object to `take`, with its value as it is spelled, and builds no tree. Stops at `take`'s first error.
pub fn each_entry<'a>(json: &'a str, mut take: impl FnMut(String, &'a str) -> Result<()>) -> Result<()> {
    let (mut parser, mut outcome) = (serde_json::Deserializer::from_str(json), Ok(()));
    let parsed = parser.deserialize_map(Entries(|key, value| {
        outcome = take(key, value);
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }));
    outcome.and(parsed.map_err(Into::into))
}

struct Entries<F>(F);

impl<'de, F: FnMut(String, &'de str) -> ControlFlow<()>> Visitor<'de> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry::<String, &RawValue>()? {
            if (self.0)(key, value.get()).is_break() {
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}

/// The parser would round such an integer to a float without a word.
fn overlong_integer(json: &str) -> Option<usize> {
    let overlong = |word: &str| {
        word.len() > 18
            && word.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
            && word.parse::<i64>().is_err()
            && word.parse::<u64>().is_err()
    };
    let (mut in_string, mut escaped) = (false, false);
    // Every character of a string ends a word, so that only words outside strings are left.
    let mut ends_word = |c: char| {
        let was_in_string = in_string;
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        was_in_string || matches!(c, '"' | ' ' | '\t' | '\r' | ',' | ':' | '[' | ']' | '{' | '}')
    };
    json.lines().position(|line| line.split(&mut ends_word).any(overlong)).map(|index| index + 1)
}

fn diagnose(json: &str, error: &serde_json::Error) -> (&'static str, &'static str) {
    let message = error.to_string();
    let line = json.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let here = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
    let start = json.trim_start();
    let from_a_file = "put the JSON in single quotes, or in a file and give @FILE";
    if message.starts_with("duplicate key") {
        ("", "keep one of the two")
    } else if message.starts_with("nested deeper") {
        ("", "flatten the data, or move it to pillar")
    } else if message.starts_with("trailing comma") {
        ("", "remove the comma before the closing bracket")
    } else if here.starts_with(['“', '”', '‘', '’', '„']) || (error.is_eof() && json.contains(['“', '”']))
    {
        (" (curly quotes)", "retype them as straight double quotes; a word processor or a chat changes them")
    } else if here.starts_with("```") {
        (" (a Markdown fence)", "remove the lines of backticks")
    } else if here.starts_with("NaN") || here.starts_with("Infinity") {
        (" (NaN or Infinity)", "JSON has no such numbers; write a number or null")
    } else if here.starts_with('\'') {
        (" (single quotes)", "JSON takes double quotes alone")
    } else if start.starts_with("{{") {
        (" (doubled braces)", "a template left them doubled; put the JSON in a file and give @FILE")
    } else if here.starts_with("\\\"") {
        (" (quotes escaped once too often)", from_a_file)
    } else if here.starts_with('#') || here.starts_with("//") || here.starts_with("/*") {
        (" (a comment)", "JSON has no comments; remove it")
    } else if ["True", "False", "None"].iter().any(|word| here.starts_with(word)) {
        (" (Python's spelling)", "write true, false or null")
    } else if !start.starts_with(['{', '[', '"']) && json.contains(": ") {
        (" (it looks like YAML)", "give JSON here; YAML goes through -c, or --settings with a name like host.yaml")
    } else if !json.contains('"') && json.contains(':') {
        (" (it has no double quotes: a shell may have removed them)", from_a_file)
    } else if !json.contains(['{', '"']) {
        ("", "to read a file, put @ before its name")
    } else if error.is_eof() {
        ("", "it is cut short; check its brackets, and that it is one quoted word")
    } else {
        ("", "correct it there; a file given as @FILE needs no shell quoting")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_mistake_is_named() {
        for (json, cause) in [
            (r#"{"a":1,"a":2}"#, "duplicate key \"a\" at line 1"),
            ("{\"a\":1,\n}", "trailing comma at line 2 column 1"),
            ("{'a':1}", "single quotes"),
            (r#"{"é":“b”}"#, "curly quotes"),
            (r#"{"a":"b”}"#, "curly quotes"),
            ("{master:salt}", "a shell may have removed them"),
            ("master:salt", "a shell may have removed them"),
            (r#"{{"a":1}}"#, "doubled braces"),
            (r#"{\"a\":1}"#, "escaped once too often"),
            ("{\"a\":1 // why\n}", "a comment"),
            (r#"{"a":True}"#, "Python's spelling"),
            ("master: salt", "looks like YAML"),
            ("[1]", "not an object"),
            (" ", "is empty"),
            ("{\"a\":\n[18446744073709551616]}", "on line 2 that does not fit"),
        ] {
            let message = to_yaml(json, "-j", None).unwrap_err().to_string();
            assert!(message.contains(cause), "{json}: {message}");
        }
    }

    #[test]
    fn long_digits_in_strings_and_floats_are_fine() {
        let json = r#"{"a\\":"\" 99999999999999999999999","b":0.99999999999999999999999,"c":18446744073709551615}"#;
        assert!(to_yaml(json, "-j", None).is_ok());
    }

    #[test]
    fn no_damaged_text_makes_the_diagnosis_panic() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = ["{", "}", "[", "\"", "a", "é", "“", ":", ",", "\n", "\r\n", "\\", "1", "🧂"];
        for _ in 0..20_000 {
            let json: String = (0..random.usize(..9)).map(|_| random.choice(pieces).unwrap()).collect();
            let is_object = serde_json::from_str::<serde_json::Value>(&json).is_ok_and(|value| value.is_object());
            assert_eq!(to_yaml(&json, "-j", None).is_ok(), is_object, "{json}");
        }
    }
}
