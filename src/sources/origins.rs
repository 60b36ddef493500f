//! Where a host's Salt came from, so that a later run does not turn to the public servers unasked.

use anyhow::Result;

use super::repository;
use crate::base::network::Url;
use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::model::receipt::{Origins, Pip};
use crate::model::request::Goal;
use crate::model::source::{Origin, RequestedType};

/// That of `--installer-url`, or else the one that an earlier run was given. `-R` takes its place.
pub fn installers(situation: &Situation) -> Option<Origin> {
    let Situation { request, host, .. } = situation;
    if request.installers.is_some() || request.mirror.is_some() {
        return request.installers.clone();
    }
    let place = host.receipt.origins.installers.clone()?;
    Some(if place.contains("://") { Origin::Url(place) } else { Origin::File(place.into()) })
}

/// The recorded Python packages, with the indexes of this run. A new main index does away with the earlier extra ones.
pub fn pip(situation: &Situation) -> Pip {
    let (request, mut pip) = (situation.request, situation.host.receipt.pip.clone());
    if request.pip_index.is_some() || !request.extra_pip_indexes.is_empty() {
        pip.index = request.pip_index.clone().or(pip.index);
        pip.extra_indexes = request.extra_pip_indexes.clone();
    }
    pip
}

/// What the receipt should say from the start of an install. The checksum is added once that has succeeded.
pub fn of_run(situation: &Situation, replaces_salt: bool) -> Origins {
    let (request, mut origins) = (situation.request, situation.host.receipt.origins.clone());
    origins.installers = installers(situation).map(|origin| match origin {
        Origin::Url(url) => url,
        Origin::File(folder) => folder.display().to_string(),
    });
    if let Some(url) = &request.git.url {
        origins.git_url = Url::parse(url).and_then(|url| url.user_info).map(|_| url.clone());
    }
    if replaces_salt {
        (origins.sha256, origins.is_bundle) = (None, request.bundle.is_some());
    }
    origins
}

/// A host that got Salt from a bundle may have no way to the public servers, or no leave to use them.
pub fn refuse_to_leave_bundle(situation: &Situation) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let (has_source, option) = match request.kind {
        Some(RequestedType::Pip) => (pip(situation).index.is_some(), "an index with --pip-index"),
        Some(RequestedType::Git) | None => (request.git.url.is_some(), "a repository with -g"),
        Some(RequestedType::Distro) => (true, ""),
        Some(_) => {
            let has_mirror = request.mirror.is_some() || host.receipt.mirror.is_some();
            let has_own = request.skip_repository || repository::their_mirror(situation).is_some();
            (has_mirror || has_own || installers(situation).is_some(), "a mirror with -R")
        }
    };
    if request.goal != Goal::Upgrade || !host.receipt.origins.is_bundle || request.bundle.is_some() || has_source {
        return Ok(());
    }
    Err(refusal(
        "this host's Salt came from a bundle, and `upgrade` was given nowhere else to get one",
        format!("give a newer bundle with --bundle, or name {option}"),
    ))
}
