//! The words after the options: a type, and a version or a git ref.

use anyhow::Result;

use super::values;
use crate::base::problem::refusal;
use crate::model::request::Request;
use crate::model::source::RequestedType;
use crate::model::version::{OLDEST_MAJOR, Wanted};

pub const TYPES: [(&str, RequestedType); 10] = [
    ("stable", RequestedType::Stable),
    ("onedir", RequestedType::Stable),
    ("latest", RequestedType::Stable),
    ("default", RequestedType::Stable),
    ("testing", RequestedType::Testing),
    ("onedir_rc", RequestedType::Testing),
    ("distro", RequestedType::Distro),
    ("tarball", RequestedType::Tarball),
    ("pip", RequestedType::Pip),
    ("git", RequestedType::Git),
];

#[derive(Default)]
pub struct Words {
    kind: Option<RequestedType>,
    version: Option<Wanted>,
    git_ref: Option<String>,
    notice: Option<String>,
}

pub fn take(words: &[String], request: &mut Request) -> Result<()> {
    let words = parse(words, !request.installs())?;
    (request.kind, request.version, request.git.reference) = (words.kind, words.version, words.git_ref);
    request.notices.extend(words.notice);
    Ok(())
}

pub fn parse(words: &[String], config_only: bool) -> Result<Words> {
    // Templates pass an empty word for a version that was left out, and files saved on Windows a carriage return.
    let words: Vec<&str> = words.iter().map(|word| word.trim()).filter(|word| !word.is_empty()).collect();
    let Some((&type_word, rest)) = words.split_first() else { return Ok(Words::default()) };
    let kind = kind(type_word)?;
    let mut parsed = Words { kind: Some(kind), ..Words::default() };
    match rest {
        [] => (),
        [reference] if kind == RequestedType::Git => parsed.git_ref = Some(values::operand(reference, "a git ref")?),
        ["latest"] => (),
        [word] if ["latest", "default"].contains(&type_word) && Wanted::parse(word).is_none() => {
            parsed.notice = Some(format!("the word after `{type_word}` is no version, and is ignored"));
        }
        [word] => parsed.version = Some(version(word, kind, config_only)?),
        _ => {
            return Err(refusal(
                format!("too many words after `{type_word}`"),
                "give a type and at most one version, such as `stable 3008`",
            ));
        }
    }
    Ok(parsed)
}

/// Whether they are a type and a version, with none left over.
pub fn all_count(words: &[String]) -> bool {
    parse(words, true).is_ok_and(|parsed| parsed.notice.is_none())
}

pub fn is_version(word: &str) -> bool {
    Wanted::parse(word).is_some()
}

fn kind(word: &str) -> Result<RequestedType> {
    if let Some((_, kind)) = TYPES.into_iter().find(|(name, _)| *name == word) {
        return Ok(kind);
    }
    let hint = match Wanted::parse(word) {
        Some(wanted) if wanted.major() >= OLDEST_MAJOR => format!("put a type before the version: `stable {word}`"),
        Some(_) => format!("put a type before it: `git {word}` for that branch, or `stable {OLDEST_MAJOR}` or later"),
        None => "use stable, testing, distro, tarball, pip or git; --help lists the commands".into(),
    };
    Err(refusal(format!("unknown type {word:?}"), hint))
}

fn version(word: &str, kind: RequestedType, config_only: bool) -> Result<Wanted> {
    let Some(wanted) = Wanted::parse(word) else {
        return Err(refusal(
            format!("{word:?} is not a version of Salt"),
            "give one like 3008, 3008.4 or 3008.0rc1, or none for the newest",
        ));
    };
    if wanted.major() < OLDEST_MAJOR && !config_only && !matches!(kind, RequestedType::Pip | RequestedType::Distro) {
        let hint = format!(
            "use `{} {OLDEST_MAJOR}` or later; for an older Salt, `pip {wanted}` or `git v{wanted}`, though not on Windows",
            kind.name()
        );
        return Err(refusal(format!("the vendor has no Salt before {OLDEST_MAJOR}, so no {wanted}"), hint));
    }
    Ok(wanted)
}
