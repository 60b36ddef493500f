//! Reads the forms of listing that several package managers print.

use super::{Installed, Inventory};

/// Splits a word such as `salt-minion-3007.1-r0` at the last dash that a version follows.
pub fn name_and_version(word: &str) -> Option<(&str, &str)> {
    let dash = word.rmatch_indices('-').find(|(at, _)| word[at + 1..].starts_with(|c: char| c.is_ascii_digit()))?.0;
    Some((&word[..dash], &word[dash + 1..]))
}

/// Reads one such word a line.
pub fn inventory_of_words(output: &str) -> Inventory {
    output.lines().filter_map(name_and_version).map(|(name, version)| (name.into(), Installed::at(version))).collect()
}

/// Reads the versions out of one such word a line.
pub fn versions_of_words(output: &str) -> Vec<String> {
    output.lines().filter_map(name_and_version).map(|(_, version)| version.into()).collect()
}

/// Reads the `Version` fields of records that describe packages.
pub fn version_fields(output: &str) -> Vec<String> {
    let fields = output.lines().filter_map(|line| line.split_once(':'));
    fields.filter(|(name, _)| name.trim() == "Version").map(|(_, version)| version.trim().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::version::Version;
    use crate::packages::named;

    #[test]
    fn each_package_managers_inventory_is_read() {
        let cases = [
            ("apk", "musl-1.2.5-r9\nsalt-minion-3007.1-r0\n", "salt-minion", "3007.1-r0", false),
            (
                "apt",
                "a install installed 1\nb deinstall config-files 1\nsalt-api hold installed 3008.1\n",
                "salt-api",
                "3008.1",
                true,
            ),
            ("dnf", "gpg-pubkey 73d76b3f-1\nsalt-minion 3008.4-0\nbash 5.1-9\n", "salt-minion", "3008.4-0", false),
            ("emerge", "app-admin/salt-3007.1-r2\ndev-lang/go-1.24\n", "app-admin/salt", "3007.1-r2", false),
            ("pacman", "bash 5.2-1\npython 3.13.1-1\n", "python", "3.13.1-1", false),
            ("pkg", "py311-salt sysutils/py-salt 3006.9_1,1 1\n", "sysutils/py-salt", "3006.9_1,1", true),
            ("pkg_add", "salt-3008.2p0\nvim-9.1.1-no_x11\n", "vim", "9.1.1-no_x11", false),
            ("xbps", "ii bash-5.2_1 A shell\nii salt-3007.1_1 Salt\nheld salt-3007.1_1\n", "salt", "3007.1_1", true),
        ];
        for (manager, output, name, version, held) in cases {
            let inventory = named(manager).unwrap().parse_inventory(output);
            assert!(
                inventory.len() == 2 && inventory[name] == Installed { held, ..Installed::at(version) },
                "{manager}"
            );
        }
    }

    #[test]
    fn each_package_managers_offers_are_read() {
        let cases = [
            ("apk", "salt policy:\n  3007.1-r0:\n    https://example.com/community\n", "3007.1-r0"),
            ("apt-rpm", "Package: salt\nVersion: 3007.1-alt1\n", "3007.1-alt1"),
            ("dnf", "3008.0~rc1-0\n\n", "3008.0~rc1-0"),
            ("emerge", "salt-3007.1-r2\nsalt-9999\n", "3007.1-r2"),
            ("pkg", "3006.9_1,1\n", "3006.9_1,1"),
            ("pkg_add", "salt-3008.2p0\n", "3008.2p0"),
            ("tdnf", "salt.x86_64     3008.4-0     salt\n", "3008.4-0"),
            ("xbps", "salt-3007.1_1\n", "3007.1_1"),
            ("yum", "Available Packages\nsalt.x86_64   3008.4-0   salt\n", "3008.4-0"),
        ];
        for (manager, output, version) in cases {
            assert_eq!(named(manager).unwrap().parse_offers(output), [version], "{manager}");
            assert!(Version::of_package(version).is_some_and(|version| version.major() > 3000), "{manager}");
        }
    }
}
