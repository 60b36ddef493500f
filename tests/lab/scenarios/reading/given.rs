//! Keys and folders that are given to a host, and a minion that gets a new key or name.

use crate::harness::{Host, Master, Proxy, mirror, unique};

/// The commands between backquotes in the warning that has `words`.
fn commands_in_warning(run: &serde_json::Value, words: &str) -> Vec<String> {
    let warnings = run["warnings"].as_array().unwrap().iter().map(|warning| warning.as_str().unwrap());
    let warning = warnings.into_iter().find(|warning| warning.contains(words)).unwrap_or_else(|| panic!("{run}"));
    warning.split('`').skip(1).step_by(2).map(String::from).collect()
}

#[test]
fn a_new_key_and_a_new_id_are_enrolled_by_the_commands_that_we_print() {
    let (master, host) = (Master::shared(), Host::debian().impatient());
    let (id, new_id) = (unique("old"), unique("new"));
    let given = host.make_key_pair("/root/in/minion");
    host.sh("rm /root/in/minion.pub");
    host.write("/etc/salt/pki/minion/minion.pub", host.make_key_pair("/root/stale"));
    let follow = |commands: Vec<String>, id: &str| {
        for command in commands {
            if command.starts_with("salt-key -a") {
                master.wait_for_key(id);
            }
            if command.starts_with("salt-key") {
                master.sh(&format!("yes | {command}"))
            } else {
                host.sh(&command)
            };
        }
        master.wait_for_ping(id);
    };

    host.install(&format!("-i {id} -c /root/in"));
    master.accept(&id);
    master.wait_for_ping(&id);
    assert_eq!(master.key_of(&id).trim(), given.trim());

    let run = host.bootstrap("--json -C --new-key").json();
    follow(commands_in_warning(&run, "old key"), &id);
    assert_eq!(master.key_of(&id), host.sh("cat /etc/salt/pki/minion/minion.pub"));
    assert_ne!(master.key_of(&id).trim(), given.trim());
    assert!(host.holds(&format!("grep -rqF '{}' /var/lib/minion-bootstrap", given.lines().nth(2).unwrap())));

    let run = host.bootstrap(&format!("--json -C -i {new_id}")).succeeds().json();
    follow(commands_in_warning(&run, "new id"), &new_id);
    assert!(!master.knows(&id));
}

#[test]
fn a_master_signs_with_the_given_pair_and_its_minion_checks_that() {
    let host = Host::debian();
    let signing_key = host.make_key_pair("/root/in/master_sign");
    host.write("/root/in/master.d/sign.conf", "master_sign_pubkey: true\nworker_threads: 3\n");
    host.write("/root/in/minion.d/sign.conf", "verify_master_pubkey_sign: true\nalways_verify_signature: true\n");
    host.write("/root/in/minion_id", "signed\r\n");

    host.install("-Q -c /root/in").says("signed: True").never_says("warning");

    assert_eq!(host.read("/etc/salt/pki/master/master_sign.pub"), signing_key);
    assert_eq!(host.owner_and_mode("/etc/salt/pki/master/master_sign.pem"), "salt:salt 400");
    assert!(!host.has("/root/in/master_sign.pub") && host.has("/root/in/minion.d/sign.conf"));
}

#[test]
fn a_configuration_is_fetched_as_other_downloads_are_and_one_that_is_mounted_in_place_stays() {
    let (proxy, host) = (Proxy::start(), Host::debian());
    let path = format!("{}/conf.tar.gz", unique("given"));
    host.write("/root/conf/minion.d/m.conf", "master: fetched\n");
    let archive = host.sh("tar -cz -C /root conf | od -An -v -tx1 | tr -d ' \\n'");
    mirror::serve(&path, hex::decode(archive).unwrap());

    host.bootstrap(&format!("--dry-run -C -c https://mirror/{path}")).succeeds().says("is not fetched");
    assert_eq!(mirror::requests_from(&host), [""; 0]);
    host.bootstrap(&format!("-C -c https://untrusted-mirror/{path}")).exits(1).says("Nothing was changed");
    host.bootstrap(&format!("-C -c https://mirror/no/{path}")).exits(1).says("check the address");
    assert!(!host.has("/etc/salt"));
    host.bootstrap(&format!("-C -I -c https://untrusted-mirror/{path}")).succeeds().says("can change");
    host.sh("rm /etc/salt/minion.d/m.conf");
    proxy.confine(&host);
    let line = format!("-C -H {} -c 'https://lab:s3cret@mirror/login/{path}?token=hunter2'", proxy.url());
    host.bootstrap(&line).succeeds().never_says("s3cret").never_says("hunter2");
    assert_eq!(host.read("/etc/salt/minion.d/m.conf"), "master: fetched\n");
    assert!(!host.holds("grep -r -e s3cret -e hunter2 /var/log/minion-bootstrap.log /var/lib/minion-bootstrap"));

    host.write("/data/salt/minion", "id: mounted\n");
    host.write("/data/salt/minion.d/m.conf", "master: mounted\n");
    host.make_key_pair("/data/salt/pki/minion/minion");
    host.sh("mount --bind /data/salt /etc/salt");
    let before = host.files("/data/salt");
    host.bootstrap("-C -c /data/salt").succeeds().never_says("skipping");
    assert_eq!(host.files("/data/salt"), before);
}
