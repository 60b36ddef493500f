//! Seeded histories that mix our commands, `kill -9`, power cuts, outages and an administrator's own doings, each on a
//! fresh host.
//!
//! `LAB_HISTORY_STEPS` is the number of steps in all, and `LAB_HISTORY_SEED` the seed of the first history; each
//! further one has the next seed. `LAB_HISTORY_SKIP=2,5` leaves steps out, to narrow a failure down.

mod manager;
mod rules;
mod state;
mod steps;

use std::collections::BTreeSet;
use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

use manager::{APT, DNF, Manager};
use rules::{Change, Theirs};
use state::State;
use steps::{Command, Step, Steps};

use crate::harness::{Host, Master, Outcome, PROGRAM, each_of, hosts_at_once, seed};
use crate::scenarios::ownership::PLANT;

const STEPS_PER_HISTORY: usize = 20;
/// A power cut may take what the administrator has not synced, and that would be no fault of ours.
const SYNC: &str = "sync --file-system /";

fn variable<T: std::str::FromStr>(name: &str) -> Vec<T> {
    let number = |text: &str| text.parse().unwrap_or_else(|_| panic!("{name} has {text:?}, which is no number"));
    env::var(name).iter().flat_map(|value| value.split(',')).map(number).collect()
}

#[test]
fn on_apt_nothing_of_theirs_is_lost_and_nothing_that_we_say_is_false() {
    live_histories(&APT);
}

#[test]
fn on_dnf_nothing_of_theirs_is_lost_and_nothing_that_we_say_is_false() {
    live_histories(&DNF);
}

fn live_histories(manager: &'static Manager) {
    let total: usize = variable("LAB_HISTORY_STEPS").pop().unwrap_or(STEPS_PER_HISTORY);
    let first_seed: u64 = variable("LAB_HISTORY_SEED").pop().unwrap_or_else(seed);
    let lengths = (0..total).step_by(STEPS_PER_HISTORY).map(|done| STEPS_PER_HISTORY.min(total - done));
    let histories: Vec<(u64, usize)> = (first_seed..).zip(lengths).collect();
    let (spare_masters, failures) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));

    each_of(&histories, hosts_at_once(), |&(seed, length)| {
        let spare = spare_masters.lock().unwrap().pop();
        let (masters, mut log) = (spare.unwrap_or_else(Masters::new), Vec::new());
        let outcome = catch_unwind(AssertUnwindSafe(|| History::new(manager, &masters).live(seed, length, &mut log)));
        masters
            .salt
            .sh("ip rule del sport 4505; systemctl kill --signal CONT salt-master; systemctl start salt-master");
        spare_masters.lock().unwrap().push(masters);
        let replay = format!("LAB_HISTORY_SEED={seed} LAB_HISTORY_STEPS={}", log.len());
        let story = format!("{replay} tests/lab/lab test histories::random::on_{}\n{}", manager.name, log.join("\n"));
        println!("{} {story}\n", if outcome.is_ok() { "passed:" } else { "FAILED:" });
        if let Err(panic) = outcome {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            failures.lock().unwrap().push(format!("{}\n{story}", text.unwrap_or_default()));
        }
    });

    let failures = failures.into_inner().unwrap();
    assert!(
        failures.is_empty(),
        "{} of {} histories failed\n\n{}",
        failures.len(),
        histories.len(),
        failures.join("\n\n")
    );
}

/// Hosts know them as `salt` and `second`.
struct Masters {
    /// A history stops this one and deletes keys on it, so no other uses it meanwhile.
    salt: Master,
    second: Master,
    fingerprints: [String; 2],
}

impl Masters {
    fn new() -> Self {
        let (salt, second) = (Master::own(), Master::shared());
        Self { fingerprints: [salt.fingerprint(), second.fingerprint()], salt, second }
    }
}

struct History<'a> {
    manager: &'static Manager,
    masters: &'a Masters,
    host: Host,
    state: State,
    theirs: Theirs,
    /// Drop-ins that were written while this daemon ran.
    unread_settings: BTreeSet<(String, String)>,
    /// The host before the last step, if that was a change of ours that `revert` must undo.
    before_last_change: Option<State>,
}

impl<'a> History<'a> {
    fn new(manager: &'static Manager, masters: &'a Masters) -> Self {
        let second = format!("second:{}", masters.second.address());
        let options = ["--master", &masters.salt.address(), "--add-host", &second, "--cap-add", "NET_ADMIN"];
        let host = Host::boot(manager.image, &[&options[..], &["--own-disk"]].concat());
        manager.os_release.inspect(|text| host.write("/etc/os-release", text));
        let files = [
            ("/root/salt.finger", masters.fingerprints[0].as_str()),
            ("/root/second.finger", &masters.fingerprints[1]),
            ("/root/plant.sh", PLANT),
            ("/root/secret.yaml", "set: {db.passwd: MARKED-secret}\n"),
            ("/root/state.sh", include_str!("state.sh")),
            (&format!("/root/{}.sh", manager.name), manager.script),
            ("/root/kill.py", include_str!("../../kill_at_line.py")),
            ("/etc/salt/minion.d/impatient.conf", "acceptance_wait_time: 2\nrandom_reauth_delay: 1\n"),
        ];
        files.iter().for_each(|(path, contents)| host.write(path, contents));
        host.watch_for(&["MARKED-secret"]);
        host.sh(&format!("sh /root/plant.sh && {SYNC}"));
        let state = State::of(&host);
        Self {
            manager,
            masters,
            host,
            state,
            theirs: Theirs::default(),
            unread_settings: BTreeSet::new(),
            before_last_change: None,
        }
    }

    fn live(mut self, seed: u64, length: usize, log: &mut Vec<String>) {
        let skipped: Vec<usize> = variable("LAB_HISTORY_SKIP");
        for (number, step) in (1..).zip(Steps::new(self.manager, seed).take(length)) {
            log.push(format!("{number:>3}. {step}"));
            let line = log.last_mut().unwrap();
            if skipped.contains(&number) {
                *line = format!("{number:>3}. # skipped");
                continue;
            }
            let run = self.take(&step);
            if let Some(run) = run.as_ref().filter(|run| run.status != 0) {
                let output = run.output();
                let error = output.lines().find_map(|line| line.split_once("error: ")).unwrap_or_default().1;
                *line += &format!("\n       exit {} {error}", run.status);
            }
            let after = State::of(&self.host);
            let [version, link] = ["salt_version", "link"].map(|field| after.status[field].as_str().unwrap_or("none"));
            *line += &format!("\n       -> {version}, {link}");
            let checked = catch_unwind(AssertUnwindSafe(|| self.check(&step, run.as_ref(), after)));
            if let Err(panic) = checked {
                *line += &run.map(|run| format!("\n{}", run.output())).unwrap_or_default();
                resume_unwind(panic);
            }
        }
    }

    /// The administrator's commands may fail, as ours may.
    fn take(&self, step: &Step) -> Option<Outcome> {
        let (host, Masters { salt, second, .. }) = (&self.host, self.masters);
        // Every id of this host begins with its name.
        let ids = format!("{}*", host.name);
        match step {
            Step::Run(command) => return Some(host.bootstrap(&command.to_string())),
            Step::ByHand(_) | Step::AddSetting(..) => {
                return Some(host.run(&format!("({step}\n); status=$?; {SYNC}; exit $status")));
            }
            Step::Killed(command, lines) | Step::Cut(command, lines) => {
                host.sh(SYNC);
                host.sh(&format!("/lab/runtime/bin/python3 /root/kill.py {lines} {PROGRAM} {command} >/dev/null 2>&1"));
                if matches!(step, Step::Cut(..)) {
                    host.cut_power();
                }
            }
            Step::OnMaster(line) => drop(salt.sh(line)),
            Step::PowerCut => host.cut_power(),
            Step::Reboot => host.reboot(),
            Step::Decide(folder) => {
                for master in [salt, second] {
                    master.sh(&format!(
                        "cd /etc/salt/pki/master && find minions_pre -name '{ids}' -exec mv {{}} {folder} ';'"
                    ));
                }
            }
            Step::DeleteKey => {
                salt.run(&format!("salt-key --yes --delete '{ids}' && sleep 2 && salt --async '*' test.ping; sleep 5"));
            }
        }
        None
    }

    fn check(&mut self, step: &Step, run: Option<&Outcome>, after: State) {
        let before = std::mem::replace(&mut self.state, after);
        let (before_last_change, daemon_before) = (self.before_last_change.take(), before.daemon.clone());
        match step {
            Step::Run(command) | Step::Killed(command, _) | Step::Cut(command, _) => {
                self.check_ours(command, run, before, before_last_change)
            }
            // It follows a run of ours, and all that a run has reported is on disk.
            Step::PowerCut if !before.is_undecided() => {
                let lost: Vec<_> = before.files.symmetric_difference(&self.state.files).collect();
                assert!(lost.is_empty() && before.marks == self.state.marks, "the power cut has changed {lost:#?}");
                assert!(before.key.is_none() || before.key == self.state.key, "the power cut has taken the key");
            }
            _ => self.theirs.note_their_step(&before, &self.state),
        }

        let State { daemon, marks, status, .. } = &self.state;
        if let (Step::AddSetting(path, _), Some(daemon)) = (step, daemon_before) {
            self.unread_settings.insert((daemon, path.clone()));
        }
        for (_, path) in self.unread_settings.iter().filter(|(reader, _)| Some(reader) == daemon.as_ref()) {
            let is_there = marks.iter().any(|mark| mark.path == *path);
            let is_running = status["daemons"]["minion"]["running"] == true;
            assert!(
                !is_there || !is_running || status["restart_needed"] == true,
                "the daemon is older than {path}: {status}"
            );
        }
    }

    fn check_ours(&mut self, command: &Command, run: Option<&Outcome>, before: State, before_last: Option<State>) {
        let live_marks = || before.marks.iter().filter(|mark| !mark.is_in_a_kept_copy()).cloned().collect();
        self.theirs.originals.get_or_insert_with(live_marks);
        let after = &self.state;
        let change = Change { command, run, before: &before, after, theirs: &self.theirs };
        change.check();
        self.host.assert_no_leak(&run.map(Outcome::output).unwrap_or_default());

        let succeeded = change.succeeded();
        if let Some(earlier) = before_last.filter(|_| command.has("revert") && succeeded) {
            for field in ["salt_version", "masters"] {
                assert_eq!(after.status[field], earlier.status[field], "`revert` did not bring back {field}");
            }
        }
        if succeeded && command.has("--purge") {
            self.theirs.originals = None;
        }
        // After a move to another source, whatever is installed next is ours.
        if command.has("--switch-source") || command.has("revert") || before.is_undecided() {
            self.theirs.packages.retain(|package| after.packages.contains(package));
        }
        let can_be_undone = !["revert", "seal", "status", "uninstall"].iter().any(|word| command.has(word));
        if succeeded && can_be_undone && before.has_salt() && !before.is_undecided() && before.files != after.files {
            self.before_last_change = Some(before);
        }
    }
}
