//! The files of `-c` and `-k`.

use crate::harness::{Host, PROGRAM};

const MASTER_PKI: &str = "/etc/salt/pki/master";

/// Without the group, which a 3008 master changes when it moves its key.
fn user_and_mode(host: &Host, path: &str) -> String {
    host.sh(&format!("stat -Lc '%U %a' {path}"))
}

#[test]
fn every_given_file_is_placed_and_a_seeded_minion_has_joined_when_we_exit() {
    let host = Host::boot("debian-12", &["--sysctl", "net.ipv6.conf.all.disable_ipv6=0"]);
    let public_key = host.make_key_pair("/root/in/minion");
    host.make_key_pair("/root/in/master");
    host.write("/root/keys/web1", &public_key);
    host.write("/root/keys/web2", public_key.replace('\n', "\r\n"));
    host.write("/root/keys/.hidden", "");
    host.write("/root/in/master_sign.pub", &public_key);
    host.write("/root/in/master", "user: salt\nworker_threads: 3\nipv6: true\ninterface: '::'\nret_port: 4507\n");
    host.write("/root/in/minion", "# Kept as written.\nid: web1\n");
    for file in ["grains", "cloud", "cloud.providers.d/lab.conf", "unrelated"] {
        host.write(&format!("/root/in/{file}"), "{}\n");
    }
    host.sh("cp -r /root/in /root/given");

    let line = "--json -R mirror/slim -M -L -A '[::1]:4507' -c /root/in -k /root/keys";
    let run = host.run(&format!("umask 077; {PROGRAM} {line}")).succeeds().says("seed 2 minion keys");

    assert_eq!(run.json()["link"], "accepted");
    assert_eq!(host.sh("salt --timeout 120 --out txt web1 test.ping"), "web1: True");
    let placed = |folder: &str, file: &str| {
        let path = format!("/etc/salt/{folder}/{file}");
        assert_eq!(host.read(&path), host.read(&format!("/root/given/{file}")), "{file}");
        path
    };
    assert_eq!(host.owner_and_mode(&placed(".", "minion")), "root:root 640");
    for file in ["master", "grains", "cloud", "cloud.providers.d/lab.conf"] {
        assert_eq!(host.owner_and_mode(&placed(".", file)), "root:salt 640", "{file}");
    }
    for (folder, file, access) in [
        ("pki/minion", "minion.pem", "root 400"),
        ("pki/minion", "minion.pub", "root 644"),
        ("pki/minion", "master_sign.pub", "root 644"),
        ("pki/master", "master.pem", "salt 400"),
    ] {
        assert_eq!(user_and_mode(&host, &placed(folder, file)), access, "{file}");
    }
    placed("pki/master", "master.pub");
    assert_eq!(host.lines(&format!("ls -A {MASTER_PKI}/minions")), ["web1", "web2"]);
    assert_eq!(host.read(&format!("{MASTER_PKI}/minions/web2")), public_key);
    assert_eq!(host.owner_and_mode(&format!("{MASTER_PKI}/minions/web1")), "salt:salt 644");
    assert_eq!(
        host.lines("cd /root && find in keys -type f | sort"),
        ["in/cloud", "in/cloud.providers.d/lab.conf", "in/unrelated", "keys/.hidden"]
    );
    assert_eq!((host.starts_of("salt-master"), host.starts_of("salt-minion")), (1, 1));
    host.changes_nothing(line);
}

#[test]
fn a_master_is_provisioned_again_from_a_users_upload_and_takes_a_new_key() {
    let host = Host::debian();
    host.sh("useradd deploy && echo 'deploy ALL=NOPASSWD: ALL' >/etc/sudoers.d/deploy");
    host.write("/srv/first/master", "user: salt\nworker_threads: 3\n");
    host.sh("cp -r /srv/first /srv/second");
    let keys = ["first", "second"].map(|folder| host.make_key_pair(&format!("/srv/{folder}/master")));
    let provision = |folder: &str, options: &str| {
        let upload = format!("mkdir -p /tmp/upload && cp /srv/{folder}/* /tmp/upload && chmod 666 /tmp/upload/*");
        host.run_as("deploy", &format!("{upload} && sudo {PROGRAM} {options} -M -N -c /tmp/upload")).succeeds();
        assert_eq!(host.sh("ls -A /tmp/upload"), "");
        assert_eq!(user_and_mode(&host, &format!("{MASTER_PKI}/master.pem")), "salt 400");
        (host.starts_of("salt-master"), host.read(&format!("{MASTER_PKI}/master.pub")))
    };

    assert_eq!(provision("first", "-R mirror/slim"), (1, keys[0].clone()));
    // A 3008 master has moved its key to a file named by its id, and reads no other.
    let in_use = host.sh(&format!("readlink {MASTER_PKI}/master.pem"));
    assert_eq!(provision("first", "-C"), (1, keys[0].clone()));
    assert_eq!(provision("second", "-C"), (2, keys[1].clone()));

    assert_eq!(host.read(&in_use), host.read("/srv/second/master.pem"));
    assert!(!host.has("/etc/salt/minion*") && !host.has("/usr/bin/salt-minion"));
}

#[test]
fn a_file_that_is_already_there_is_replaced_only_by_force_and_is_kept() {
    let host = Host::debian();
    host.install("-X");
    host.write("/root/in/minion", "id: first\n");

    // As its package shipped it, the file counts as absent.
    host.install("-X -c /root/in").never_says("skipping");
    host.write("/root/in/minion", "id: second\n");
    host.bootstrap("-R mirror/slim -X -c /root/in").exits(2).says("the id is first, not second").says("add -F");
    host.write("/root/other/minion", "id: first\ntimeout: 9\n");
    host.install("-X -c /root/other").says("skipping /root/other/minion");
    assert_eq!(host.read("/etc/salt/minion"), "id: first\n");
    host.install("-X -F -K -c /root/in");

    assert_eq!(host.read("/etc/salt/minion"), host.read("/root/in/minion"));
    assert!(host.holds("grep -rx 'id: first' /var/lib/minion-bootstrap"));

    host.write("/root/packed/minion", "id: third\n");
    host.sh("tar -czf /root/packed.tar.gz -C /root packed");
    host.bootstrap("-X -C -c /root/packed.tar.gz").succeeds();
    assert_eq!(host.read("/etc/salt/minion"), "id: third\n");
}
