//! The words after the options: a type, and a version or a git ref.

use anyhow::Result;

use super::values;
use crate::base::problem::refusal;
use crate::model::request::Kind;
use crate::model::request::Request;
use crate::model::version::OLDEST_MAJOR;
use crate::model::version::Wanted;

pub const TYPES: [(&str, Kind); 10] = [
    ("stable", Kind::Stable),
    ("onedir", Kind::Stable),
    ("latest", Kind::Stable),
    ("default", Kind::Stable),
    ("testing", Kind::Testing),
    ("onedir_rc", Kind::Testing),
    ("distro", Kind::Distro),
    ("tarball", Kind::Tarball),
    ("pip", Kind::Pip),
    ("git", Kind::Git),
];

pub fn take(words: &[String], request: &mut Request) -> Result<()> {
    // Templates pass an empty word for a version that was left out, and files saved on Windows a carriage return.
    let words: Vec<&str> = words.iter().map(|word| word.trim()).filter(|word| !word.is_empty()).collect();
    let Some((&type_word, rest)) = words.split_first() else { return Ok(()) };
    let kind = kind(type_word)?;
    request.kind = Some(kind);
    match rest {
        [] => (),
        [reference] if kind == Kind::Git => request.git.reference = Some(values::operand(reference, "a git ref")?),
        ["latest"] => (),
        [word] if ["latest", "default"].contains(&type_word) && Wanted::parse(word).is_none() => {
            request.notices.push(format!("the word after `{type_word}` is no version, and is ignored"));
        }
        [word] => request.version = Some(version(word, kind, request.config_only)?),
        _ => {
            return Err(refusal(
                format!("too many words after `{type_word}`"),
                "give a type and at most one version, such as `stable 3008`",
            ));
        }
    }
    Ok(())
}

fn kind(word: &str) -> Result<Kind> {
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

fn version(word: &str, kind: Kind, config_only: bool) -> Result<Wanted> {
    let Some(wanted) = Wanted::parse(word) else {
        return Err(refusal(
            format!("{word:?} is not a version of Salt"),
            "give one like 3008, 3008.4 or 3008.0rc1, or none for the newest",
        ));
    };
    if wanted.major() < OLDEST_MAJOR && !config_only && !matches!(kind, Kind::Pip | Kind::Distro) {
        let hint = format!(
            "use `{} {OLDEST_MAJOR}` or later; for an older Salt, `pip {wanted}` or `git v{wanted}`, though not on Windows",
            kind.name()
        );
        return Err(refusal(format!("the vendor has no Salt before {OLDEST_MAJOR}, so no {wanted}"), hint));
    }
    Ok(wanted)
}
