//! The flags that add parts and packages, or move scratch files.

use crate::harness::{Host, PROGRAM, built};

#[test]
fn an_api_and_a_proxy_are_installed_at_once_and_started_when_configured() {
    let host = Host::debian();
    host.write("/etc/salt/master.d/few.conf", "worker_threads: 3\n");

    let run = host.install("-N -W -L -y -Y stable 3008.1");

    run.says("salt-api is installed, not started").says("salt-proxy is installed, not started");
    for part in ["api", "cloud", "ssh", "master"] {
        assert_eq!(host.version_of(&format!("salt-{part}")), "3008.1");
    }
    assert!(host.is_running("salt-master"));
    assert_eq!(host.starts_of("salt-api"), 0);
    // The proxy comes in the minion's package, and -N asked for no minion.
    assert!(!host.holds("systemctl is-enabled salt-minion") && host.starts_of("salt-minion") == 0);

    host.write("/etc/salt/master.d/api.conf", "rest_tornado: {port: 8000, disable_ssl: true}\n");
    host.write("/root/in/proxy", "master: 127.0.0.1\nid: switch1\n");
    host.install("-N -W -L -y -Y -c /root/in stable 3008.1").never_says("not started");

    host.wait_until("curl -s http://127.0.0.1:8000/ | grep -q Welcome");
    host.wait_until("test -e /etc/salt/pki/master/minions_pre/switch1");
}

#[test]
fn a_quickstart_accepts_its_own_minion_and_no_other() {
    let host = Host::debian();
    host.write("/etc/salt/master.d/few.conf", "worker_threads: 3\n");
    host.write("/etc/salt/pki/master/minions_pre/stranger", host.make_key_pair("/root/stranger"));

    host.install("-Q").says(&format!("{}: True", host.name)).never_says("warning");

    assert_eq!(host.lines("ls /etc/salt/pki/master/minions"), [host.name.as_str()]);
    assert_eq!((host.starts_of("salt-master"), host.starts_of("salt-minion")), (1, 1));
}

#[test]
fn an_extra_package_that_pulls_salt_in_starts_nothing_before_its_time() {
    let host = Host::debian();

    host.install("-i web1 -A 127.0.0.1 -p hello -p salt-syndic stable 3007");

    assert_eq!(host.sh("hello"), "Hello, world!");
    assert_eq!((host.version_of("salt-syndic"), host.version_of("salt-master")), ("3007.1".into(), "3007.1".into()));
    assert_eq!(["minion", "master", "syndic"].map(|daemon| host.starts_of(&format!("salt-{daemon}"))), [1, 0, 0]);
}

#[test]
fn an_extra_package_that_does_not_exist_fails_before_salt_or_its_configuration_is_there() {
    let host = Host::debian();

    host.bootstrap("-R mirror/slim -i web1 -p no-such-package")
        .exits(1)
        .says("check the names and versions given to -p");

    assert!(!host.has("/etc/salt") && !host.has("/opt/saltstack"));
}

#[test]
fn the_log_goes_to_the_temporary_folder_and_nothing_else_stays_there() {
    let host = Host::debian();
    host.sh("mkdir /srv/scratch");

    host.run(&format!("BS_TMP_DIR=/nowhere {PROGRAM} -X -R mirror/slim -T /srv/scratch")).succeeds();

    assert_eq!(host.lines("ls -A /srv/scratch"), ["minion-bootstrap.log"]);
    assert!(!host.has("/var/log/minion-bootstrap.log"));
}

#[test]
fn a_moved_configuration_folder_serves_the_daemon_and_the_commands() {
    let host = Host::debian();

    host.sh(&format!("BS_SALT_ETC_DIR=/srv/config {PROGRAM} -R mirror/slim -A 127.0.0.1 -i web1 tarball"));

    host.wait_until("test -s /srv/config/pki/minion/minion.pub");
    assert_eq!(host.setting("id"), "web1");
    host.sh("BS_SALT_ETC_DIR=/srv/config minion-bootstrap -C -X -i web2");
    assert_eq!(host.setting("id"), "web2");
    assert!(!host.has("/etc/salt"));
}

#[test]
fn every_option_in_the_old_scripts_usage_is_ours_and_takes_a_value_if_it_does_there() {
    let script = std::fs::read_to_string(built("release").join("source/salt/cloud/deploy/bootstrap-salt.sh")).unwrap();
    let between = |start, end| script.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let letters = |line: &str| line.strip_prefix("    -")?.split(' ').next()?.parse::<char>().ok();
    let in_usage: Vec<char> = between("  Options:", "\nEOT").lines().filter_map(letters).collect();
    let parsed = between("while getopts '", "'");
    assert!(in_usage.len() > 35, "{in_usage:?}");
    let help = std::process::Command::new(env!("CARGO_BIN_EXE_minion-bootstrap")).arg("--help").output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();

    for letter in in_usage.into_iter().chain(parsed.chars().filter(|letter| *letter != ':')) {
        let ours = help.lines().find_map(|line| line.strip_prefix(&format!("  -{letter}, --")));
        let ours = ours.unwrap_or_else(|| panic!("we have no -{letter}"));
        let takes_value = ours.split(' ').nth(1).is_some_and(|word| word.starts_with('<'));
        assert_eq!(takes_value, parsed.contains(&format!("{letter}:")), "-{letter}");
    }
}
