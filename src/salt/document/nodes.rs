//! Follows the parser's events through lists, maps, aliases and merge keys, and keeps no tree of them. If it is asked
//! to, it has each node written as JSON on the way.
//!
//! PyYAML parses a whole file before it builds any value, and never builds one that a merge leaves out. So a fault in
//! the syntax ends the reading at once, while a fault in a value travels with its node.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::rc::Rc;

use super::events::{Event, Kind, Parser};
use super::json_text::{self, JsonText, Spelling};
use super::loader::{Fault, Loader};
use super::scalar;
use super::value::Value;
use crate::base::text::LIMIT;
use crate::salt::yaml;

const MAX_DEPTH: usize = 200;
/// How many values all the aliases of a file may stand for.
const MAX_EXPANSION: usize = 1_000_000;
const MAX_ANCHORS: usize = 100_000;
const MAX_SETTINGS: usize = 100_000;
/// No setting that we read has more items.
const LONGEST_KEPT_LIST: usize = 1000;

#[derive(Clone)]
pub struct Node {
    pub line: usize,
    pub value: Result<Value, Fault>,
    pub shape: Shape,
    pub json: Option<Rc<JsonText>>,
}

/// What a node is made of. A list or a map is empty here unless its parts were asked for.
#[derive(Clone)]
pub enum Shape {
    Scalar(Rc<str>),
    MergeKey,
    /// A lone `=`, which is text as a key and a fault as a value.
    EqualsSign,
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone)]
pub struct Entry {
    pub line: usize,
    /// The key as it was written, and as it is built.
    pub name: Rc<str>,
    pub key: Result<Value, Fault>,
    pub value: Result<Value, Fault>,
    pub json: Option<Rc<JsonText>>,
}

/// How much of a node its reader needs.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// Only whether it can be built.
    Check,
    Value,
    /// Its entries too, or those of the maps that it lists, as a merge does.
    Parts,
}

pub struct Reader<'a> {
    parser: Parser<'a>,
    loader: Loader,
    /// With this, JSON is written. Every key is then text, and of two merges the earlier wins.
    spelling: Option<Spelling>,
    open_maps: usize,
    /// The bytes of the text, and of the JSON that its aliases have stood for.
    size: usize,
    /// The bytes of JSON that are kept for anchors.
    anchored: usize,
    /// Each with the number of values that it stands for. `None` until the node has ended.
    anchors: HashMap<String, Option<(Node, usize)>>,
    /// Those that aliases stand for count too.
    values_read: usize,
    expansion: usize,
    hasher: RandomState,
    /// Where the scalars in quotes and blocks are, for `Loader::Plain`.
    pub quoted: Vec<Range<usize>>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, loader: Loader, spelling: Option<Spelling>) -> Self {
        Self {
            parser: Parser::new(text),
            loader,
            spelling,
            open_maps: 0,
            size: text.len(),
            anchored: 0,
            anchors: HashMap::new(),
            values_read: 0,
            expansion: 0,
            hasher: RandomState::new(),
            quoted: Vec::new(),
        }
    }

    /// `None` for a text of comments alone.
    pub fn only_document(&mut self) -> Result<Option<Node>, Fault> {
        if self.next_part()?.is_none() {
            return Ok(None);
        }
        let first = self.parser.next()?;
        let root = self.node(first, 0, Need::Parts)?;
        self.parser.next()?;
        while let Some(second) = self.next_part()? {
            // Salt refuses even a `---` with nothing after it.
            if self.spelling != Some(Spelling::Kept)
                || !self.parser.next()?.span.is_empty()
                || self.next_part()?.is_some()
            {
                return Err(Fault::new(second.line, "a second document begins, and a file may have only one"));
            }
        }
        Ok(Some(root))
    }

    /// `None` at the end of what is being read.
    fn next_part(&mut self) -> Result<Option<Event>, Fault> {
        Ok(Some(self.parser.next()?).filter(|event| !matches!(event.kind, Kind::End)))
    }

    fn node(&mut self, event: Event, depth: usize, need: Need) -> Result<Node, Fault> {
        let Event { kind, anchor, tag, line, span } = event;
        if depth > MAX_DEPTH {
            return Err(self.too_deep(line));
        }
        let is_redefined = anchor.as_ref().is_some_and(|anchor| self.anchors.insert(anchor.clone(), None).is_some());
        if is_redefined && self.spelling.is_none() {
            return Err(Fault::new(line, "an anchor (`&`) has the name of an earlier one"));
        }
        let need = if anchor.is_some() { Need::Parts } else { need };
        let (tag, read_before) = (tag.as_deref().map(scalar::tag_name), self.values_read);
        self.values_read += 1;
        let node = match kind {
            Kind::Alias(name) => self.alias(&name, line)?,
            Kind::Scalar { text, implicit, plain } => {
                if !plain && self.loader == Loader::Plain {
                    self.quoted.push(span);
                }
                self.scalar(tag, implicit, text.into(), line)?
            }
            Kind::ListStart => self.list(tag.unwrap_or("seq"), line, depth, need)?,
            _ => self.map(tag.unwrap_or("map"), line, depth, need)?,
        };
        if node.json.as_ref().is_some_and(|json| depth + json.levels > yaml::MAX_DEPTH + 1) {
            return Err(self.too_deep(line));
        }
        if let Some(anchor) = anchor {
            self.anchored += node.json.as_ref().map_or(0, |json| json.text.len());
            if node.json.is_some() && (self.anchors.len() > MAX_ANCHORS || self.anchored as u64 > 2 * LIMIT) {
                return Err(Fault::new(line, format!("its anchors pass the limit of {MAX_ANCHORS}, or of 32 MiB")));
            }
            self.anchors.insert(anchor, Some((node.clone(), self.values_read - read_before)));
        }
        Ok(node)
    }

    fn too_deep(&self, line: usize) -> Fault {
        let limit = if self.spelling.is_some() { yaml::MAX_DEPTH } else { MAX_DEPTH };
        Fault::new(line, format!("it is nested deeper than the limit of {limit} levels")).fatal()
    }

    fn alias(&mut self, name: &str, line: usize) -> Result<Node, Fault> {
        let unknown =
            || Fault::new(line, "a value begins with `*`, which makes it an alias, but no anchor has its name");
        let endless = || Fault::new(line, "an alias stands for a value that contains it").fatal();
        let (node, size) = self.anchors.get(name).ok_or_else(unknown)?.as_ref().ok_or_else(endless)?;
        self.values_read += size;
        self.expansion += size;
        self.size += node.json.as_ref().map_or(0, |json| json.text.len());
        if self.expansion > MAX_EXPANSION || (node.json.is_some() && self.size as u64 > LIMIT) {
            let cause = format!("aliases expand past the limit of {MAX_EXPANSION} values, or of 16 MiB");
            return Err(Fault::new(line, cause).fatal());
        }
        Ok(Node { line, ..node.clone() })
    }

    /// With `implicit`, the text decides the type.
    fn scalar(&self, given_tag: Option<&str>, implicit: bool, text: Rc<str>, line: usize) -> Result<Node, Fault> {
        let tag = given_tag.unwrap_or_else(|| if implicit { scalar::implied_tag(&text) } else { "str" });
        let json = match (self.spelling, given_tag) {
            (None, _) => None,
            (Some(spelling), None) if implicit => {
                Some(json_text::bare(&text, tag, spelling, self.open_maps > 1, line)?)
            }
            (_, None | Some("str")) => Some(JsonText::quoted(&text)),
            _ => return Err(scalar::unknown_tag(line)),
        };
        let value = scalar::build(if json.is_some() { "str" } else { tag }, &text, self.loader, line);
        let shape = match tag {
            "merge" => Shape::MergeKey,
            "value" => Shape::EqualsSign,
            _ => Shape::Scalar(text),
        };
        Ok(Node { line, value, shape, json: json.map(Rc::new) })
    }

    fn list(&mut self, tag: &str, line: usize, depth: usize, need: Need) -> Result<Node, Fault> {
        let holds_pairs = matches!(tag, "omap" | "pairs") && self.spelling.is_none();
        let mut json = self.spelling.map(|_| JsonText::opened('['));
        let mut fault = (tag != "seq" && !holds_pairs).then(|| scalar::unknown_tag(line));
        let (mut values, mut parts, mut length) = (Vec::new(), Vec::new(), 0);
        while let Some(event) = self.next_part()? {
            let item = self.node(event, depth + 1, if need == Need::Parts { need } else { Need::Check })?;
            length += 1;
            json.iter_mut().zip(&item.json).for_each(|(list, item)| list.push(None, item));
            match &item.value {
                Err(found) => _ = fault.get_or_insert_with(|| found.clone()),
                Ok(value) if holds_pairs && *value != (Value::Map { entries: 1 }) => {
                    fault.get_or_insert_with(|| Fault::new(item.line, "the item is not one `key: value` pair"));
                }
                Ok(value) if need != Need::Check && length <= LONGEST_KEPT_LIST => values.push(value.clone()),
                Ok(_) => (),
            }
            // One item that is no map is enough to show that the list cannot be merged.
            if need == Need::Parts && parts.last().is_none_or(|last: &Node| matches!(last.shape, Shape::Map(_))) {
                parts.push(item);
            }
        }
        let json = json.map(|list| list.closed(']'));
        let value = if values.len() == length { Value::List(values.into()) } else { Value::LongList };
        Ok(Node { line, value: fault.map_or(Ok(value), Err), shape: Shape::List(parts.into()), json })
    }

    fn map(&mut self, tag: &str, line: usize, depth: usize, need: Need) -> Result<Node, Fault> {
        let json = self.spelling.map(|_| JsonText::opened('{'));
        let is_known = tag == "map" || (tag == "set" && json.is_none());
        let mut map = OpenMap { keeps_entries: need == Need::Parts, json, ..OpenMap::default() };
        map.fault = (!is_known).then(|| scalar::unknown_tag(line));
        self.open_maps += 1;
        let mut merged = Vec::new();
        while let Some(event) = self.next_part()? {
            let key = self.node(event, depth + 1, Need::Check)?;
            let event = self.parser.next()?;
            if let Shape::MergeKey = key.shape {
                let source = self.node(event, depth + 1, Need::Parts)?;
                merged.append(&mut entries_to_merge(&source)?);
                continue;
            }
            let value = self.node(event, depth + 1, if map.keeps_entries { Need::Value } else { Need::Check })?;
            let entry = Entry::new(key, value);
            if depth == 0 && map.keys.len() == MAX_SETTINGS {
                return Err(Fault::new(entry.line, format!("it passes the limit of {MAX_SETTINGS} settings")).fatal());
            }
            if !matches!(entry.key, Ok(Value::Text(_))) {
                map.other_names.insert(self.hasher.hash_one(&entry.name));
            }
            self.add(&mut map, entry);
        }
        // The map's own keys win, compared as they were written. Salt takes a key that two merges bring for a duplicate.
        merged.retain(|entry| {
            let name = self.hasher.hash_one(&entry.name);
            !map.keys.contains(&name) && !map.other_names.contains(&name)
        });
        for entry in merged {
            if self.spelling.is_none() || !map.keys.contains(&self.identity(&entry)) {
                self.add(&mut map, entry);
            }
        }
        self.open_maps -= 1;
        let json = map.json.map(|map| map.closed('}'));
        let value = if tag == "set" { Value::Other } else { Value::Map { entries: map.keys.len() } };
        Ok(Node { line, value: map.fault.map_or(Ok(value), Err), shape: Shape::Map(map.entries.into()), json })
    }

    fn add(&self, map: &mut OpenMap, entry: Entry) {
        let is_new = map.keys.insert(self.identity(&entry));
        if map.fault.is_none() {
            let is_duplicate = !is_new && self.loader == Loader::Salt;
            let duplicate = || Fault::new(entry.line, format!("the key {:?} is a duplicate", entry.name));
            map.fault = entry.key.as_ref().and(entry.value.as_ref()).err().cloned();
            map.fault = map.fault.take().or_else(|| is_duplicate.then(duplicate));
        }
        if let Some((json, value)) = map.json.as_mut().zip(entry.json.as_ref()) {
            json.push(Some(&entry.name), value);
            if self.open_maps > 1 && map.fault.is_none() {
                map.fault = value.doubt.clone();
            }
        }
        if map.keeps_entries {
            map.entries.push(entry);
        }
    }

    /// The same for keys that Python takes for equal, such as `1`, `1.0` and `yes`.
    fn identity(&self, entry: &Entry) -> u64 {
        let whole_number = |number: i64| self.hasher.hash_one(("integer", number));
        match entry.key {
            Ok(Value::Text(_)) => self.hasher.hash_one(&entry.name),
            Ok(Value::Null) => self.hasher.hash_one(("null", 0)),
            Ok(Value::Bool(truth)) => whole_number(truth.into()),
            Ok(Value::Integer(number)) => whole_number(number),
            Ok(Value::Float(number)) if number as i64 as f64 == number => whole_number(number as i64),
            Ok(Value::Float(number)) => self.hasher.hash_one(("float", number.to_bits())),
            _ => self.hasher.hash_one(("other", &entry.name)),
        }
    }
}

/// A map whose end has not been read yet. Its keys are kept as hashes, since there may be a million.
#[derive(Default)]
struct OpenMap {
    keys: HashSet<u64>,
    /// How the keys that are not text were written.
    other_names: HashSet<u64>,
    keeps_entries: bool,
    entries: Vec<Entry>,
    fault: Option<Fault>,
    json: Option<JsonText>,
}

impl Entry {
    fn new(key: Node, value: Node) -> Self {
        let line = key.line;
        let (name, key) = match key.shape {
            Shape::Scalar(name) => (name, key.value),
            Shape::EqualsSign => ("=".into(), Ok(Value::Text("=".into()))),
            _ => {
                ("".into(), Err(Fault::new(line, "a key is a map or a list, as in a template's `{{ }}` left unfilled")))
            }
        };
        Self { line, name, key, value: value.value, json: value.json }
    }
}

fn entries_to_merge(source: &Node) -> Result<Vec<Entry>, Fault> {
    let maps = if let Shape::List(items) = &source.shape { items } else { std::slice::from_ref(source) };
    let mut all = Vec::new();
    for map in maps {
        let Shape::Map(entries) = &map.shape else {
            return Err(Fault::new(source.line, "`<<` takes a map, or a list of maps"));
        };
        all.extend(entries.iter().map(|entry| Entry { line: source.line, ..entry.clone() }));
    }
    Ok(all)
}
