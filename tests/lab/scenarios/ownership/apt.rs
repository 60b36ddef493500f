//! An administrator's later work with apt.

use super::{STATE, WITH_LOGIN, modes_with_password};
use crate::harness::{Host, PROGRAM, Trap};

const SOURCE: &str = "/etc/apt/sources.list.d/salt.sources";

/// Keeps the packages that the administrator installs from starting daemons, which these scenarios do not need.
fn quiet_host() -> Host {
    let host = Host::debian();
    host.sh("echo 'exit 101' | install /dev/stdin /usr/sbin/policy-rc.d");
    host
}

/// Leaves in the receipt only the fields that the first release wrote.
fn as_the_first_release_wrote_it(host: &Host) {
    let path = format!("{STATE}/receipt.json");
    let sample: serde_json::Value = serde_json::from_str(include_str!("../../../samples/receipt-1.json")).unwrap();
    let mut receipt = host.run(&format!("cat {path}")).json();
    receipt.as_object_mut().unwrap().retain(|field, _| sample.get(field).is_some());
    host.write(&path, receipt.to_string());
}

#[test]
fn what_was_installed_by_hand_after_an_uninstall_outlasts_a_purge() {
    let host = quiet_host();
    host.install("-X -p hello stable");
    host.bootstrap("uninstall").succeeds();
    host.apt_install_salt("slim", "salt-common=3008.2 salt-minion=3008.2 hello");
    let state = || (host.packages(), host.files("/etc/salt /etc/apt /opt /var/log/salt"));
    let before = state();

    host.sh(&format!("cp -a {STATE} /root/state"));
    host.bootstrap("uninstall --purge").exits(1).says("someone else has installed them").says("/etc/salt and");
    assert_eq!(state(), before);

    host.sh(&format!("rm -rf {STATE} && mv /root/state {STATE} && rm /var/log/dpkg.log"));
    as_the_first_release_wrote_it(&host);
    host.bootstrap("uninstall --purge").exits(1).says("someone else has installed them");
    assert_eq!(state(), before);
}

#[test]
fn a_master_that_was_added_by_hand_runs_on_with_all_that_it_needs() {
    let host = Host::debian();
    host.install("-X stable");
    host.apt_install("salt-master=3008.2 salt-common=3008.2");
    host.sh("systemctl start salt-master");
    host.wait_until("test -s /etc/salt/pki/master/master.pub");
    let state =
        || (host.pid_of("salt-master"), host.files("/etc/salt/master /etc/salt/pki/master/master.pem /etc/apt"));
    let before = state();

    host.bootstrap("uninstall").exits(1).says("salt-master needs").says("Salt is still installed");
    assert!(!host.has("/usr/bin/salt-minion") && !host.has("/usr/sbin/policy-rc.d"));
    host.bootstrap("uninstall").exits(1).says("uninstall --all");
    host.bootstrap("uninstall --purge").exits(1).says("/etc/salt and");

    assert_eq!(state(), before);
    assert!(host.is_running("salt-master") && host.has("/var/cache/salt/master") && !host.has(STATE));
    host.sh("apt-get check && salt-key --list all");
}

#[test]
fn an_upgraded_package_is_still_ours_but_not_a_reinstalled_one_or_a_rewritten_source() {
    let host = quiet_host();
    host.write("/etc/salt/minion.d/mine.conf", "log_level: info\n");
    let configuration = host.files("/etc/salt");
    host.install("-X -i web1 -p hello stable 3008.1");
    host.apt_install("salt-common=3008.2 salt-minion=3008.2");
    host.sh("apt-get download hello && dpkg --remove hello && dpkg --install hello_*.deb");
    host.sh(&format!(
        "gzip </var/log/dpkg.log >/var/log/dpkg.log.2.gz && : >/var/log/dpkg.log && echo '# Mine' >>{SOURCE}"
    ));

    host.bootstrap("uninstall --purge").succeeds().says("hello stays").says(&format!("{SOURCE} has been edited"));

    assert!(host.has("/usr/bin/hello") && !host.has("/opt/saltstack"));
    assert_eq!(host.files("/etc/salt"), configuration);
    assert!(host.read(SOURCE).ends_with("# Mine\n"));
    host.run("apt-get update").succeeds().never_says("W:");
}

#[test]
fn what_was_installed_by_hand_after_a_killed_run_stays() {
    let host = quiet_host();
    host.set_trap(Trap::Preinst);
    let _run = host.spawn(&format!("{PROGRAM} -R mirror/slim -X stable 3008.2"));
    host.wait_for_trap();
    host.reboot();
    host.sh("dpkg --force-remove-reinstreq --purge salt-common");
    host.apt_install("salt-minion hello");
    let packages = host.packages();

    host.bootstrap("uninstall --purge").exits(1).says("hello stay").says("someone else has installed them");

    assert_eq!(host.packages(), packages);
    assert!(host.has("/etc/salt/minion") && !host.holds("grep -q minion-bootstrap /usr/sbin/policy-rc.d"));
}

#[test]
fn the_mirror_and_its_login_outlast_an_uninstall_and_a_purge_outlasts_the_loss_of_our_copies() {
    let host = Host::debian();
    host.write("/etc/salt/minion", "log_level: info\n");
    host.write("/etc/apt/sources.list.d/salt.list", "deb https://mirror/gone/saltproject-deb stable main\n");
    host.bootstrap(&format!("-X {WITH_LOGIN} stable")).succeeds();
    host.bootstrap("uninstall").succeeds();
    assert_eq!(modes_with_password(&host), ["600"]);

    host.bootstrap("-X -i web1 --debug stable").succeeds().never_says("s3cret");
    assert!(host.read(SOURCE).contains("https://mirror/login/slim/"));

    host.sh(&format!("rm -r {STATE}/kept"));
    let purge = host.bootstrap("uninstall --purge").succeeds();
    purge.says("/etc/salt cannot be put back").says("salt.list cannot be put back");
    assert!(!host.has(STATE) && !host.has(SOURCE) && !host.has("/etc/salt/minion_id") && !host.has("/opt/saltstack"));
    assert_eq!(host.read("/etc/salt/minion"), "log_level: info\n");
    assert_eq!(modes_with_password(&host), [""; 0]);
}
