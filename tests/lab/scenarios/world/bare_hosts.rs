//! Hosts that lack what a cloud image has.

use std::process::Command;

use crate::harness::{Host, Outcome, PIP_INDEX, built, program};

#[test]
fn the_smoke_test_passes_with_no_ca_store_procps_or_curl() {
    let host = Host::boot("minimal", &[]);
    assert!(!host.holds("which ps || which curl || ls /etc/ssl/certs/*"));

    let mut smoke = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/smoke"));
    smoke.arg("lab:minimal").env("MINION_BOOTSTRAP", program());

    Outcome::of(&mut smoke).succeeds().says("install ca-certificates").says("lab:minimal passed");
}

#[test]
fn pip_names_what_the_host_lacks_before_it_builds_salt() {
    let old_python = built("old-python").join("python").display().to_string();
    let host = Host::boot("newcomer", &["--volume", &format!("{old_python}:{old_python}:ro")]);
    let sources = "-b --pip-index https://mirror/pypi-sources";

    let too_old = host.bootstrap(&format!("{PIP_INDEX} -x {old_python}/bin/python3 pip")).exits(1);
    too_old.says("Salt needs Python 3.9 or later").says("is Python 3.6").never_says("Traceback");

    // The usual Python is too old now, and the newer one beside it has no headers.
    host.sh(&format!(
        "dpkg --purge --force-depends libpython3.11-dev && ln -s {old_python}/bin/python3 /usr/local/bin/"
    ));
    let no_headers = host.bootstrap(&format!("-D {sources} pip")).exits(1);
    no_headers.says("Python.h").says("hint: pip has to compile").never_says("Collecting salt");
    assert!(!host.has("/opt/saltstack"));
}

#[test]
fn a_password_with_a_slash_works_and_is_in_no_output() {
    let host = Host::boot("newcomer", &[]);
    let hidden = |arguments: &str, status| {
        host.bootstrap(&format!("-D {arguments}")).exits(status).never_says("s3c").never_says("ret-word")
    };
    let login = "lab:s3c/ret-word";

    hidden(
        &format!("--dry-run -g https://{login}@mirror/fork.git --pip-package git+https://{login}@mirror/x.git@v1 git"),
        0,
    );
    hidden(&format!("-b --pip-index https://{login}@mirror/pypi pip 3005"), 1).says("it has 3008.7");

    assert!(!host.holds("grep -q ret-word /var/log/minion-bootstrap.log"));
}
