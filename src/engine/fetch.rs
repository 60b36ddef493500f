//! Fetches keys and archives, and refuses those that are not what we trust.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};

use super::unpack;
use crate::base::checksum::Hashing;
use crate::base::openpgp::Keyring;
use crate::base::problem::failure;
use crate::base::text::listing;
use crate::model::access::Access;
use crate::model::action::Checksum;
use crate::model::source::Origin;
use crate::net::http::{Declined, Http, retrying, unwrap_io};
use crate::os::{files, input};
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
    match http.read(page, report) {
        // Some servers call a request for a folder a bad one.
        Err(error) if error.downcast_ref::<Declined>().is_some_and(|declined| !declined.wants_login) => {
            Ok(String::new())
        }
        read => Ok(String::from_utf8_lossy(&read?.unwrap_or_default()).into()),
    }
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

fn expected_sum(http: &Http, from: &Origin, checksum: &Checksum, report: &mut Report) -> Result<Option<String>> {
    let url = match checksum {
        Checksum::Given(sum) => return Ok(Some(sum.clone())),
        Checksum::None => return Ok(None),
        Checksum::Published(url) => url,
    };
    let mut sum = read_record(http, url, report)?["checksums"]["sha256"].as_str().map(str::to_lowercase);
    if let (None, Origin::Url(file)) = (&sum, from) {
        let beside = read_if_served(http, &format!("{file}.sha256"), report)?;
        let digits = beside.split(u8::is_ascii_whitespace).next().and_then(|word| hex::decode(word).ok());
        sum = digits.filter(|bytes| bytes.len() == 32).map(hex::encode);
    }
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
        Origin::File(path) => {
            let file = input::open_regular(path).with_context(|| format!("could not read {}", path.display()))?;
            return Ok(Box::new(file));
        }
    };
    let (body, bar) = (http.get_existing(url)?, report.byte_bar());
    bar.set_length(body.length.unwrap_or_default());
    Ok(Box::new(bar.wrap_read(body)))
}

pub fn download(http: &Http, from: &Origin, checksum: &Checksum, to: &Path, report: &mut Report) -> Result<()> {
    let expected = expected_sum(http, from, checksum, report)?;
    retrying(report, |report| {
        let mut body = Hashing::new(open(http, from, report)?);
        files::write(to, Access::Everyone, |file| {
            io::copy(&mut body, file).map_err(unwrap_io)?;
            compare(&body.sum(), expected.as_deref())
        })
    })
}

pub fn unpack(http: &Http, from: &Origin, checksum: &Checksum, into: &Path, report: &mut Report) -> Result<()> {
    let expected = expected_sum(http, from, checksum, report)?;
    let attempt = |report: &mut Report| {
        let archive = open(http, from, report)?;
        files::remove(into)?;
        unpack::stream(archive, into, |sum| compare(sum, expected.as_deref()))
    };
    retrying(report, attempt).inspect_err(|_| _ = files::remove(into))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::base::checksum::sha256;
    use crate::base::network::Network;
    use crate::report::Style;

    #[test]
    fn a_mirror_that_denies_its_api_is_listed_by_its_page_and_checked_by_the_sum_beside_the_file() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let (status, body) = match head[0].split(' ').nth(1).unwrap() {
                    "/api" => (401, String::new()),
                    "/unlisted" => (400, String::new()),
                    path if path.ends_with(".sha256") => (200, format!("{}  file\n", sha256(b"/good"))),
                    path => (200, path.into()),
                };
                let _ = write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            }
        });
        let network = Network { plain_http: true, ..Network::default() };
        let (http, report) = (Http { network, login: None, netrc: String::new() }, &mut Report::new(Style::default()));
        let (api, folder) = (format!("{base}/api"), tempfile::tempdir().unwrap());

        assert_eq!(list_folder(&http, Some(&api), &format!("{base}/page"), report).unwrap(), "/page");
        assert_eq!(list_folder(&http, Some(&api), &format!("{base}/unlisted"), report).unwrap(), "");
        let mut fetch = |name: &str| {
            let (from, to) = (Origin::Url(format!("{base}/{name}")), folder.path().join(name));
            download(&http, &from, &Checksum::Published(api.clone()), &to, report)
        };
        fetch("good").unwrap();
        assert!(format!("{:#}", fetch("altered").unwrap_err()).contains("checksum is"));
    }
}
