//! `--states`, `--pillar` and `--apply`, on a host with no master and no init, as in a container's build.

use serde_json::json;

use crate::harness::Host;

const COPY: &str = "/etc/salt/masterless";
const RESULT: &str = "/var/lib/minion-bootstrap/last-apply.json";

#[test]
fn one_run_applies_states_from_folders_and_exits_4_unless_all_succeed() {
    let host = Host::boot("debian-12", &["--init", "sleep infinity"]);
    let greeting = "/etc/greeting:\n  file.managed:\n    - contents: {{ pillar['word'] }} für {{ grains['id'] }}\n";
    for (name, text) in [
        ("states/top.sls", "base:\n  web*: [greeting]\n"),
        ("states/greeting/init.sls", greeting),
        ("states/again.sls", "again:\n  cmd.run:\n    - name: /lab/bin/minion-bootstrap -C\n"),
        ("states/failing.sls", "login:\n  cmd.run:\n    - name: echo {{ pillar['word'] }}; exit 7\n"),
        ("states/broken.sls", "a: {{ pillar['word'] }}\nb: [\n"),
        ("states/empty.sls", ""),
        (
            "states/leaking.sls",
            "/{{ pillar['word'] }}/a:\n  file.managed:\n    - source: salt://x{{ pillar['word'] }}\n",
        ),
        ("states/endless.sls", "limit:\n  grains.present:\n    - value: .inf\n"),
        (
            "states/slow.sls",
            "slow:\n  cmd.run:\n    - name: touch /run/begun; until [ -e /run/go ]; do sleep 0.1; done\n",
        ),
        ("states/.git/HEAD", "history"),
        ("pillar/top.sls", "base:\n  '*': [words]\n"),
        ("pillar/words.sls", "word: s3cret\n"),
    ] {
        host.write(&format!("/build/{name}"), text);
    }
    let line = "-i web1 --states /build/states --pillar /build/pillar --apply";

    host.install(&format!("{line} stable"))
        .says("state 1: file.managed /etc/greeting")
        .says("1 succeeded, 1 made changes");

    assert_eq!(host.read("/etc/greeting"), "s3cret für web1\n");
    assert!(!host.has(&format!("{COPY}/states/.git")) && host.has("/build/states/top.sls"));
    host.run_as("nobody", &format!("cat {COPY}/pillar/words.sls")).says("Permission denied");
    let again = host.install(&format!("{line} --json")).json();
    assert_eq!(again["states"], json!({"succeeded": 1, "changed": 0, "failed": [], "errors": []}));
    assert_eq!(again["changed"], false);

    let failed = host.bootstrap("--apply=again,failing").exits(4).says("1 of 2 states failed");
    failed.says("login (cmd.run in failing): its command exited with status 7").never_says("s3cret");
    host.bootstrap("--apply=broken").exits(4).says("Rendering SLS 'base:broken' failed").never_says("s3cret");
    host.bootstrap("--apply=empty").exits(4).says("no states to apply");
    let leaking = host.bootstrap("--json --apply=leaking,endless").exits(4).never_says("s3cret");
    leaking.says("1 of 2 states failed").says("file.managed /***/a").says("salt://x***");
    assert!(host.read(RESULT).contains("salt://xs3cret"));
    host.run_as("nobody", &format!("cat {RESULT}")).says("Permission denied");
    assert!(!host.read("/var/log/minion-bootstrap.log").contains("s3cret"));

    host.sh("salt-call state.apply slow >/dev/null 2>&1 &");
    host.wait_until("test -e /run/begun");
    let waiting = host.begin_install("-C --apply=greeting");
    host.wait_until("grep -q 'waiting for the states of job' /var/log/minion-bootstrap.log");
    host.sh("touch /run/go");
    waiting.wait().succeeds().says("1 succeeded");

    host.sh("rm -r /build/states/top.sls /build/states/greeting");
    host.bootstrap(line).exits(4).says("no states to apply");
    assert!(!host.has(&format!("{COPY}/states/greeting")));
}
