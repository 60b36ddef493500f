//! A failure, a `kill -9` and a power cut at each action of a guarded change, and of its rollback.
//!
//! `LAB_SWEEP` is the number of cases to sample, or `all`. `LAB_SEED` chooses the sample.

use std::env;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::IS_DECIDED;
use crate::harness::{Host, Master, PROGRAM, each_of, seed};
use crate::scenarios::systems_packages::ROCKY;

const FAULTS: [&str; 3] = ["fail", "kill", "cut"];
/// Each with the image of its host, and roughly how many actions it has, rollback and all.
const CHANGES: [(&str, &str, usize); 4] = [
    ("debian-12", "-C --set mine_interval=7", 45),
    ("debian-12", "stable 3008.2", 80),
    ("managers", "stable 3008.2", 70),
    ("debian-12", "--switch-source tarball 3008.2", 130),
];
/// With this the minion cannot reach its master, so the run goes on into its rollback.
const DOOM: &str = "--set master_port=4999 --or-revert=3";
const DATABASE_IS_WHOLE: &str = r#"[ -z "$(dpkg --audit)" ] && [ ! -e /usr/sbin/policy-rc.d ] &&
    { ! command -v rpm || [ -z "$(rpm -qa --queryformat '%{NAME}\n' | sort | uniq -d | grep salt)" ]; }"#;

/// Returns whether the run had that many actions.
fn strike(image: &str, change: &str, fault: &str, number: usize) -> bool {
    let (master, host) = (Master::shared(), Host::boot(image, &["--own-disk"]).impatient());
    if image == "managers" {
        host.write("/etc/os-release", ROCKY);
    }
    host.join(&master, "-A salt stable 3008.1");
    let case = format!("{fault} at action {number} of `{change}` on {image}");
    println!("{case}");

    host.write("/run/fault", format!("{} {number}", if fault == "fail" { "fail" } else { "kill" }));
    let run = host.run(&format!("MINION_BOOTSTRAP_FAULT=/run/fault {PROGRAM} {change} {DOOM} >/run/run.out 2>&1"));
    let (has_struck, said) = (!host.has("/run/fault"), host.read("/run/run.out"));
    assert_ne!(run.status, 0, "{case}\n{said}");
    if fault == "cut" {
        host.cut_power();
    }
    // It starts a watcher if the fault has come before the run could.
    host.bootstrap("status");
    host.wait_until(IS_DECIDED);
    master.wait_for_ping(&host.name);
    if host.bootstrap("status --json").json()["last_change"]["outcome"] == "failed" {
        host.bootstrap("revert").succeeds();
        master.wait_for_ping(&host.name);
    }

    let status = host.bootstrap("status --wait --json").succeeds().json();
    assert!(status["salt_version"] == "3008.1" && status["drift"] == serde_json::json!([]), "{case}\n{said}\n{status}");
    assert_eq!(master.salt(&host.name, "test.version"), "3008.1", "{case}\n{said}");
    assert!(host.holds(DATABASE_IS_WHOLE), "{case}\n{said}");
    has_struck
}

#[test]
fn the_minion_answers_again_whichever_action_is_struck() {
    let wanted = env::var("LAB_SWEEP").unwrap_or("2".into());
    let struck = AtomicUsize::new(0);
    let count = |has_struck: bool| struck.fetch_add(has_struck.into(), Ordering::Relaxed);
    if wanted == "all" {
        let series: Vec<_> = CHANGES.iter().flat_map(|change| FAULTS.map(|fault| (change, fault))).collect();
        each_of(&series, 4, |((image, change, _), fault)| {
            (1..).take_while(|number| strike(image, change, fault, *number)).for_each(|_| _ = count(true))
        });
    } else {
        let mut random = fastrand::Rng::with_seed(seed());
        let case = |_| {
            let (image, change, actions) = random.choice(CHANGES).unwrap();
            (image, change, random.choice(FAULTS).unwrap(), random.usize(1..=actions))
        };
        let cases: Vec<_> = (0..wanted.parse().expect("LAB_SWEEP is a number, or `all`")).map(case).collect();
        each_of(&cases, 2, |(image, change, fault, number)| _ = count(strike(image, change, fault, *number)));
    }
    println!("{} faults were struck", struck.into_inner());
}
