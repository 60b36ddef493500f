//! Salt's package files from a bundle stay on the host, which has nowhere to fetch them from when it needs a snapshot.

use std::path::{Path, PathBuf};

use crate::engine::Situation;
use crate::host::Host;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::packages::Package;

pub const FOLDER: &str = "bundled-packages";

pub fn store(host: &Host) -> PathBuf {
    host.layout.state().join(FOLDER)
}

/// By the names that debs and RPMs have in a repository.
fn is_file_of(file: &Path, package: &Package) -> bool {
    let (Some(file), Some(version)) = (file.file_name().and_then(|name| name.to_str()), &package.version) else {
        return false;
    };
    let name = &package.name;
    [format!("{name}_{}_", version.replace(':', "%3a")), format!("{name}-{version}.")]
        .iter()
        .any(|stem| file.starts_with(stem))
}

/// Stores the files of `incoming` if they come from a bundle. Those of the installed Salt stay, and older ones go.
pub fn keep(situation: &Situation, incoming: &[Package]) -> Vec<Action> {
    let (host, store) = (situation.host, store(situation.host));
    let installed = host.salt_packages();
    let is_among = |file: &Path, packages: &[Package]| packages.iter().any(|package| is_file_of(file, package));
    let outdated = host.disk.list(&store).into_iter().filter(|file| !is_among(file, &installed));
    let mut actions: Vec<Action> = outdated.map(Action::Remove).collect();
    let Some(bundle) = &situation.request.bundle else { return actions };

    actions.push(Action::MakeFolder { path: store.clone(), access: Access::Owner });
    let files = bundle.manifest.files.keys().map(Path::new).filter(|file| is_among(file, incoming));
    actions.extend(files.filter_map(|file| copy(&situation.bundle_folder().join(file), &store)));
    actions
}

/// Copies the stored files of `packages` to a folder. `None` unless each of them is stored.
pub fn save(host: &Host, packages: &[Package], into: &Path) -> Option<Vec<Action>> {
    let stored = host.disk.list(store(host));
    packages.iter().map(|package| copy(stored.iter().find(|file| is_file_of(file, package))?, into)).collect()
}

fn copy(file: &Path, into: &Path) -> Option<Action> {
    Some(Action::Copy { from: file.into(), to: into.join(file.file_name()?) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_belongs_to_one_name_and_one_version() {
        for (file, name, version, expected) in [
            ("packages/salt-common_3008.1_amd64.deb", "salt-common", "3008.1", true),
            ("salt-common_3008.10_amd64.deb", "salt-common", "3008.1", false),
            ("salt-common_1%3a3004-1_all.deb", "salt-common", "1:3004-1", true),
            ("salt-3008.1-0.x86_64.rpm", "salt", "3008.1-0", true),
            ("salt-minion-3008.1-0.x86_64.rpm", "salt", "3008.1-0", false),
        ] {
            let package = Package { name: name.into(), version: Some(version.into()) };
            assert_eq!(is_file_of(file.as_ref(), &package), expected, "{file}");
        }
    }
}
