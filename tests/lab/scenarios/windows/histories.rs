//! A Salt that someone else has installed, and one that someone has broken.

use crate::harness::Master;
use crate::harness::windows::{HOME, ROOT, Windows};

const INSTALLERS: &str = "https://mirror/slim/saltproject-generic/windows";

#[test]
fn a_salt_in_the_old_root_is_taken_over_with_its_key_and_mended() {
    let master = Master::shared();
    let host = Windows::beside(&master);
    let (id, setup) = (&host.name, "Salt-Minion-3008.1-Py3-AMD64-Setup.exe");
    host.write("/c/salt/conf/minion", format!("master: salt\r\nid: {id}\r\nacceptance_wait_time: 1\r\n"));
    host.sh(&format!("curl -fsS --create-dirs -o /c/share/3008.1/{setup} {INSTALLERS}/3008.1/{setup}"));
    host.sh(&format!(r"windows 'C:\share\3008.1\{setup}' /S"));
    master.accept(id);
    host.wait_for_ping(&master, id);
    let key = master.key_of(id);

    let status = host.status();
    assert_eq!(
        (&status["id"], &status["salt_version"], &status["link"]),
        (&id.as_str().into(), &"3008.1".into(), &"accepted".into())
    );

    // Left to itself, the installer would prefer this one from now on.
    host.write(&format!("{ROOT}/conf/minion"), "id: stray\n");
    host.bootstrap(&format!("upgrade 3008.2 --wait --installer-url {INSTALLERS}/")).succeeds();
    assert_eq!(master.salt(id, "test.version"), "3008.2");
    assert_eq!(master.salt(id, "config.get root_dir"), r"C:\salt");
    assert_eq!(master.key_of(id), key);

    host.stop_service();
    host.sh("windows sc delete salt-minion");
    host.bootstrap("-C --wait").succeeds().says("define the service");
    for lost in ["salt-minion.exe", "salt-call.exe"] {
        host.stop_service();
        host.sh(&format!("rm {HOME}/{lost}"));
        host.bootstrap(r"--wait --installer-url 'C:\share' stable 3008.1").succeeds().says("is not checked");
        assert!(host.has(&format!("{HOME}/{lost}")));
        assert_eq!(master.salt(id, "test.version"), "3008.1");
    }

    host.bootstrap("uninstall --purge").exits(1).says("so it stays");
    host.wait_for_ping(&master, id);
}
