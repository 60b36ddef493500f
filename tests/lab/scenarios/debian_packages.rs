//! Which packages go in, from where, and in which version.

use std::collections::BTreeSet;
use std::thread;

use crate::harness::{Host, mirror};

const UPGRADE_THE_SYSTEM: &str = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get dist-upgrade -qq";

/// Python writes the same code with other bytes now and then, depending on what that process has compiled before.
const SAME_BYTECODE: &str = r#"
import base64, marshal, sys
one, other = open(sys.argv[1], "rb").read(), base64.b64decode(open(sys.argv[2]).read())
assert (one[:16], marshal.loads(one[16:])) == (other[:16], marshal.loads(other[16:]))
"#;

#[test]
fn an_exact_version_is_that_of_every_salt_package_even_after_an_upgrade() {
    let host = Host::debian();

    host.install("-X -M -S onedir 3006.3");
    host.sh(UPGRADE_THE_SYSTEM);

    for package in ["salt-common", "salt-master", "salt-minion", "salt-syndic"] {
        assert_eq!(host.version_of(package), "3006.3", "{package}");
    }
}

#[test]
fn a_major_version_means_its_newest_release_and_an_upgrade_stays_within_it() {
    let host = Host::debian();

    host.install("-X -P stable 3006");
    assert_eq!(host.version_of("salt-minion"), "3006.9");

    host.sh(UPGRADE_THE_SYSTEM);
    assert_eq!(host.version_of("salt-minion"), "3006.9");
}

#[test]
fn latest_means_the_newest_release_and_never_a_candidate() {
    let host = Host::debian();

    host.install("-X latest");

    assert_eq!([host.version_of("salt-common"), host.version_of("salt-minion")], ["3008.2"; 2]);
}

#[test]
fn key_index_and_packages_all_come_from_the_mirror() {
    let host = Host::debian();

    host.install("-X stable");

    let requests = mirror::requests_from(&host);
    let from_mirror =
        |path: &str| requests.iter().any(|line| line.starts_with(&format!("200 https://mirror/slim/{path}")));
    assert!(
        ["api/security/", "saltproject-deb/dists/", "saltproject-deb/pool/"].into_iter().all(from_mirror),
        "{requests:#?}"
    );
    assert!(requests.iter().all(|line| line.contains("://mirror/")), "{requests:#?}");
    assert!(host.read("/etc/apt/sources.list.d/salt.sources").contains("https://mirror/slim/saltproject-deb"));
}

#[test]
fn neither_curl_nor_gpg_is_needed() {
    let host = Host::debian();
    host.sh("dpkg --purge curl && ! command -v gpg && ! command -v wget");

    host.install("-X stable");

    assert!(!host.holds("which curl || which gpg || which wget"));
}

#[test]
fn the_packages_and_files_that_we_install_equal_those_of_a_plain_apt_install() {
    let (ours, plain) = (Host::debian(), Host::debian());
    thread::scope(|scope| {
        scope.spawn(|| plain.apt_install_salt("artifactory", "salt-minion"));
        ours.bootstrap("-R mirror/artifactory stable").succeeds();
    });

    assert_eq!(ours.packages(), plain.packages());
    let [our_files, plain_files] = [&ours, &plain].map(|host| {
        let files =
            host.files("/opt /usr/bin /usr/sbin /usr/lib/systemd /usr/share /etc/systemd /etc/init.d /etc/rc?.d");
        BTreeSet::from_iter(files)
    });
    assert!(our_files.iter().any(|file| file.ends_with(".pyc")));
    let (bytecode, others): (Vec<_>, Vec<_>) =
        our_files.symmetric_difference(&plain_files).partition(|line| line.ends_with(".pyc"));
    assert!(others.is_empty(), "{others:#?}");
    for path in bytecode.iter().filter_map(|checksum| checksum.split_once("  ")).map(|(_, path)| path) {
        ours.write("/root/plain.base64", plain.sh(&format!("base64 {path}")));
        ours.sh(&format!("/opt/saltstack/salt/bin/python3 -c '{SAME_BYTECODE}' {path} /root/plain.base64"));
    }
    assert_eq!(ours.sh("dpkg --verify && dpkg --audit"), "");
}
