//! Which files of `-c` are any business of ours.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use crate::base::problem::{Problem, Status, refusal};
use crate::base::text;
use crate::cli::values;
use crate::model::request::Input;
use crate::salt::given::Given;

/// What a file at `name` within `-c` is, if it is any business of ours.
pub fn kind_of(name: &str, cloud: bool) -> Option<Given> {
    Given::named(name).filter(|kind| cloud || *kind != Given::Cloud)
}

/// An entry of an archive, other than a folder.
pub enum Member {
    File(Rc<[u8]>),
    Link(PathBuf),
    Other,
}

/// `members` are by their names in the archive at `path`. The files lie in one folder, in `etc/salt`, or at the top.
pub fn inputs_among(path: &Path, members: &[(String, Member)], cloud: bool) -> Result<Vec<Input>> {
    let (shown, mut files) = (path.display(), BTreeMap::new());
    for (member, body) in members {
        let Some(name) = name_within(member, cloud) else { continue };
        let body = match body {
            // A master of 3008 links `master.pem` to a file beside it.
            Member::Link(target) if name.ends_with(".pem") || name.ends_with(".pub") => {
                let beside = Path::new(member).with_file_name(target.file_name().unwrap_or_default());
                members.iter().find(|(other, _)| Path::new(other) == beside).map_or(body, |(_, body)| body)
            }
            _ => body,
        };
        let (Member::File(contents), false) = (body, files.contains_key(name)) else {
            return Err(refusal(
                format!("{name} in {shown} is a link, or is there twice"),
                "pack one folder of plain files",
            ));
        };
        let contents = text::read_limited(&contents[..], &format!("{member} in {shown}"))?.into();
        let input = Input { name: name.into(), path: path.join(member), consumable: false, contents: Ok(contents) };
        files.insert(name, with_id_checked(input));
    }
    Ok(files.into_values().collect())
}

/// A member's name without the archive's own folder, if it has one.
fn name_within(member: &str, cloud: bool) -> Option<&str> {
    let known = |name| kind_of(name, cloud).map(|_| name);
    if let Some((_, inside)) = member.split_once("etc/salt/") {
        return known(inside);
    }
    // Such as `minion.d/master`, which is not the master's file in a folder of the archive's own.
    let is_in_known_folder =
        kind_of(member, cloud).is_some_and(|kind| kind != Given::Cloud) || member.starts_with("minions_");
    match member.split_once('/') {
        Some((_, inside)) if !is_in_known_folder => known(inside).or(known(member)),
        _ => known(member),
    }
}

/// Gives `minion_id` the form and the checks of `-i`.
pub fn with_id_checked(mut input: Input) -> Input {
    let name = input.path.display().to_string();
    let as_written = |saved: &[u8]| -> Result<Rc<[u8]>> {
        let id = values::id(text::decode_input(saved, &name)?.trim(), &name)?;
        if id == "localhost" {
            return Err(refusal(format!("Salt ignores the id localhost in {name}"), "choose another"));
        }
        Ok(format!("{id}\n").as_bytes().into())
    };
    if input.name == "minion_id" {
        input.contents =
            input.contents.and_then(|saved| as_written(&saved).map_err(|error| problem_with(&input.path, &error)));
    }
    input
}

pub fn problem_with(path: &Path, error: &anyhow::Error) -> Problem {
    let unreadable = || Problem::new(Status::Refused, format!("could not read {}: {error}", path.display()));
    Problem::within(error)
        .cloned()
        .unwrap_or_else(|| unreadable().hint("check that it is a file that this user may read"))
}
