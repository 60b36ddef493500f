//! Finds the files of `-c`, `-k` and `--grain-module`, in a folder or an archive.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::base::problem::{Problem, Status, refusal};
use crate::base::text;
use crate::model::request::{Input, Inputs, KEY_FILES, YAML_FILES};
use crate::os::files::{leads_to_file, leads_to_folder};
use crate::os::given_files::{names_in, open_origin, read_trusted};
use crate::os::input;

/// The most that an archive given to `-c` may unpack to.
const ARCHIVE_LIMIT: u64 = 4 * text::LIMIT;

/// Whether a file at `name` within `-c` is any business of ours.
fn is_ours(name: &str, cloud: bool) -> bool {
    match name.split_once('/') {
        Some((_, file)) if file.starts_with('.') || file.contains('/') => false,
        Some(("_grains", file)) => file.ends_with(".py"),
        _ => YAML_FILES.contains(&name) || KEY_FILES.contains(&name) || (cloud && name.starts_with("cloud")),
    }
}

pub fn config(given: &Path, cloud: bool) -> Result<Inputs> {
    let origin = open_origin(given, "-c")?;
    if leads_to_file(&origin) {
        return Ok(Inputs { files: from_archive(&origin, cloud)?, origin });
    }
    let mut files = Vec::new();
    for name in names_in(&origin)? {
        let path = origin.join(&name);
        if !leads_to_folder(&path) {
            files.extend(is_ours(&name, cloud).then(|| input(&origin, name)));
        } else if is_ours(&format!("{name}/any.py"), cloud) {
            let inside = names_in(&path)?.into_iter().map(|file| format!("{name}/{file}"));
            files.extend(
                inside
                    .filter(|name| is_ours(name, cloud) && !leads_to_folder(&origin.join(name)))
                    .map(|name| input(&origin, name)),
            );
        }
    }
    Ok(Inputs { origin, files })
}

pub fn keys(given: &Path) -> Result<Inputs> {
    let origin = open_origin(given, "-k")?;
    let names =
        names_in(&origin)?.into_iter().filter(|name| !name.starts_with('.') && !leads_to_folder(&origin.join(name)));
    Ok(Inputs { files: names.map(|name| input(&origin, name)).collect(), origin })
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
    let contents = read_trusted(origin, &path).map_err(|error| {
        let unreadable = || Problem::new(Status::Refused, format!("could not read {}: {error}", path.display()));
        Problem::within(&error)
            .cloned()
            .unwrap_or_else(|| unreadable().hint("check that it is a file that this user may read"))
    });
    Input { name, path, consumable: true, contents }
}

/// The files lie in one folder, or at the top. Nothing is unpacked to disk.
fn from_archive(path: &Path, cloud: bool) -> Result<Vec<Input>> {
    let shown = path.display().to_string();
    let unreadable = |error| refusal(format!("could not read the archive {shown}: {error}"), "make it again with tar");
    let file = input::open(path)?;
    let reader: Box<dyn Read> = match path.extension().and_then(|extension| extension.to_str()) {
        Some("tgz" | "gz") => Box::new(flate2::read::MultiGzDecoder::new(file)),
        Some("tbz" | "tbz2" | "bz2") => Box::new(bzip2::read::MultiBzDecoder::new(file)),
        Some("txz" | "xz") => Box::new(liblzma::read::XzDecoder::new_multi_decoder(file)),
        Some("tar") => Box::new(file),
        _ => {
            return Err(refusal(
                format!("-c {shown} is a file"),
                "give the folder that holds it, or a .tar.gz, .tar.bz2 or .tar.xz",
            ));
        }
    };
    let mut files: Vec<Input> = Vec::new();
    for entry in tar::Archive::new(reader).entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if entry.raw_file_position().saturating_add(entry.size()) > ARCHIVE_LIMIT {
            return Err(refusal(
                format!("{shown} unpacks to more than the limit of 64 MiB"),
                "pack the configuration alone",
            ));
        }
        let member = entry.path().map_err(unreadable)?.to_string_lossy().trim_start_matches("./").to_string();
        let mut names = member.split_once('/').map(|(_, inside)| inside).into_iter().chain([member.as_str()]);
        let Some(name) = names.find(|name| is_ours(name, cloud) && !entry.header().entry_type().is_dir()) else {
            continue;
        };
        if !entry.header().entry_type().is_file() || files.iter().any(|file| file.name == name) {
            return Err(refusal(
                format!("{name} in {shown} is a link, or is there twice"),
                "pack one folder of plain files",
            ));
        }
        let contents = Ok(text::read_limited(entry, &format!("{member} in {shown}"))?.into());
        files.push(Input { name: name.into(), path: path.join(&member), consumable: false, contents });
    }
    Ok(files)
}
