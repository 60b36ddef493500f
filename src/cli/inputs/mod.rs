//! Finds the files of `-c`, `-k` and `--grain-module`, in a folder, in an archive or at an address.

mod archive;
mod download;
mod known;

use std::path::Path;

use anyhow::Result;

pub use self::download::download;
use self::known::{kind_of, problem_with, with_id_checked};
use crate::base::problem::refusal;
use crate::model::request::{Input, Inputs};
use crate::os::files::{leads_to_file, leads_to_folder};
use crate::os::given_files::{names_in, open_origin, read_trusted};
use crate::os::input;
use crate::salt::given::Given;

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
