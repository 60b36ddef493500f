//! Checks the files in `distros/`, and the table in the docs that is made from them.

use std::collections::BTreeSet;
use std::{env, fs};

use crate::model::distro::{ALL, Distro, REFUSED, Stable};
use crate::packages;
use crate::services;

const BEGIN: &str = "<!-- Generated from distros/ by `UPDATE_DOCS=1 cargo test support_table`. -->\n";
const END: &str = "<!-- End of the generated part. -->\n";

fn tables() -> String {
    let code = |words: &[String]| words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
    let mut text =
        String::from("\n| Distribution | `ID` or `ID_LIKE` | `stable` installs | With | Usual init | Tested |\n");
    text += "|---|---|---|---|---|---|\n";
    for Distro { name, ids, stable, package_managers, init, tested, .. } in ALL.iter() {
        let source = match stable {
            Some(Stable::Vendor) => "the vendor's packages",
            Some(Stable::Distro) => "its own package",
            Some(Stable::Tarball) => "the vendor's archive",
            Some(Stable::Installer) => "the vendor's installer",
            None => "nothing",
        };
        text +=
            &format!("| {name} | {} | {source} | {} | {init} | {tested} |\n", code(ids), package_managers.join(", "));
    }
    text += "\n| Refused | Instead |\n|---|---|\n";
    text.extend(REFUSED.iter().map(|refused| format!("| {} | {} |\n", code(&refused.ids), refused.instead)));
    text + "\n"
}

#[test]
fn the_support_table_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/distributions.md");
    let page = fs::read_to_string(path).unwrap();
    let fresh = [page.split_once(BEGIN).unwrap().0, BEGIN, &tables(), END, page.split_once(END).unwrap().1].concat();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, fresh).unwrap();
    } else {
        assert!(page == fresh, "run `UPDATE_DOCS=1 cargo test support_table`");
    }
}

#[test]
fn every_file_names_things_that_exist_and_ids_of_its_own() {
    let mut ids = BTreeSet::new();
    for distro in ALL.iter() {
        let name = &distro.name;
        assert!(
            !name.is_empty()
                && !distro.ids.is_empty()
                && distro.package_managers.is_empty() == distro.installer.is_some()
        );
        assert!(distro.installer.iter().all(|installer| packages::installers::named(installer).is_some()), "{name}");
        assert!(distro.ids.iter().all(|id| ids.insert(id)), "{name} repeats an id");
        let mut managers = distro.package_managers.iter().chain(distro.older_managers.values());
        assert!(managers.all(|manager| packages::named(manager).is_some()), "{name}");
        assert_eq!(services::named(&distro.init).name(), distro.init);
    }
}
