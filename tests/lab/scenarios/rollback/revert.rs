//! `revert`, and moves between the sources of Salt.

use super::{Caller, Minion};
use crate::harness::{Host, PIP_INDEX, Trap};

const HAS_REMOVED_PACKAGES: &str = "dpkg-query -Wf '${db:Status-Status}\\n' 'salt-*' | grep -qx config-files";

#[test]
fn revert_rolls_back_the_last_change_but_no_later_edit() {
    let minion = Minion::joined(Caller::Shell, "tarball 3008.1");
    let (host, master) = (&minion.host, &minion.master);
    host.bootstrap("revert").exits(1).says("no change to roll back");

    host.bootstrap(r#"-j '{"mine_interval":7}' --grains '{"a":1}' tarball 3008.2"#).succeeds();
    host.bootstrap("tarball 3008.2").succeeds().says("nothing had to change");
    assert_eq!(host.owner_and_mode("/var/lib/minion-bootstrap"), "root:root 700");
    host.write("/etc/salt/minion", "mine_interval: 8\n");
    host.bootstrap("revert --dry-run").succeeds().says("remove /etc/salt/minion.d/99-grains.conf");
    host.bootstrap("revert").exits(1).says("/etc/salt/minion has been edited since").never_says("Reverted");

    master.wait_for_ping(&host.name);
    assert_eq!(master.salt(&host.name, "test.version"), "3008.1");
    assert!(host.read("/etc/salt/minion") == "mine_interval: 8\n" && !host.has("/etc/salt/minion.d/99-grains.conf"));
    host.bootstrap("revert").succeeds().says("Nothing to do");

    // A bad change that -X kept from the minion is rolled back when a later run restarts it.
    host.bootstrap(r#"-C -X -j '{"sock_dir":"/proc/nowhere"}'"#).succeeds();
    host.bootstrap("-C").exits(1).says("rolled back");
    assert_eq!(host.read("/etc/salt/minion"), "mine_interval: 8\n");

    // What a person has broken is not ours to roll back, so the minion cannot start either way.
    host.bootstrap(r#"-C --grains '{"a":2}'"#).succeeds();
    host.write("/etc/salt/minion.d/mine.conf", "sock_dir: /proc/nowhere\n");
    host.bootstrap("revert").exits(1).says("the rollback failed");
    assert_eq!(minion.status()["last_change"]["outcome"], "failed");
}

fn switch_there_and_back(caller: Caller) {
    let minion = Minion::joined(caller, &format!("{PIP_INDEX} --pip-package six==1.16.0 stable 3008.1"));
    let (host, master) = (&minion.host, &minion.master);
    let identity = || host.sh("cd /etc/salt && cat minion_id pki/minion/minion.pem");
    let first = identity();

    for (line, outcome, version, packaged) in [
        ("--switch-source tarball 3008.2", "kept", "3008.2", false),
        ("revert", "reverted", "3008.1", true),
        ("--switch-source tarball 3008.1", "kept", "3008.1", false),
        ("--switch-source stable 3008.2", "kept", "3008.2", true),
        ("revert", "reverted", "3008.1", false),
    ] {
        let starts = host.starts_of("salt-minion");
        let (status, said) = minion.send(line);
        assert_eq!(status, 0, "{line}: {said}");
        minion.outcome_is(outcome);

        master.wait_for_ping(&host.name);
        assert_eq!(master.salt(&host.name, "test.version"), version, "{line}");
        assert_eq!(host.holds("dpkg -s salt-minion | grep -q 'ok installed'"), packaged, "{line}");
        assert_eq!(
            host.sh("/opt/saltstack/salt/bin/python3 -c 'import six; print(six.__version__)'"),
            "1.16.0",
            "{line}"
        );
        assert!(!host.holds(HAS_REMOVED_PACKAGES), "{line}");
        assert!(identity() == first && host.holds("systemctl is-enabled salt-minion"), "{line}");
        assert_eq!(host.starts_of("salt-minion"), starts + 1, "{line}");
    }
}

#[test]
fn a_switch_of_source_keeps_the_identity_and_can_be_reverted_from_a_shell() {
    switch_there_and_back(Caller::Shell);
}

#[test]
fn a_switch_of_source_keeps_the_identity_and_can_be_reverted_from_a_job() {
    switch_there_and_back(Caller::Job);
}

#[test]
fn a_purge_of_removed_packages_takes_nothing_after_a_switch_that_was_killed_and_run_again() {
    let minion = Minion::joined(Caller::Shell, r#"-j '{"mine_interval":7}' stable 3008.1"#);
    let (host, master) = (&minion.host, &minion.master);
    // As the packages before 3006 do.
    host.sh(r#"sed -i '1a [ "$1" != purge ] || rm -r /etc/salt/pki' /var/lib/dpkg/info/salt-minion.postrm"#);
    // dpkg takes a link for the folder that it has made, and removes it in a purge.
    host.sh("mv /etc/salt /srv/salt-config && ln -s /srv/salt-config /etc/salt");
    let kept = || host.sh("cd /etc && sha256sum salt/minion salt/proxy salt/pki/minion/* logrotate.d/salt-common");
    let (before, switch) = (kept(), "--switch-source tarball 3008.2");

    host.set_trap(Trap::Removal);
    let killed = host.begin_install(switch);
    host.wait_for_trap();
    host.signal_run("KILL");
    killed.wait().exits(137);
    host.release_trap();
    host.install(switch);

    assert!(!host.holds(HAS_REMOVED_PACKAGES));
    host.sh("apt-get -y purge '~c'");
    host.reboot();
    master.wait_for_ping(&host.name);
    assert_eq!(master.salt(&host.name, "test.version"), "3008.2");
    assert_eq!(kept(), before);

    host.bootstrap("revert").succeeds();
    master.wait_for_ping(&host.name);
    assert_eq!(host.version_of("salt-minion"), "3008.1");
    assert!(kept() == before && host.holds("systemctl is-enabled salt-minion"));
}

#[test]
fn a_switch_keeps_each_daemon_enabled_and_leaves_nothing_that_outlasts_an_uninstall() {
    for (image, is_enabled) in [("debian-12", "systemctl is-enabled $name"), ("sysv-12", "ls /etc/rc3.d/S??$name")] {
        let host = Host::boot(image, &[]);
        host.install("-M -X stable 3008.1");

        host.install("-X --switch-source tarball 3008.1");

        assert!(!host.holds(HAS_REMOVED_PACKAGES), "{image}");
        host.sh(&format!("for name in salt-minion salt-master; do {is_enabled} || exit; done"));
        host.sh("grep -qx 'user: salt' /etc/salt/master");
        host.bootstrap("uninstall --purge").succeeds();
        assert_eq!(host.sh("find /etc /var/lib/dpkg /var/lib/systemd -name 'salt*'"), "", "{image}");
    }
}

#[test]
fn revert_of_an_upgrade_leaves_a_later_choice_about_boot_and_status_names_what_stands_in_the_way() {
    let host = Host::debian();
    let is_enabled = || host.holds("systemctl is-enabled salt-minion");
    host.install("--no-enable stable 3008.1");
    host.install("stable 3008.2");
    host.bootstrap("revert").succeeds();
    assert!(!is_enabled());

    host.install(&format!("-i {}-again stable 3008.1", host.name));
    host.bootstrap("upgrade 3008.2").succeeds();
    host.sh("systemctl disable salt-minion");
    host.bootstrap("revert").succeeds();
    assert!(!is_enabled() && host.version_of("salt-minion") == "3008.1");

    host.sh("systemctl start salt-minion; echo 'log_level: info' | iconv -t utf-16 >/etc/salt/minion.d/notepad.conf");
    host.bootstrap("status").says("Salt could not load /etc/salt/minion.d/notepad.conf");
    host.sh("rm /etc/salt/minion.d/notepad.conf; systemctl kill -s KILL salt-minion; systemctl mask --now salt-minion");
    host.bootstrap("status").exits(3).says("systemctl unmask salt-minion");
}
