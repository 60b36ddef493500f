//! Full disks and real power cuts.

use super::{Caller, IS_DECIDED, Minion};
use crate::harness::{Host, Master, PIP_INDEX, PROGRAM, Trap};

#[test]
fn what_a_run_has_reported_outlasts_a_power_cut_and_so_does_a_rollback() {
    let (master, host) = (Master::shared(), Host::boot("debian-12", &["--own-disk"]).impatient());
    let line = format!("-i {} -A salt {PIP_INDEX} --pip-package six --wait stable 3008.1", host.name);
    let run = host.begin_install(&line);
    master.accept(&host.name);
    run.wait().succeeds();
    let files = || host.files("/etc/salt/pki /etc/salt/minion /etc/logrotate.d /opt/saltstack/salt/extras-*/six.py");
    let before = files();

    host.cut_power();

    assert_eq!(files(), before);
    master.wait_for_ping(&host.name);

    host.bootstrap("upgrade 3008.2").succeeds();
    host.set_trap(Trap::Unpack);
    let revert = host.spawn(&format!("{PROGRAM} revert >/dev/null"));
    host.wait_for_trap();
    host.cut_power();
    revert.wait();

    host.wait_until(IS_DECIDED);
    master.wait_for_ping(&host.name);
    assert_eq!(master.salt(&host.name, "test.version"), "3008.1");
    assert_eq!(host.bootstrap("status --json").json()["last_change"]["outcome"], "reverted");
    assert!(host.sh("dpkg --audit").is_empty() && !host.has("/usr/sbin/policy-rc.d"));
}

#[test]
fn a_rollback_begins_on_a_full_disk_and_is_tried_again_until_there_is_room() {
    let host = Host::boot(
        "debian-12",
        &["--tmpfs", "/var/lib/minion-bootstrap:size=4m,mode=700", "--tmpfs", "/etc/salt:size=2m,mode=755"],
    );
    let minion = Minion { host: host.impatient(), master: Master::shared(), caller: Caller::Job };
    let host = &minion.host;
    host.join(&minion.master, "-A salt stable 3008.1");

    assert_eq!(minion.send("-C -A 127.0.0.9 --or-revert=8").0, 0);
    host.wait_until("grep -q 'Waiting up to' /var/log/minion-bootstrap.log");
    host.run("cat /dev/zero >/var/lib/minion-bootstrap/filler; cat /dev/zero >/etc/salt/filler").exits(1);
    host.wait_until(r#"grep -q '"name": "stuck"' /var/lib/minion-bootstrap/last-change.json"#);
    host.sh("rm /etc/salt/filler");

    minion.master.wait_for_ping(&host.name);
    minion.outcome_is("reverted");
}

#[test]
fn revert_leaves_a_working_salt_alone_while_there_is_no_room_for_the_earlier_one() {
    let (master, host) = (Master::shared(), Host::boot("debian-12", &["--own-disk"]).impatient());
    host.join(&master, "-A salt stable 3008.1");
    host.bootstrap("--switch-source tarball 3008.2").succeeds();
    // This leaves root's share of the disk free.
    host.sh("fallocate --length $(( $(stat -fc '(%a * %S)' /) - 30000000 )) /filler");

    host.bootstrap("revert").exits(2).says("free some space");
    host.reboot();
    assert_eq!(master.wait_for_answer(&host.name, "test.version"), "3008.2");

    host.sh("rm /filler");
    host.bootstrap("revert").succeeds();
    assert_eq!(master.wait_for_answer(&host.name, "test.version"), "3008.1");
}
