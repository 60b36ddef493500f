//! As much of a YAML value as a setting of ours needs: scalars and short lists whole, and of the rest its kind.

use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(Rc<str>),
    List(Rc<[Value]>),
    Map {
        entries: usize,
    },
    /// A list whose items were not kept.
    LongList,
    /// Bytes, a date, a set, or an integer past 64 bits.
    Other,
}

impl Value {
    /// As Python's `if` takes it.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) | Self::Integer(0) | Self::Map { entries: 0 } => false,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            _ => true,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A list's items, or any other value as a list of one.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// What Python's `str` makes of it, where we can tell.
    pub fn printed(&self) -> Option<String> {
        match self {
            Self::Null => Some("None".into()),
            Self::Bool(true) => Some("True".into()),
            Self::Bool(false) => Some("False".into()),
            Self::Integer(number) => Some(number.to_string()),
            // Outside this range Python writes an exponent, in a form of its own.
            Self::Float(number) if *number == 0.0 || (1e-4..1e16).contains(&number.abs()) => {
                Some(format!("{number:?}"))
            }
            Self::Text(text) => Some(text.to_string()),
            _ => None,
        }
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) if number.is_f64() => number.as_f64().map_or(Self::Other, Self::Float),
            Json::Number(number) => number.as_i64().map_or(Self::Other, Self::Integer),
            Json::String(text) => Self::Text(text.as_str().into()),
            Json::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Json::Object(map) => Self::Map { entries: map.len() },
        }
    }
}
