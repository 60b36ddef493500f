//! A failure, and a kill, at the first action of a run, at the second, and so on to the last.
//!
//! `FAULTS=all` strikes every one. Otherwise the program's size chooses one case in five, to keep the tests quick.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, thread};

use crate::stand_in::{Host, Ran, source_of};

/// The runs mostly wait.
const AT_ONCE: usize = 4;
const BEFORE: &str = "3008.1 1";

/// Calls `judge` after each fault, on a host of its own that `prepare` has readied.
fn sweep(prepare: impl Fn(&Host) + Sync, line: &str, judge: impl Fn(&Host, &Ran) + Sync) {
    let stride = if env::var("FAULTS").is_ok_and(|wanted| wanted == "all") { 1 } else { 5 };
    let size = fs::metadata(env!("CARGO_BIN_EXE_minion-bootstrap")).unwrap().len() as usize;
    let next = AtomicUsize::new(size % stride);
    let work = || {
        loop {
            let turn = next.fetch_add(stride, Ordering::Relaxed);
            let (fault, number, host) = (["fail", "kill"][turn % 2], 1 + turn / 2, Host::joined());
            prepare(&host);
            let Some(ran) = host.run_with_fault(line, fault, number) else { return };
            eprintln!("--- {fault} at action {number}\n{}", ran.said);
            judge(&host, &ran);
        }
    };
    thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(work))));
    assert!(next.into_inner() > 20 + AT_ONCE * stride, "`{line}` had fewer than ten actions");
}

/// With no help at all, the minion runs either as it did or as was asked, and the record says which.
fn is_guarded(line: &str, after: &str) {
    sweep(
        |_| (),
        line,
        |host, ran| {
            let state = host.left_alone();
            let expected = if state == "kept" { after } else { BEFORE };
            assert!(["kept", "rolled_back", "none"].contains(&state.as_str()), "{state}\n{}", ran.said);
            assert_eq!(host.runs().as_deref(), Some(expected), "{state}\n{}", ran.said);
            assert!(ran.status != Some(0) || state == "kept", "{}", ran.said);
            let status = host.run("status --json").exits(0).json();
            assert!(
                status["restart_needed"] == false && status["drift"] == serde_json::json!([]),
                "{status}\n{}",
                ran.said
            );
            assert!(expected.starts_with(status["salt_version"].as_str().unwrap()), "{status}\n{}", ran.said);
        },
    );
}

#[test]
fn a_guarded_setting_is_kept_or_rolled_back_whichever_action_is_struck() {
    is_guarded("-C --set mine_interval=2 --or-revert", "3008.1 2");
}

#[test]
fn a_guarded_upgrade_is_kept_or_rolled_back_whichever_action_is_struck() {
    is_guarded(&format!("upgrade 3008.2 {} --or-revert", source_of("3008.2")), "3008.2 1");
}

#[test]
fn the_same_command_finishes_an_unguarded_change_which_can_then_be_reverted() {
    let line = "-C --set mine_interval=2";
    sweep(
        |_| (),
        line,
        |host, ran| {
            host.run(line).exits(0);
            assert_eq!((host.runs().as_deref(), &*host.state()), (Some("3008.1 2"), "kept"), "{}", ran.said);
            host.run("revert").exits(0);
            assert_eq!(host.runs().as_deref(), Some(BEFORE), "{}", ran.said);
        },
    );
}

#[test]
fn the_same_command_finishes_a_revert_of_an_upgrade() {
    let upgrade = format!("{} --change-id it --set mine_interval=2 tarball 3008.2", source_of("3008.2"));
    sweep(
        |host| drop(host.run(&upgrade).exits(0)),
        "revert it",
        |host, ran| {
            assert!(ran.status != Some(0) || host.runs().as_deref() == Some(BEFORE), "{}", ran.said);
            host.run("revert it").exits(0);
            assert_eq!((host.runs().as_deref(), &*host.state()), (Some(BEFORE), "rolled_back"), "{}", ran.said);
        },
    );
}
