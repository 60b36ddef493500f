//! Fetches keys and archives, and refuses those that are not what we trust.

use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;

use super::unpack;
use crate::base::checksum::Hashing;
use crate::base::openpgp::Keyring;
use crate::base::problem::failure;
use crate::base::text::listing;
use crate::model::access::Access;
use crate::model::action::Checksum;
use crate::model::source::Origin;
use crate::net::http::{Declined, Http, retrying, unwrap_io};
use crate::os::files;
use crate::report::Report;

pub fn key(http: &Http, url: &str, pinned: Option<&str>, report: &mut Report) -> Result<Keyring> {
    let give_one = "check the address; for a mirror that serves no key, give one with --repo-key FILE";
    let file = http.read(url, report)?.ok_or_else(|| failure(format!("there is no signing key at {url}"), give_one))?;
    let keyring = Keyring::parse(&file)
        .map_err(|error| failure(format!("cannot use the signing key at {url}: {error}"), give_one))?;
    let found = listing(&keyring.fingerprints);
    match pinned {
        Some(pinned) if keyring.fingerprints.iter().any(|fingerprint| fingerprint != pinned) => Err(failure(
            format!("the signing key at {url} has the fingerprint {found}, and the vendor's is {pinned}"),
            "if you have checked that key by other means, give it with --repo-key FILE",
        )),
        Some(_) => Ok(keyring),
        None => {
            report.note(&format!("    trusting the mirror's key, fingerprint {found}"));
            Ok(keyring)
        }
    }
}

/// As `Action::ListFolder` describes it.
pub fn list_folder(http: &Http, record: Option<&str>, page: &str, report: &mut Report) -> Result<String> {
    let record = record.map(|url| read_record(http, url, report)).transpose()?;
    if let Some(record) = record.filter(|record| record["children"].is_array()) {
        return Ok(record.to_string());
    }
    Ok(String::from_utf8_lossy(&http.read(page, report)?.unwrap_or_default()).into())
}

/// Null where the server has no Artifactory API, or keeps it from us.
fn read_record(http: &Http, url: &str, report: &mut Report) -> Result<serde_json::Value> {
    Ok(serde_json::from_slice(&read_if_served(http, url, report)?).unwrap_or_default())
}

fn read_if_served(http: &Http, url: &str, report: &mut Report) -> Result<Vec<u8>> {
    match http.read(url, report) {
        Err(error) if error.is::<Declined>() => Ok(Vec::new()),
        read => Ok(read?.unwrap_or_default()),
    }
}

fn expected_sum(http: &Http, checksum: &Checksum, report: &mut Report) -> Result<Option<String>> {
    let url = match checksum {
        Checksum::Given(sum) => return Ok(Some(sum.clone())),
        Checksum::None => return Ok(None),
        Checksum::Published(url) => url,
    };
    let record: serde_json::Value =
        serde_json::from_slice(&http.read(url, report)?.unwrap_or_default()).unwrap_or_default();
    let sum = record["checksums"]["sha256"].as_str().map(str::to_lowercase);
    if sum.is_none() {
        report.warn("the repository publishes no checksum, so only TLS vouches for the archive; --sha256 gives one");
    }
    Ok(sum)
}

fn compare(found: &str, expected: Option<&str>) -> Result<()> {
    match expected.filter(|expected| *expected != found) {
        Some(expected) => Err(failure(
            format!("the archive's checksum is {found}, not {expected}"),
            "check the mirror, and --sha256 if you gave it",
        )),
        None => Ok(()),
    }
}

fn open(http: &Http, from: &Origin, report: &mut Report) -> Result<Box<dyn Read + Send>> {
    let url = match from {
        Origin::Url(url) => url,
        Origin::File(path) => return Ok(Box::new(files::open(path)?)),
    };
    let (body, bar) = (http.get_existing(url)?, report.byte_bar());
    bar.set_length(body.length.unwrap_or_default());
    Ok(Box::new(bar.wrap_read(body)))
}

pub fn download(http: &Http, from: &Origin, checksum: &Checksum, to: &Path, report: &mut Report) -> Result<()> {
    let expected = expected_sum(http, checksum, report)?;
    retrying(report, |report| {
        let mut body = Hashing::new(open(http, from, report)?);
        files::write(to, Access::Everyone, |file| {
            io::copy(&mut body, file).map_err(unwrap_io)?;
            compare(&body.sum(), expected.as_deref())
        })
    })
}

pub fn unpack(http: &Http, from: &Origin, checksum: &Checksum, into: &Path, report: &mut Report) -> Result<()> {
    let expected = expected_sum(http, checksum, report)?;
    let attempt = |report: &mut Report| {
        let archive = open(http, from, report)?;
        files::remove(into)?;
        unpack::stream(archive, into, |sum| compare(sum, expected.as_deref()))
    };
    retrying(report, attempt).inspect_err(|_| _ = files::remove(into))
}
