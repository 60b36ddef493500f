//! An administrator's later work with dnf, zypper and rpm.

use super::{WITH_LOGIN, modes_with_password};
use crate::harness::Host;

fn rpms(host: &Host) -> String {
    host.sh("rpm -qa --queryformat '%{NAME}\\n' | grep -v gpg-pubkey | sort | xargs")
}

/// `tool` takes the verbs `install` and `remove`; `upgrade` moves Salt to 3008.2 past our pin.
fn only_what_is_still_ours_goes(os_release: &str, tool: &str, upgrade: &str) {
    let host = Host::boot("managers", &[]);
    host.write("/etc/os-release", os_release);
    let by_hand = |line: &str| host.sh(&format!("export SYSTEMD_OFFLINE=1; {line}"));

    host.bootstrap(&format!("-X -p hello {WITH_LOGIN} stable 3008.1")).succeeds();
    by_hand(upgrade);
    by_hand(&format!("rpm --erase hello && {tool} install hello"));
    host.bootstrap("uninstall").succeeds().says("hello stays: someone else has installed it");
    assert_eq!(rpms(&host), "hello lab-release");
    assert_eq!(host.sh("grep -c 'for saved in' /var/log/minion-bootstrap.log"), "1");
    assert_eq!(modes_with_password(&host), ["600"]);

    // The mirror and its login are remembered.
    host.bootstrap("-X stable 3008").succeeds();
    by_hand(&format!("{tool} install salt-master-3008.2"));
    let state = || host.files("/etc/salt/master /etc/yum.repos.d /etc/zypp/repos.d /etc/zypp/locks /etc/pki/rpm-gpg");
    let before = (state(), host.sh("rpm -q gpg-pubkey"));
    host.bootstrap("uninstall").exits(1).says("salt-master needs");
    assert!(host.holds("rpm -q salt salt-master") && !host.holds("rpm -q salt-minion"));
    assert_eq!((state(), host.sh("rpm -q gpg-pubkey")), before);

    host.bootstrap("-X stable 3008").succeeds();
    by_hand(&format!("{tool} remove salt-minion && {tool} install salt-minion-3008.2"));
    let installed = rpms(&host);
    host.bootstrap("uninstall --purge").exits(1).says("salt-minion stay");
    assert_eq!((rpms(&host), state()), (installed, before.0));
}

#[test]
fn only_what_is_still_ours_goes_through_dnf() {
    let upgrade = "dnf -y --setopt=disable_excludes=salt install salt-3008.2 salt-minion-3008.2";
    only_what_is_still_ours_goes("ID=rocky\nVERSION_ID=9.6\n", "dnf -y", upgrade);
}

#[test]
fn only_what_is_still_ours_goes_through_zypper() {
    let upgrade = ": >/etc/zypp/locks && zypper --non-interactive install salt=3008.2 salt-minion=3008.2";
    only_what_is_still_ours_goes(
        "ID=opensuse-leap\nID_LIKE=suse\nVERSION_ID=16.0\n",
        "zypper --non-interactive",
        upgrade,
    );
}
