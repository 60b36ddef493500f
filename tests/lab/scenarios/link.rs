//! `status`, `--wait` and the last lines of a run tell how the minion really stands with its master.

use serde_json::json;

use crate::harness::{Host, Master, Outcome, PROGRAM, eventually, unique};

/// Waits until `status` gives that word for the link, and returns what it then tells a person.
#[track_caller]
fn status_once(host: &Host, link: &str) -> Outcome {
    eventually(&format!("the link is {link}"), || host.bootstrap("status --json").json()["link"] == link);
    host.bootstrap("status")
}

fn printed_by_salt_key(master: &Master, name: &str) -> String {
    master.sh(&format!("salt-key --finger {name} | grep -Eo '(..:){{31}}..'"))
}

#[test]
fn waiting_fails_while_the_key_is_pending_and_succeeds_once_it_is_accepted() {
    let (master, host, id) = (Master::shared(), Host::debian().impatient(), unique("web"));
    host.bootstrap("status").exits(3).says("Salt is not installed");
    host.install(&format!("-i {id} stable"));
    status_once(&host, "pending").exits(3);

    let fingerprint = &printed_by_salt_key(&master, &id);
    let (pending, accept) = ("key is pending on salt", format!("salt-key -a {id}"));
    host.install("stable").says(pending).says(&accept).says(fingerprint);
    host.bootstrap("--wait=1 stable").exits(3).says(pending).says(&accept).says(fingerprint);
    host.bootstrap("status --wait=1").exits(3).says(pending);

    // The limit is beyond the harness's own, so only the acceptance can end the wait.
    let waiting = host.begin_install("--wait=3000 stable");
    host.wait_for_line("Waiting up to");
    master.accept(&id);
    waiting.wait().succeeds().says("The key is accepted").says("Salt installed!");

    let status = host.bootstrap("status --json").succeeds().json();
    assert_eq!(
        [&status["link"], &status["id"], &status["fingerprint"], &status["salt_version"]],
        ["accepted", &id, fingerprint, "3008.2"]
    );
    assert_eq!(status["fingerprint"], host.run("salt-call --local --out json key.finger").json()["local"]);
    assert_eq!(status["daemons"], json!({"minion": {"running": true, "enabled": true, "masked": false}}));
    assert_eq!(master.keys().all().iter().filter(|known| **known == id).count(), 1);
    assert_eq!(host.starts_of("salt-minion"), 1);

    host.sh("systemctl kill --signal KILL salt-minion");
    status_once(&host, "stopped").exits(3).says("the minion is not running");
}

#[test]
fn a_rejected_key_ends_the_wait_and_so_does_a_denied_one() {
    let (master, host, id) = (Master::shared(), Host::debian().impatient(), unique("web"));
    let waiting = host.begin_install(&format!("-i {id} --wait=3000 stable"));
    master.reject(&id);
    waiting.wait().exits(3).says("it is rejected").says(&format!("salt-key -d {id}")).never_says("Salt installed!");
    host.bootstrap("status").exits(3).says("rejected");

    // The same command, at once: the refused minion is still there, and would only go on to exit.
    let pki = "/etc/salt/pki/master";
    master.sh(&format!("install -o salt -m 644 {pki}/master.pub {pki}/minions/{id} && rm {pki}/minions_rejected/{id}"));
    host.bootstrap("--wait=3000 stable").exits(3).says("denied because another key has this id");
    assert!(master.keys().denied.contains(&id));

    master.sh(&format!("mv {pki}/minions_denied/{id} {pki}/minions/{id}"));
    host.install("--wait stable").says("The key is accepted");
}

#[test]
fn a_wrong_master_finger_ends_the_wait_and_the_right_one_joins() {
    let (master, host, id) = (Master::shared(), Host::debian().impatient(), unique("web"));
    let wrong = ["ab"; 32].join(":");

    let waiting = host.begin_install(&format!("-i {id} --master-finger {wrong} --wait=3000 stable"));
    master.accept(&id);

    waiting.wait().exits(3).says("does not have the fingerprint in master_finger");
    status_once(&host, "untrusted").exits(3);

    // The salt-key of 3008 before 3008.7 hashes the whole file, which no minion takes. That serves all the same, though
    // this minion has not cached the key that it distrusts.
    assert!(!host.has("/etc/salt/pki/minion/minion_master.pub"));
    let printed = master.sh("sha256sum </etc/salt/pki/master/master.pub | grep -Eo '[0-9a-f]{2}' | paste -sd:");
    assert_ne!(printed, master.fingerprint());
    let run = host.install(&format!("-U --master-finger {printed} --wait stable")).says("The key is accepted");
    assert_eq!(run.output().matches(": upgrade the system").count(), 1, "{run}");
    for same in [printed, master.fingerprint()] {
        host.install(&format!("--master-finger {same} --wait stable")).says("nothing had to change");
    }
}

#[test]
fn a_master_that_is_down_or_does_not_resolve_is_named() {
    let host = Host::debian();

    // Nothing listens on the host's own port.
    host.install("-A 127.0.0.1 stable").says("127.0.0.1 does not answer on port 4506");
    host.bootstrap("--wait=2 stable").exits(3).says("127.0.0.1 does not answer on port 4506: connection refused");
    status_once(&host, "unreachable").exits(3);

    host.sh("systemctl kill --signal KILL salt-minion");
    host.bootstrap("-A nowhere.invalid --wait=2 stable").exits(3).says("nowhere.invalid does not resolve");

    host.sh("systemctl kill --signal KILL salt-minion");
    host.install(r#"-C -j '{"master_type":"disable","file_client":"local"}'"#);
    status_once(&host, "masterless").succeeds();
    host.bootstrap("status --wait").exits(2).says("masterless");
    host.bootstrap("--wait stable").exits(2).says("masterless");
}

#[test]
fn an_accepted_minion_that_cannot_reach_the_publish_port_is_not_called_pending() {
    let (master, id) = (Master::shared(), unique("web"));
    let host = Host::boot("debian-12", &["--cap-add", "NET_ADMIN"]).impatient();
    host.sh("ip rule add dport 4505 unreachable");
    host.install(&format!("-i {id} stable"));
    status_once(&host, "pending");

    master.accept(&id);

    status_once(&host, "unreachable").exits(3).says("port 4505");
}

#[test]
fn an_upgrade_sent_from_the_master_returns_and_the_minion_then_answers_on_the_new_version() {
    let (master, host, id) = (Master::shared(), Host::debian().impatient(), unique("web"));
    host.install(&format!("-i {id} stable 3007"));
    master.accept(&id);
    master.wait_for_ping(&id);

    let job = master.salt(&id, &format!("cmd.run '{PROGRAM} stable 3008'"));

    let said = job.as_str().unwrap_or_default();
    assert!(said.contains("will restart when the job has returned") && said.contains("still open"), "{job}");
    eventually("the minion has restarted", || host.starts_of("salt-minion") == 2);
    host.bootstrap("status --wait").succeeds();
    master.wait_for_ping(&id);
    assert_eq!(master.salt(&id, "test.version"), "3008.2");
    host.install("stable 3008").says("nothing had to change");
}
