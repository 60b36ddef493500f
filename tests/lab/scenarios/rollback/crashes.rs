//! A change that crashes a running minion is rolled back, and with `--or-revert` so is one whose run is cut off.

use super::{Caller, Minion};
use crate::harness::{PIP_INDEX, PROGRAM, mirror};

/// The lab has no release that is broken, so the unit makes one of 3008.2. The mirror is gone from that moment on.
const BREAK_3008_2: &str = "[Service]\nExecStartPre=/bin/sh -c '! grep -q 3008.2 /opt/saltstack/salt/_version.txt || \
                            { ip route add unreachable 10.213.0.2; echo this release is broken; false; }'\n";

fn crash(caller: Caller) {
    let host = crate::harness::Host::boot("debian-12", &["--cap-add", "NET_ADMIN"]).impatient();
    let minion = Minion { host, master: crate::harness::Master::shared(), caller };
    let host = &minion.host;
    host.join(&minion.master, "-A salt stable 3008.1");

    minion.survives(r#"-C -j '{"sock_dir":"/proc/nowhere"}'"#, 1, "salt-minion");
    assert!(host.holds("grep -r /proc/nowhere /var/lib/minion-bootstrap/kept/rejected-*/etc/salt/minion"));
    minion.survives(r#"-C -j '{"master_port":"abc"}'"#, 1, "ValueError");

    host.write("/etc/systemd/system/salt-minion.service.d/break.conf", BREAK_3008_2);
    host.sh("systemctl daemon-reload && apt-get clean");
    minion.survives("upgrade 3008.2", 1, "this release is broken");
    assert!(!host.holds("curl -sf http://mirror/debian/dists/bookworm/InRelease"));
    assert_eq!(minion.master.salt(&host.name, "test.version"), "3008.1");
    assert!(!host.has("/var/lib/minion-bootstrap/changes"));
}

#[test]
fn a_setting_or_a_version_that_crashes_the_minion_is_rolled_back_from_a_shell() {
    crash(Caller::Shell);
}

#[test]
fn a_setting_or_a_version_that_crashes_the_minion_is_rolled_back_from_a_job() {
    crash(Caller::Job);
}

fn cut_off(caller: Caller) {
    let minion = Minion::joined(caller, "stable 3008.1");
    let (host, line) = (&minion.host, "-C -A 127.0.0.1 --or-revert=12");
    let before = minion.configuration();
    let begin = || {
        let starts = host.starts_of("salt-minion");
        match caller {
            Caller::Shell => drop(host.sh(&format!("setsid {PROGRAM} {line} >/dev/null 2>&1 &"))),
            Caller::Job => assert_eq!(minion.send(line).0, 0),
        }
        crate::harness::eventually("the minion has restarted", || host.starts_of("salt-minion") > starts);
    };
    let is_back = || {
        minion.outcome_is("reverted");
        minion.master.wait_for_ping(&host.name);
        assert_eq!(minion.configuration(), before);
    };
    mirror::set_faults(host, "broken");

    begin();
    host.sh("pkill -KILL -f '/minion-bootstra[p] '");
    assert_eq!(minion.status()["last_change"]["outcome"], "undecided");
    host.bootstrap("-C -i another").exits(2).says("still undecided");
    host.bootstrap(line).exits(3).says("rolled back");
    is_back();

    begin();
    host.reboot();
    is_back();
}

#[test]
fn or_revert_outlives_a_kill_and_a_reboot_from_a_shell() {
    cut_off(Caller::Shell);
}

#[test]
fn or_revert_outlives_a_kill_and_a_reboot_from_a_job() {
    cut_off(Caller::Job);
}

#[test]
fn an_old_version_that_cannot_be_had_is_a_warning_and_under_or_revert_a_refusal() {
    let minion = Minion::joined(Caller::Shell, "stable 3008.1");
    let host = &minion.host;
    host.sh("apt-get clean");
    let before = (minion.configuration(), host.files("/etc/apt"));

    host.bootstrap("upgrade 3008.7 -R mirror/artifactory --or-revert").exits(2).says("Salt 3008.1 cannot be had");
    assert_eq!((minion.configuration(), host.files("/etc/apt")), before);

    mirror::set_faults(host, "cut");
    let run = host
        .bootstrap("upgrade 3008.2")
        .exits(1)
        .says("warning: the packages of the installed Salt 3008.1 cannot be had");
    run.never_says("Rolling back");
    assert_eq!(minion.status()["last_change"], serde_json::Value::Null);
}

#[test]
fn a_guarded_run_that_is_killed_during_a_download_is_rolled_back_with_its_pin() {
    let minion = Minion::joined(Caller::Shell, "stable 3008.1");
    let (host, before) = (&minion.host, minion.configuration());
    let cases =
        [("stable 3008.2".into(), "download salt-common"), (format!("{PIP_INDEX} --pip-package six"), "install six")];
    for (line, step) in cases {
        let run = host.begin_install(&format!("--or-revert {line}"));
        host.wait_for_line(step);
        host.signal_run("KILL");
        run.wait().exits(137);

        assert!(minion.outcome_is("reverted").contains("cut off"), "{line}");
        assert_eq!((minion.configuration(), host.version_of("salt-minion")), (before.clone(), "3008.1".into()));
    }
    minion.master.wait_for_ping(&host.name);
}
