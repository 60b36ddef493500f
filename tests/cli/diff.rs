//! `--diff` shows what changes, and no secret.

use serde_json::json;

use crate::harness::{PRIVATE_KEY, Sandbox};

#[test]
fn a_dry_run_and_the_run_show_the_same_keys_and_the_next_run_none() {
    let sandbox = Sandbox::new();
    sandbox.configure("-i web1").exits(0);
    sandbox.write("salt/etc/salt/minion", "# mine\nlog_level: info\nipv6: yes\ntimeout: 5\ngrains: {a: 1, b: on}\n");
    let change =
        r#"--diff -i web2 -j '{"log_level":"debug","ipv6":true,"master_port":4507,"grains":{"a":1,"b":false}}'"#;
    let lines = "etc/salt/minion\n    ~ grains:b = true -> false\n    ~ log_level = \"info\" -> \"debug\"\n    + master_port = 4507\n    - timeout = 5\n";
    sandbox.configure(&format!("--dry-run {change}")).exits(0).says(lines);

    let foreseen = sandbox.configure(&format!("--json --dry-run {change}")).exits(0).json();
    let done = sandbox.configure(&format!("--json {change}")).exits(0).json();
    assert_eq!(done["diff"], foreseen["diff"]);
    let keys = json!([{"key": "id", "before": "\"web1\"", "after": "\"web2\""}]);
    let path = sandbox.path("salt/etc/salt/minion_id");
    assert_eq!(done["diff"][1], json!({"path": path, "change": "changed", "keys": keys, "note": null}));
    assert_eq!(sandbox.configure(&format!("--json {change}")).exits(0).json()["diff"], json!([]));
}

#[test]
fn no_secret_is_shown_whatever_its_name_or_place() {
    let sandbox = Sandbox::new();
    let configuration = |secret: &str, number: u32| {
        json!({
            "mysql.pass": secret, "innocent": secret, "pin": number, "list": [secret], "returner": {"user": secret, "port": number},
            "gitfs_remotes": [{format!("https://me:{secret}@git/a"): [{"password": secret}]}],
            "tokens": {format!("https://{secret}@git"): true, secret.repeat(4): true},
            "log_file": format!("tcp://me:{secret}@logs:514"),
        })
    };
    for (secret, number) in [("hunter2", 7_654_321), ("hunter3", 7_654_322)] {
        sandbox.write("given/minion.pem", PRIVATE_KEY);
        sandbox.write("given/grains", format!("user: {secret}\n"));
        sandbox.write("given/minion.d/notes.txt", format!("URIs: {secret}\n"));
        sandbox.write("pillar/top.sls", format!("id: {secret}\n"));
        let given = configuration(secret, number);
        let options =
            format!("--diff -D -K -c given --pillar pillar -j '{given}' --grains '{given}' --set db={secret}");
        for way in ["--dry-run", "--dry-run --json", ""] {
            let outcome = sandbox.configure(&format!("{way} {options}")).exits(0).says("mysql.pass = (hidden)");
            outcome.never_says("hunter").never_says("765432").never_says("MIIE");
        }
    }
    sandbox.shell("mb revert --prefix salt --diff").exits(0).says("db = (hidden) -> (hidden)").never_says("hunter");
    sandbox.shell("grep -e hunter -e 765432 -e MIIE salt/var/log/minion-bootstrap.log").exits(1);
}

#[test]
fn the_repository_and_the_pin_are_shown_without_the_login() {
    let sandbox = Sandbox::new();
    sandbox.write("fedora", "ID=fedora\nVERSION_ID=42\n");
    let options = "--diff -R me:hunter2@mirror/salt stable 3008";
    let debian = sandbox.dry_run(options).exits(0).never_says("hunter2");
    debian.says("+ URIs = \"https://mirror/salt/saltproject-deb\"").says("+ Pin = \"version 3008.*\"");
    let fedora = sandbox.dry_run(&format!("--os-release fedora {options}")).exits(0).never_says("hunter2");
    fedora.says("+ baseurl = \"https://mirror/salt/saltproject-rpm/\"");
}

#[test]
fn the_oldest_protocol_that_a_master_admits_is_no_secret() {
    Sandbox::new().dry_run("-M --diff --set-master minimum_auth_version=2").exits(0).says("minimum_auth_version = 2");
}

#[test]
fn a_port_in_quotes_is_shown_with_them() {
    Sandbox::new().dry_run(r#"--diff -j '{"master_port":"4507"}'"#).exits(0).says(r#"master_port = "4507""#);
}
