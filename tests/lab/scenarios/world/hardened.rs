//! Hosts with read-only or full file systems, and with unusual ways to the repository.

use std::fs;

use crate::harness::{Host, PIP_INDEX, PROGRAM, Proxy, built, mirror};

#[test]
fn a_read_only_usr_a_full_tmp_and_a_proxy_that_only_apt_knows_do_not_stop_an_install() {
    let (host, proxy) = (Host::debian(), Proxy::start());
    proxy.confine(&host);
    host.write("/etc/apt/apt.conf.d/90proxy", format!("Acquire::http {{ Proxy \"{}\"; }};\n", proxy.url()));
    let hooks = r#"DPkg { Pre-Invoke { "mount -o remount,bind,rw /usr"; }; Post-Invoke { "mount -o remount,bind,ro /usr"; }; };"#;
    host.write("/etc/apt/apt.conf.d/90remount", hooks);
    host.sh("mount --bind /usr /usr && mount -o remount,bind,ro /usr && mkdir -m700 /root/tmp");
    host.sh("mount -t tmpfs -o size=64k tmpfs /tmp && ! cat /dev/zero >/tmp/filler");

    host.bootstrap("-X -R mirror/slim").exits(1).says("the disk of /tmp is full").never_says("--repo-key");
    host.install("-D -X -T /root/tmp").never_says("could not").never_says(Proxy::PASSWORD);

    assert_eq!(host.version_of("salt-minion"), "3008.2");
    assert!(host.has("/usr/local/sbin/minion-bootstrap") && !host.has("/usr/sbin/policy-rc.d"));
    assert!(!host.holds("touch /usr/probe"));
}

#[test]
fn a_private_ca_and_insecure_count_on_every_hop_of_a_redirect() {
    let host = Host::debian();
    host.write("/root/redirect.py", include_str!("redirect.py"));
    host.write("/root/salt.asc", fs::read(built("keys").join("salt.asc")).unwrap());
    host.write("/root/ca.pem", fs::read(built("keys").join("untrusted-ca.crt")).unwrap());
    host.sh("cd /root && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
             -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -keyout local.key -out local.crt \
             && cat local.crt >>ca.pem");
    host.sh("systemd-run /lab/runtime/bin/python3 /root/redirect.py https://untrusted-mirror");
    host.wait_until("ss -Hltn sport = 8443 | grep -q .");
    let line = "-X -R localhost:8443/slim --repo-key /root/salt.asc";

    host.bootstrap(&format!("{line} -I stable 3008.1")).succeeds();
    host.run(&format!("BS_CURL_ARGS='--cacert /root/ca.pem' {PROGRAM} {line} stable 3008.2")).succeeds();

    assert_eq!(host.version_of("salt-minion"), "3008.2");
}

#[test]
fn an_outage_of_salts_repository_stops_our_runs_and_no_other_install() {
    let azure = Host::boot("dnf5", &[]);
    azure.write("/etc/os-release", "ID=azurelinux\nVERSION_ID=4.0\n");
    azure.sh("ln -s dnf5 /usr/bin/tdnf");
    for host in [azure, crate::scenarios::systems_packages::posing_as("ID=rocky\nID_LIKE=rhel\n")] {
        host.install("-X stable 3008.1");
        host.sh("dnf clean all");
        let outage = host.sh("sed -i s,mirror/slim,mirror/gone, /etc/yum.repos.d/salt.repo && dnf -y install hello");
        assert!(outage.contains("hello"));

        host.bootstrap("upgrade -X -R mirror/gone --repo-key /etc/pki/rpm-gpg/RPM-GPG-KEY-salt 3008")
            .exits(1)
            .says("could not refresh the package index");
    }
}

#[test]
fn a_full_opt_is_named_and_gits_login_is_stored_nowhere() {
    let host = Host::boot("newcomer", &[]);
    host.apt_install("git");
    let git = "-b -D -g https://lab:s3cret@mirror/login/fork.git git no-such-ref";
    host.run(&format!("BS_SALT_GIT_CHECKOUT_DIR=/root/salt {PROGRAM} {git}")).exits(1).never_says("s3cret");
    assert!(mirror::requests_from(&host).iter().any(|line| line.starts_with("200") && line.contains("upload-pack")));
    assert!(host.has("/root/salt/.git/config") && !host.holds("grep -rq s3cret /root/salt/.git/config /var/log"));

    host.sh("mount -t tmpfs -o size=2m tmpfs /opt");
    host.bootstrap(&format!("-X -b {PIP_INDEX} pip")).exits(1).says("the disk of /opt/saltstack/venv is full");
}
