//! Rollbacks, on hosts where someone has been at work by hand.

use super::{Caller, Minion};
use crate::harness::{Host, eventually};
use crate::scenarios::systems_packages::{ROCKY, posing_as};

const EXTRA: &str = "/opt/saltstack/salt/extras-3.11/theirs.py";

#[test]
fn or_revert_is_refused_while_an_edit_is_not_in_force_and_an_upgrade_while_it_does_not_load() {
    let Minion { host, master, .. } = Minion::joined(Caller::Shell, "stable 3008.1");

    host.write("/etc/salt/minion.d/mine.conf", "id: renamed\n");
    host.bootstrap("upgrade 3008.2 --or-revert").exits(2).says("changed the minion's files since it started");
    host.bootstrap("upgrade 3008.2 --dry-run").succeeds().says("a rollback cannot undo them");
    host.write("/etc/salt/minion.d/mine.conf", "id: [\n");
    host.bootstrap("upgrade 3008.2").exits(2).says("mine.conf");

    assert_eq!(master.salt(&host.name, "test.version"), "3008.1");
}

#[test]
fn an_unread_edit_to_our_file_stops_a_guarded_upgrade_but_not_the_run_that_mends_it() {
    let Minion { host, master, .. } = Minion::joined(Caller::Shell, "stable 3008.1");
    let address = "/etc/salt/minion.d/99-master-address.conf";
    // After a boot, only the times of the files tell what the minion has read.
    for boots in [false, true] {
        if boots {
            host.reboot();
            master.wait_for_ping(&host.name);
        }
        host.sh(&format!("sed -i 's/master: .*/master: 127.0.0.9/' {address}"));

        host.bootstrap("upgrade 3008.2 --or-revert").exits(2).says(address);
        let mended = host.bootstrap("-C -A salt --or-revert").succeeds();
        assert!(boots || !mended.output().contains("the old master"), "{}", mended.output());

        assert_eq!(master.wait_for_answer(&host.name, "test.version"), "3008.1");
    }
}

#[test]
fn a_job_puts_edits_in_force_only_if_the_minion_can_sign_in_with_them() {
    let minion = Minion::joined(Caller::Job, "stable 3008.1");
    let (host, theirs) = (&minion.host, "/etc/salt/minion.d/theirs.conf");
    for (edit, cause) in [
        ("master: 127.0.0.9".into(), "127.0.0.9 does not resolve, or does not answer"),
        ("master_port: 4999".into(), "does not answer"),
        ("master_type: disable".into(), "it would have no master"),
        (format!("master_finger: '{}'", ["ab"; 32].join(":")), "would not trust the key of salt"),
    ] {
        host.write(theirs, edit);
        let (status, said) = minion.send("-C");
        assert!(status == 2 && said.contains(cause) && said.contains(theirs), "{status}: {said}");
    }
    assert_eq!(host.starts_of("salt-minion"), 1);

    host.write(theirs, "mine_interval: 7");
    assert_eq!(minion.send("-C").0, 0);

    eventually("the minion has restarted", || host.starts_of("salt-minion") == 2);
    minion.master.wait_for_ping(&host.name);
    assert_eq!(minion.master.salt(&host.name, "config.get mine_interval"), 7);
}

#[test]
fn a_sealed_host_that_no_master_accepts_is_sealed_again() {
    let host = Host::debian().impatient();
    host.install("--no-enable -A 127.0.0.1:1");

    host.bootstrap("-C -i clone --or-revert=3").exits(3).says("the host is as it was");

    assert!(!host.holds("systemctl is-active salt-minion || systemctl is-enabled salt-minion"));
    assert!(!host.has("/etc/salt/minion_id") && !host.has("/etc/salt/pki/minion/minion.pem"));
}

#[test]
fn what_someone_installed_with_salt_pip_outlasts_a_revert_and_an_uninstall_as_a_copy() {
    let host = Host::debian();
    let add = |text| host.sh(&format!("mkdir -p $(dirname {EXTRA}) && echo {text} >{EXTRA}"));
    host.install("-X stable 3008.1");
    host.install("-X --switch-source tarball 3008.1");

    add("first");
    host.bootstrap("revert").succeeds().says("salt-pip-1");
    add("second");
    host.sh("apt-mark hold salt-minion");
    host.bootstrap("uninstall").exits(1).says("salt-minion stays: someone has put it on hold");
    assert!(host.has(EXTRA) && host.has("/usr/bin/salt-minion"));
    host.sh("apt-mark unhold salt-minion");
    host.bootstrap("uninstall --purge").succeeds().says("salt-pip-2");

    assert_eq!(host.lines("cat /var/lib/minion-bootstrap/kept/salt-pip-?/*/theirs.py"), ["first", "second"]);
}

#[test]
fn revert_is_refused_under_a_hold_and_an_automatic_rollback_keeps_it() {
    let Minion { host, master, .. } = Minion::joined(Caller::Shell, "stable 3008.1");
    host.bootstrap("upgrade 3008.2").succeeds();
    host.sh("apt-mark hold salt-common salt-minion");

    host.bootstrap("revert").exits(2).says("apt-mark unhold salt-common salt-minion");
    assert_eq!(master.salt(&host.name, "test.version"), "3008.2");

    host.bootstrap("-M --set master_port=4999 --or-revert=1").exits(3);
    master.wait_for_ping(&host.name);
    assert_eq!(host.lines("apt-mark showhold"), ["salt-common", "salt-minion"]);
}

#[test]
fn an_exclusion_in_dnf_conf_is_named_as_the_cause() {
    let host = posing_as(ROCKY);
    host.install("-X stable 3008.1");
    host.sh("echo 'exclude=kernel* salt*' >>/etc/dnf/dnf.conf");

    host.bootstrap("-X stable 3008.2").exits(1).says("/etc/dnf/dnf.conf").says("take `salt*` out");
}
