//! Real dnf, zypper and pacman, on a Debian that says it is something else.

use crate::harness::{Host, mirror};

pub(super) const ROCKY: &str = "ID=rocky\nID_LIKE='rhel centos fedora'\nVERSION_ID=9.6\n";
const FEDORA: &str = "ID=fedora\nVERSION_ID=44\n";
pub(super) const AMAZON: &str = "ID=amzn\nID_LIKE=fedora\nVERSION_ID=2023\n";
pub(super) const LEAP: &str = "ID=opensuse-leap\nID_LIKE='suse opensuse'\nVERSION_ID=16.0\n";

pub(super) fn posing_as(os_release: &str) -> Host {
    let host = Host::boot("managers", &[]);
    host.write("/etc/os-release", os_release);
    host
}

pub(super) fn rpms(host: &Host) -> String {
    host.sh("rpm -qa --queryformat '%{NAME}-%{VERSION}\\n' | sort | xargs")
}

#[track_caller]
pub(super) fn assert_salt_is(host: &Host, version: &str) {
    assert_eq!(host.lines("rpm -q --queryformat '%{VERSION}\\n' salt salt-minion"), [version, version]);
}

pub(super) fn a_minion_lives_through(host: Host, upgrade_all: &str) {
    let before = rpms(&host);
    let arguments = host.joins("-p hello stable 3008.1");
    let configuration = host.read("/etc/salt/minion");
    assert!(configuration.starts_with("log_level_logfile") && host.holds("rpm -q hello"));
    host.is_unchanged_by(&arguments);

    host.sh(upgrade_all);
    assert_salt_is(&host, "3008.1");

    // Left to themselves, the scriptlets stop the minion and start it again, and we would then restart it.
    host.install("-U stable 3008");
    assert_salt_is(&host, "3008.2");
    assert_eq!(host.starts_of("salt-minion"), 2);

    host.install("stable 3007");
    host.sh(upgrade_all);
    assert_salt_is(&host, "3007.1");
    assert_eq!(host.starts_of("salt-minion"), 3);

    host.sh("rpm --erase hello");
    host.bootstrap("uninstall").succeeds();
    assert_eq!((rpms(&host), host.minions()), (before, 0));
    assert_eq!(host.read("/etc/salt/minion"), configuration);
    assert!(!host.holds("grep -rq salt /etc/yum.repos.d /etc/zypp/repos.d /etc/zypp/locks"));
}

#[test]
fn a_minion_joins_moves_between_versions_and_leaves_through_dnf() {
    a_minion_lives_through(posing_as(ROCKY), "dnf -y upgrade");
}

#[test]
fn a_minion_joins_moves_between_versions_and_leaves_through_zypper() {
    a_minion_lives_through(posing_as(LEAP), "zypper --non-interactive update");
}

#[test]
fn a_minion_joins_on_arch_with_an_extra_package_from_pacman() {
    let host = posing_as("ID=endeavouros\nID_LIKE=arch\n");
    let arguments = host.joins("-U -p hello");
    assert_eq!(host.sh("pacman --query hello"), "hello 1-1");
    host.is_unchanged_by(&arguments.replace("-U ", ""));
}

#[test]
fn rpms_that_a_stranger_signed_are_refused() {
    for os_release in [ROCKY, LEAP] {
        let host = posing_as(os_release);
        let refused = host.bootstrap("-R mirror/forged").exits(1);
        assert!(
            ["GPG check FAILED", "Signature verification failed"].iter().any(|why| refused.output().contains(why)),
            "{refused}"
        );
        assert!(!host.holds("rpm -q salt"));
    }
}

#[test]
fn dnf_and_zypper_reach_a_mirror_with_a_login_and_an_unknown_certificate() {
    for os_release in [FEDORA, LEAP] {
        let host = posing_as(os_release);
        host.sh("curl -fsS -o /root/key https://mirror/slim/api/security/keypair/SaltProjectKey/public");
        host.bootstrap("-X -I --repo-key /root/key -R lab:s3cret@untrusted-mirror/login/slim").succeeds();
        assert_salt_is(&host, "3008.2");
        assert_eq!(host.sh("grep -rls s3cret /etc /var/log | xargs stat -c %a"), "600");
        assert!(!host.holds("grep -rqE 'ssl_?verify' /etc/yum.repos.d /etc/zypp/repos.d"));

        // A later run needs no -R, and so has to keep the login.
        host.bootstrap("-D -X -I stable 3008.1").succeeds().never_says("s3cret");
        assert_salt_is(&host, "3008.1");
        assert_eq!(host.sh("grep -rls s3cret /etc /var/log | xargs stat -c %a"), "600");
    }
}

#[test]
fn a_run_waits_for_the_lock_of_each_package_manager() {
    let locks = [
        (AMAZON, "/var/cache/dnf/metadata_lock.pid"),
        (LEAP, "/run/zypp.pid"),
        ("ID=arch\n", "/var/lib/pacman/db.lck"),
    ];
    for (os_release, lock) in locks {
        let host = posing_as(os_release);
        // Process 1 stands for the other user of the package manager.
        host.write(lock, "1");
        let run = host.spawn("minion-bootstrap -X -p hello -R mirror/slim");
        host.wait_until("grep -qi 'waiting' /var/log/minion-bootstrap.log");
        host.sh(&format!("rm {lock}"));
        run.wait().succeeds();
    }
}

#[test]
fn a_bundle_from_dnf_installs_with_no_network() {
    let (collector, target) = (posing_as(ROCKY), posing_as(ROCKY));
    collector.bootstrap("bundle -o /root/salt.bundle -R mirror/slim stable 3008.1").succeeds();
    assert!(!collector.holds("rpm -q salt") && !collector.has("/etc/yum.repos.d/salt.repo"));
    target.write("/root/encoded", collector.sh("base64 /root/salt.bundle"));
    target.sh("base64 -d /root/encoded >/root/salt.bundle");

    target.bootstrap("-X --bundle /root/salt.bundle").succeeds();
    assert_salt_is(&target, "3008.1");
    assert!(target.holds("rpm -q pciutils"));

    collector.bootstrap("bundle -o /root/new.bundle -R mirror/slim stable 3008.2").succeeds();
    target.write("/root/encoded", collector.sh("base64 /root/new.bundle"));
    target.sh("base64 -d /root/encoded >/root/new.bundle");
    target.bootstrap("upgrade -X --bundle /root/new.bundle").succeeds();
    assert_salt_is(&target, "3008.2");
    target.bootstrap("revert").succeeds();
    assert_salt_is(&target, "3008.1");
    assert_eq!(mirror::requests_from(&target), [""; 0]);
}
