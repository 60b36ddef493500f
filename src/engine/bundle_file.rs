//! The bundle's format: a tar file of `manifest.json`, the files that it lists, and a last entry, `SHA256`.
//!
//! That entry holds the checksum of every byte before it, so no byte of a bundle can change unnoticed.

use std::cell::RefCell;
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::base::checksum::Hashing;
use crate::base::problem::refusal;
use crate::base::text;
use crate::model::manifest::{Bundle, FORMAT, Manifest};
use crate::net::http::{Http, retrying, unwrap_io};
use crate::os::files::{self, File};
use crate::os::input::{self, archive::each_entry};
use crate::report::Report;

const MANIFEST: &str = "manifest.json";

/// The last entry's header and data, and the two empty blocks that end a tar file.
const TRAILER_LENGTH: u64 = 4 * 512;

const LARGEST_DOWNLOAD: u64 = 2 << 30;

thread_local! {
    /// A bundle from an address, by that address. Its file has no name, so not even a kill leaves it behind.
    static DOWNLOADED: RefCell<Option<(PathBuf, File)>> = RefCell::default();
}

/// Afterwards `name` serves as the bundle's path. `None` if the server has no such file.
pub fn download(http: &Http, url: &str, name: &Path, folder: Option<&Path>, report: &mut Report) -> Result<Option<()>> {
    retrying(report, |_| {
        let Some(body) = http.get(url)? else { return Ok(None) };
        let mut file = input::nameless_file(folder).context("could not make a scratch file; -T names a folder")?;
        let length = io::copy(&mut body.take(LARGEST_DOWNLOAD), &mut file).map_err(unwrap_io)?;
        ensure!(length < LARGEST_DOWNLOAD, "it is larger than the limit of 2 GiB");
        DOWNLOADED.set(Some((name.into(), file)));
        Ok(Some(()))
    })
}

/// At its start, and with its length.
fn open_file(path: &Path) -> io::Result<(File, u64)> {
    let mut file = DOWNLOADED.with_borrow(|downloaded| match downloaded {
        Some((name, file)) if name == path => file.try_clone(),
        _ => Ok(File::from_parts(input::open_regular(path)?, path)),
    })?;
    let length = file.seek(io::SeekFrom::End(0))?;
    file.rewind()?;
    Ok((file, length))
}

/// Checks every byte; `sha256`, if given, is of the whole file.
pub fn open(path: &Path, sha256: Option<&str>) -> Result<Bundle> {
    let name = path.display().to_string();
    let unreadable = |error| text::unreadable(&name, &error);
    let (file, length) = open_file(path).map_err(unreadable)?;
    let mut file = Hashing::new(file.take(length.saturating_sub(TRAILER_LENGTH)));
    let expected_trailer = trailer(&file.sum_to_end().map_err(unreadable)?)?;
    file.inner.set_limit(TRAILER_LENGTH);
    if text::read_limited(&mut file, &name)? != expected_trailer {
        return Err(refusal(
            format!("{name} is damaged or cut short, or is no bundle: its checksum is wrong"),
            "copy it again",
        ));
    }
    if sha256.is_some_and(|expected| expected != file.sum()) {
        return Err(refusal(
            format!("the checksum of {name} is {}, not that of --sha256", file.sum()),
            "check where it came from",
        ));
    }
    let mut first: Option<serde_json::Value> = None;
    each_entry(io::BufReader::new(open_file(path)?.0), |entry| {
        if first.is_none() {
            first = Some(serde_json::from_slice(&text::read_limited(entry, MANIFEST)?)?);
        }
        Ok(())
    })
    .map_err(|error| refusal(format!("{name} is no bundle: {error}"), "make one with `minion-bootstrap bundle`"))?;
    let json = first.unwrap_or_default();
    if json["format"] != FORMAT {
        return Err(refusal(
            format!("{name} has format {}, from a later minion-bootstrap", json["format"]),
            "use that release, or a later one",
        ));
    }
    Ok(Bundle { path: path.into(), manifest: serde_json::from_value(json)? })
}

pub fn pack(folder: &Path, mut manifest: Manifest, out: impl Write) -> Result<()> {
    let mut paths = vec![folder.to_path_buf()];
    while let Some(path) = paths.pop() {
        if files::is_folder(&path) {
            paths.extend(files::list(&path)?);
        } else {
            manifest.files.insert(
                path.strip_prefix(folder)?.to_string_lossy().into(),
                Hashing::new(files::open(&path)?).sum_to_end()?,
            );
        }
    }
    let mut archive = tar::Builder::new(Hashing::new(out));
    let json = serde_json::to_vec_pretty(&manifest)?;
    append(&mut archive, MANIFEST, json.len() as u64, &json[..])?;
    for name in manifest.files.keys() {
        let path = folder.join(name);
        append(&mut archive, name, files::length(&path)?, files::open(&path)?)?;
    }
    let sum = archive.get_ref().sum();
    append(&mut archive, "SHA256", sum.len() as u64, sum.as_bytes())?;
    Ok(archive.finish()?)
}

/// Checks each file again as it is written, in case the bundle has changed since it was opened.
pub fn unpack(path: &Path, into: &Path) -> Result<()> {
    let mut listed = None;
    each_entry(open_file(path)?.0, |entry| {
        let Some(listed) = &mut listed else {
            let manifest: Manifest = serde_json::from_slice(&text::read_limited(entry, MANIFEST)?)?;
            listed = Some(manifest.files.into_iter());
            return Ok(());
        };
        let Some((name, expected)) = listed.next() else { return Ok(()) };
        ensure!(
            Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))),
            "{name} is outside the bundle"
        );
        let (mut entry, target) = (Hashing::new(entry), into.join(&name));
        files::make_folders(target.parent().unwrap_or(into))?;
        io::copy(&mut entry, &mut files::create(&target)?)?;
        ensure!(entry.sum() == expected, "{name} does not match the bundle's manifest");
        Ok(())
    })?;
    ensure!(listed.is_some_and(|left| left.len() == 0), "the bundle is cut short");
    Ok(())
}

fn append(archive: &mut tar::Builder<impl Write>, name: &str, size: u64, data: impl Read) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    archive.append_data(&mut header, name, data)
}

fn trailer(sum: &str) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    append(&mut archive, "SHA256", sum.len() as u64, sum.as_bytes())?;
    archive.into_inner()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const SAMPLE: &[u8] = include_bytes!("../../tests/samples/bundle-1.tar");

    fn opened(bytes: &[u8]) -> (tempfile::TempDir, Result<Bundle>) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("bundle"), bytes).unwrap();
        let bundle = open(&folder.path().join("bundle"), None);
        (folder, bundle)
    }

    #[test]
    fn a_format_1_bundle_opens_whole_and_packs_to_the_same_bytes() {
        let (folder, bundle) = opened(SAMPLE);
        let (bundle, into) = (bundle.unwrap(), folder.path().join("out"));
        unpack(&bundle.path, &into).unwrap();
        assert_eq!(fs::read(into.join("packages/salt-common.deb")).unwrap(), b"stands for a package\n");
        let mut packed = Vec::new();
        pack(&into, bundle.manifest, &mut packed).unwrap();
        assert!(packed == SAMPLE);
    }

    #[test]
    fn any_changed_missing_or_added_byte_is_refused() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..600 {
            let (mut bytes, place) = (SAMPLE.to_vec(), random.usize(..SAMPLE.len()));
            match random.u8(..4) {
                0 => bytes.truncate(place),
                1 => bytes.insert(place, 0),
                _ => bytes[place] ^= random.u8(1..),
            }
            assert!(opened(&bytes).1.err().unwrap().to_string().contains("damaged"), "at {place}");
        }
    }
}
