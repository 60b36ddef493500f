//! Salt from the vendor's archive, from the Python package index and from git.

use crate::harness::{Host, Master, PIP_INDEX, PROGRAM, Proxy, mirror};

/// Salt's own word on its version, once the minion has joined, and again after the host has restarted.
fn answers_before_and_after_a_reboot(host: &Host) -> String {
    let master = Master::shared();
    master.accept(&host.name);
    master.wait_for_ping(&host.name);
    assert_eq!(host.starts_of("salt-minion"), 1);

    host.reboot();

    master.wait_for_ping(&host.name);
    host.sh("salt-minion --version").split(' ').nth(1).unwrap().into()
}

#[test]
fn a_minion_from_the_archive_answers_and_comes_back_after_a_reboot() {
    let host = Host::debian().impatient();
    let packages = host.packages();

    host.install("tarball 3007").says("Salt installed!").never_says("warning");

    assert_eq!(answers_before_and_after_a_reboot(&host), "3007.1");
    assert_eq!(host.packages(), packages);
    host.changes_nothing("-R mirror/slim tarball 3007");
}

#[test]
fn a_minion_from_pip_answers_and_comes_back_after_a_reboot() {
    let host = Host::debian().impatient();
    // With -b we add no compiler, and wheels need none.
    host.apt_install("python3-venv");
    let line = format!("{PIP_INDEX} -b -x python3.11 -V /srv/venv --pip-package six==1.16.0 pip");

    host.bootstrap(&format!("{line} 3008")).succeeds().never_says("warning");

    assert_eq!(answers_before_and_after_a_reboot(&host), "3008.7");
    assert_eq!(host.sh("/srv/venv/bin/python3 -c 'import six; print(six.__version__)'"), "1.16.0");
    assert!(!host.holds("which gcc"));
    host.changes_nothing(&format!("{line} 3008"));
    host.changes_nothing("");
}

#[test]
fn a_minion_from_git_answers_and_comes_back_after_a_reboot() {
    let (host, proxy) = (Host::debian().impatient(), Proxy::start());
    proxy.confine(&host);
    let line = format!("-H {} {PIP_INDEX} -f -q -g https://mirror/fork.git git", proxy.url());

    host.bootstrap(&format!("{line} no-such-ref")).exits(1).says("no-such-ref").says("hint:");
    assert!(!host.has("/opt/saltstack"));
    // A caller may add its own options after the type.
    host.write("/root/staged/grains", "role: web\n");
    host.bootstrap(&format!("{line} 3008 -c /root/staged")).succeeds().never_says("warning");

    let version = answers_before_and_after_a_reboot(&host);
    assert!(version.starts_with("3008.7+1.g"), "the branch 3008.x is one commit past the tag, and this is {version}");
    assert_eq!(host.read("/etc/salt/grains"), "role: web\n");
    assert_eq!(mirror::requests_from(&host), [""; 0]);
    host.changes_nothing(&format!("{line} 3008 -c /root/staged"));
}

#[test]
fn an_archive_with_a_wrong_checksum_installs_nothing() {
    let host = Host::debian();
    let before = host.files("/etc /opt /usr/local");

    host.bootstrap(&format!("-R mirror/slim -i web1 --sha256 {} tarball", "0".repeat(64))).exits(1).says("checksum");
    host.bootstrap("-R mirror/tampered/slim -i web1 tarball").exits(1).says("checksum");

    assert_eq!(host.files("/etc /opt /usr/local"), before);
}

#[test]
fn a_plain_mirror_serves_an_archive_and_lists_its_versions_in_a_page() {
    let host = Host::debian();
    let archive = "https://mirror/slim/saltproject-generic/onedir/3008.1/salt-3008.1-onedir-linux-x86_64.tar.xz";
    let sum = host.sh(&format!("curl -fsS {archive} | sha256sum | cut -c1-64"));

    host.bootstrap(&format!("-X -R mirror/plain/slim --sha256 {sum} tarball 3008.1")).succeeds().never_says("vouches");
    host.bootstrap("upgrade 3008 -X -R mirror/plain/slim").succeeds().says("only TLS vouches");

    assert_eq!(host.read("/opt/saltstack/salt/_version.txt"), "3008.2\n");
}

#[test]
fn only_testing_or_its_own_name_picks_a_release_candidate() {
    let (packaged, archive) = (Host::debian(), Host::debian());
    let version = |host: &Host, words: &str| host.install(&format!("-X --json {words}")).json()["salt_version"].take();

    packaged.bootstrap("-R mirror/slim stable 3009").exits(1).says("3008.2");
    assert_eq!(version(&packaged, "testing"), "3009.0rc1");
    packaged.bootstrap("upgrade -X").succeeds().never_says("downgrade");
    assert_eq!(packaged.version_of("salt-minion"), "3009.0~rc1");
    assert_eq!(version(&packaged, "stable 3008"), "3008.2");
    assert_eq!(version(&packaged, "onedir_rc 3009.0rc1"), "3009.0rc1");

    assert_eq!(version(&archive, "tarball"), "3008.2");
    assert_eq!(version(&archive, "tarball 3009.0rc1"), "3009.0rc1");
}

#[test]
fn a_master_from_the_archive_runs_as_a_user_that_we_add() {
    let host = Host::debian();
    host.write("/etc/salt/master.d/few.conf", "worker_threads: 3\n");

    host.install("-Q tarball").says("test.ping: ").says(": True");

    assert_eq!(host.sh(&format!("ps -o user= {}", host.pid_of("salt-master"))), "salt");
    assert!(host.holds("systemctl is-enabled salt-master salt-minion"));
}

#[test]
fn a_prefix_holds_a_whole_salt_that_needs_no_root_and_listens_on_loopback_alone() {
    let host = Host::debian();
    host.sh("useradd --create-home ada");
    let before = host.files("/etc /opt /usr/local /var/cache /var/lib/minion-bootstrap");
    let line = format!("cd && {PROGRAM} -R mirror/slim -J '{{\"worker_threads\": 3}}' -Q --prefix 'my salt' tarball");

    let first = host.run_as("ada", &line).succeeds().says(": True").never_says("warning");

    assert_eq!(
        host.lines("ss -Hltn 'sport >= 4505 and sport <= 4520' | awk '{print $4}' | sort"),
        ["127.0.0.1:4505", "127.0.0.1:4506"]
    );
    host.run_as("ada", &line).succeeds().says("nothing had to change");

    let stop = first.stdout.split_once("Stop it:").unwrap().1.split_once("(the same command").unwrap().0;
    host.run_as("ada", stop).succeeds();
    host.wait_until("! pgrep -u ada");
    let status =
        host.run_as("ada", &format!("cd && {PROGRAM} status --prefix 'my salt'")).exits(3).never_says("syndic");
    host.run_as("ada", status.stderr.split('`').nth(1).unwrap()).succeeds().says("salt-minion 3008.2 is running");
    host.run_as("ada", &line).succeeds().says(": True");
    host.run_as("ada", &line.replace("tarball", "pip")).exits(1).says("uninstall --prefix '/home/ada/my salt'`");

    host.run_as("ada", &format!("cd && {PROGRAM} uninstall --purge --prefix 'my salt'")).succeeds();
    assert_eq!(host.run("find /home/ada/my*; pgrep -au ada").stdout, "");
    assert_eq!(host.files("/etc /opt /usr/local /var/cache /var/lib/minion-bootstrap"), before);
}
