//! Hosts and bundles that earlier releases made still work.

use crate::harness::{Host, Master, PIP_INDEX, built};

const FIRST_RELEASE: &str = "/lab/releases/first";
const SECOND_RELEASE: &str = "/lab/releases/second";
const FOLDERS: &str = "/etc/apt /etc/salt /opt /etc/systemd/system /etc/init.d /usr/local /usr/bin/s* /usr/sbin/policy* \
                       /var/cache/salt /var/log/salt /var/lib/minion-bootstrap";

fn host_with_releases() -> Host {
    let volume = format!("{}:/lab/releases:ro", built("past-releases").display());
    Host::boot("debian-12", &["--volume", &volume]).impatient()
}

fn state(host: &Host) -> Vec<String> {
    [host.packages(), host.lines("apt-mark showauto"), host.files(FOLDERS)].concat()
}

#[track_caller]
fn purge_leaves(host: &Host, before: &[String]) {
    host.bootstrap("uninstall --purge").succeeds();
    let now = state(host);
    let differing: Vec<_> =
        now.iter().chain(before).filter(|line| now.contains(line) != before.contains(line)).collect();
    assert!(differing.is_empty(), "{differing:#?}");
    assert!(!host.holds("pgrep -f '[/]salt-minion'"), "the minion is still running");
}

fn a_host_lives_on(kind: &str) {
    let (master, host) = (Master::shared(), host_with_releases());
    let id = format!("{}-web", host.name);
    host.write("/etc/salt/minion", "# The first release replaces this file, and a purge puts it back.\n");
    let before = state(&host);
    let options = format!(r#"-A salt -i {id} -j '{{"mine_interval": 5}}' -p hello {PIP_INDEX} --pip-package six"#);
    let line = format!("-R mirror/slim {options} {kind} 3007.1");
    host.sh(&format!("{FIRST_RELEASE} {line}"));
    master.accept(&id);

    let status = host.bootstrap("status --wait --json").succeeds().json();
    assert_eq!([&status["id"], &status["salt_version"], &status["link"]], [&id, "3007.1", "accepted"]);
    assert_ne!(status["restart_needed"], true);

    // This run replaces the program's own copy, and so does change something.
    let identity = host.files("/etc/salt/minion_id /etc/salt/pki/minion/minion.p*");
    host.bootstrap(&line).succeeds();
    assert_eq!(host.starts_of("salt-minion"), 1);
    host.changes_nothing(&line);

    // The mirror and the source are those that the first release noted.
    host.bootstrap(&format!("--wait {kind} 3008.2")).succeeds();
    master.wait_for_ping(&id);
    assert_eq!(master.salt(&id, "test.version"), "3008.2");
    assert_eq!(host.starts_of("salt-minion"), 2);
    assert_eq!(host.files("/etc/salt/minion_id /etc/salt/pki/minion/minion.p*"), identity);
    host.sh("/opt/saltstack/salt/bin/python3 -B -c 'import six'");

    host.bootstrap("revert").succeeds();
    master.wait_for_ping(&id);
    assert_eq!(master.salt(&id, "test.version"), "3007.1");

    purge_leaves(&host, &before);
}

#[test]
fn packages_that_it_installed_are_reported_left_alone_upgraded_and_purged() {
    a_host_lives_on("stable");
}

#[test]
fn an_archive_that_it_installed_is_reported_left_alone_upgraded_and_purged() {
    a_host_lives_on("tarball");
}

/// With no run of today's program between, the purge has only the old receipt to go by.
#[test]
fn its_installs_are_purged_at_once_and_its_bundles_install() {
    let host = host_with_releases();
    let before = state(&host);
    for kind in ["stable", "tarball"] {
        let line = format!("-R mirror/slim -p hello {PIP_INDEX} --pip-package six==1.16.0 {kind} 3008.1");
        host.sh(&format!("{FIRST_RELEASE} bundle -o /root/{kind}.bundle {line}"));
        host.sh(&format!("{FIRST_RELEASE} -X {line}"));
        purge_leaves(&host, &before);
    }

    host.sh("sed -i /mirror/d /etc/hosts && ! curl -s mirror");
    for kind in ["stable", "tarball"] {
        host.bootstrap(&format!("--bundle /root/{kind}.bundle -A 127.0.0.1:1")).succeeds().says("3008.1 is running");

        assert_eq!(host.sh("/opt/saltstack/salt/bin/python3 -B -c 'import six; print(six.__version__)'"), "1.16.0");
        assert!(host.has("/usr/bin/hello") && host.is_running("salt-minion"));
        purge_leaves(&host, &before);
    }
}

#[test]
fn the_second_releases_changes_are_reported_repeated_finished_reverted_and_purged() {
    let (master, host) = (Master::shared(), host_with_releases());
    let (before, id) = (state(&host), &host.name);
    let line = format!("-R mirror/slim -A salt -i {id} --set mine_interval=7 stable 3008.2");
    let outcome = || host.bootstrap("status --json").json()["last_change"]["outcome"].take();
    host.sh(&format!("{SECOND_RELEASE} -R mirror/slim -A salt -i {id} stable 3008.1"));
    master.accept(id);
    host.sh(&format!("{SECOND_RELEASE} {line}"));

    assert_eq!(outcome(), "kept");
    host.bootstrap(&line).succeeds();
    assert_eq!(host.starts_of("salt-minion"), 2);
    host.bootstrap("revert").succeeds().says("Reverted");
    master.wait_for_ping(id);
    assert_eq!(
        [master.salt(id, "test.version"), master.salt(id, "config.get mine_interval").to_string().into()],
        ["3008.1", "60"]
    );
    purge_leaves(&host, &before);

    // A guarded change of that release's, whose run and watcher have both died.
    host.sh(&format!("{SECOND_RELEASE} -R mirror/slim -A salt -i {id}-again stable 3008.1"));
    master.accept(&format!("{id}-again"));
    host.sh(&format!("{SECOND_RELEASE} status --wait"));
    host.sh(&format!("{SECOND_RELEASE} -C -A 127.0.0.9 --or-revert=10 >/run/run.out 2>&1 & echo $! >/run/run.pid"));
    host.wait_for_line("Waiting up to");
    host.sh("systemctl stop minion-bootstrap-watcher");
    host.signal_run("KILL");

    assert_eq!(outcome(), "undecided");
    master.wait_for_ping(&format!("{id}-again"));
    crate::harness::eventually("the change is rolled back", || outcome() == "reverted");
    purge_leaves(&host, &before);
}
