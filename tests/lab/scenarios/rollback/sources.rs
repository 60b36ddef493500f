//! A guard and `revert` bring back the old Salt, whichever source or package manager it came from.

use super::DOOM;
use crate::harness::{Host, Master, PIP_INDEX};
use crate::scenarios::systems_packages::{LEAP, posing_as};

/// `first` installs Salt, and each of `changes` replaces it.
fn rolls_back(host: Host, first: &str, changes: &[&str]) {
    let (master, host) = (Master::shared(), host.impatient());
    host.join(&master, &format!("-A salt {first}"));
    let state = || {
        let version = master.wait_for_answer(&host.name, "test.version");
        (version, host.sh("readlink -f /usr/bin/salt-minion; cat /etc/salt/pki/minion/minion.pub"))
    };
    let before = state();

    for change in changes {
        host.bootstrap(&format!("{change} {DOOM}")).exits(3).says("the host is as it was");
        assert_eq!(state(), before, "{change}");

        host.bootstrap(&format!("{change} --or-revert")).succeeds();
        assert_ne!(state(), before, "{change}");
        host.bootstrap("revert").succeeds().says("Reverted");
        assert_eq!(state(), before, "{change}");
    }
}

#[test]
fn on_zypper() {
    rolls_back(posing_as(LEAP), "stable 3008.1", &["stable 3008.2"]);
}

#[test]
fn on_dnf_5() {
    rolls_back(Host::boot("dnf5", &[]), "stable 3008.1", &["stable 3008.2"]);
}

#[test]
fn on_pacman_whose_hosts_get_the_archive() {
    rolls_back(posing_as("ID=arch\n"), "stable 3008.1", &["stable 3008.2"]);
}

#[test]
fn from_pip_to_git_and_to_packages() {
    let first = format!("{PIP_INDEX} pip");
    rolls_back(Host::boot("newcomer", &[]), &first, &["--switch-source git 3008.x", "--switch-source stable 3008.2"]);
}

#[test]
fn from_the_archive_to_pip() {
    rolls_back(Host::boot("newcomer", &[]), "tarball 3008.1", &[&format!("--switch-source {PIP_INDEX} pip")]);
}
