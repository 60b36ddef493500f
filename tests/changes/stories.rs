//! What becomes of a change, one history at a time.

use std::fs;

use crate::stand_in::{Host, source_of};

const SETTINGS: &str = "etc/salt/minion.d/99-settings.conf";
const KEY: &str = "etc/salt/pki/minion/minion.pem";

/// Kills `line` at the first action after which `has_come` holds, on a new host for each try.
fn killed_once(line: &str, has_come: impl Fn(&Host) -> bool) -> Host {
    let killed = |number| {
        let host = Host::joined();
        host.run_with_fault(line, "kill", number).expect("the run ended first");
        has_come(&host).then_some(host)
    };
    (1..).find_map(killed).unwrap()
}

fn has_setting(host: &Host, text: &str) -> bool {
    fs::read_to_string(host.path(SETTINGS)).unwrap().contains(text)
}

fn edit_setting(host: &Host) {
    let text = fs::read_to_string(host.path(SETTINGS)).unwrap();
    fs::write(host.path(SETTINGS), text.replace("mine_interval: ", "mine_interval: 3")).unwrap();
}

#[test]
fn a_different_command_takes_a_killed_change_over_and_does_all_that_it_was_asked() {
    let host = killed_once("-C --set mine_interval=2", |host| has_setting(host, "mine_interval: 2"));
    let key = fs::read(host.path(KEY)).unwrap();
    assert_eq!(host.state(), "applying");

    host.run("-C --new-key").exits(0);
    assert_ne!(fs::read(host.path(KEY)).unwrap(), key);

    host.run("revert").exits(0);
    assert_eq!((fs::read(host.path(KEY)).unwrap(), host.runs().unwrap()), (key, "3008.1 1".into()));
}

#[test]
fn an_edit_after_a_kill_between_a_write_and_its_record_is_drift() {
    let line = "-C --set mine_interval=2 --grains {\"a\":1}";
    let host = killed_once(line, |host| has_setting(host, "mine_interval: 2"));
    assert_eq!(host.run("status --json").json()["drift"], serde_json::json!([]));

    edit_setting(&host);

    assert_eq!(host.run("status --json").json()["drift"][0]["change"], "edited");
}

#[test]
fn only_the_run_that_mends_an_unread_edit_may_be_guarded() {
    let (host, theirs) = (Host::joined(), "etc/salt/minion.d/theirs.conf");
    let (mending, other) = ("-C --set mine_interval=1 --or-revert", "-C --grains {\"a\":1} --or-revert");

    edit_setting(&host);
    host.run(other).exits(2).says(SETTINGS);
    fs::write(host.path(theirs), "log_level: debug\n").unwrap();
    host.run(mending).exits(2).says(theirs);
    fs::remove_file(host.path(theirs)).unwrap();
    host.run(mending).exits(0);

    assert_eq!(host.runs().unwrap(), "3008.1 1");
}

#[test]
fn neither_old_drift_nor_a_staged_change_hides_an_unread_edit() {
    let (theirs, guarded) = ("etc/salt/minion.d/theirs.conf", "-C --grains {\"a\":1} --or-revert --dry-run");
    for earlier in ["-C", "-C -X --set mine_interval=2"] {
        let host = Host::joined();
        edit_setting(&host);
        host.run(earlier).exits(0);
        host.run(guarded).exits(0);

        fs::write(host.path(theirs), "log_level: debug\n").unwrap();

        host.run(guarded).exits(2).says(theirs);
    }
}

#[test]
fn the_same_request_in_other_words_finishes_a_guarded_change_and_no_other_may_begin() {
    let host = Host::joined();
    let (line, is_applying) = ("-C --set mine_interval=2 --or-revert", || host.state() == "applying");
    // Before its watcher starts, so that nothing else decides the change.
    assert!((1..4).any(|number| host.run_with_fault(line, "kill", number).is_some() && is_applying()));

    host.run("-C --set mine_interval=3 --dry-run").exits(2).says("still undecided");
    host.run("--or-revert=300 --set=mine_interval=2 --config-only --dry-run").exits(0);
}

#[test]
fn a_crash_is_rolled_back_without_a_guard_and_so_is_a_staged_change_that_it_meets() {
    let host = Host::joined();
    host.run(&format!("upgrade 3008.9 {}", source_of("3008.9"))).exits(1).says("the change was rolled back");
    assert_eq!(host.runs().unwrap(), "3008.1 1");

    host.run("-C -X --set crash=true").exits(0);
    assert_eq!(host.state(), "staged");
    host.run("-C --set mine_interval=2").exits(1).says("this minion cannot start");

    assert_eq!(host.runs().unwrap(), "3008.1 1");
    assert!(!has_setting(&host, "crash"));
}

#[test]
fn a_silent_master_rolls_a_change_back_only_under_a_guard() {
    let host = Host::joined();
    let moved = "-C --set master_port=1 --set publish_port=1 --set mine_interval=2";

    host.run(&format!("{moved} --or-revert=1")).exits(3).says("the change was rolled back");
    assert_eq!(host.runs().unwrap(), "3008.1 1");

    host.run(&format!("{moved} --wait=1")).exits(3);
    assert_eq!((host.runs().unwrap(), host.state()), ("3008.1 2".into(), "kept".into()));
}

#[test]
fn a_revert_that_leaves_the_minion_down_says_so_and_its_watcher_tries_again() {
    let host = Host::joined();
    host.run("-C --set mine_interval=2").exits(0);
    fs::write(host.path("etc/salt/minion.d/mine.conf"), "crash: true\n").unwrap();

    let ran = host.run("revert --json").exits(1).says("this minion cannot start");
    assert!(ran.json()["last_change"]["outcome"] == "failed" && !ran.said.contains("Reverted"), "{}", ran.said);

    fs::remove_file(host.path("etc/salt/minion.d/mine.conf")).unwrap();
    assert_eq!((host.left_alone(), host.runs().unwrap()), ("rolled_back".into(), "3008.1 1".into()));
}

#[test]
fn our_own_earlier_files_go_with_their_snapshot_and_an_edit_by_hand_stays() {
    let host = Host::joined();
    host.run("-C -X --set password=secret-0").exits(0);
    let edited = fs::read_to_string(host.path(SETTINGS)).unwrap().replace("secret-0", "by-hand");
    fs::write(host.path(SETTINGS), edited).unwrap();
    for number in 1..=4 {
        host.run(&format!("-C --set password=secret-{number}")).exits(0);
    }
    host.run("revert").exits(0);
    host.run("-C --set password=secret-5").exits(0);

    let is_stored = |text: &&str| !host.files_with("var", text).is_empty();
    let stored = ["secret-1", "secret-2", "secret-3", "secret-4", "by-hand"].into_iter().filter(is_stored);
    assert_eq!(stored.collect::<Vec<_>>(), ["secret-3", "by-hand"]);
}

#[test]
fn revert_asks_for_the_id_after_a_run_that_failed_and_changed_nothing() {
    let host = Host::joined();
    let id = host.run("-C --set mine_interval=2 --json").exits(0).json()["last_change"]["id"].take();
    let id = id.as_str().unwrap();
    host.run(&format!("upgrade 3008.5 {}", source_of("3008.2"))).exits(1);

    host.run("revert").exits(2).says(&format!("revert {id}")).says("settings mine_interval");
    host.run("revert other").exits(2).says("is not the last change");
    assert_eq!(host.runs().unwrap(), "3008.1 2");
    host.run(&format!("revert {id}")).exits(0).says("Reverted");
    assert_eq!(host.runs().unwrap(), "3008.1 1");
}

#[test]
fn a_change_to_a_folder_of_states_is_rolled_back_whatever_became_of_its_files() {
    let host = Host::joined();
    let tree = |paths: &[&str]| {
        let _ = fs::remove_dir_all(host.path("given"));
        for path in paths.iter().map(|path| host.path("given").join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "state").unwrap();
        }
        host.run(&format!("-C -X --set file_client=local --states {}", host.path("given").display())).exits(0);
    };
    let copied = || {
        let entries = walkdir::WalkDir::new(host.path("etc/salt/masterless")).sort_by_file_name().into_iter();
        entries
            .map(|entry| entry.unwrap())
            .map(|entry| (entry.file_type().is_dir(), entry.into_path()))
            .collect::<Vec<_>>()
    };
    tree(&["top.sls", "old/deep/init.sls", "file", "folder/init.sls"]);
    let before = copied();
    tree(&["top.sls", "new/deep/init.sls", "file/init.sls", "folder"]);
    assert_ne!(copied(), before);

    host.run("revert").exits(0);

    assert_eq!(copied(), before);
    assert_eq!(host.run("status --json").json()["drift"], serde_json::json!([]));
}

#[test]
fn a_guard_outlasts_a_damaged_receipt() {
    let line = "-C --set master_port=1 --set publish_port=1 --or-revert=1";
    let host = killed_once(line, |host| host.state() == "awaiting");

    fs::write(host.path("var/lib/minion-bootstrap/receipt.json"), "{\"format\": 1, \"ori").unwrap();

    assert_eq!(host.left_alone(), "rolled_back");
    host.run("status").exits(0);
}
