//! The vendor's onedir archive: unpacked beside its place, checked, and only then renamed into it.

use std::path::PathBuf;

use anyhow::Result;

use super::{Source, check_that_it_runs, claim, recorded, repository};
use crate::base::problem::failure;
use crate::model::action::{Action, Checksum, Origin};
use crate::model::command::Command;
use crate::model::daemon::Daemon;
use crate::model::receipt::{Form, Unpackaged};
use crate::model::step::{Collect, Install, Prepare, Steps};
use crate::packages::Collector;
use crate::plan::{Change, Situation};

const FOLDER: &str = "saltproject-generic/onedir";
const IN_BUNDLE: &str = "salt.tar.xz";

pub struct Tarball;

impl Source for Tarball {
    fn form(&self) -> Form {
        Form::Tarball
    }

    fn home(&self, situation: &Situation) -> Option<PathBuf> {
        Some(situation.host.layout.onedir())
    }

    fn kept_version(&self, situation: &Situation) -> Option<String> {
        situation.version_to_keep().map(String::from)
    }

    fn look_up(&self, situation: &Situation) -> Result<Steps<Prepare>> {
        let mut steps = Steps::default();
        if situation.request.bundle.is_none() {
            steps.add(
                "list the versions on offer",
                [Action::Read(format!("{}/api/storage/{FOLDER}", situation.repository.base))],
            );
        }
        Ok(steps)
    }

    fn choose(&self, situation: &Situation, output: &str) -> Result<String> {
        if let Some(bundle) = &situation.request.bundle {
            return Ok(bundle.manifest.version.clone());
        }
        let listing: serde_json::Value = serde_json::from_str(output).unwrap_or_default();
        let exact = situation.wanted().filter(|wanted| !wanted.is_series()).map(|wanted| wanted.to_string());
        let Some(children) = listing["children"].as_array() else {
            let message = format!("{} does not list its versions", situation.repository.base);
            let hint = "check the address; for a plain mirror, name a version in full, such as 3008.4";
            return exact.ok_or_else(|| failure(message, hint));
        };
        let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        let folders = children.iter().filter_map(|child| child["uri"].as_str()?.strip_prefix('/')).filter(is_name);
        let listed = situation.choose(&folders.map(String::from).collect::<Vec<_>>());
        // A caching mirror lists only what it has fetched so far.
        let may_have_more = repository::mirror_name(&situation.repository).is_some();
        listed.or_else(|error| exact.filter(|_| may_have_more).ok_or(error))
    }

    fn install(
        &self,
        situation: &Situation,
        version: &str,
        change: &mut Change,
        install: &mut Steps<Install>,
    ) -> Result<()> {
        let (host, home) = (situation.host, situation.host.layout.onedir());
        let staging = home.with_file_name(".salt-staging");
        if !host.receipt.unfinished && host.salt.as_ref().is_some_and(|salt| salt.version == version) {
            install.add(
                "remove what an interrupted run has left of an archive",
                situation.pending([Action::Remove(staging)]),
            );
            return Ok(());
        }
        let (from, checksum) = match situation.bundled(IN_BUNDLE) {
            Some(file) => (Origin::File(file), Checksum::AlreadyChecked),
            None => {
                let (url, checksum) = archive(situation, version);
                if !repository::transport_is_verified(situation.request) && situation.request.sha256.is_none() {
                    change
                        .warnings
                        .push("with -I or -l nothing vouches for the archive or its checksum; give --sha256".into());
                }
                (Origin::Url(url), checksum)
            }
        };
        let unpack = Action::Unpack { from, checksum, into: staging.clone() };
        let new = staging.join("salt");
        let check = check_that_it_runs(Command::new(new.join("bin/python3")).args(["-I", "-c", "pass"]));
        // Whatever is there before Salt is someone else's, and `uninstall` puts it back.
        let is_occupied = host.salt.is_none() && host.disk.exists(&home);
        let keep = if is_occupied { situation.pending([Action::Keep(home.clone())]) } else { claim(situation, &home) };
        change.prepare.add_with_undo(
            format!("fetch and unpack Salt {version}"),
            [keep, vec![unpack, check]].concat(),
            vec![Action::Remove(staging.clone())],
        );

        let mut swap = Vec::new();
        // What salt-pip installed lives within the old tree.
        let old_tree = if is_occupied { Vec::new() } else { host.disk.list(&home) };
        for extras in old_tree {
            let name = extras.file_name().unwrap_or_default().to_owned();
            if name.to_string_lossy().starts_with("extras-") {
                swap.push(Action::Copy { from: extras, to: new.join(name) });
            }
        }
        if host.disk.exists(&home) {
            swap.push(Action::Rename { from: home.clone(), to: staging.join("old") });
        }
        swap.extend([Action::Rename { from: new, to: home.clone() }, Action::Remove(staging)]);
        let result = Unpackaged { form: Form::Tarball, home: home.clone(), version: version.into(), python: None };
        install.add(
            format!("move Salt {version} to {}", home.display()),
            recorded(situation, &Daemon::ALL, swap, Some(result)),
        );
        Ok(())
    }

    fn collect(
        &self,
        situation: &Situation,
        version: &str,
        _collector: Option<&dyn Collector>,
        steps: &mut Steps<Collect>,
    ) -> Result<PathBuf> {
        let ((url, checksum), file) = (archive(situation, version), situation.bundle_folder().join(IN_BUNDLE));
        steps.add(format!("download Salt {version}"), [Action::Download { url, checksum, to: file.clone() }]);
        let into = situation.scratch.join("root");
        if !situation.request.pip_packages.is_empty() {
            steps.add(
                "unpack Salt's Python",
                [Action::Unpack { from: Origin::File(file), checksum: Checksum::AlreadyChecked, into: into.clone() }],
            );
        }
        Ok(into.join("salt/bin/python3"))
    }
}

fn archive(situation: &Situation, version: &str) -> (String, Checksum) {
    let (base, arch) = (&situation.repository.base, situation.host.system.arch.replace("aarch64", "arm64"));
    let path = format!("{FOLDER}/{version}/salt-{version}-onedir-linux-{arch}.tar.xz");
    let checksum = situation
        .request
        .sha256
        .clone()
        .map_or_else(|| Checksum::Published(format!("{base}/api/storage/{path}")), Checksum::Given);
    (format!("{base}/{path}"), checksum)
}
