//! Reads the files of `-c` from a tar archive. Nothing is unpacked to disk.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::known::{kind_of, with_id_checked};
use crate::base::problem::{Problem, refusal};
use crate::base::text;
use crate::model::request::Input;
use crate::os::input::archive::{Compression, each_entry};
use crate::salt::given::Given;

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
        _ if error.is::<Problem>() => error,
        Some(ErrorKind::FileTooLarge) => {
            refusal(format!("{shown} unpacks to more than the limit of 64 MiB"), "pack the configuration alone")
        }
        _ => {
            refusal(format!("could not read the archive {shown}: {error}"), "copy it again, or make it again with tar")
        }
    };
    let plain = text::read_at_most(packed, LIMIT).and_then(|packed| compression.decompress(&packed, LIMIT));
    let plain = plain.map_err(|error| unreadable(error.into()))?;
    let mut files = BTreeMap::new();
    let taken = each_entry(&plain[..], |entry| {
        let member = entry.path()?.to_string_lossy().into_owned();
        let member = member.trim_start_matches("./").trim_end_matches('/');
        let Some((name, kind)) = name_within(member, cloud) else { return Ok(()) };
        let form = entry.header().entry_type();
        let contents: Rc<[u8]> = match kind {
            Given::KeyFolder => Rc::default(),
            _ if form.is_dir() => return Ok(()),
            _ if !form.is_file() || files.contains_key(name) => {
                let message = format!("{name} in {shown} is a link, or is there twice");
                return Err(refusal(message, "pack one folder of plain files"));
            }
            _ => text::read_limited(entry, &format!("{member} in {shown}"))?.into(),
        };
        let input = Input { name: name.into(), path: path.join(member), consumable: false, contents: Ok(contents) };
        files.insert(name.to_string(), with_id_checked(input));
        Ok(())
    });
    taken.map_err(unreadable)?;
    Ok(files.into_values().collect())
}

/// A member's name without the archive's own folder, if it has one.
fn name_within(member: &str, cloud: bool) -> Option<(&str, Given)> {
    let known = |name| Some((name, kind_of(name, cloud)?));
    let as_it_is = known(member);
    // Such as `minion.d/master`, which is not the master's file in a folder of the archive's own.
    let is_in_known_folder = as_it_is.is_some_and(|(_, kind)| kind != Given::Cloud);
    member.split_once('/').filter(|_| !is_in_known_folder).and_then(|(_, inside)| known(inside)).or(as_it_is)
}
