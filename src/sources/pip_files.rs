//! `--pip-package` with a path. We keep a copy, since a later run may have to install it again, from anywhere.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::checksum::Hashing;
use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::{Action, Checksum};
use crate::model::source::Origin;
use crate::os::{env, files};

const ARCHIVES: [&str; 6] = [".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"];

/// The path in a requirement that is one, and its extras and markers.
pub fn split(requirement: &str) -> Option<(&str, &str)> {
    let before_markers = requirement.split(';').next()?.trim_end();
    let path =
        before_markers.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map_or(before_markers, |it| it.0);
    let looks_like_one =
        path.starts_with('.') || path.contains(['/', '\\']) || ARCHIVES.iter().any(|ending| path.ends_with(ending));
    let is_address = path.contains("://") || path.contains("file:");
    (looks_like_one && !is_address).then(|| requirement.split_at(path.len()))
}

/// What comes before the version in the name of the file or folder.
pub fn project(requirement: &str) -> Option<&str> {
    let name = Path::new(split(requirement)?.0).file_name()?.to_str()?;
    let before_version =
        name.match_indices('-').find(|(at, _)| name[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
    Some(before_version.map_or(name, |(at, _)| &name[..at]))
}

fn store(host: &Host) -> PathBuf {
    host.layout.state().join("pip-files")
}

/// A requirement as pip gets it and the receipt records it, and the actions that make its copy.
pub struct Kept {
    pub requirement: String,
    pub copy: Vec<Action>,
}

/// Once the file is gone, the copy that an earlier run has kept of it counts.
pub fn keep(situation: &Situation, requirement: &str) -> Result<Kept> {
    let host = situation.host;
    let (Some((given, rest)), None) = (split(requirement), &situation.request.bundle) else {
        return Ok(Kept { requirement: requirement.into(), copy: Vec::new() });
    };
    let path = host.disk.behind_link(&env::absolute(given.as_ref()).unwrap_or(given.into()));
    let name = Path::new(given).file_name().or(path.file_name()).unwrap_or("project".as_ref());
    let is_file = files::leads_to_file(&path);
    let digest = if is_file { Some(digest_of_file(&path)?) } else { host.digest_of(&path) };
    let Some(digest) = digest else {
        let mut copies = host.receipt.pip.packages.iter().filter_map(|recorded| Some(Path::new(split(recorded)?.0)));
        let copy =
            copies.find(|copy| copy.starts_with(store(host)) && copy.file_name() == Some(name)).ok_or_else(|| {
                refusal(format!("--pip-package {given}: there is no such file or folder"), "check the path")
            })?;
        return Ok(Kept { requirement: format!("{}{rest}", copy.display()), copy: Vec::new() });
    };
    let folder = store(host).join(&digest[..16]);
    let to = folder.join(name);
    let requirement = format!("{}{rest}", to.display());
    let copy = if is_file {
        vec![Action::Download { from: Origin::File(path), checksum: Checksum::Given(digest), to }]
    } else {
        vec![Action::MakeFolder { path: folder, access: Access::Owner }, Action::Copy { from: path, to }]
    };
    Ok(Kept { requirement, copy })
}

fn digest_of_file(path: &Path) -> Result<String> {
    let mut file = Hashing::new(files::open(path)?);
    io::copy(&mut file, &mut io::sink())?;
    Ok(file.sum())
}

/// Removes the copies that neither `wanted` names, nor the receipt, to which a rollback may return.
pub fn prune(host: &Host, wanted: &[String]) -> Vec<Action> {
    let is_named = |folder: &PathBuf| {
        wanted.iter().chain(&host.receipt.pip.packages).any(|requirement| Path::new(requirement).starts_with(folder))
    };
    host.disk.list(store(host)).into_iter().filter(|folder| !is_named(folder)).map(Action::Remove).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_told_from_a_name_and_from_an_address() {
        assert_eq!(split("./a[1]/x-1.whl[fast]; os_name=='a/b'"), Some(("./a[1]/x-1.whl", "[fast]; os_name=='a/b'")));
        assert_eq!(project("dist/my-tool-2.0.tar.gz"), Some("my-tool"));
        for other in ["six", "a.b[c]>=1", "x; os_name=='a/b'", "x @ https://example.com/x.whl", "x@file:/x.whl"] {
            assert_eq!(split(other), None, "{other}");
        }
    }
}
