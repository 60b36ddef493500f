//! dnf 5 with rpm 6, Portage, and the habits of SUSE and Arch.

use crate::harness::{Host, mirror};
use crate::scenarios::systems_packages::{
    AMAZON, LEAP, ROCKY, a_minion_lives_through, assert_salt_is, posing_as, rpms,
};

#[test]
fn a_minion_joins_moves_between_versions_and_leaves_through_dnf_5() {
    a_minion_lives_through(Host::boot("dnf5", &[]), "dnf -y upgrade");
}

#[test]
fn a_run_says_that_dnf_5_waits_for_its_lock_and_goes_on_afterwards() {
    let host = Host::boot("dnf5", &[]);
    let hold = "import fcntl, os, time; lock = open(os.environ['LOCK'], 'w'); fcntl.lockf(lock, fcntl.LOCK_EX); time.sleep(900)";
    host.sh("dnf -y install hello");
    let lock = host.sh("find /usr/lib/sysimage /var/lib /run -name system-repo.lock");
    host.sh(&format!("systemd-run --unit holder --setenv LOCK={lock} /lab/runtime/bin/python3 -c \"{hold}\""));
    host.wait_until("grep -q WRITE /proc/locks && pgrep -f 'fcntl[.]lockf'");

    let run = host.begin_install("-X");
    host.wait_for_line("Waiting for a lock");
    host.sh("systemctl stop holder");

    run.wait().succeeds();
}

#[test]
fn a_bundle_takes_the_release_that_dnf_knows_the_host_by() {
    let dnf_5 = Host::boot("dnf5", &[]);
    dnf_5.write("/etc/os-release", AMAZON);
    for host in [posing_as(AMAZON), dnf_5] {
        // os-release says 2023, and the package that dnf asks says 9.
        host.sh(
            "sed -i 's,^baseurl=.*,baseurl=http://mirror/base-rpm/?release=$releasever,' /etc/yum.repos.d/base.repo",
        );
        host.bootstrap("bundle -o /root/salt.bundle -R mirror/slim stable").succeeds();
        let requests = mirror::requests_from(&host).join("\n");
        assert!(requests.contains("release=9") && !requests.contains("release=2023"), "{requests}");
    }
}

#[test]
fn a_failed_preparation_leaves_no_key_and_no_lock_on_an_rpm_host() {
    for os_release in [ROCKY, LEAP] {
        let host = posing_as(os_release);
        host.write("/etc/zypp/locks", "type: package\nsolvable_name: kernel\n");
        let state = || (rpms(&host), host.files("/etc/zypp /etc/yum.repos.d /etc/pki"));
        let before = state();

        host.bootstrap("-R mirror/slim -p no-such-package stable 3008").exits(1).says("pin Salt to 3008");
        assert_eq!(state(), before);

        // A key that the host trusted already stays.
        host.sh("rpm --import https://mirror/slim/api/security/keypair/SaltProjectKey/public");
        let before = state();
        host.bootstrap("-R mirror/slim stable 3006").exits(1).says("has no Salt 3006");
        assert_eq!(state(), before);
    }
}

#[test]
fn suses_own_salt_moves_to_the_vendors() {
    let host = posing_as(LEAP);
    host.sh("sed 's/base-rpm/suse-rpm/; s/.base.$/[suse]/' /etc/zypp/repos.d/base.repo >/etc/zypp/repos.d/suse.repo");
    host.sh("zypper --non-interactive --no-gpg-checks install salt-minion salt-proxy hello");

    host.install("-X stable 3008").says("in place of python3-salt and salt-proxy");

    assert_salt_is(&host, "3008.2");
    assert!(host.holds("rpm -q hello") && !host.holds("rpm -q python3-salt"));
}

#[test]
fn arch_gets_no_partial_upgrade() {
    let host = posing_as("ID=arch\n");
    host.write("/var/lib/pacman/local/ALPM_DB_VERSION", "9\n");
    host.write("/var/lib/pacman/local/hello-0-1/desc", "%NAME%\nhello\n\n%VERSION%\n0-1\n");
    host.write("/var/lib/pacman/local/hello-0-1/files", "");
    let index_requests = || mirror::requests_from(&host).iter().filter(|line| line.ends_with("base.db")).count();

    host.bootstrap("-R mirror/slim -X -p other").exits(1).says("partial upgrade").says("with -U");
    assert!(!host.has("/var/lib/pacman/sync/base.db"));

    host.install("-X -U");
    assert_eq!(host.sh("pacman --query hello"), "hello 1-1");

    host.sh("pacman --remove --noconfirm hello");
    let before = index_requests();
    host.install("-X -p hello");
    assert_eq!((host.sh("pacman --query hello").as_str(), index_requests()), ("hello 1-1", before));
}

#[test]
fn a_minion_joins_through_portage_with_the_newest_ebuild_that_is_not_masked() {
    let host = Host::boot("portage", &[]);
    let installed = || host.sh("cd /var/db/pkg && find . -mindepth 2 -maxdepth 2 -printf '%P\\n' | sort | xargs");

    host.install("-X stable 3007");
    assert_eq!(installed(), "app-admin/salt-3007.1");

    // Our own mask hides 3008 now. 3008.2 is keyworded as testing, and 3008.3 is masked by the distribution.
    let arguments = host.joins("-p app-misc/hello stable 3008");
    assert_eq!(installed(), "app-admin/salt-3008.2 app-misc/hello-1");
    host.is_unchanged_by(&arguments);

    host.sh("cd /var/db/repos/gentoo/app-admin/salt && for new in 3008.4 3008.5_rc1 3009.0; do cp salt-3008.1.ebuild salt-$new.ebuild; done");
    host.run("emerge --pretend --update @world").succeeds().says("app-admin/salt-3008.4 ");

    host.bootstrap("uninstall").succeeds();
    assert_eq!((installed().as_str(), host.minions()), ("", 0));
}
