//! The JSON for one node of YAML, and what becomes of a scalar that YAML and JSON would read differently.

use std::rc::Rc;

use super::loader::{Fault, Loader};
use super::scalar;
use super::value::Value;
use crate::salt::yaml;

/// What becomes of a value with no quotes that YAML would change, such as `010`, `1.10` or `no`.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// It is what Salt's loader makes of it.
    AsSalt,
    /// For a key at the top, whose reader knows what type it wants, it is text. Within a map it is a fault.
    Kept,
}

#[derive(Clone, Default)]
pub struct JsonText {
    pub text: String,
    /// Of lists and maps.
    pub levels: usize,
    /// Why it cannot stand in a map within the top one.
    pub doubt: Option<Fault>,
}

impl JsonText {
    pub fn quoted(text: &str) -> Self {
        Self { text: serde_json::Value::from(text).to_string(), ..Self::default() }
    }

    pub fn opened(bracket: char) -> Self {
        Self { text: bracket.into(), levels: 1, doubt: None }
    }

    /// Adds an item to a list, or with a `key` an entry to a map.
    pub fn push(&mut self, key: Option<&str>, part: &Self) {
        self.text.extend((self.text.len() > 1).then_some(','));
        self.text.extend(key.map(|key| Self::quoted(key).text + ":"));
        // With room for a bracket or a comma, which would otherwise double the memory of a large text.
        self.text.reserve(part.text.len() + 1);
        self.text += &part.text;
        self.levels = self.levels.max(part.levels + 1);
        self.doubt = self.doubt.take().or_else(|| part.doubt.clone());
    }

    pub fn closed(mut self, bracket: char) -> Rc<Self> {
        self.text.push(bracket);
        Rc::new(self)
    }
}

/// A scalar with no quotes, which YAML takes for a `tag`. No fault quotes it, since it may be a password.
pub fn bare(text: &str, tag: &str, spelling: Spelling, is_in_inner_map: bool, line: usize) -> Result<JsonText, Fault> {
    if spelling == Spelling::Kept {
        check_edges(text, line)?;
    }
    let json = |text: String| JsonText { text, ..JsonText::default() };
    let in_doubt = |cause| JsonText { doubt: Some(Fault::new(line, cause)), ..JsonText::quoted(text) };
    Ok(match tag {
        "str" | "timestamp" | "merge" | "value" => JsonText::quoted(text),
        "null" => json("null".into()),
        "bool" if ["true", "false"].contains(&text) => json(text.into()),
        "int" | "float" if is_usual_number(text) => json(text.into()),
        _ if spelling == Spelling::AsSalt => as_salt_reads(tag, text).map_or_else(|| JsonText::quoted(text), json),
        "bool" if is_in_inner_map && ["True", "TRUE", "False", "FALSE"].contains(&text) => json(text.to_lowercase()),
        "bool" => in_doubt("yes, no, on or off with no quotes may be a word or a switch"),
        _ => in_doubt("a value with no quotes would become a number that is spelled otherwise"),
    })
}

/// Pasted text brings signs that look like quotes or spaces, and that YAML takes for part of the value.
fn check_edges(text: &str, line: usize) -> Result<(), Fault> {
    let is_blank = |c: char| c.is_whitespace() || "\u{200b}\u{feff}".contains(c);
    if text.starts_with(['“', '”', '‘', '’', '„']) {
        return Err(Fault::new(line, "it has curly quotes, which YAML does not take for quotes"));
    }
    if text.starts_with(is_blank) || text.ends_with(is_blank) || text.contains(":\u{a0}") {
        return Err(Fault::new(line, "it has a non-breaking or invisible space, which YAML does not take for a space"));
    }
    Ok(())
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
