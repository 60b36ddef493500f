//! What a system upgrade takes once the repository has moved on, on x86_64 and on a stand-in root for aarch64.

use crate::harness::Host;
use crate::scenarios::systems_packages::{LEAP, ROCKY, assert_salt_is, posing_as};

/// The words of a run against mirror/slim, and the version that an upgrade from mirror/later must then come to.
/// That has 3008.3, 3009.0, nightly builds of each release, and a candidate after each.
const CASES: [(&str, &str); 4] =
    [("stable", "3009.0"), ("stable 3008", "3008.3"), ("stable 3008.2", "3008.2"), ("testing 3008", "3008.4~rc1")];

/// `upgrade` is a script that prints what a system upgrade would do on the architecture `$1`.
fn pins_hold(host: &Host, upgrade: &str, architectures: [&str; 2]) {
    host.write("/root/upgrade", upgrade);
    let sources = "$(grep -rls mirror/[sl] /etc/apt/sources.list.d /etc/yum.repos.d /etc/zypp/repos.d)";
    for (words, expected) in CASES {
        host.install(&format!("-X {words}"));
        host.sh(&format!("sed -i s,mirror/slim,mirror/later, {sources}"));
        for architecture in architectures {
            assert_eq!(host.sh(&format!("sh -e /root/upgrade {architecture}")), expected, "{words} on {architecture}");
        }
        host.sh(&format!("sed -i s,mirror/later,mirror/slim, {sources}"));
    }
}

#[test]
fn apts_pins_allow_the_next_release_and_nothing_else() {
    for image in ["debian-12", "debian-13"] {
        pins_hold(&Host::boot(image, &[]), include_str!("upgrade_apt.sh"), ["amd64", "arm64"]);
    }
}

#[test]
fn dnfs_pins_allow_the_next_release_and_nothing_else() {
    for host in [posing_as(ROCKY), Host::boot("dnf5", &[])] {
        pins_hold(&host, &format!("tool=dnf\n{}", include_str!("upgrade_rpm.sh")), ["x86_64", "aarch64"]);
    }
}

#[test]
fn zyppers_pins_allow_the_next_release_and_nothing_else() {
    let host = posing_as(LEAP);
    // The repository has a release candidate that is newer than any release.
    host.install("-X -U");
    assert_salt_is(&host, "3008.2");

    pins_hold(&host, &format!("tool=zypper\n{}", include_str!("upgrade_rpm.sh")), ["x86_64", "aarch64"]);

    host.install("-X testing 3009");
    assert_salt_is(&host, "3009.0~rc1");
    host.install("-X stable 3008");
    assert_salt_is(&host, "3008.2");
}
