//! What we say is about the minion that runs, and about each of its masters, whatever the files say.

mod check;
mod running;

use serde_json::{Value, json};

use crate::harness::{Host, Master, PROGRAM, eventually};

fn status(host: &Host) -> Value {
    host.bootstrap("status --json").json()
}

#[test]
fn a_minion_is_judged_by_what_it_was_started_with_until_it_restarts() {
    let (master, host) = (Master::shared(), Host::debian().impatient());
    let (id, renamed) = (&host.name, format!("new-{}", host.name));
    host.write("/etc/salt/minion.d/id.conf", format!("id: {id}\n"));
    host.join(&master, "-A salt stable");
    master.salt(id, "schedule.add tick function=test.ping seconds=900");
    assert_eq!(status(&host)["restart_needed"], false);

    // A job cannot restart its own minion, so it gets no verdict; the old connection says nothing of the new files.
    host.sh("echo 'mine_interval: 9' >/etc/salt/minion.d/by-hand.conf");
    let job =
        master.salt(id, &format!("cmd.run_all '{PROGRAM} status --wait=20' ignore_retcode=True success_retcodes=3"));
    assert!(job["stderr"].as_str().unwrap().contains("no verdict before the minion has restarted"), "{job}");
    host.sh("rm /etc/salt/minion.d/by-hand.conf");

    host.bootstrap("-C -X -A other.invalid").succeeds().says("has joined salt").never_says("joined other");
    host.bootstrap("status").succeeds().says("has joined salt").says("A restart is needed");
    assert_eq!(status(&host)["links"], json!([{"master": "salt", "link": "accepted"}]));

    // The receipt knows nothing of a process that someone else has started.
    host.bootstrap("-C -X -A salt").succeeds();
    host.sh("systemctl restart salt-minion");
    assert_eq!(host.bootstrap("status --wait --json").succeeds().json()["restart_needed"], false);
    host.sh(&format!("rm /etc/salt/minion.d/id.conf && echo {renamed} >/etc/salt/minion_id"));
    let now = status(&host);
    assert_eq!([&now["restart_needed"], &now["id"], &now["masters"]], [&json!(true), &json!(id), &json!(["salt"])]);

    host.bootstrap("-C").succeeds().says("restart salt-minion").says(&format!("running as {renamed}"));
    master.wait_for_key(&renamed);
    assert_eq!(status(&host)["restart_needed"], false);
}

#[test]
fn a_key_that_the_master_has_deleted_is_pending_again_and_each_master_has_its_own_verdict() {
    let (master, host) = (Master::own(), Host::debian());
    let (id, own, shared) = (&host.name, master.address(), Master::shared());
    host.write("/etc/salt/minion.d/quick.conf", "acceptance_wait_time: 3\nrandom_reauth_delay: 1\n");
    let finger = master.host().bootstrap("status --json").succeeds().json()["master_finger"].take();
    assert_eq!(finger, master.fingerprint());
    host.join(&master, &format!("-A {own} --master-finger {} stable", finger.as_str().unwrap()));

    // The master publishes a job only if it has some minion to send it to.
    master.sh(&format!("cd /etc/salt/pki/master && cp -p minions/{id} minions/other && salt-key --yes --delete {id}"));
    eventually("the minion asks again", || {
        master.run("salt --timeout 1 '*' test.ping");
        master.knows(id)
    });
    eventually("the link is pending", || status(&host)["link"] == "pending");
    host.bootstrap("status --wait=2").exits(3).never_says("has joined");
    master.accept(id);
    host.bootstrap("status --wait").succeeds();

    host.bootstrap(&format!("-C -A {own} -A salt -A 127.0.0.1 --wait")).succeeds().says(&format!("has joined {own}\n"));
    shared.wait_for_key(id);
    let expected = json!([
        {"master": own, "link": "accepted"},
        {"master": "salt", "link": "untrusted"},
        {"master": "127.0.0.1", "link": "unreachable"},
    ]);
    eventually("each master has its verdict", || status(&host)["links"] == expected);
    host.bootstrap("status").succeeds().says("does not trust salt").says("127.0.0.1 does not answer");
}

#[test]
fn a_key_that_was_seeded_has_the_masters_own_fingerprint_and_an_error_in_the_log_is_shown() {
    let (master, host) = (Master::shared(), Host::debian());
    let (id, key) = (&host.name, host.make_key_pair("/root/in/minion"));
    master.sh(&format!("printf %s '{key}' | install -o salt -m 644 /dev/stdin /etc/salt/pki/master/minions/{id}"));

    let broken =
        host.bootstrap(&format!(r#"-R mirror/slim -i {id} -c /root/in -j '{{"master_port":"abc"}}' --wait=120"#));
    broken.exits(3).says("ValueError").never_says("no answer");

    host.bootstrap("-C -j {} --wait").succeeds();
    let printed = master.sh(&format!("salt-key --finger {id} | grep -Eo '(..:){{31}}..'"));
    assert_eq!(status(&host)["fingerprint"], printed);
}

#[test]
fn upgrade_changes_the_version_and_keeps_the_hosts_roles() {
    let host = Host::debian();
    host.bootstrap("upgrade").exits(2).says("no Salt to upgrade");
    host.install("-X -M -N stable 3008.1");

    host.bootstrap("--dry-run stable 3008.2")
        .succeeds()
        .says("adds a minion")
        .says("`minion-bootstrap upgrade VERSION`");
    assert_eq!(host.bootstrap("upgrade 3008 --dry-run --json").succeeds().json()["changed"], true);
    let run = host.bootstrap("upgrade 3008 --json").succeeds().json();

    assert_eq!([&run["changed"], &run["salt_version"]], [&json!(true), &json!("3008.2")]);
    assert_eq!(host.version_of("salt-master"), "3008.2");
    assert!(!host.has("/usr/bin/salt-minion") && host.starts_of("salt-master") == 0);
    assert_eq!(host.bootstrap("upgrade --json").succeeds().json()["changed"], false);
}

#[test]
fn a_minion_whose_service_names_another_folder_is_not_given_the_id_in_ours() {
    let (master, host) = (Master::shared(), Host::debian().impatient());
    let id = format!("{}-other", host.name);
    host.install(&format!("-X -i {}", host.name));
    host.write("/etc/other/minion", format!("id: {id}\nacceptance_wait_time: 1\n"));
    host.write("/etc/other/variables", "# Ours.\nSALT_CONFIG_DIR=\"/etc/other\"\n");
    for lines in ["EnvironmentFile=/etc/other/variables", "ExecStart=\nExecStart=/usr/bin/salt-minion -c /etc/other"] {
        host.write("/etc/systemd/system/salt-minion.service.d/other.conf", format!("[Service]\n{lines}\n"));
        host.sh("systemctl daemon-reload");
        host.bootstrap("-C --set mine_interval=7").exits(2).says("has it read /etc/other");
    }
    host.sh("systemctl start salt-minion");
    master.accept(&id);
    master.wait_for_ping(&id);

    let usual = host.bootstrap("status --wait");
    usual.succeeds().says("has it read /etc/other, not /etc/salt").says("id            unknown");
    let other = host.run(&format!("BS_SALT_ETC_DIR=/etc/other {PROGRAM} status --wait --json")).json();
    assert_eq!([&other["id"], &other["link"]], [&json!(id), &json!("accepted")]);
}
