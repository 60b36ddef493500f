//! Other init systems, no init at all, and Debian 13.

use crate::harness::{Host, Master, eventually, unique};

/// At this level the minion logs each of its starts, whatever started it.
const LOUD: &str = r#"-j '{"log_level_logfile":"info"}'"#;

impl Host {
    /// Installs a minion, and sees the master get its key under its id alone, from one start.
    pub(super) fn joins(&self, arguments: &str) -> String {
        let (master, id) = (Master::shared(), unique("web"));
        let arguments = format!("-A salt -i {id} {LOUD} {arguments}");
        self.install(&arguments).says("Salt installed!");
        master.wait_for_key(&id);
        assert!(!master.knows(&self.name));
        self.has_one_minion_after(1);
        arguments
    }

    #[track_caller]
    pub(super) fn has_one_minion_after(&self, starts: usize) {
        let logged = || self.lines("grep -s 'Setting up the Salt Minion' /var/log/salt/minion; :").len();
        // A daemon forks as it starts, so there are two for a moment.
        eventually("one minion runs, and has logged its start", || logged() >= starts && self.minions() == 1);
        assert_eq!(logged(), starts);
    }

    /// A minion's own children do not count.
    pub(super) fn minions(&self) -> usize {
        let found =
            self.lines("for pid in $(pgrep -f 'python[^ ]* [^ ]*/salt-[m]inion'); do ps -o pid=,ppid= $pid; done; :");
        let pairs: Vec<Vec<&str>> = found.iter().map(|line| line.split_whitespace().collect()).collect();
        pairs.iter().filter(|child| !pairs.iter().any(|parent| parent[0] == child[1])).count()
    }

    pub(super) fn is_unchanged_by(&self, arguments: &str) {
        let again = self.install(&format!("--json {arguments}"));
        assert_eq!(again.json()["changed"], false, "{again}");
    }
}

fn a_minion_lives_under(image: &str, init: &str, source: &str) {
    let host = Host::boot(image, &[]);
    assert_eq!(host.bootstrap("detect --json").json()["init"], init);
    let arguments = host.joins(&format!("{source} 3008.1"));

    host.is_unchanged_by(&arguments);
    host.has_one_minion_after(1);

    host.install(&format!("{source} 3008.2"));
    host.has_one_minion_after(2);

    host.reboot();
    host.has_one_minion_after(3);

    host.bootstrap("uninstall --purge").succeeds();
    assert_eq!(host.minions(), 0);
    assert_eq!(host.sh("find /etc -name '*salt-minion*'"), "");
}

#[test]
fn a_minion_lives_under_systemd_on_debian_13() {
    Host::boot("debian-13", &[]).joins("stable");
}

#[test]
fn a_minion_lives_under_openrc_on_debian_12() {
    a_minion_lives_under("openrc-12", "openrc", "stable");
}

#[test]
fn a_minion_lives_under_openrc_on_debian_13() {
    a_minion_lives_under("openrc-13", "openrc", "tarball");
}

#[test]
fn a_minion_lives_under_runit_on_debian_12() {
    a_minion_lives_under("runit-12", "runit", "tarball");
}

#[test]
fn a_minion_lives_under_runit_on_debian_13() {
    a_minion_lives_under("runit-13", "runit", "stable");
}

#[test]
fn a_minion_lives_under_sysv_on_debian_12() {
    a_minion_lives_under("sysv-12", "sysv", "stable");
}

#[test]
fn a_minion_lives_under_sysv_on_debian_13() {
    a_minion_lives_under("sysv-13", "sysv", "tarball");
}

#[test]
fn a_minion_that_the_vendors_sysv_script_started_is_replaced_and_not_doubled() {
    for image in ["sysv-12", "openrc-12", "runit-12"] {
        let host = Host::boot(image, &[]);
        host.write("/etc/salt/minion.d/loud.conf", "log_level_logfile: info\n");
        host.sh("echo 'exit 101' | install /dev/stdin /usr/sbin/policy-rc.d");
        host.apt_install_salt("slim", "salt-common=3008.2 salt-minion=3008.2");
        host.sh("rm /usr/sbin/policy-rc.d && /etc/init.d/salt-minion start");
        host.wait_until("test -s /var/run/salt-minion.pid");

        host.install("-C -A salt");
        host.has_one_minion_after(2);
    }
}

fn the_watcher_rolls_back_after_a_reboot_under(image: &str) {
    let host = Host::boot(image, &[]);
    host.install("-A 127.0.0.1 tarball");
    let _cut_off = host.begin_install("-C -A 127.0.0.9 --or-revert=45");
    host.wait_for_line("Waiting up to");

    host.reboot();

    // `status` would start a watcher itself.
    host.wait_until(r#"grep -q '"name": "rolled_back"' /var/lib/minion-bootstrap/last-change.json"#);
    host.wait_until("! pgrep -f 'minion-bootstra[p] watch'");
    assert_eq!(host.sh("find /etc -name '*minion-bootstrap-watcher*'"), "");
    assert!(!host.holds("grep -rq 127.0.0.9 /etc/salt"));
    assert_eq!(host.minions(), 1);
}

#[test]
fn the_watcher_comes_back_after_a_reboot_under_openrc() {
    the_watcher_rolls_back_after_a_reboot_under("openrc-12");
}

#[test]
fn the_watcher_comes_back_after_a_reboot_under_runit() {
    the_watcher_rolls_back_after_a_reboot_under("runit-12");
}

#[test]
fn the_watcher_comes_back_after_a_reboot_under_sysv() {
    the_watcher_rolls_back_after_a_reboot_under("sysv-12");
}

/// runit would start a service just for being enabled.
#[test]
fn runit_enables_a_minion_without_starting_it() {
    let host = Host::boot("runit-12", &[]);
    host.install(&format!("-X {LOUD}"));
    host.run("sv status salt-minion").says("down:").says("normally up");
    assert!(!host.has("/etc/salt/pki/minion/minion.pem"));

    host.reboot();
    host.has_one_minion_after(1);
}

#[test]
fn an_unheard_of_distribution_is_known_by_its_package_manager() {
    let host = Host::boot("debian-12", &["--init", "sleep inf"]);
    host.write("/etc/os-release", "ID=example\n");
    let found = host.bootstrap("detect --json").json();
    assert_eq!([&found["id"], &found["family"], &found["init"]], ["example", "debian", "none"]);
}

#[test]
fn an_image_build_with_no_running_init_installs_enables_and_says_so() {
    let host = Host::boot("debian-12", &["--init", "sleep inf"]);
    host.install("-M -N -X").says("Salt installed!");
    host.install("-M -N").says("Salt installed!").says("nothing was started (salt-master): no init system is running");
    assert_eq!(host.sh("systemctl is-enabled salt-master"), "enabled");
    assert!(!host.holds("pgrep -f 'salt-[m]aster'"));
}
