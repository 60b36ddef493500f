//! What the program prints, to whom, and what it never prints.

use crate::harness::Sandbox;

#[test]
fn a_failure_with_json_is_one_document_too() {
    let sandbox = Sandbox::new();
    for line in ["--json -j nonsense", "--json --no-such-flag", "--json stable 2016.3"] {
        let document = sandbox.dry_run(line).exits(2).json();
        assert_eq!(document["ok"], false);
        assert!(document["error"].is_string() && document["hint"].is_string(), "{document}");
    }
}

#[test]
fn a_run_with_json_has_every_promised_field() {
    let document = Sandbox::new().configure("--json -i web1").exits(0).says("Salt configured!").json();
    for field in ["ok", "changed", "salt_version", "id", "link", "steps", "warnings", "error"] {
        assert!(document.get(field).is_some(), "{field}");
    }
    assert_eq!(document["id"], "web1");
    assert!(document["steps"][0]["seconds"].is_number() && document["steps"][0]["phase"] == "configure");
}

#[test]
fn a_log_gets_a_plain_timed_line_for_each_step() {
    let stdout = Sandbox::new().configure("-i web1").exits(0).never_says("\x1b").stdout;
    assert!(stdout.lines().all(|line| line.starts_with('[') && line.contains("s] ")), "{stdout}");
    assert!(stdout.contains("s] 1/3 configure: write ") && stdout.ends_with("s] Salt configured!\n"), "{stdout}");
}

#[test]
fn a_closed_pipe_does_not_stop_a_run() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkfifo gone; (true <gone) & exec 3>gone; wait; mb -C --prefix salt -i web1 >&3 2>&3").exits(0);
    assert!(sandbox.has("salt/etc/salt/minion_id"));
}

#[test]
fn no_secret_is_in_a_plan_or_a_log() {
    let sandbox = Sandbox::new();
    let secrets =
        r#"-D -j '{"token":"hunter2"}' -H http://me:hunter2@proxy.example.com:3128 -R me:hunter2@mirror.example.com"#;
    let sources = "--pip-index https://me:hunter2@index.example.com --pip-package six -g https://hunter2@git.example.com/salt git";
    for line in [format!("{secrets} stable"), format!("{secrets} {sources}"), format!("--json {secrets} {sources}")] {
        sandbox.dry_run(&line).exits(0).never_says("hunter2");
    }
    sandbox.configure(secrets).exits(0).never_says("hunter2");
    assert!(!sandbox.read("salt/var/log/minion-bootstrap.log").contains("hunter2"));
}

#[test]
fn help_version_and_completions_print() {
    let sandbox = Sandbox::new();
    sandbox.shell("mb -h").exits(0).says("What to install:").says("Examples:");
    sandbox.shell("mb -v").exits(0).says(env!("CARGO_PKG_VERSION"));
    for target in ["bash", "zsh", "fish", "man"] {
        sandbox.shell(&format!("mb completions {target}")).exits(0).says("finger");
    }
}
