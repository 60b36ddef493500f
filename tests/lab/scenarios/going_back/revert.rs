//! `revert`, and moves between the sources of Salt.

use super::{Caller, Minion};
use crate::harness::PIP_INDEX;

#[test]
fn revert_takes_back_the_last_change_but_no_later_edit() {
    let minion = Minion::joined(Caller::Shell, "tarball 3008.1");
    let (host, master) = (&minion.host, &minion.master);
    host.bootstrap("revert").exits(1).says("no saved state");

    host.bootstrap(r#"-j '{"mine_interval":7}' --grains '{"a":1}' tarball 3008.2"#).succeeds();
    host.bootstrap("tarball 3008.2").succeeds().says("nothing had to change");
    assert_eq!(host.owner_and_mode("/var/lib/minion-bootstrap"), "root:root 700");
    host.write("/etc/salt/minion", "mine_interval: 8\n");
    host.bootstrap("revert --dry-run").succeeds().says("remove /etc/salt/minion.d/99-grains.conf");
    host.bootstrap("revert").succeeds().says("/etc/salt/minion has been edited since").says("Reverted");

    master.wait_for_ping(&host.name);
    assert_eq!(master.salt(&host.name, "test.version"), "3008.1");
    assert!(host.read("/etc/salt/minion") == "mine_interval: 8\n" && !host.has("/etc/salt/minion.d/99-grains.conf"));
    host.bootstrap("revert").succeeds().says("Nothing to do");

    // A bad change that -X kept from the minion is taken back when a later run restarts it.
    host.bootstrap(r#"-C -X -j '{"sock_dir":"/proc/nowhere"}'"#).succeeds();
    host.bootstrap("-C").exits(1).says("taken back");
    assert_eq!(host.read("/etc/salt/minion"), "mine_interval: 8\n");

    // What a person has broken is not ours to take back, so the minion cannot start either way.
    host.bootstrap(r#"-C --grains '{"a":2}'"#).succeeds();
    host.write("/etc/salt/minion.d/mine.conf", "sock_dir: /proc/nowhere\n");
    host.bootstrap("revert").exits(1).says("going back failed");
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
