//! From a fresh host to a minion, and back.

use crate::harness::windows::{HOME, OWN_FOLDER, PROGRAM, ROOT, WATCHABLE, Windows};
use crate::harness::{Master, mirror, unique};

#[test]
fn a_minion_joins_once_takes_a_setting_survives_a_bad_one_and_leaves() {
    let (master, id) = (Master::shared(), unique("wïn"));
    let host = Windows::beside(&master);
    let line = format!("-A salt -i {id} {WATCHABLE} --json stable 3008");

    let first = host.install(&line).json();
    master.accept(&id);
    host.wait_for_ping(&master, &id);
    assert_eq!((&first["id"], &first["salt_version"]), (&id.as_str().into(), &master.salt(&id, "test.version")));
    assert_eq!(master.key_of(&id), host.public_key());
    assert!(!master.knows(&host.name));
    assert_eq!(host.starts(), 1);
    assert!(host.starts_at_boot());

    let (files, requests) = (format!("{ROOT}/conf/minion* {OWN_FOLDER}/*.log"), mirror::requests_from(&host));
    let before = host.sh(&format!("find {files} -type f ! -name _schedule.conf -exec sha256sum {{}} +"));
    let second = host.install(&line).json();
    assert_eq!((&second["changed"], &second["link"]), (&false.into(), &"accepted".into()));
    assert_eq!(host.sh(&format!("find {files} -type f ! -name _schedule.conf -exec sha256sum {{}} +")), before);
    assert_eq!((host.starts(), mirror::requests_from(&host)), (1, requests));

    host.bootstrap("-C --set 'motto=say \"hi\" to C:\\'").succeeds();
    host.wait_for_ping(&master, &id);
    assert_eq!(master.salt(&id, "config.get motto"), r#"say "hi" to C:\"#);
    assert_eq!(host.starts(), 2);
    assert_eq!(host.bootstrap("status --wait --json").succeeds().json()["checked"], true);
    assert!(!master.salt(&id, "schedule.list show_all=True").to_string().contains("minion-bootstrap"));

    // The service says that it runs while this minion crashes.
    host.bootstrap(r"-C --set 'cachedir=Q:\nowhere'").exits(1).says("the change was rolled back");
    host.wait_for_ping(&master, &id);
    assert!(!host.holds(&format!("grep -r nowhere {ROOT}/conf")));
    assert_eq!(host.status()["last_change"]["outcome"], "reverted");

    host.bootstrap("uninstall").succeeds();
    assert!(host.service().is_none() && !host.has_minion_process() && !host.has(HOME));
    assert_eq!(host.registry(r"SOFTWARE\Salt Project\Salt"), "");
    assert_eq!(master.key_of(&id), host.public_key());
    host.run("windows minion-bootstrap uninstall --purge").succeeds();
    assert!(!host.has("'/c/ProgramData/Salt Project'") && !host.has("/c/windows/minion-bootstrap.exe"));
}

#[test]
fn a_wrong_checksum_or_a_planted_folder_changes_nothing_and_nothing_starts_under_x() {
    let master = Master::shared();
    let host = Windows::beside(&master);
    let line = format!("-A salt -i {} -X", host.name);

    host.bootstrap("-M").exits(2).says("Salt has no salt-master for Windows");
    host.bootstrap(&format!("-R mirror/tampered/slim {line}")).exits(1).says("checksum");
    host.bootstrap(&format!("-R mirror/slim --sha256 {} {line}", "0".repeat(64))).exits(1).says("checksum");
    host.bootstrap(&format!("-R untrusted-mirror/slim {line}")).exits(1).says("certificate");
    assert!(!host.has(ROOT) && !host.has(HOME) && host.service().is_none());

    // Wine gives the file of another Unix user to another account.
    host.sh(&format!("mkdir -p {ROOT}/conf && touch {ROOT}/conf/minion && chown nobody {ROOT}/conf/minion"));
    host.bootstrap(&format!("-R mirror/slim {line}")).exits(2).says("could have planted it");
    assert_eq!(host.sh(&format!("ls {ROOT}/conf && rm -r {ROOT}")), "minion");

    host.install(&line).says("nothing was started");
    assert_eq!(host.service().as_deref(), Some("STOPPED"));
    assert!(host.starts_at_boot() && !host.has_minion_process() && !master.knows(&host.name));
    assert!(
        !host.has(&format!("{ROOT}/var/log/salt/minion")) && !host.has(&format!("{ROOT}/conf/pki/minion/minion.pem"))
    );

    host.install("--no-enable");
    assert!(!host.starts_at_boot());
}

#[test]
fn a_run_that_is_killed_with_its_installer_is_finished_by_the_same_command_with_a_token() {
    let master = Master::own();
    let token = master.host().bootstrap("token create -A salt --uses 1").succeeds().stdout;
    let host = Windows::beside(&master);
    let line = format!("-R mirror/slim -i {} {WATCHABLE} --join {}", host.name, token.trim());

    // Once Salt's files have begun to arrive, and before the installer has made a record of them.
    let kill =
        format!("until [ -e {HOME}/ssm.exe ]; do sleep 0.01; done; pkill -KILL -f 'Setup[.]exe|bootstrap[.]exe'");
    let killer = host.spawn(&kill);
    assert_ne!(host.bootstrap(&line).status, 0);
    killer.wait().succeeds();
    assert!(!host.has_minion_process());

    host.run(&format!("{PROGRAM} {line}")).succeeds().says("The key is accepted");
    host.wait_for_ping(&master, &host.name);
    assert_eq!(master.keys().all(), [host.name.as_str()]);
    assert_eq!((master.key_of(&host.name), host.starts()), (host.public_key(), 1));
    assert!(!host.holds(&format!("grep -rF {} /c/ProgramData", token.trim())));
}
