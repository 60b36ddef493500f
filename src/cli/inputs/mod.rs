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
use crate::os::given_files::{is_backup, names_in, open_origin, read_trusted};
use crate::os::input;
use crate::salt::given;

/// For all the files of one folder, which are held in memory.
const FOLDER_LIMIT: usize = 64 * 1024 * 1024;

/// An address has no files until `download` has fetched them.
pub fn config(given: &Path, cloud: bool) -> Result<Inputs> {
    if download::is_address(given) {
        return Ok(Inputs { origin: given.into(), files: Vec::new() });
    }
    let origin = open_origin(given, "-c")?;
    if leads_to_file(&origin) {
        return Ok(Inputs { files: archive::files(&origin, &mut input::open(&origin)?, cloud)?, origin });
    }
    let is_backup = is_backup(&origin);
    let mut names = Vec::new();
    for name in names_in(&origin)? {
        let holds_keys = ["pki", "minions", "minions_rejected"].contains(&name.as_str());
        let depth = match kind_of(&format!("{name}/any.py"), cloud) {
            _ if holds_keys && is_backup => 3,
            _ if holds_keys => 0,
            Some(_) => 1,
            None => 0,
        };
        add_files(&origin, name, depth, &mut names)?;
    }
    names.retain(|name| kind_of(name, cloud).is_some());
    let files = read_all(&origin, names)?.into_iter().map(|input| {
        let consumable = !is_backup && given::is_moved(&input.name);
        with_id_checked(Input { consumable, ..input })
    });
    Ok(Inputs { files: files.collect(), origin })
}

/// `name` itself, or the files in it down to `depth` levels.
fn add_files(origin: &Path, name: String, depth: usize, names: &mut Vec<String>) -> Result<()> {
    let path = origin.join(&name);
    if !leads_to_folder(&path) {
        names.push(name);
    } else if depth > 0 {
        for inside in names_in(&path)? {
            add_files(origin, format!("{name}/{inside}"), depth - 1, names)?;
        }
    }
    Ok(())
}

pub fn keys(given: &Path) -> Result<Inputs> {
    let origin = open_origin(given, "-k")?;
    let is_key = |name: &String| !name.starts_with('.') && !leads_to_folder(&origin.join(name));
    Ok(Inputs { files: read_all(&origin, names_in(&origin)?.into_iter().filter(is_key).collect())?, origin })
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

fn read_all(origin: &Path, names: Vec<String>) -> Result<Vec<Input>> {
    let (mut inputs, mut total) = (Vec::new(), 0);
    for name in names {
        let path = origin.join(&name);
        let contents = read_trusted(origin, &path).map_err(|error| problem_with(&path, &error));
        total += contents.as_ref().map_or(0, |contents| contents.len());
        if total > FOLDER_LIMIT {
            let message = format!("the files for Salt in {} are larger than the limit of 64 MiB", origin.display());
            return Err(refusal(message, "move bulky data to pillar or to states"));
        }
        inputs.push(Input { name, path, consumable: true, contents });
    }
    Ok(inputs)
}
