//! Settings that change where a daemon goes, what it is called and whose its files are.

use serde_json::json;

use crate::harness::{Host, Master, PROGRAM, unique};

#[test]
fn a_quickstart_follows_append_domain_and_a_master_with_its_own_address_port_and_user() {
    let host = Host::debian();
    host.sh("useradd --create-home ubuntu");
    host.write("/srv/salt/mark.sls", "/root/mark:\n  file.touch\n");
    let master = json!({"user": "ubuntu", "interface": host.address, "ret_port": 4507, "worker_threads": 3});
    let line = format!(r#"-Q -i web -j '{{"append_domain": "example.test"}}' -J '{master}'"#);

    host.install(&line).says("the id is web.example.test, not web").says("web.example.test: True");

    assert_eq!(host.lines("ls /etc/salt/pki/master/minions"), ["web.example.test"]);
    assert_eq!(host.read("/etc/salt/minion.d/99-master-address.conf"), format!("master: \"{}:4507\"\n", host.address));
    assert_eq!(host.sh(&format!("ps -o user= {}", host.pid_of("salt-master"))), "ubuntu");
    host.sh("salt --timeout 120 web.example.test state.apply mark && test -e /root/mark");
    assert_eq!(host.sh("find /var/cache/salt/master -type d ! -user ubuntu"), "");
    host.changes_nothing(&format!("-R mirror/slim {line}"));
}

#[test]
fn a_minion_whose_unit_names_its_user_can_read_what_a_later_run_writes() {
    let (master, host, id) = (Master::shared(), Host::debian().impatient(), unique("web"));
    host.install(&format!("-X -i {id} -A 127.0.0.1"));
    host.write("/etc/systemd/system/salt-minion.service.d/user.conf", "[Service]\nUser=salt\n");
    host.write("/etc/salt/minion.d/pid.conf", "pidfile: /run/salt/minion.pid\n");
    host.sh("mkdir -p /var/cache/salt /run/salt && chown -R salt: /etc/salt /var/cache/salt /var/log/salt /run/salt");
    host.sh("systemctl daemon-reload && systemctl start salt-minion");
    host.wait_until("test -s /etc/salt/pki/minion/minion.pub");

    host.bootstrap("-C -A salt").succeeds();

    assert_eq!(host.owner_and_mode("/etc/salt/minion.d/99-master-address.conf"), "root:salt 640");
    assert_eq!(host.owner_and_mode("/etc/salt/pki/minion/minion.pem"), "salt:salt 400");
    master.accept(&id);
    master.wait_for_ping(&id);
    assert_eq!(host.sh(&format!("ps -o user= {}", host.pid_of("salt-minion"))), "salt");
}

#[test]
fn a_prefix_of_50_bytes_keeps_its_sockets_short_enough() {
    let (host, prefix) = (Host::debian(), format!("/root/{}", "p".repeat(44)));

    host.sh(&format!(
        r#"{PROGRAM} -R mirror/slim -J '{{"worker_threads": 3}}' -Q --prefix {prefix} tarball | grep ': True'"#
    ));

    assert!(host.has(&format!("{prefix}/run/mi/minion_event_*_pull.ipc")));
}

#[test]
fn a_wrong_type_ends_a_first_install_before_the_start_and_is_refused_by_a_salt_that_we_have_never_asked() {
    let host = Host::debian();
    host.bootstrap("-R mirror/slim --set mine_interval=abc").exits(1).says("Salt needs a whole number");
    assert_eq!(host.starts_of("salt-minion"), 0);
    host.install("-X --set mine_interval=20");

    host.sh("rm -r /var/lib/minion-bootstrap");
    let before = host.files("/etc/salt");
    host.bootstrap("-C --set master_alive_interval=30s --or-revert").exits(2).says("Salt needs a whole number");
    assert_eq!(host.files("/etc/salt"), before);
}
