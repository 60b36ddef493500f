//! An administrator's own files where an archive's are, before it and after it.

use super::{WITH_LOGIN, modes_with_password};
use crate::harness::{Host, PIP_INDEX};

const HOME: &str = "/opt/saltstack/salt";
const UNIT: &str = "/etc/systemd/system/salt-minion.service";

#[test]
fn a_file_or_a_link_in_the_place_of_the_archive_is_as_before_after_a_purge() {
    let host = Host::debian();
    host.write("/srv/tree/note", "mine\n");
    for make in ["echo mine >", "ln -s /srv/tree ", "ln -s /srv/nowhere ", "cp -a /srv/tree "] {
        host.sh(&format!("rm -rf {HOME} && mkdir -p /opt/saltstack && {make}{HOME}"));
        let before = host.files("/opt /srv /usr/bin/sa*");
        host.install("-X tarball");
        host.bootstrap("uninstall --purge").succeeds().says("Uninstalled");
        assert_eq!(host.files("/opt /srv /usr/bin/sa*"), before, "{make}");
    }
}

#[test]
fn a_tree_a_link_or_a_unit_in_the_place_of_ours_stays() {
    let host = Host::debian();
    host.bootstrap(&format!("-X {WITH_LOGIN} tarball")).succeeds();
    host.sh(&format!("ln -sf /bin/true /usr/bin/salt-ssh && echo '# Tuned' >>{UNIT}"));
    host.bootstrap("uninstall").succeeds().says("/usr/bin/salt-ssh has been edited").says(&format!("{UNIT} has been"));
    assert!(host.has("/usr/bin/salt-ssh") && host.has(UNIT) && !host.has("/usr/bin/salt-call") && !host.has(HOME));
    assert_eq!(modes_with_password(&host), ["600"]);

    host.bootstrap("-X tarball").succeeds();
    let archive = "https://mirror/slim/saltproject-generic/onedir/3008.2/salt-3008.2-onedir-linux-x86_64.tar.xz";
    host.sh(&format!("rm -r {HOME} && curl -fsS -o /root/salt.tar.xz {archive}"));
    host.sh("/lab/runtime/bin/python3 -m tarfile --extract /root/salt.tar.xz /opt/saltstack");
    let state = || host.files("/opt /etc/salt /etc/systemd/system /usr/bin/salt*");
    let before = state();
    for arguments in ["uninstall", "uninstall --purge"] {
        host.bootstrap(arguments).exits(1).says(&format!("{HOME} stays"));
        assert_eq!(state(), before, "{arguments}");
    }
    assert_eq!(modes_with_password(&host), [""; 0]);
}

#[test]
fn a_python_package_that_was_removed_by_hand_comes_back_when_it_is_asked_for() {
    let host = Host::debian();
    let arguments = format!("-X --json --pip-package six {PIP_INDEX} tarball");
    let has_six = || host.has(&format!("{HOME}/extras-*/six.py"));
    host.install(&arguments);
    assert_eq!(host.install(&arguments).json()["changed"], false);
    host.sh("salt-pip uninstall --yes six");
    assert!(!has_six());

    assert_eq!(host.install(&arguments).json()["changed"], true);
    assert!(has_six());
}

#[test]
fn files_that_are_reached_through_another_mount_of_the_configuration_are_restored_with_it() {
    let host = Host::debian();
    host.write("/srv/disk/minion", "log_level: info\n");
    host.sh("mkdir /etc/salt && mount --bind /srv/disk /etc/salt");
    let before = host.files("/srv/disk");
    host.install("-X -i web1 tarball");
    host.run("BS_SALT_ETC_DIR=/srv/disk minion-bootstrap -C -X -A 127.0.0.1:1").succeeds();

    host.bootstrap("uninstall").succeeds();
    assert!(host.has("/srv/disk/minion.d/99-master-address.conf"));
    host.bootstrap("uninstall --purge").succeeds();

    assert_eq!(host.files("/srv/disk"), before);
}

#[test]
fn a_minion_from_the_archive_is_seen_and_keeps_its_commands_when_a_package_is_installed_over_it() {
    let host = Host::debian();
    host.install("tarball 3008.1");
    host.apt_install_salt("slim", "salt-ssh");

    let status = host.bootstrap("status --json").json();
    assert!(status["daemons"]["minion"]["running"] == true && status["restart_needed"] == true, "{status}");

    host.bootstrap("uninstall --purge").exits(1);
    assert!(host.has("/usr/bin/salt-call") && host.has("/usr/bin/salt-ssh"));
    assert!(!host.holds("pgrep -f 'salt-minio[n]'"), "the minion runs on without its service");
}
