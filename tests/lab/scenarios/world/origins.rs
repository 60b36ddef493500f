//! Later runs stay with the places that Salt and its Python packages came from.

use crate::harness::{Host, PROGRAM, mirror};

const EXTRAS: &str = "/opt/saltstack/salt/extras-3.11";

fn version_in_salts_python(host: &Host, package: &str) -> String {
    let code = format!("import {package}; print({package}.__version__, {package}.__file__)");
    let found = host.sh(&format!("/opt/saltstack/salt/bin/python3 -c '{code}'"));
    assert!(found.contains(EXTRAS), "{found}");
    found.split(' ').next().unwrap().into()
}

#[test]
fn python_packages_come_from_files_and_remembered_indexes_and_outlast_a_new_python() {
    let host = Host::debian();
    let indexes = "--index-url https://mirror/empty\n--extra-index-url https://lab:${SECRET}@mirror/login/pypi\n";
    let wheel = "six-1.16.0-py2.py3-none-any.whl";
    host.write(
        "/root/requirements.txt",
        format!("{indexes}six @ https://lab:${{SECRET}}@mirror/login/pypi/six/{wheel}\n"),
    );
    let line = "-D -X -R mirror/slim --pip-requirements /root/requirements.txt stable 3007";
    host.run(&format!("SECRET=s3cret {PROGRAM} {line}")).succeeds().never_says("s3cret").says(" -r /var/lib/");
    assert!(!host.holds("grep -rqI s3cret /var/log /opt/saltstack"));

    host.bootstrap("-C -X --pip-package six==1.17.0").succeeds();
    assert_eq!(version_in_salts_python(&host, "six"), "1.17.0");

    host.sh(&format!("curl -fsS -o /root/{wheel} https://mirror/pypi/six/{wheel}"));
    host.run(&format!("cd /root && {PROGRAM} -X --pip-package ./{wheel} && rm {wheel}")).succeeds();
    host.sh("salt-pip install --no-deps --index-url https://mirror/pypi idna markupsafe");
    let theirs = || ["idna", "markupsafe"].map(|package| version_in_salts_python(&host, package));
    let before = theirs();
    // All the lab's packages have one Python, so this Salt is made to look as if it had an older one.
    host.sh(&format!("mv {EXTRAS} /opt/saltstack/salt/extras-3.10"));
    host.sh("sed -i 's/\"python\": .*/\"python\": \"python3.10\"/' /var/lib/minion-bootstrap/receipt.json");

    host.bootstrap("upgrade -X --pip-index https://mirror/empty 3008").exits(1).says("markupsafe").says("compiled");
    assert_eq!(host.version_of("salt-minion"), "3007.1");
    host.bootstrap("upgrade -X 3008").succeeds();

    assert_eq!((theirs(), version_in_salts_python(&host, "six")), (before, "1.16.0".into()));
}

#[test]
fn someone_elses_mirror_stays_and_an_exact_pin_is_not_left_in_silence() {
    let host = Host::debian();
    host.apt_install_salt("slim", "");
    host.sh("mv /etc/apt/sources.list.d/plain.list /etc/apt/sources.list.d/salt.list");
    let sources = host.files("/etc/apt/sources.list.d /etc/apt/keyrings");

    host.bootstrap("-X stable 3008.1").succeeds();
    host.bootstrap("upgrade -X").exits(2).says("pinned to 3008.1").says("upgrade 3008.2");
    host.bootstrap("upgrade -X 3008").succeeds().says("widen the pin");
    host.bootstrap("-X stable 3008.1").succeeds().says("downgrade from 3008.2 to 3008.1");

    assert_eq!(host.files("/etc/apt/sources.list.d /etc/apt/keyrings"), sources);
    assert!(!mirror::requests_from(&host).iter().any(|request| request.contains("broadcom")));
}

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
