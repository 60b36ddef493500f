//! A move to another master under `--or-revert`.

use super::{Caller, Minion};
use crate::harness::{Master, eventually};

fn move_to_another_master(caller: Caller) {
    let (minion, new) = (Minion::joined(caller, "stable"), Master::own());
    let (host, id, address) = (&minion.host, &minion.host.name, new.address());
    let file_key = |folder: &str| {
        let pki = "/etc/salt/pki/master";
        new.host().write(&format!("{pki}/{folder}/{id}"), minion.master.key_of(id));
        new.sh(&format!("find {pki}/minions* -name {id} ! -path '*/{folder}/*' -delete"));
    };
    let printed = new.sh("salt-key -F master | grep '\\.pub: ' | grep -Eo '(..:){31}..'");

    minion.survives("-C -A 127.0.0.1 --or-revert=3", 3, "does not answer");
    minion.survives("-C -A no-such.invalid --or-revert=3", 3, "does not resolve");
    file_key("minions_rejected");
    minion.survives(&format!("-C -A {address} --master-finger {printed} --or-revert"), 3, "rejected");
    file_key("minions");
    minion.survives(&format!("-C -A {address} --or-revert"), 3, "not the one that the minion has cached");
    let wrong = ["ab"; 32].join(":");
    minion.survives(
        &format!("-C -A {address} --master-finger {wrong} --or-revert"),
        3,
        "does not have the fingerprint",
    );

    new.sh(&format!("rm /etc/salt/pki/master/minions/{id}"));
    let starts = host.starts_of("salt-minion");
    std::thread::scope(|scope| {
        scope.spawn(|| new.accept(id));
        let (status, said) = minion.send(&format!("-C -A {address} --master-finger {printed} --or-revert"));
        assert!(status == 0, "{said}");
    });
    minion.outcome_is("kept");
    new.wait_for_ping(id);
    eventually("the link is the new master's", || minion.status()["links"][0]["master"] == address);
    assert_eq!(host.starts_of("salt-minion"), starts + 1);
}

#[test]
fn a_bad_move_is_rolled_back_and_a_good_one_is_kept_from_a_shell() {
    move_to_another_master(Caller::Shell);
}

#[test]
fn a_bad_move_is_rolled_back_and_a_good_one_is_kept_from_a_job() {
    move_to_another_master(Caller::Job);
}
