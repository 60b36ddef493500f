//! A minion counts as accepted only while it can do a job that needs its master.

use serde_json::{Value, json};

use crate::harness::witness::Witness;
use crate::harness::{Host, Master, PROGRAM, eventually};

#[track_caller]
fn fails_check(host: &Host, link: &str, cause: &str) {
    let status = host.bootstrap("status --json").exits(3).json();
    assert_eq!([&status["link"], &status["checked"]], [&json!(link), &json!(false)], "{status}");
    assert!(status["error"].as_str().unwrap().contains(cause), "{status}");
}

/// Installs a minion whose key the master has already, so that one run joins and checks it.
#[track_caller]
fn join(host: &Host, master: &Master, arguments: &str) -> Value {
    let (id, key) = (&host.name, host.make_key_pair("/root/in/minion"));
    master.sh(&format!("printf %s '{key}' | install -o salt -m 644 /dev/stdin /etc/salt/pki/master/minions/{id}"));
    let run = host.bootstrap(&format!("--json --wait -c /root/in -i {id} {arguments}")).succeeds();
    let run = run.never_says("Key fingerprint").json();
    assert_eq!(run["checked"], true, "{run}");
    run
}

fn restart(master: &Master, settings: &str) {
    master.host().write("/etc/salt/master.d/scenario.conf", settings);
    master.sh("systemctl restart salt-master");
    master.host().wait_until("ss -Hltn sport = 4506 | grep -q .");
}

#[test]
fn the_check_names_a_blocked_port_and_a_full_disk_and_leaves_nothing_behind() {
    let (master, host) = (Master::shared(), Host::boot("debian-12", &["--cap-add", "NET_ADMIN"]));
    let id = &host.name;
    host.sh("mkdir /var/cache/salt && mount -t tmpfs -o size=8m cache /var/cache/salt");
    join(&host, &master, "-R mirror/slim stable");

    assert_eq!(host.sh("minion-bootstrap status --short"), format!("{id} 3008.2 accepted"));
    assert_eq!(host.install("--json stable").json()["checked"], Value::Null);
    assert!(!master.salt(id, "schedule.list show_all=True").to_string().contains("minion-bootstrap"));
    assert!(!host.holds("grep -rq bootstrap-check /etc/salt"));
    assert_eq!(master.run("grep -rl bootstrap-check /var/cache/salt/master").stdout, "");

    // The witness, which judges every run, notices both a false check and a run that it cannot read.
    let witness = || Witness::of(id, PROGRAM).unwrap();
    assert!(witness().falsehoods(r#"{"checked": false}"#, "")[0].contains("it answers a job"));
    assert!(witness().falsehoods("All is well\nSalt installed!", "")[0].contains("finds no claim"));

    host.run("cat /dev/zero >/var/cache/salt/filler");
    fails_check(&host, "unknown", "cannot write to /var/cache/salt/minion: No space left");
    assert!(witness().falsehoods(r#"{"checked": true}"#, "")[0].contains("answered no job"));
    host.bootstrap("-C --apply").exits(3).says("No space left").never_says("correct the states");
    host.sh("rm /var/cache/salt/filler");

    // What is sent to the loopback device for another host is dropped.
    host.sh("ip route add default dev lo table 9 && ip rule add dport 4506 table 9");
    fails_check(&host, "unreachable", "salt does not answer on port 4506: timed out");
    host.bootstrap("status --short").exits(3).says("unreachable, check failed, last run failed at 20");
    host.sh("ip rule del dport 4506 table 9 && ip rule add dport 4505 table 9");
    fails_check(&host, "unreachable", "salt does not answer on port 4505");
    host.sh("ip rule del dport 4505 table 9");

    host.bootstrap("seal").succeeds();
    let sealed = host.bootstrap("status --json").exits(3).says("this host is sealed").never_says("start it").json();
    assert_eq!([&sealed["sealed"], &sealed["id"], &sealed["last_failure"]], [&json!(true), &Value::Null, &Value::Null]);
}

#[test]
fn a_setting_that_ends_the_minion_after_it_connects_is_rolled_back_where_python_does_not_fork() {
    let (master, host) = (Master::shared(), Host::debian());
    let spawn = "import multiprocessing\nmultiprocessing.set_start_method('spawn')\n";
    host.write("/root/site/sitecustomize.py", spawn);
    host.write(
        "/etc/systemd/system/salt-minion.service.d/spawn.conf",
        "[Service]\nEnvironment=PYTHONPATH=/root/site\n",
    );
    join(&host, &master, "-R mirror/slim stable");
    assert!(host.holds("pgrep -f 'multiprocessing.spaw[n]'"));

    // No validator can know that this folder holds a module which ends the minion at its first job.
    let module = "import os\ndef envs():\n    os.system('systemctl kill --signal KILL salt-minion')\n";
    host.write("/root/modules/cp.py", module);
    let run = host.bootstrap(r#"-C --json --set 'module_dirs=["/root/modules"]'"#).exits(1).json();

    assert_eq!([&run["last_change"]["outcome"], &run["link"]], ["reverted", "accepted"], "{run}");
    let from_job = master.salt(&host.name, &format!("cmd.run '{PROGRAM} -C --set mine_interval=70'"));
    assert!(from_job.as_str().unwrap().contains("outcome is still open"), "{from_job}");
    host.wait_until(r#"grep -q '"name": "kept"' /var/lib/minion-bootstrap/last-change.json"#);
}

#[test]
fn real_3006_and_3007_are_checked_and_a_refused_protocol_is_named() {
    let master = Master::own();
    restart(&master, "minimum_auth_version: 2\n");
    let host = master.new_host();
    assert_eq!(join(&host, &master, "-R mirror/old stable 3006.9")["salt_version"], "3006.9");

    restart(&master, "");
    eventually("the protocol is named", || host.bootstrap("status").exits(3).output().contains("older protocol"));

    for version in ["3006.30", "3007.17"] {
        let run = host.bootstrap(&format!("upgrade {version} --json --wait")).succeeds().json();
        assert_eq!([&run["salt_version"], &run["checked"]], [&json!(version), &json!(true)]);
    }
}

#[test]
fn a_minion_of_another_user_is_checked_over_tcp_and_again_after_its_states() {
    let master = Master::own();
    restart(&master, "transport: tcp\n");
    let host = master.new_host();
    host.sh("useradd --system minion");
    join(&host, &master, "-R mirror/slim --set transport=tcp --set user=minion stable");
    assert!(host.holds("pgrep -u minion -f salt-minion"));

    // As root, salt-call may do what this minion may not.
    host.bootstrap("-C -X --unset user").succeeds();
    for verb in ["restart", "stop"] {
        master.host().write(&format!("/srv/salt/{verb}.sls"), format!("systemctl {verb} salt-minion:\n  cmd.run\n"));
    }
    assert_eq!(host.bootstrap("-C --json --apply=restart").succeeds().json()["checked"], true);
    let run = host.bootstrap("-C --json --apply=stop").exits(3).says("worked before the states").json();
    assert_eq!([&run["link"], &run["states"]["succeeded"]], [&json!("stopped"), &json!(1)]);
}

#[test]
fn a_setting_by_hand_that_stops_the_masters_jobs_fails_the_check_and_is_never_put_in_force_by_us() {
    let (master, host) = (Master::shared(), Host::debian());
    join(&host, &master, "-R mirror/slim stable");

    for setting in
        ["process_count_max: abc", "minion_jid_queue_hwm: '9'", "return_retry_tries: three", "module_executors: 5"]
    {
        host.write("/etc/salt/minion.d/mine.conf", setting);
        host.bootstrap("-C").exits(2).says("mine.conf (line 1) must be a");

        host.sh("systemctl kill --signal KILL salt-minion; systemctl restart salt-minion");
        host.bootstrap("status --wait").exits(3).says("cannot run the master's jobs");
        fails_check(&host, "unknown", "mine.conf (line 1) must be a");
    }
    host.write("/etc/salt/minion.d/mine.conf", "process_count_max: 5\nreturn_retry_tries: '3'\n");
    assert_eq!(host.bootstrap("-C --wait --json").succeeds().json()["checked"], true);
}

#[test]
fn an_upgrade_fails_if_the_service_goes_on_starting_another_salt() {
    let (master, host) = (Master::shared(), Host::debian());
    join(&host, &master, "-R mirror/slim stable 3008.1");
    let unit = "/etc/systemd/system/salt-minion.service.d/old.conf";
    host.write(unit, "[Service]\nExecStart=\nExecStart=/opt/old/bin/salt-minion\n");
    host.sh("cp -a /opt/saltstack/salt /opt/old && systemctl daemon-reload");

    for _ in 0..2 {
        let run = host.bootstrap("upgrade 3008.2 --wait").exits(1);
        run.says("runs Salt 3008.1, which is not the installed one").never_says("is running");
    }

    host.sh(&format!("rm {unit} && systemctl daemon-reload && systemctl stop salt-minion"));
    host.bootstrap("stable 3008.2 --wait").succeeds();
    assert_eq!(master.wait_for_answer(&host.name, "test.version"), "3008.2");
}
