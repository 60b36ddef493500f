//! Real releases of 3006 and 3007, with their own code and their own package scripts.

use crate::harness::{Host, Master};

#[track_caller]
fn assert_joined_as(host: &Host, master: &Master, version: &str, starts: usize) {
    let status = host.bootstrap("status --wait=120 --json").succeeds().json();
    assert_eq!((&status["link"], &status["id"]), (&"accepted".into(), &host.name.as_str().into()));
    master.wait_for_ping(&host.name);
    assert_eq!(master.salt(&host.name, "test.version"), version);
    assert_eq!(status["salt_version"], version);
    assert_eq!(host.starts_of("salt-minion"), starts);
}

fn joins_and_moves_to_3008_and_back(master: &Master, word: &str, version: &str) {
    let host = master.new_host().impatient();
    let run = |arguments: &str| host.bootstrap(&format!("-R mirror/old {arguments}")).succeeds();

    run(&format!("-X stable {word}"));
    assert_eq!((host.version_of("salt-minion").as_str(), host.starts_of("salt-minion")), (version, 0));
    assert!(!master.knows(&host.name));

    // The package's scripts run once more in the run that starts it.
    host.bootstrap("uninstall").succeeds();
    run(&format!("stable {word}"));
    master.wait_for_key(&host.name);
    host.wait_until("minion-bootstrap status --json | grep -q '\"link\": \"pending\"'");
    let key = master.key_of(&host.name);
    master.accept(&host.name);
    assert_joined_as(&host, master, version, 1);

    run("stable 3008");
    assert_joined_as(&host, master, "3008.2", 2);
    run(&format!("stable {word}"));
    assert_joined_as(&host, master, version, 3);

    assert_eq!(master.key_of(&host.name), key);
    assert_eq!(master.keys().all().iter().filter(|id| **id == host.name).count(), 1);
}

#[test]
fn real_3006_9_joins_once_and_moves_to_3008_and_back() {
    // A master of 3008 turns away the protocol of this release unless it is told otherwise.
    let master = Master::own();
    master.host().write("/etc/salt/master.d/old.conf", "minimum_auth_version: 0\n");
    master.sh("systemctl restart salt-master");
    master.host().wait_until("ss -Hltn sport = 4506 | grep -q .");
    joins_and_moves_to_3008_and_back(&master, "3006.9", "3006.9");
}

#[test]
fn the_newest_real_3006_joins_once_and_moves_to_3008_and_back() {
    joins_and_moves_to_3008_and_back(&Master::shared(), "3006", "3006.30");
}

#[test]
fn the_newest_real_3007_joins_once_and_moves_to_3008_and_back() {
    joins_and_moves_to_3008_and_back(&Master::shared(), "3007", "3007.17");
}
