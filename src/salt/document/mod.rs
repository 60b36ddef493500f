//! One YAML file as Salt reads it: whether it loads, and its top-level settings.

mod events;
mod json_text;
mod loader;
mod nodes;
mod scalar;
#[cfg(test)]
mod tests;
pub mod to_json;
mod value;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

pub use self::loader::{Fault, Loader};
use self::nodes::{Entry, Reader, Shape};
pub use self::value::Value;

#[derive(Clone, Default)]
pub struct Document {
    entries: Rc<[Entry]>,
    /// Where the first entry of each name is.
    positions: Rc<HashMap<Rc<str>, usize>>,
}

thread_local! {
    /// By a hash of the contents. One run loads the same files many times.
    static READ: RefCell<HashMap<u64, Result<Document, Fault>>> = RefCell::default();
}

impl Document {
    pub fn read(bytes: &[u8], loader: Loader) -> Result<Self, Fault> {
        READ.with_borrow_mut(|read| {
            let hash = read.hasher().hash_one((bytes, loader));
            read.entry(hash).or_insert_with(|| Self::parse(bytes, loader)).clone()
        })
    }

    fn parse(bytes: &[u8], loader: Loader) -> Result<Self, Fault> {
        let text = str::from_utf8(bytes).map_err(|error| {
            Fault::new(line_at(bytes, error.valid_up_to()), "it is not UTF-8 (it may be UTF-16 or Latin-1)").fatal()
        })?;
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut reader = Reader::new(text, loader, None);
        let root = reader.only_document()?;
        if loader == Loader::Plain
            && let Some(tab) = bare_tab(text, &reader.quoted)
        {
            return Err(Fault::new(line_at(text.as_bytes(), tab), "a tab stands outside quotes"));
        }
        let Some(root) = root else { return Ok(Self::default()) };
        match (root.value?, root.shape) {
            (Value::Map { .. }, Shape::Map(entries)) => {
                let positions =
                    entries.iter().enumerate().rev().map(|(position, entry)| (entry.name.clone(), position));
                Ok(Self { positions: Rc::new(positions.collect()), entries })
            }
            (value, _) if !value.is_true() => Ok(Self::default()),
            _ => Err(Fault::new(root.line, "it is not a map of `key: value` lines")),
        }
    }

    /// A setting's value and line.
    pub fn get(&self, key: &str) -> Option<(&Value, usize)> {
        let entry = &self.entries[*self.positions.get(key)?];
        Some((entry.value.as_ref().ok()?, entry.line))
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}

/// The first tab outside `quoted` and comments. libyaml takes most for a space, and PyYAML's own parser none.
fn bare_tab(text: &str, quoted: &[Range<usize>]) -> Option<usize> {
    let mut quoted = quoted.iter().peekable();
    let (mut in_comment, mut previous) = (false, b'\n');
    for (offset, byte) in text.bytes().enumerate() {
        while quoted.next_if(|span| span.end <= offset).is_some() {}
        match byte {
            _ if quoted.peek().is_some_and(|span| span.contains(&offset)) => (),
            b'\n' | b'\r' => in_comment = false,
            b'#' if previous.is_ascii_whitespace() => in_comment = true,
            b'\t' if !in_comment => return Some(offset),
            _ => (),
        }
        previous = byte;
    }
    None
}
