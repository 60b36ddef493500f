//! Bad input leaves the host untouched, and a bad source leaves it without Salt and with its configuration.

use crate::harness::{Host, Outcome, PROGRAM};

const ALL_THAT_WE_WRITE: &str =
    "/etc /opt /usr/local /usr/sbin /var/lib/apt /var/lib/minion-bootstrap /var/log/minion-*";

fn refused(run: impl FnOnce(&Host) -> Outcome) -> Outcome {
    let host = Host::debian();
    let before = host.files(ALL_THAT_WE_WRITE);

    let outcome = run(&host).exits(2);

    assert_eq!(host.files(ALL_THAT_WE_WRITE), before);
    outcome
}

/// Runs on a host that has some configuration already, with options that would replace it.
fn fails_leaving_alone(paths: &str, arguments: &str) -> Outcome {
    let host = Host::debian();
    host.write("/etc/salt/minion", "id: earlier\n");
    let before = (host.packages(), host.files(paths));

    let outcome = host.bootstrap(&format!(r#"-F -A 192.0.2.10 -j '{{"id":"later"}}' {arguments}"#)).exits(1);

    assert_eq!((host.packages(), host.files(paths)), before);
    outcome.never_says("Salt installed!")
}

#[test]
fn malformed_json_is_refused_by_line_and_column() {
    refused(|host| host.bootstrap("-R mirror/slim -j '{\n  \"id\": web1\n}'")).says("line 2").says("column 9");
}

#[test]
fn json_with_doubled_braces_is_refused_by_option_and_position() {
    refused(|host| host.bootstrap(r#"-R mirror/slim -j '{{"master":"salt.example.com"}}'"#))
        .says("-j")
        .says("column 2");
}

#[test]
fn json_that_is_no_object_is_refused() {
    refused(|host| host.bootstrap(r#"-R mirror/slim -j '["web1"]'"#)).says("object");
}

#[test]
fn a_run_without_root_is_refused() {
    refused(|host| host.run_as("nobody", &format!("{PROGRAM} -R mirror/slim -i web1"))).says("root");
}

#[test]
fn a_version_that_the_repository_lacks_fails_and_lists_what_it_has() {
    fails_leaving_alone("/etc/salt /etc/apt/preferences.d", "-R mirror/slim stable 3008.99")
        .says("3008.1")
        .says("3008.2");
}

/// In the lab, the vendor's host name leads to a repository that the lab's own key signed.
#[test]
fn a_vendor_repository_signed_by_another_key_installs_nothing() {
    fails_leaving_alone("/etc/salt /etc/apt", "stable").says("10857FFDD3F91EAE577A21D664CBBC8173D76B3F");
}

#[test]
fn a_mirror_whose_index_its_own_key_did_not_sign_installs_nothing() {
    fails_leaving_alone("/etc/salt", "-R mirror/forged stable").says("sign");
}

#[test]
fn a_signing_key_that_cannot_be_had_leaves_no_source_behind() {
    fails_leaving_alone("/etc/salt /etc/apt", "-R mirror/plain/slim").says("--repo-key");
}

#[test]
fn a_package_list_that_cannot_be_read_stops_a_run_before_it_changes_anything() {
    let host = Host::debian();
    host.write("/usr/local/sbin/dpkg-query", "#!/bin/sh\necho 'dpkg-query: error: parsing file status' >&2\nexit 2\n");
    host.sh("chmod +x /usr/local/sbin/dpkg-query");
    let before = host.files("/etc /opt /usr/local /var/lib/minion-bootstrap");

    for line in ["-R mirror/slim -i web1 stable", "uninstall --purge"] {
        let run = host.bootstrap(line).exits(1).says("could not list the host's packages");
        run.says("exited with status 2").says("parsing file status").says("Nothing was changed.");
    }

    assert_eq!(host.files("/etc /opt /usr/local /var/lib/minion-bootstrap"), before);
}
