//! A bundle made on one host installs Salt on another that reaches nothing but its master.

use crate::harness::{Host, Master, PROGRAM, mirror, unique};

const WATCHED: &str = "/etc/apt /etc/salt /opt /var/lib/apt/lists /var/lib/minion-bootstrap /var/lib/dpkg/status";

/// A host with no route to the mirror and no download tool, and the bundle of `arguments` in `/root/salt.bundle`.
fn isolated_host_with_bundle(arguments: &str) -> Host {
    let maker = Host::debian();
    maker.sh("useradd --create-home user");
    let before = maker.files(WATCHED);
    maker.run_as("user", &format!("{PROGRAM} bundle -o ~/salt.bundle -R mirror/slim {arguments}")).succeeds();
    assert_eq!(maker.files(WATCHED), before);
    assert_eq!(maker.sh("ls /home/user"), "salt.bundle");

    let host = Host::boot("debian-12", &["--cap-add", "NET_ADMIN"]).impatient();
    host.sh("ip route add unreachable $(getent hosts mirror | cut -d' ' -f1) && ! curl -s mirror && rm /usr/bin/curl");
    host.write("/root/salt.base64", maker.sh("base64 /home/user/salt.bundle"));
    host.sh("base64 -d /root/salt.base64 >/root/salt.bundle");
    host
}

fn joins_from_the_bundle(host: &Host) {
    let (master, id) = (Master::shared(), unique("web"));
    host.bootstrap(&format!("--bundle /root/salt.bundle -A salt -i {id}")).succeeds().says("Salt installed!");

    master.accept(&id);
    master.wait_for_ping(&id);
    assert_eq!(master.salt(&id, "test.version"), "3008.1");
    assert_eq!(host.sh("/opt/saltstack/salt/bin/python3 -c 'import six; print(six.__version__)'"), "1.16.0");
    assert!(host.has("/usr/bin/netstat"));
    assert_eq!(mirror::requests_from(host), [""; 0]);
    host.bootstrap(&format!("--bundle /root/salt.bundle -A salt -i {id}")).succeeds().says("nothing had to change");
}

const EXTRAS: &str = "-p net-tools --pip-index https://mirror/pypi --pip-package six==1.16.0";

#[test]
fn packages_install_from_a_bundle_unless_it_is_damaged_foreign_or_lacking() {
    let host = isolated_host_with_bundle(&format!("{EXTRAS} -i not-for-the-bundle stable 3008.1"));
    let (before, sources) = (host.files(WATCHED), host.files("/etc/apt/sources.list* /etc/apt/keyrings"));
    assert!(!host.holds("grep -q not-for-the-bundle /root/salt.bundle"));
    let manifest = host.run("tar -xOf /root/salt.bundle manifest.json").json();
    assert!(manifest["files"].as_object().unwrap().keys().any(|name| name.starts_with("packages/dctrl-tools_")));

    let middle = "$(($(wc -c <salt.bundle) / 2))";
    host.sh(&format!(
        "cd /root && cp salt.bundle changed && dd if=salt.bundle bs=1 skip={middle} count=1 | \
         LC_ALL=C tr '\\0-\\377' '\\1-\\377\\0' | dd of=changed bs=1 seek={middle} conv=notrunc"
    ));
    assert_eq!(host.sh("cd /root; cmp -l salt.bundle changed | wc -l"), "1");
    host.bootstrap("--bundle /root/changed").exits(2).says("is damaged");
    host.bootstrap("--bundle /root/salt.bundle -M -p jq stable 3007")
        .exits(2)
        .says("the bundle lacks salt-master, Salt 3007 and jq");
    host.sh("sed 's/12/13/; s/bookworm/trixie/' /etc/os-release >/run/13 && mount --bind /run/13 /etc/os-release");
    host.bootstrap("--bundle /root/salt.bundle").exits(2).says("made for debian 12 (x86_64), and this is debian 13");
    host.sh("umount /etc/os-release");
    assert_eq!(host.files(WATCHED), before);

    joins_from_the_bundle(&host);
    assert_eq!(host.files("/etc/apt/sources.list* /etc/apt/keyrings"), sources);
    host.bootstrap("uninstall --purge").succeeds();
    assert!(!host.has("/usr/bin/grep-dctrl") && !host.has("/opt/saltstack"));
}

#[test]
fn an_archive_installs_from_a_bundle() {
    joins_from_the_bundle(&isolated_host_with_bundle(&format!("{EXTRAS} tarball 3008.1")));
}

#[test]
fn a_guarded_upgrade_from_a_bundle_is_rolled_back_with_no_network() {
    let (master, maker, host) = (Master::shared(), Host::debian(), isolated_host_with_bundle("stable 3008.1"));
    maker.bootstrap("bundle -o /root/new.bundle -R mirror/slim stable 3008.2").succeeds();
    host.write("/root/new.base64", maker.sh("base64 /root/new.bundle"));
    host.sh("base64 -d /root/new.base64 >/root/new.bundle");
    host.bootstrap(&format!("--bundle /root/salt.bundle -A salt -i {}", host.name)).succeeds();
    master.accept(&host.name);
    master.wait_for_ping(&host.name);
    host.sh("rm /root/salt.bundle");

    host.bootstrap("--bundle /root/new.bundle --set master_port=4999 --or-revert=1").exits(3);
    assert_eq!(master.wait_for_answer(&host.name, "test.version"), "3008.1");

    host.bootstrap("upgrade --bundle /root/new.bundle --or-revert").succeeds();
    assert_eq!(master.wait_for_answer(&host.name, "test.version"), "3008.2");
    host.bootstrap("revert").succeeds();
    assert_eq!(master.wait_for_answer(&host.name, "test.version"), "3008.1");

    host.bootstrap("uninstall").succeeds();
    assert_eq!(host.sh("find /var/lib/minion-bootstrap -name '*.deb'"), "");
}
