//! `seal`, and keys that have been replaced.

use super::{Caller, Minion};
use crate::harness::unique;

const KEY: &str = "/etc/salt/pki/minion/minion.pem";

fn seal(caller: Caller) {
    let minion = Minion::joined(caller, "stable");
    let (host, master) = (&minion.host, &minion.master);
    let line_of_key = || host.sh(&format!("sed -n 5p {KEY}"));
    let first_key = line_of_key();
    host.bootstrap("--dry-run --no-enable").exits(2).says("`minion-bootstrap seal`");

    // The first key lives on as a kept copy, and in the snapshot.
    master.sh(&format!("rm /etc/salt/pki/master/minions/{}", host.name));
    host.bootstrap("-C --new-key").succeeds();
    master.accept(&host.name);
    master.wait_for_ping(&host.name);
    let keys = [first_key, line_of_key()];

    host.write("/etc/salt/minion.d/name.conf", format!("# Mine\nid: {}\n", host.name));
    let (status, said) = minion.send("seal");
    assert!(said.contains("/etc/salt/minion.d/name.conf, line 2") && status == 1, "{status}: {said}");
    host.sh("rm /etc/salt/minion.d/name.conf");
    assert_eq!(minion.send("seal").0, 0);
    host.wait_until(&format!("[ ! -e {KEY} ] && ! pgrep -f 'minion-bootstra[p] seal'"));
    host.bootstrap("seal").succeeds().says("Nothing to do");

    let ids = [host.cloned(), host.cloned()].map(|clone| {
        assert_eq!(clone.starts_of("salt-minion"), 0);
        assert_eq!(
            clone.run(&format!("grep -rlF -e {} -e {} /etc /var /opt /root /tmp /usr/local", keys[0], keys[1])).stdout,
            ""
        );
        let id = unique("clone");
        clone.bootstrap(&format!("-C -i {id}")).succeeds();
        master.accept(&id);
        master.wait_for_ping(&id);
        id
    });
    assert_ne!(master.key_of(&ids[0]), master.key_of(&ids[1]));
}

#[test]
fn clones_of_a_sealed_host_share_no_key_from_a_shell() {
    seal(Caller::Shell);
}

#[test]
fn clones_of_a_sealed_host_share_no_key_from_a_job() {
    seal(Caller::Job);
}

#[test]
fn a_replaced_key_returns_only_when_that_was_asked_for() {
    let minion = Minion::joined(Caller::Shell, "stable");
    let (host, first) = (&minion.host, minion.host.read(KEY));

    // The master denies a new key for an id that it knows.
    host.bootstrap("-C --new-key --or-revert").exits(3).says("rolled back").says("if it has leaked");
    minion.master.wait_for_ping(&host.name);
    assert_eq!(host.read(KEY), first);

    host.make_key_pair("/root/in/minion");
    let given = host.read("/root/in/minion.pem");
    host.bootstrap(r#"-C -c /root/in -j '{"sock_dir":"/proc/nowhere"}'"#)
        .exits(1)
        .says("may have leaked")
        .says("the key was refused");
    assert_eq!(host.read(KEY), given);

    minion.master.sh(&format!("salt-key --yes --delete {}", host.name));
    minion.master.accept(&host.name);
    minion.master.wait_for_ping(&host.name);
}
