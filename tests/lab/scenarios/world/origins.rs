//! Later runs stay with the places that Salt and its Python packages came from.

use crate::harness::{Host, mirror};

#[test]
fn each_mirror_keeps_its_own_login_through_a_rollback_and_a_bundle_asks_for_another() {
    let host = Host::debian();
    host.bootstrap("-X -R lab:s3cret@mirror/login/slim tarball 3008.1").succeeds();
    host.bootstrap("upgrade -X -R other:second-word@mirror/slim 3008.2").succeeds();
    host.bootstrap("revert").succeeds();

    host.bootstrap("upgrade -X 3007").succeeds();
    let requests = mirror::requests_from(&host);
    assert!(requests.last().unwrap().contains("/login/") && !requests.iter().any(|line| line.starts_with("401")));
    assert!(!host.read("/var/lib/minion-bootstrap/receipt.json").contains("second-word"));

    host.bootstrap("bundle -o /root/salt.bundle -R mirror/slim tarball 3008.1").succeeds();
    host.bootstrap("uninstall --purge").succeeds();
    host.bootstrap("-X --bundle /root/salt.bundle").succeeds();
    host.bootstrap("upgrade -X 3008").exits(2).says("came from a bundle").says("-R");
}
