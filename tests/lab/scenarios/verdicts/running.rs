//! "Is running" means a process that started after our change, and that stays.

use serde_json::json;

use crate::harness::{Host, Master, PROGRAM};
use crate::scenarios::systems_packages::{ROCKY, posing_as};

const DROP_IN: &str = "/etc/systemd/system/salt-minion.service.d/scenario.conf";

fn set_unit(host: &Host, text: &str) {
    host.write(DROP_IN, text);
    host.sh("systemctl daemon-reload");
}

#[test]
fn only_a_new_process_that_stays_is_running() {
    let host = Host::debian();
    host.install("-A 127.0.0.1 --set mine_interval=70 stable");

    // rpm takes a unit's file away like this, and leaves its daemon running.
    let old = host.pid_of("salt-minion");
    host.sh("rm /lib/systemd/system/salt-minion.service /etc/init.d/salt-minion && systemctl daemon-reload");
    host.bootstrap("-C -i other").succeeds().says("is running as other");
    assert!(!host.has(&format!("/proc/{old}")));

    // Dates say nothing of files whose contents we know.
    host.sh("touch -d tomorrow /etc/salt/minion.d /etc/salt/minion.d/* && systemctl restart salt-minion");
    assert_eq!(host.bootstrap("status --json").json()["restart_needed"], false);
    host.bootstrap("-C --dry-run --or-revert --set mine_interval=80").succeeds();

    host.sh(": >/etc/salt/pki/minion/minion.pub");
    let status = host.bootstrap("status --json").says("minion.pub is empty").json();
    assert!(status["fingerprint"].is_null());
    host.sh("rm /etc/salt/pki/minion/minion.p*");

    set_unit(&host, "[Service]\nExecStop=/bin/sh -c 'until [ -e /run/go ]; do sleep 1; done'\n");
    host.sh("systemctl stop --no-block salt-minion");
    let status = host.bootstrap("status --json").exits(3).json();
    assert_eq!([&status["link"], &status["daemons"]["minion"]["running"]], [&json!("stopped"), &json!(false)]);
    host.sh("touch /run/go && systemctl stop salt-minion");

    let crashes = "[Service]\nExecStart=\nExecStart=/bin/sh -c 'sleep 2; exit 1'\nRestartSec=0\n";
    set_unit(&host, &format!("[Unit]\nStartLimitIntervalSec=0\n{crashes}"));
    host.sh("systemctl start salt-minion");
    host.bootstrap("-C").exits(1).says("started, and then stopped").never_says("is running");

    set_unit(&host, &format!("[Unit]\nStartLimitIntervalSec=3600\nStartLimitBurst=2\n{crashes}"));
    host.wait_until("systemctl is-failed salt-minion");
    set_unit(&host, "[Unit]\nStartLimitIntervalSec=3600\nStartLimitBurst=2\n[Service]\nRestartSec=3600\n");
    host.bootstrap("-C").succeeds().says("is running");

    host.sh("systemctl kill --signal KILL salt-minion");
    host.wait_until("systemctl show -p SubState salt-minion | grep -q auto-restart");
    host.bootstrap("seal").succeeds();
    assert_eq!(host.sh("systemctl show --value -p SubState salt-minion").replace("failed", "dead"), "dead");
}

#[test]
fn a_minion_that_a_supervisor_runs_is_found_and_has_to_be_restarted_there() {
    let host = Host::boot("debian-12", &["--init", "sleep inf"]);
    host.install("-A 127.0.0.1 -i first");
    host.sh("setsid salt-minion </dev/null >/dev/null 2>&1 &");
    host.wait_until("test -s /etc/salt/pki/minion/minion.pub");
    assert_eq!(host.bootstrap("status --json").json()["daemons"]["minion"]["running"], true);

    let run = host.bootstrap("-C -i other --json").succeeds().says("nothing was restarted").json();

    assert!(run["restart_needed"] == true && run["id"] != "other", "{run}");
    host.bootstrap("-C -i other --wait=1").exits(3).says("runs with its old configuration");
}

#[test]
fn a_chroot_with_process_ids_of_its_own_is_a_chroot() {
    let host = Host::debian();

    // It has the outer /run, and its first process has the same root as every other.
    let run = host.run(&format!("unshare --pid --fork --mount-proc sh -c '{PROGRAM} -R mirror/slim -A salt; exit $?'"));

    run.succeeds().says("no init system is running");
    assert_eq!(host.sh("systemctl is-enabled salt-minion"), "enabled");
    assert!(!host.is_running("salt-minion"));
}

#[test]
fn a_switch_from_rpms_which_take_their_unit_along_ends_with_a_new_process() {
    let (master, host) = (Master::shared(), posing_as(ROCKY).impatient());
    let other = format!("{}-other", host.name);
    host.install(&format!("-i {} stable 3008.1", host.name));

    host.install(&format!("--switch-source -i {other} tarball 3008.2")).says(&format!("3008.2 is running as {other}"));

    master.accept(&other);
    assert_eq!(master.wait_for_answer(&other, "test.version"), "3008.2");
}
