//! Refuses to install as root what anyone on the network could have altered. Only packages have signatures.

use anyhow::Result;

use super::folders::Folder;
use super::source::Source;
use super::{git, installer, origins};
use crate::base::network::authority_of;
use crate::base::problem::refusal;
use crate::base::text::listing;
use crate::engine::Situation;
use crate::model::source::InstalledForm;

/// Those of git and pip that neither encrypt nor say who the server is.
const PLAIN_SCHEMES: [&str; 3] = ["http://", "git://", "ftp://"];

/// For a run that fetches Salt from `source`.
pub fn check_salt(situation: &Situation, source: &dyn Source) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let (folder, what) = match (source.form(), host.system.installer) {
        _ if request.bundle.is_some() => return Ok(()),
        (InstalledForm::Tarball, _) => (Folder::InRepository("onedir"), "the archive"),
        (InstalledForm::Packages, Some(installer)) => (installer::folder(situation, installer), "the installer"),
        (InstalledForm::Packages, None) => return Ok(()),
        (InstalledForm::Git, _) => {
            return refuse_plain(situation, [git::url(situation)]).and_then(|()| check_python_packages(situation));
        }
        (InstalledForm::Pip, _) => return check_python_packages(situation),
    };
    if !folder.is_plain_http(situation) {
        return Ok(());
    }
    if request.sha256.is_none() {
        return Err(refusal(
            format!(
                "{what} has no signature, and over plain HTTP nothing vouches for it or for its published checksum"
            ),
            "name a version in full and give its --sha256, or use HTTPS",
        ));
    }
    if !request.network.plain_http {
        return Err(refusal("an earlier run's --installer-url is plain HTTP", "add -l, or give --installer-url again"));
    }
    Ok(())
}

/// For a run in which pip fetches anything.
pub fn check_python_packages(situation: &Situation) -> Result<()> {
    let pip = origins::pip(situation);
    let unhashed = situation.request.pip_packages.iter().filter(|spec| !spec.contains("#sha256=")).cloned();
    refuse_plain(situation, pip.index.into_iter().chain(pip.extra_indexes).chain(unhashed))
}

fn refuse_plain(situation: &Situation, texts: impl IntoIterator<Item = String>) -> Result<()> {
    let request = situation.request;
    let server_of = |text: &str, scheme| Some(authority_of(&text[text.to_ascii_lowercase().find(scheme)?..]));
    let plain = texts.into_iter().find_map(|text| PLAIN_SCHEMES.iter().find_map(|scheme| server_of(&text, *scheme)));
    match plain {
        Some(server) if !request.network.allows_plain_sources && request.bundle.is_none() => Err(refusal(
            format!("nothing vouches for what comes from {server} without TLS, and it would be installed as root"),
            "use HTTPS, or add -l if you trust the network on the way",
        )),
        _ => Ok(()),
    }
}

/// What `-I` or `-l` lets through.
pub fn warning(situation: &Situation, form: InstalledForm) -> Option<String> {
    let request = situation.request;
    let is_unverified = |url: &String| request.network.insecure || PLAIN_SCHEMES.iter().any(|it| url.starts_with(it));
    let uses_pip = matches!(form, InstalledForm::Pip | InstalledForm::Git) || !request.pip_packages.is_empty();
    let mut sources = Vec::new();
    if form == InstalledForm::Git && is_unverified(&git::url(situation)) {
        sources.push("the git repository");
    }
    let pip = origins::pip(situation);
    if uses_pip && pip.index.iter().chain(&pip.extra_indexes).any(is_unverified) {
        sources.push("--pip-index");
    }
    (!sources.is_empty() && request.bundle.is_none()).then(|| {
        format!("with -I or plain HTTP nothing vouches for what comes from {}: it has no signature", listing(sources))
    })
}
