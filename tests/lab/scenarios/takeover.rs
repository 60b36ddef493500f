//! A host that has had a Salt before becomes ours, and loses nothing.

use crate::harness::{Host, Master, mirror, unique};

#[test]
fn a_host_that_the_old_script_set_up_is_taken_over_upgraded_and_handed_back() {
    let (master, host, id) = (Master::shared(), Host::debian().impatient(), unique("web"));
    let arguments = format!("-A salt -i {id} stable 3007");
    host.sh(&format!("{} {arguments}", host.old_script()));
    master.accept(&id);
    // What its earlier releases left, for repositories that are gone.
    let dead = "deb https://mirror/gone/salt/py3/debian/12/amd64/latest bookworm main\n";
    host.write("/etc/apt/sources.list.d/salt.list", dead);
    host.write("/etc/apt/sources.list.d/saltstack.list", dead);
    let (minion, sources) = (host.pid_of("salt-minion"), host.files("/etc/apt"));

    host.install(&arguments).never_says("warning");
    assert_eq!(host.pid_of("salt-minion"), minion);
    assert_eq!(host.sh("ls /etc/apt/sources.list.d"), "salt.sources");
    assert_eq!(host.sh("cat /var/lib/minion-bootstrap/kept/*/etc/apt/sources.list.d/saltstack.list"), dead.trim());
    host.run("apt-get update").succeeds().never_says("W:");

    host.install("--wait stable 3008");
    master.wait_for_ping(&id);
    assert_eq!(master.salt(&id, "test.version"), "3008.2");
    assert!(!mirror::requests_from(&host).iter().any(|request| request.contains("/gone/")));

    host.bootstrap("uninstall --purge").exits(1).says("Salt was here before").says("uninstall --purge --all");
    let without_pin: Vec<String> = sources.into_iter().filter(|line| !line.contains("salt-pin-1001")).collect();
    assert_eq!(host.files("/etc/apt"), without_pin);
    assert!(host.is_running("salt-minion") && host.has("/etc/salt/pki/minion/minion.pem"));
    assert_eq!(host.version_of("salt-minion"), "3008.2");
}

#[test]
fn an_older_release_replaces_a_newer_one_and_keys_and_configuration_stay() {
    let (master, host, id) = (Master::shared(), Host::debian().impatient(), unique("web"));
    host.install(&format!(r#"-i {id} -j '{{"grains":{{"role":"web"}}}}' stable 3007.1"#));
    master.accept(&id);

    host.install("--wait stable 3006.8").says("salt-minion 3006.8 is running");

    master.wait_for_ping(&id);
    assert_eq!([master.salt(&id, "test.version"), master.salt(&id, "grains.get role")], ["3006.8", "web"]);
    assert_eq!([host.version_of("salt-common"), host.version_of("salt-minion")], ["3006.8"; 2]);
}

#[test]
fn a_masked_service_is_reported_and_left_masked() {
    let host = Host::debian();
    host.sh("systemctl mask salt-minion");

    host.bootstrap("-R mirror/slim stable").exits(1).says("salt-minion is masked").says("systemctl unmask salt-minion");
    host.install("-X stable").says("salt-minion is masked");

    host.run("systemctl is-enabled salt-minion").says("masked");
    host.bootstrap("status").exits(3).says("masked");
    host.sh("systemctl unmask salt-minion");
    host.install("stable");
    assert_eq!(host.starts_of("salt-minion"), 1);
}

#[test]
fn a_change_of_master_is_warned_of_before_the_restart_and_master_finger_completes_it() {
    let (old, new, host, id) = (Master::shared(), Master::own(), Host::debian().impatient(), unique("web"));
    host.install(&format!("-A salt -i {id} stable"));
    old.accept(&id);
    host.bootstrap("status --wait").succeeds();

    let moving = host.begin_install(&format!("-A {} --wait=3000 stable", new.address()));
    new.accept(&id);
    let said = moving.wait().exits(3).says("is not the one that the minion has cached").stdout;
    let (before_restart, _) = said.split_once("restart salt-minion").unwrap();
    assert!(
        before_restart.contains("the key of the old master") && before_restart.contains("--master-finger"),
        "{said}"
    );

    host.install(&format!("--master-finger {} --wait stable", new.fingerprint()));
    new.wait_for_ping(&id);
    assert!(host.has("/var/lib/minion-bootstrap/kept/*/etc/salt/pki/minion/minion_master.pub"));
}
