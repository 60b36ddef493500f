//! Finds the files of `-c`, `-k` and `--grain-module`, in a folder, in an archive or at an address.

mod archive;
mod download;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

pub use self::download::download;
use super::values;
use crate::base::problem::{Problem, Status, refusal};
use crate::base::text;
use crate::model::request::{Input, Inputs};
use crate::os::files::{leads_to_file, leads_to_folder};
use crate::os::given_files::{names_in, open_origin, read_trusted};
use crate::os::input;
use crate::salt::given::Given;

/// What a file at `name` within `-c` is, if it is any business of ours.
fn kind_of(name: &str, cloud: bool) -> Option<Given> {
    Given::named(name).filter(|kind| cloud || *kind != Given::Cloud)
}

/// An address has no files until `download` has fetched them.
pub fn config(given: &Path, cloud: bool) -> Result<Inputs> {
    if download::is_address(given) {
        return Ok(Inputs { origin: given.into(), files: Vec::new() });
    }
    let origin = open_origin(given, "-c")?;
    if leads_to_file(&origin) {
        return Ok(Inputs { files: archive::files(&origin, &mut input::open(&origin)?, cloud)?, origin });
    }
    let mut names = Vec::new();
    for name in names_in(&origin)? {
        let path = origin.join(&name);
        if !leads_to_folder(&path) {
            names.push(name);
        } else if name == "pki" {
            // Not listed, since a folder of this name may be another program's, and closed to us.
            names.extend(
                ["pki/minion", "pki/master"]
                    .map(String::from)
                    .into_iter()
                    .filter(|name| leads_to_folder(&origin.join(name))),
            );
        } else if kind_of(&format!("{name}/any.py"), cloud).is_some() {
            let inside = names_in(&path)?.into_iter().map(|file| format!("{name}/{file}"));
            names.extend(inside.filter(|name| !leads_to_folder(&origin.join(name))));
        }
    }
    let config_input = |name: String| {
        let kind = kind_of(&name, cloud)?;
        Some(with_id_checked(Input { consumable: kind != Given::Cloud, ..input(&origin, name) }))
    };
    Ok(Inputs { files: names.into_iter().filter_map(config_input).collect(), origin })
}

pub fn keys(given: &Path) -> Result<Inputs> {
    let origin = open_origin(given, "-k")?;
    let is_key = |name: &String| !name.starts_with('.') && !leads_to_folder(&origin.join(name));
    let files = names_in(&origin)?.into_iter().filter(is_key).map(|name| input(&origin, name)).collect();
    Ok(Inputs { files, origin })
}

pub fn grain_module(path: &Path) -> Result<Input> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !name.ends_with(".py") || name.starts_with(['_', '.']) {
        let message = format!("Salt would not load the grain module {}", path.display());
        return Err(refusal(message, "give it a name that ends in .py, and begins with no _ or dot"));
    }
    let contents = Ok(input::bytes(path)?.into());
    Ok(Input { name: format!("_grains/{name}"), path: path.into(), consumable: false, contents })
}

fn input(origin: &Path, name: String) -> Input {
    let path = origin.join(&name);
    let contents = read_trusted(origin, &path).map_err(|error| problem_with(&path, &error));
    Input { name, path, consumable: true, contents }
}

fn problem_with(path: &Path, error: &anyhow::Error) -> Problem {
    let unreadable = || Problem::new(Status::Refused, format!("could not read {}: {error}", path.display()));
    Problem::within(error)
        .cloned()
        .unwrap_or_else(|| unreadable().hint("check that it is a file that this user may read"))
}

/// Gives `minion_id` the form and the checks of `-i`.
fn with_id_checked(mut input: Input) -> Input {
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
