//! The events of libyaml, which is the parser that Salt uses too, behind a safe interface.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use libyaml_rs as libyaml;

use super::loader::Fault;

pub struct Event {
    pub kind: Kind,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    /// Counted from 1.
    pub line: usize,
    /// Its place in the text, in bytes.
    pub span: std::ops::Range<usize>,
}

pub enum Kind {
    /// With `implicit`, the text decides the type. `plain` text has neither quotes nor `|` or `>` before it.
    Scalar {
        text: String,
        implicit: bool,
        plain: bool,
    },
    Alias(String),
    ListStart,
    MapStart,
    DocumentStart,
    /// Of a list, a map, a document or the text.
    End,
}

pub struct Parser<'a> {
    /// libyaml keeps a pointer to this, so it must not move until it is dropped.
    raw: *mut libyaml::yaml_parser_t,
    text: &'a str,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let raw: *mut libyaml::yaml_parser_t = Box::into_raw(Box::<libyaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` has room for a parser, and `text` outlives it.
        unsafe {
            assert!(libyaml::yaml_parser_initialize(raw).ok);
            libyaml::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text }
    }

    pub fn next(&mut self) -> Result<Event, Fault> {
        let mut raw = MaybeUninit::<libyaml::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. A call that succeeds fills the event, which is copied before it is freed.
        let event = unsafe {
            if libyaml::yaml_parser_parse(self.raw, raw.as_mut_ptr()).fail {
                return Err(self.fault());
            }
            let event = copy(raw.assume_init_ref());
            libyaml::yaml_event_delete(raw.as_mut_ptr());
            event
        };
        event.map_or_else(|| self.next(), Ok)
    }

    fn fault(&self) -> Fault {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, string(parser.problem.cast()), string(parser.context.cast()))
        };
        let line = if parser.error == libyaml::YAML_READER_ERROR {
            super::line_at(self.text.as_bytes(), parser.problem_offset as usize)
        } else {
            parser.problem_mark.line as usize + 1
        };
        // The parser notices what pasting does to a text only a line or more later, and names something else.
        let began_at = if context.is_some() { parser.context_mark.line as usize + 1 } else { line.saturating_sub(1) };
        for (number, text) in (1..).zip(self.text.lines()).filter(|(number, _)| [began_at, line].contains(number)) {
            if text.contains(":\u{a0}") {
                return Fault::new(number, "a non-breaking space follows the colon");
            } else if text.starts_with("```") {
                return Fault::new(number, "it has a Markdown fence");
            }
        }
        let began = context.map(|context| format!(" ({context}, from line {})", parser.context_mark.line + 1));
        Fault::new(line, problem.unwrap_or_default() + &began.unwrap_or_default())
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a box in `new`, and is not used again.
        unsafe {
            libyaml::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<libyaml::yaml_parser_t>>()));
        }
    }
}

/// `None` for the start of the text.
///
/// # Safety
/// The parser must have filled `raw`.
unsafe fn copy(raw: &libyaml::yaml_event_t) -> Option<Event> {
    // SAFETY: the event's type says which field of the union holds, and a scalar has `length` bytes.
    let (kind, anchor, tag) = unsafe {
        match raw.type_ {
            libyaml::YAML_STREAM_START_EVENT => return None,
            libyaml::YAML_DOCUMENT_START_EVENT => (Kind::DocumentStart, None, None),
            libyaml::YAML_ALIAS_EVENT => (Kind::Alias(string(raw.data.alias.anchor)?), None, None),
            libyaml::YAML_SCALAR_EVENT => {
                let scalar = &raw.data.scalar;
                let text = String::from_utf8_lossy(std::slice::from_raw_parts(scalar.value, scalar.length as usize));
                let plain = scalar.style == libyaml::YAML_PLAIN_SCALAR_STYLE;
                let kind = Kind::Scalar { text: text.into(), implicit: scalar.plain_implicit, plain };
                (kind, string(scalar.anchor), string(scalar.tag))
            }
            libyaml::YAML_SEQUENCE_START_EVENT => {
                (Kind::ListStart, string(raw.data.sequence_start.anchor), string(raw.data.sequence_start.tag))
            }
            libyaml::YAML_MAPPING_START_EVENT => {
                (Kind::MapStart, string(raw.data.mapping_start.anchor), string(raw.data.mapping_start.tag))
            }
            _ => (Kind::End, None, None),
        }
    };
    let span = raw.start_mark.index as usize..raw.end_mark.index as usize;
    // A lone `!` names no type.
    Some(Event { kind, anchor, tag: tag.filter(|tag| tag != "!"), line: raw.start_mark.line as usize + 1, span })
}

/// # Safety
/// `pointer` must be null, or lead to a C string.
unsafe fn string(pointer: *const u8) -> Option<String> {
    // SAFETY: as the caller promises.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_string_lossy().into())
}
