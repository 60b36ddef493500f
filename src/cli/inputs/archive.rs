//! Reads the files of `-c` from a tar archive. Nothing is unpacked to disk.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::Result;

use super::known::{Member, inputs_among};
use crate::base::problem::refusal;
use crate::base::text;
use crate::model::request::Input;
use crate::os::input::archive::{Compression, each_entry};

/// The most that an archive may unpack to.
const LIMIT: u64 = 4 * text::LIMIT;

/// `None` if `path` is not named as an archive is.
pub fn compression_of(path: &Path) -> Option<Compression> {
    Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "tgz" | "gz" => Compression::Gzip,
        "tbz" | "tbz2" | "bz2" => Compression::Bzip2,
        "txz" | "xz" => Compression::Xz,
        "tar" => Compression::None,
        _ => return None,
    })
}

/// The files lie in one folder, or at the top.
pub fn files(path: &Path, packed: &mut dyn Read, cloud: bool) -> Result<Vec<Input>> {
    let shown = path.display().to_string();
    let Some(compression) = compression_of(path) else {
        let hint = "give the folder that holds it, or a .tar.gz, .tar.bz2 or .tar.xz";
        return Err(refusal(format!("-c {shown} is a file"), hint));
    };
    let unreadable = |error: anyhow::Error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(ErrorKind::FileTooLarge) => {
            refusal(format!("{shown} unpacks to more than the limit of 64 MiB"), "pack the configuration alone")
        }
        _ => {
            refusal(format!("could not read the archive {shown}: {error}"), "copy it again, or make it again with tar")
        }
    };
    let plain = text::read_at_most(packed, LIMIT).and_then(|packed| compression.decompress(&packed, LIMIT));
    let plain = plain.map_err(|error| unreadable(error.into()))?;
    let mut members = Vec::new();
    let taken = each_entry(&plain[..], |entry| {
        let name = entry.path()?.to_string_lossy().trim_start_matches("./").to_string();
        let form = entry.header().entry_type();
        let member = match entry.link_name()?.map(|target| target.into_owned()) {
            _ if form.is_dir() => return Ok(()),
            Some(target) if form.is_symlink() => Member::Link(target),
            _ if form.is_file() => Member::File(text::read_at_most(entry, LIMIT)?.into()),
            _ => Member::Other,
        };
        members.push((name, member));
        Ok(())
    });
    taken.map_err(unreadable)?;
    inputs_among(path, &members, cloud)
}
