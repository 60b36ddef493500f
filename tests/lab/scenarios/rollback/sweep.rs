//! A failure, a `kill -9` and a power cut at each action of a guarded change, and of its rollback.
//!
//! `LAB_SWEEP` is the number of cases to sample, which `LAB_SEED` chooses, or `all`. It may also name cases, as
//! `apt`, `apt:kill`, `apt:kill:17` or `apt:kill:17-`, with commas between them.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{DOOM, IS_DECIDED, NO_RUN_IS_LEFT};
use crate::harness::{Host, Master, PROGRAM, each_of, hosts_at_once, seed};
use crate::scenarios::systems_packages::ROCKY;

#[derive(Clone, Copy)]
struct Change {
    name: &'static str,
    image: &'static str,
    arguments: &'static str,
    /// Roughly how many actions it has, rollback and all. Only a sample needs that.
    actions: usize,
}

const CHANGES: [Change; 4] = [
    Change { name: "switch", image: "debian-12", arguments: "--switch-source tarball 3008.2", actions: 130 },
    Change { name: "apt", image: "debian-12", arguments: "stable 3008.2", actions: 80 },
    Change { name: "dnf", image: "managers", arguments: "stable 3008.2", actions: 70 },
    Change { name: "setting", image: "debian-12", arguments: "-C --set mine_interval=7", actions: 45 },
];
/// Only a series whose cases all fail gets this far.
const MOST_ACTIONS: usize = 250;
const FAULTS: [&str; 3] = ["cut", "kill", "fail"];
const DATABASE_IS_WHOLE: &str = r#"[ -z "$(dpkg --audit)" ] && [ ! -e /usr/sbin/policy-rc.d ] &&
    { ! command -v rpm || [ -z "$(rpm -qa --queryformat '%{NAME}\n' | sort | uniq -d | grep salt)" ]; }"#;

/// One fault, at each of these actions that the run has.
struct Series {
    change: Change,
    fault: &'static str,
    numbers: Vec<usize>,
}

impl Series {
    fn all() -> Vec<Self> {
        let of_change = |change| FAULTS.map(|fault| Self { change, fault, numbers: (1..=MOST_ACTIONS).collect() });
        CHANGES.into_iter().flat_map(of_change).collect()
    }

    fn named(name: &str) -> Vec<Self> {
        let parts: Vec<&str> = name.split(':').collect();
        let number = |text: &str| text.parse().unwrap_or_else(|_| panic!("LAB_SWEEP has {text:?} for a number"));
        let numbers = match parts.get(2).map(|text| (text, text.strip_suffix('-'))) {
            None => 1..=MOST_ACTIONS,
            Some((_, Some(first))) => number(first)..=MOST_ACTIONS,
            Some((only, None)) => number(only)..=number(only),
        };
        let is_meant = |it: &Self| it.change.name == parts[0] && parts.get(1).is_none_or(|fault| *fault == it.fault);
        let found =
            Self::all().into_iter().filter(is_meant).map(|it| Self { numbers: numbers.clone().collect(), ..it });
        Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty()).expect("LAB_SWEEP names no case")
    }

    fn sample(count: usize) -> Vec<Self> {
        let mut random = fastrand::Rng::with_seed(seed());
        let mut all: Vec<Self> = Self::all().into_iter().map(|it| Self { numbers: Vec::new(), ..it }).collect();
        for _ in 0..count {
            let Self { change, numbers, .. } = random.choice(&mut all).unwrap();
            numbers.push(random.usize(1..=change.actions));
            numbers.sort();
            numbers.dedup();
        }
        all
    }
}

fn joined_host(change: Change) -> Host {
    let host = Host::boot(change.image, &["--own-disk"]).impatient();
    if change.image == "managers" {
        host.write("/etc/os-release", ROCKY);
    }
    host.join(&Master::shared(), "-A salt stable 3008.1");
    host
}

/// Returns whether the run had that many actions. The host ends as it began, and so serves for the next case too.
fn strike(host: &Host, change: Change, fault: &str, number: usize) -> bool {
    let configuration = || host.files("/etc/salt/minion /etc/salt/minion.d/9* /etc/salt/pki/minion/*");
    let before = configuration();
    host.write("/run/fault", format!("{} {number}", if fault == "fail" { "fail" } else { "kill" }));
    let arguments = change.arguments;
    let run = host.run(&format!("MINION_BOOTSTRAP_FAULT=/run/fault {PROGRAM} {arguments} {DOOM} >/run/run.out 2>&1"));
    let (has_struck, said) = (!host.has("/run/fault"), host.read("/run/run.out"));
    assert_ne!(run.status, 0, "{said}");
    if fault == "cut" {
        host.cut_power();
    }
    host.wait_until(NO_RUN_IS_LEFT);
    if !host.holds(IS_DECIDED) {
        // The fault came before the run could start its watcher, and so before its first write.
        assert_eq!(configuration(), before, "{said}");
        host.bootstrap("status");
        host.wait_until(&format!("{IS_DECIDED} && {NO_RUN_IS_LEFT}"));
    }

    let version = Master::shared().wait_for_answer(&host.name, "test.version");
    assert!(host.holds(DATABASE_IS_WHOLE), "{said}");
    let mut status = host.bootstrap("status --wait --json").succeeds().json();
    if status["last_change"]["outcome"] == "failed" {
        // A step of the rollback has failed, `status` says so, and the minion works. The rest is up to `revert`.
        assert_eq!(fault, "fail", "{said}\n{status}");
        host.bootstrap("revert").succeeds();
        status = host.bootstrap("status --wait --json").succeeds().json();
    } else {
        assert_eq!(version, "3008.1", "{said}\n{status}");
    }
    let is_as_before = status["salt_version"] == "3008.1" && status["drift"] == serde_json::json!([]);
    assert!(is_as_before && status["last_change"]["outcome"] != "kept", "{said}\n{status}");
    assert_eq!(configuration(), before, "{said}");
    assert!(host.holds("systemctl is-enabled salt-minion"), "{said}");
    has_struck
}

#[test]
fn the_minion_answers_again_whichever_action_is_struck() {
    let wanted = env::var("LAB_SWEEP").unwrap_or("3".into());
    let all_series = match wanted.parse() {
        Ok(count) => Series::sample(count),
        Err(_) if wanted == "all" => Series::all(),
        Err(_) => wanted.split(',').flat_map(Series::named).collect(),
    };
    let (passed, failed) = (AtomicUsize::new(0), Mutex::new(Vec::new()));

    each_of(&all_series, hosts_at_once(), |Series { change, fault, numbers }| {
        let mut spare = None;
        for &number in numbers {
            let (case, host) = (format!("{}:{fault}:{number}", change.name), spare.take());
            let host = host.unwrap_or_else(|| joined_host(*change));
            match catch_unwind(AssertUnwindSafe(move || (strike(&host, *change, fault, number), host))) {
                Ok((false, _)) => break,
                Ok((true, host)) => {
                    println!("passed: {case}");
                    passed.fetch_add(1, Ordering::Relaxed);
                    spare = Some(host);
                }
                Err(_) => {
                    println!("FAILED: {case}");
                    failed.lock().unwrap().push(case);
                }
            }
        }
    });

    println!("{} faults were struck and survived", passed.into_inner());
    let failed = failed.into_inner().unwrap().join(",");
    assert!(failed.is_empty(), "to repeat what failed: LAB_SWEEP={failed} tests/lab/lab test rollback::sweep");
}
