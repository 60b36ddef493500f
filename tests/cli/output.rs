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
    let brief = sandbox.shell("mb -h").exits(0).says("-A HOST").stdout;
    assert!(brief.lines().count() <= 48 && brief.lines().all(|line| line.len() < 80), "{brief}");
    assert_eq!(brief.matches("\n  minion-bootstrap ").count(), 3);
    sandbox.shell("mb --help").exits(0).says("What to install:").says("-e, --pip-requirements").says("Exit status");
    sandbox.shell("mb -v").exits(0).says(env!("CARGO_PKG_VERSION"));
    for target in ["bash", "zsh", "fish", "man"] {
        sandbox.shell(&format!("mb completions {target}")).exits(0).says("finger");
    }
}

#[test]
fn a_command_lists_only_its_own_options() {
    let sandbox = Sandbox::new();
    for (command, own, others) in [
        ("status --help", "--wait", "--diff --os-release --dry-run --master"),
        ("help status", "--json", "--diff"),
        ("detect -h", "--os-release", "--prefix --dry-run"),
        ("upgrade -h", "--repo-url", "--no-enable --os-release"),
        ("bundle -h", "--pip-package", "--join --set --wait"),
        ("launcher -h", "--default-args", "--json --prefix"),
        ("token list -h", "--json", "--dry-run"),
        ("token create -h", "--dry-run", "--os-release"),
    ] {
        others.split(' ').fold(sandbox.shell(&format!("mb {command}")).exits(0).says(own), |help, other| {
            help.never_says(&format!("{other} "))
        });
    }
}

#[test]
fn a_document_that_cannot_be_written_is_a_failure() {
    let sandbox = Sandbox::new();
    for line in ["detect --json", "--dry-run --os-release debian-12 --json", "-C --prefix salt -i web1 --json"] {
        sandbox.shell(&format!("mb {line} >/dev/full")).exits(1).says("could not write to standard output");
    }
    sandbox.shell("mb --json stable 2016.3 >/dev/full").exits(2);
}

#[test]
fn a_files_name_can_neither_begin_a_line_nor_reach_the_terminal_or_the_log_raw() {
    let sandbox = Sandbox::new();
    let name = "a\u{1b}[2K\r\u{9b}\u{202e}\nSalt installed!\n";
    sandbox.write(&format!("given/minion.d/{name}.conf"), "a: 1\n");
    sandbox.write(&format!("given/master.d/{name}.conf"), "a: 1\n");
    sandbox.write(&format!("broken/minion.d/{name}.conf"), "[\n");
    let mut texts = Vec::new();
    for (line, status) in [("--dry-run --diff -c given", 0), ("-D --diff -c given", 0), ("-c broken", 2)] {
        let outcome = sandbox.configure(line).exits(status).says(r"a\u{1b}[2K\r\u{9b}\u{202e}");
        texts.extend([outcome.stdout, outcome.stderr]);
    }
    texts.push(sandbox.read("salt/var/log/minion-bootstrap.log"));
    for text in texts {
        assert!(!text.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}']), "{text:?}");
        assert!(!text.contains("\nSalt installed!") && !text.contains("s] Salt installed!"), "{text}");
    }
}

#[test]
fn the_form_of_a_login_in_a_hint_is_not_taken_for_a_secret() {
    let outcome = Sandbox::new().dry_run("-H socks5://me:hunter2@proxy");
    outcome.refuses("http://USER:PASSWORD@HOST:PORT").never_says("hunter2");
}
