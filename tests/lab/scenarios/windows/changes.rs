//! Changes that Windows can make only while the minion is stopped, and the ways back from them.

use crate::harness::windows::{HOME, ROOT, Windows};
use crate::harness::{Master, PIP_INDEX, mirror};

fn job(master: &Master, host: &Windows, arguments: &str) -> String {
    let returned = master.salt(&host.name, &format!("cmd.run_all 'minion-bootstrap.exe {arguments}'"));
    assert_eq!(returned["retcode"], 0, "{returned}");
    returned["stdout"].as_str().unwrap().into()
}

#[track_caller]
fn assert_runs(master: &Master, host: &Windows, version: &str) {
    host.wait_for_ping(master, &host.name);
    assert_eq!(master.salt(&host.name, "test.version"), version);
    assert_eq!(master.key_of(&host.name), host.public_key());
}

#[test]
fn a_job_upgrades_its_own_minion_reverts_that_and_survives_a_bad_move() {
    let master = Master::shared();
    let host = Windows::joined(&master, &format!("--pip-package six {PIP_INDEX} stable 3008.1"));

    assert!(job(&master, &host, "upgrade 3008.2 --or-revert").contains("The outcome is still open"));
    host.wait_for_outcome("kept");
    assert_runs(&master, &host, "3008.2");
    assert!(host.has(&format!("{HOME}/extras-*/six.py")));

    mirror::set_faults(&host, "broken");
    assert!(job(&master, &host, "revert").contains("The outcome is still open"));
    host.wait_for_outcome("reverted");
    assert_runs(&master, &host, "3008.1");

    assert!(job(&master, &host, "-C -A 127.0.0.1 --or-revert=10").contains("The outcome is still open"));
    host.wait_for_outcome("reverted");
    assert_runs(&master, &host, "3008.1");

    job(&master, &host, "seal");
    host.wait_until(&format!("[ ! -e {ROOT}/conf/pki/minion/minion.pem ]"));
    assert!(!host.starts_at_boot() && !host.has_minion_process());
}

#[test]
fn the_archive_is_upgraded_switched_to_the_installer_and_back_and_removed() {
    let master = Master::shared();
    let host = Windows::joined(&master, "tarball 3008.1");
    let path = || host.registry(r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment");
    assert!(host.starts_at_boot() && path().contains(r"Salt Project\Salt"));
    assert_eq!(host.install("--json tarball 3008.1").json()["changed"], false);

    host.bootstrap("upgrade 3008.2 -X").exits(2).says("has to stop");
    host.bootstrap("upgrade 3008.2").succeeds();
    assert_runs(&master, &host, "3008.2");

    host.install("--switch-source stable 3008.1");
    assert_runs(&master, &host, "3008.1");
    assert!(host.has(&format!("{HOME}/uninst.exe")));
    host.bootstrap("revert").succeeds();
    assert!(!host.has(&format!("{HOME}/uninst.exe")));
    host.reboot();
    assert_runs(&master, &host, "3008.2");

    host.bootstrap("uninstall --purge").succeeds();
    assert!(host.service().is_none() && !host.has(HOME) && !host.has(ROOT) && !path().contains("Salt Project"));
}

#[test]
fn states_are_applied_with_no_master_from_a_bundle_and_a_purge_leaves_the_owners_own() {
    let host = Windows::beside(&Master::shared());
    host.write("'/c/my states/top.sls'", "base:\n  '*': [note]\n");
    host.write("'/c/my states/note.sls'", "C:\\note.txt:\n  file.managed:\n    - contents: applied\n");
    host.bootstrap(r"bundle -o 'C:\salt.bundle' -R mirror/slim stable 3008.1").succeeds();
    mirror::set_faults(&host, "broken");

    let run = host.bootstrap(r"--bundle 'C:\salt.bundle' -X --states 'C:\my states' --apply --json").succeeds().json();
    assert_eq!((&run["salt_version"], &run["states"]["succeeded"]), (&"3008.1".into(), &1.into()));
    assert_eq!(host.sh("cat /c/note.txt"), "applied");

    host.write(&format!("{ROOT}/srv/salt/mine.sls"), "");
    host.bootstrap("uninstall --purge").succeeds().says(r"Salt\srv stays");
    assert_eq!(host.sh(&format!("cd {ROOT} && find . -type f")), "./srv/salt/mine.sls");
}
