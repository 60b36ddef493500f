//! A master keeps its key, its user, its operators and its minions, whatever else a run changes.

use crate::harness::{Host, PROGRAM};

const PKI: &str = "/etc/salt/pki/master";
const SMALL_MASTER: &str = "--set-master worker_threads=3";

fn user_of_master(host: &Host) -> String {
    host.sh(&format!("ps -o user= {}", host.pid_of("salt-master")))
}

#[track_caller]
fn assert_answers(host: &Host) {
    host.wait_until("salt --timeout 20 --out txt web1 test.ping | grep -q True");
}

#[test]
fn a_master_changes_its_user_keeps_it_and_is_restored_from_a_copy() {
    let host = Host::debian().impatient();
    host.install(&format!("-Q -i web1 -J '{{}}' {SMALL_MASTER}"));
    host.bootstrap("token create").succeeds();
    assert_eq!(user_of_master(&host), "root");

    host.bootstrap("-C -M -N --set-master user=salt").succeeds();
    assert_eq!(user_of_master(&host), "salt");
    assert_answers(&host);
    host.sh("runuser -u salt -- sh -c 'cat /var/lib/minion-bootstrap-tokens/tokens/* && test -w /var/lib/minion-bootstrap-tokens/joins'");

    host.write("/etc/salt/master", "user: salt\n");
    host.bootstrap("-C -X -M -N --unset-master user").succeeds();
    host.bootstrap(r#"-C -M -N -J '{"timeout": 9}'"#).succeeds();
    assert_eq!(user_of_master(&host), "salt");

    // The copy belongs to a user that the new host does not have, and has its key under the old host's name.
    let key = host.read(&format!("{PKI}/master.pub"));
    host.sh("systemctl stop salt-minion salt-master && cp -a /etc/salt /root/old && chown -hR 4242 /root/old/pki/master /root/old/master.d");
    host.sh("cd /root/old/pki/master && for end in pem pub; do mv \"$(basename \"$(readlink master.$end)\")\" lost.$end; ln -sf /etc/salt/pki/master/lost.$end master.$end; done");
    host.sh("rm -r /etc/salt/pki/master /etc/salt/master /etc/salt/master.d /var/cache/salt/master/*");
    let backup = host.files("/root/old");
    host.install("-M -N -c /root/old");
    host.sh("systemctl start salt-minion");

    assert_answers(&host);
    assert_eq!(host.read(&format!("{PKI}/master.pub")), key);
    assert_eq!((host.files("/root/old"), user_of_master(&host)), (backup, "salt".into()));
}

#[test]
fn a_master_whose_unit_names_its_user_gains_no_rights_through_us_and_its_operators_keep_theirs() {
    let host = Host::debian();
    host.install(&format!("-X -M -N {SMALL_MASTER}"));
    host.write("/etc/systemd/system/salt-master.service.d/user.conf", "[Service]\nUser=salt\n");
    host.write("/etc/salt/master", "user: salt\npidfile: /run/salt/master.pid\npublisher_acl: {ops: [test.ping]}\n");
    host.sh("useradd ops && chmod 644 /etc/salt/master && systemctl daemon-reload");
    host.sh("mkdir -p /var/cache/salt /run/salt /srv/roots && chown -R salt: /var/cache/salt /var/log/salt /run/salt");
    // Notes whom we run Salt's Python as. The lab's witness runs it too.
    host.sh("python=/opt/saltstack/salt/bin/python3 && mv $python $python.real && install -m 666 /dev/null /tmp/users");
    let wrapper = "#!/bin/sh\ngrep -q minion-boot /proc/$PPID/comm && id -un >>/tmp/users\nexec /opt/saltstack/salt/bin/python3.real \"$@\"\n";
    host.write("/opt/saltstack/salt/bin/python3", wrapper);
    host.sh("chmod 755 /opt/saltstack/salt/bin/python3");

    host.bootstrap("-C -X -M -N --set-master timeout=9").succeeds();
    host.sh("echo 'timeout: 8' >/etc/salt/master.d/more.conf");
    host.bootstrap("status");
    assert_eq!(host.sh("sort -u /tmp/users"), "salt");
    host.sh("runuser -u ops -- cat /etc/salt/master.d/99-settings.conf");

    // The types come from the installed Salt, whose own validator takes what we have written.
    for setting in ["master_alive_interval=30s", "process_count_max=abc", "file_roots=/srv", "'pillar_opts=\"no\"'"] {
        host.bootstrap(&format!("-C -X -M -N --set-master {setting}")).exits(2).says("Salt needs");
    }
    host.bootstrap("-C -X -M -N --set-master pillar_opts=off --set-master loop_interval=1.10").succeeds();
    let validate = "import salt.config as c; o = c._read_conf_file('/etc/salt/master.d/99-settings.conf'); \
                    assert c._validate_opts(o) and o['pillar_opts'] is False";
    host.sh(&format!("/lab/runtime/bin/python3 -c \"{validate}\""));

    host.write("/root/keys/web1", host.make_key_pair("/root/web1"));
    host.sh(&format!("rm -rf {PKI}/minions && runuser -u salt -- ln -s /srv/roots {PKI}/minions"));
    host.bootstrap("-C -X -M -N -k /root/keys").exits(2).says("out of its folders");
    host.sh(&format!("rm {PKI}/minions"));
    host.write("/etc/salt/master.d/more.conf", "pki_dir: /srv/roots\ncachedir: /srv\n");
    host.bootstrap("-C -X -M -N -k /root/keys").exits(2).says("out of its folders");
    host.bootstrap("-C -X -M -N --set-master timeout=7").succeeds();
    assert_eq!(host.sh("find /srv ! -user root -o -type f"), "");
    host.sh("rm /etc/salt/master.d/more.conf");
    host.bootstrap("-C -X -M -N -k /root/keys").succeeds();
    assert_eq!(host.owner_and_mode(&format!("{PKI}/minions/web1")), "salt:salt 644");

    // As salt-cloud's deploy scripts do.
    host.sh("useradd deploy && echo 'deploy ALL=NOPASSWD: ALL' >/etc/sudoers.d/deploy");
    host.run_as("deploy", "mkdir -p /tmp/upload/master.d && echo 'gather_job_timeout: 7' >/tmp/upload/master.d/a.conf")
        .succeeds();
    host.bootstrap("-C -X -M -N -c /tmp/upload").exits(2).says("neither root nor the caller");
    host.run_as("deploy", &format!("sudo sh -c 'sudo {PROGRAM} -C -X -M -N -c /tmp/upload'")).succeeds();
    assert!(host.has("/etc/salt/master.d/a.conf"));
}

#[test]
fn a_real_3006_9_master_is_not_upgraded_past_its_real_3006_9_minion() {
    let master = Host::debian();
    let minion = Host::debian().impatient();
    master
        .bootstrap(&format!("-R mirror/old -M -N {SMALL_MASTER} --set-master auto_accept=true stable 3006.9"))
        .succeeds();
    minion.bootstrap(&format!("-R mirror/old -i web1 -A {} --wait stable 3006.9", master.address)).succeeds();
    assert_answers(&master);

    master.bootstrap("upgrade 3008").exits(2).says("would shut out web1 (3006.9)").says("minimum_auth_version=2");
    assert_eq!(master.version_of("salt-master"), "3006.9");

    master.bootstrap("-C -X -M -N --set-master minimum_auth_version=2").succeeds();
    master.bootstrap("upgrade 3008").succeeds();
    assert_eq!(master.version_of("salt-master"), "3008.2");
    minion.sh("systemctl restart salt-minion");
    assert_answers(&master);
}

#[test]
fn a_master_is_backed_up_lost_restored_on_a_new_host_and_upgraded_with_its_old_and_new_minions() {
    let (first, minions) = (Host::debian(), [("3006.9", Host::debian()), ("3008.2", Host::debian())]);
    let address = first.address.clone();
    for (version, minion) in &minions {
        first.write(&format!("/root/keys/web{version}"), minion.make_key_pair("/root/in/minion"));
    }
    let master = format!("-R mirror/old -M -N {SMALL_MASTER} --set-master minimum_auth_version=2");
    first.bootstrap(&format!("{master} -k /root/keys stable 3007.17")).succeeds();
    for (version, minion) in &minions {
        let line = format!("-R mirror/old -c /root/in -i web{version} -A {address} --set random_reauth_delay=1");
        minion.bootstrap(&format!("{line} --wait stable {version}")).succeeds();
    }
    let all_answer = |master: &Host| {
        let versions = "salt --timeout 10 --out txt '*' test.version | sort | xargs";
        master.wait_until(&format!(r#"[ "$({versions})" = 'web3006.9: 3006.9 web3008.2: 3008.2' ]"#));
    };
    all_answer(&first);
    let processes = || minions.each_ref().map(|(_, minion)| minion.pid_of("salt-minion"));
    let (before, backup) = (processes(), first.sh("tar -czf - -C /etc salt | base64"));
    drop(first);

    let second = Host::boot("debian-12", &["--address", &address]);
    second.write("/root/backup", backup);
    second.sh("base64 -d /root/backup >/root/salt.tar.gz");
    second.bootstrap("-R mirror/old -M -N -c /root/salt.tar.gz stable 3007.17").succeeds();
    all_answer(&second);

    second.bootstrap("upgrade 3008").succeeds();
    assert_eq!(second.version_of("salt-master"), "3008.2");
    all_answer(&second);
    assert_eq!(processes(), before);
}
