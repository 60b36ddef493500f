//! Reads the files of `-c` from a tar archive. Nothing is unpacked to disk.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::known::{kind_of, with_id_checked};
use crate::base::problem::refusal;
use crate::base::text;
use crate::model::request::Input;
use crate::salt::given::Given;

/// The most that an archive may unpack to.
const LIMIT: u64 = 4 * text::LIMIT;

/// `None` if `path` is not named as an archive is.
pub fn decompressed<'a>(path: &Path, packed: &'a mut dyn Read) -> Option<Box<dyn Read + 'a>> {
    Some(match path.extension()?.to_str()? {
        "tgz" | "gz" => Box::new(flate2::read::MultiGzDecoder::new(packed)),
        "tbz" | "tbz2" | "bz2" => Box::new(bzip2::read::MultiBzDecoder::new(packed)),
        "txz" | "xz" => Box::new(liblzma::read::XzDecoder::new_multi_decoder(packed)),
        "tar" => Box::new(packed),
        _ => return None,
    })
}

/// The files lie in one folder, or at the top.
pub fn files(path: &Path, packed: &mut dyn Read, cloud: bool) -> Result<Vec<Input>> {
    let shown = path.display().to_string();
    let Some(reader) = decompressed(path, packed) else {
        let hint = "give the folder that holds it, or a .tar.gz, .tar.bz2 or .tar.xz";
        return Err(refusal(format!("-c {shown} is a file"), hint));
    };
    let unreadable = |error| refusal(format!("could not read the archive {shown}: {error}"), "make it again with tar");
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(reader).entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if entry.raw_file_position().saturating_add(entry.size()) > LIMIT {
            let message = format!("{shown} unpacks to more than the limit of 64 MiB");
            return Err(refusal(message, "pack the configuration alone"));
        }
        let member = entry.path().map_err(unreadable)?.to_string_lossy().into_owned();
        let member = member.trim_start_matches("./").trim_end_matches('/');
        let Some((name, kind)) = name_within(member, cloud) else { continue };
        let form = entry.header().entry_type();
        let contents: Rc<[u8]> = match kind {
            Given::KeyFolder => Rc::default(),
            _ if form.is_dir() => continue,
            _ if !form.is_file() || files.contains_key(name) => {
                let message = format!("{name} in {shown} is a link, or is there twice");
                return Err(refusal(message, "pack one folder of plain files"));
            }
            _ => text::read_limited(entry, &format!("{member} in {shown}"))?.into(),
        };
        let input = Input { name: name.into(), path: path.join(member), consumable: false, contents: Ok(contents) };
        files.insert(name.to_string(), with_id_checked(input));
    }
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
