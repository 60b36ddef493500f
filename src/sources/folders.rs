//! The repository's folders of archives and installers, which have one folder for each version.

use anyhow::Result;

use super::repository;
use crate::base::problem::failure;
use crate::engine::Situation;
use crate::model::action::{Action, Checksum};
use crate::model::request::Goal;
use crate::model::source::Origin;
use crate::model::step::{Phase, Steps};
use crate::os::Disk;

pub enum Folder {
    /// By its name within `saltproject-generic`.
    InRepository(&'static str),
    /// A plain copy, which has neither the repository's list nor its checksums.
    Elsewhere(Origin),
}

impl Folder {
    pub fn look_up(&self, situation: &Situation) -> Steps {
        let base = &situation.repository.base;
        let listing = match self {
            _ if situation.request.bundle.is_some() => None,
            Self::InRepository(name) => Some(Action::ListFolder {
                record: Some(format!("{base}/api/storage/saltproject-generic/{name}")),
                page: format!("{base}/saltproject-generic/{name}/"),
            }),
            Self::Elsewhere(Origin::Url(url)) => Some(Action::ListFolder { record: None, page: format!("{url}/") }),
            Self::Elsewhere(Origin::File(_)) => None,
        };
        let mut steps = Steps::new(Phase::Prepare);
        steps.add("list the versions on offer", listing);
        steps
    }

    /// `output` is that of `look_up`.
    pub fn choose(&self, situation: &Situation, output: &str) -> Result<String> {
        if let Some(bundle) = &situation.request.bundle {
            return Ok(bundle.manifest.version.clone());
        }
        let (place, names) = match self {
            Self::InRepository(_) => {
                (situation.repository.base.clone(), names_in_record(output).or_else(|| names_in_page(output)))
            }
            Self::Elsewhere(Origin::Url(url)) => (url.clone(), names_in_page(output)),
            Self::Elsewhere(Origin::File(folder)) => {
                let names = Disk::new(true)
                    .list(folder)
                    .into_iter()
                    .filter_map(|entry| Some(entry.file_name()?.to_str()?.into()));
                (folder.display().to_string(), Some(names.collect()))
            }
        };
        // Without a list, an upgrade cannot tell whether the pinned release is the newest.
        let wanted = if situation.request.goal == Goal::Upgrade {
            situation.request.version.clone()
        } else {
            situation.wanted()
        };
        let exact = wanted.filter(|wanted| !wanted.is_series()).map(|wanted| wanted.to_string());
        let Some(mut names) = names else {
            let hint = "check the address; for a plain mirror, name a version in full, such as 3008.4";
            return exact.ok_or_else(|| failure(format!("{place} does not list its versions"), hint));
        };
        names.retain(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)));
        // A caching mirror lists only what it has fetched so far.
        let may_have_more = situation.repository.mirror_name().is_some();
        situation.choose(&names).or_else(|error| exact.filter(|_| may_have_more).ok_or(error))
    }

    /// Where a version's file is, and what it is checked against.
    pub fn file(&self, situation: &Situation, version: &str, name: &str) -> (Origin, Checksum) {
        let (origin, published) = self.published_file(situation, version, name);
        (origin, situation.request.sha256.clone().map_or(published, Checksum::Given))
    }

    /// As `file`, for another version than the one that `--sha256` is for.
    pub fn published_file(&self, situation: &Situation, version: &str, name: &str) -> (Origin, Checksum) {
        let base = &situation.repository.base;
        match self {
            Self::InRepository(folder) => {
                let path = format!("saltproject-generic/{folder}/{version}/{name}");
                (Origin::Url(format!("{base}/{path}")), Checksum::Published(format!("{base}/api/storage/{path}")))
            }
            Self::Elsewhere(Origin::Url(url)) => (Origin::Url(format!("{url}/{version}/{name}")), Checksum::None),
            Self::Elsewhere(Origin::File(folder)) => (Origin::File(folder.join(version).join(name)), Checksum::None),
        }
    }

    pub fn is_plain_http(&self, situation: &Situation) -> bool {
        match self {
            Self::InRepository(_) => situation.repository.base.starts_with("http:"),
            Self::Elsewhere(origin) => matches!(origin, Origin::Url(url) if url.starts_with("http:")),
        }
    }

    /// `what` is the file, such as "the archive".
    pub fn warning(&self, situation: &Situation, what: &str) -> Option<String> {
        match self {
            _ if situation.request.sha256.is_some() || situation.request.bundle.is_some() => None,
            Self::Elsewhere(_) => {
                Some(format!("--installer-url has no checksums, so {what} is not checked; give --sha256"))
            }
            _ if repository::transport_is_verified(situation.request) => None,
            _ => Some(format!("with -I nothing vouches for {what} or its checksum; give --sha256")),
        }
    }
}

fn names_in_record(output: &str) -> Option<Vec<String>> {
    let record: serde_json::Value = serde_json::from_str(output).ok()?;
    let name = |child: &serde_json::Value| Some(child["uri"].as_str()?.strip_prefix('/')?.into());
    Some(record["children"].as_array()?.iter().filter_map(name).collect())
}

/// The last part of each link in a web server's index.
fn names_in_page(page: &str) -> Option<Vec<String>> {
    let name = |after: &str| Some(after.split('"').next()?.trim_end_matches('/').rsplit('/').next()?.to_string());
    let names: Vec<String> = page.to_lowercase().split("href=\"").skip(1).filter_map(name).collect();
    names.iter().any(|name| name.starts_with(|c: char| c.is_ascii_digit())).then_some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_gives_its_folders_whether_its_links_are_relative_or_not() {
        let page = r#"<a href="3008.1/">x</a> <A HREF="/salt/windows/3008.2/">y</A>"#;
        assert_eq!(names_in_page(page).unwrap(), ["3008.1", "3008.2"]);
        assert_eq!(names_in_page("Forbidden"), None);
    }
}
