//! The witness, which checks the program's word in every scenario, can tell a false one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::witness::Witness;
use crate::harness::{Host, Master, Outcome, PROGRAM, eventually};

/// Changes a word in what a run really printed, and expects the witness to answer with `truth`.
#[track_caller]
fn is_caught(host: &Host, run: &Outcome, (word, false_word): (&str, &str), truth: &str) {
    assert!(run.output().contains(word), "expected {word:?}\n{run}");
    let [stdout, stderr] = [&run.stdout, &run.stderr].map(|text| text.replace(word, false_word));
    let found = Witness::of(&host.name, PROGRAM).unwrap().falsehoods(&stdout, &stderr);
    assert!(found.iter().any(|line| line.contains(truth)), "{false_word:?} gave {found:?}, not {truth:?}\n{run}");
}

#[test]
fn a_false_id_version_or_link_is_caught_in_lines_and_in_json() {
    let (master, host) = (Master::shared(), Host::debian().impatient());
    let id = host.name.as_str();

    let installed = host.install("-X stable 3008.1");
    is_caught(&host, &installed, ("3008.1", "3008.2"), "its version is 3008.1");
    is_caught(&host, &installed, ("Salt 3008.1 is installed", "salt-minion 3008.1 is running"), "no minion runs");

    host.install("");
    eventually("the key is pending", || host.bootstrap("status --json").json()["link"] == "pending");
    let (lines, table, json) = (host.install(""), host.bootstrap("status"), host.bootstrap("status --json"));
    is_caught(&host, &lines, (id, "other"), "event socket is named after another id");
    is_caught(&host, &lines, ("3008.1", "3007.1"), "3008.1");
    is_caught(&host, &lines, ("key is pending on", "minion has joined"), "this key in minions_pre");
    for run in [&table, &json] {
        is_caught(&host, run, (id, "other"), "Salt's loader gives the id");
        is_caught(&host, run, ("3008.1", "3007.1"), "its version is 3008.1");
        is_caught(&host, run, ("pending", "accepted"), "this key in minions_pre");
    }
    is_caught(&host, &json, ("pending", "rejected"), "this key in minions_pre");
    is_caught(&host, &json, ("pending", "stopped"), "listens on its event socket");
    is_caught(&host, &json, ("pending", "masterless"), "gives the masters");

    // A word that was true when it was said is no lie.
    let witness = Witness::of(id, PROGRAM).unwrap();
    master.accept(id);
    assert_eq!(witness.falsehoods(&json.stdout, ""), [""; 0]);

    let joined = host.install("--wait");
    is_caught(&host, &joined, ("joined salt", "joined 127.0.0.1"), "the master 127.0.0.1 has []");
    is_caught(&host, &host.bootstrap("status --json"), ("accepted", "unreachable"), "subscribed");

    // No scenario has to ask for the check.
    let lie = || host.run(&format!("{PROGRAM} status | sed s/3008.1/3006.9/"));
    let panic = catch_unwind(AssertUnwindSafe(lie)).err().expect("a false version passed");
    assert!(panic.downcast_ref::<String>().unwrap().contains("its version is 3008.1"));
}

#[test]
fn a_false_word_is_caught_under_a_prefix() {
    let host = Host::debian();
    let line = format!("{PROGRAM} -R mirror/slim -X -i web1 --prefix /root/salt tarball 3007.1");
    let run = host.run(&line).succeeds();

    let false_words = run.stdout.replace("web1", "web2").replace("3007.1", "3008.1");
    let found = Witness::of(&host.name, &line).unwrap().falsehoods(&false_words, "").join("\n");

    assert!(found.contains("its version is 3007.1") && found.contains(r#"the id "web1""#), "{found}");
}
