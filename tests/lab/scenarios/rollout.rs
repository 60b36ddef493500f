//! `rollout`, with a real master and real minions.

use std::thread;

use serde_json::Value;

use super::systems_packages::ROCKY;
use crate::harness::{Host, Master, Outcome, PROGRAM, each_of};

/// How a minion has come by its Salt.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Apt,
    Dnf,
    OldScript,
    Real3006,
}

const IS_AWAITING: &str = r#"grep -qs '"name": "awaiting"' /var/lib/minion-bootstrap/last-change.json"#;

struct Fleet {
    master: Master,
    /// In the order of their ids, `web1` and so on.
    minions: Vec<Host>,
}

impl Fleet {
    /// None keeps a copy of the program.
    fn of(minions: &[Origin]) -> Self {
        let master = Master::own();
        master.host().write("/etc/salt/master.d/lab.conf", "minimum_auth_version: 2\nauto_accept: true\n");
        master.sh("systemctl restart salt-master");
        let boot = |origin: &Origin| {
            let image = if *origin == Origin::Dnf { "managers" } else { "debian-12" };
            Host::boot(image, &["--master", &master.address()]).impatient()
        };
        let hosts: Vec<Host> = minions.iter().map(boot).collect();
        each_of(&Vec::from_iter(0..hosts.len()), 4, |&number| {
            let (host, id) = (&hosts[number], format!("web{}", number + 1));
            host.write("/etc/salt/minion.d/quick.conf", "random_reauth_delay: 1\n");
            if minions[number] == Origin::Dnf {
                host.write("/etc/os-release", ROCKY);
            }
            let installer = match minions[number] {
                Origin::OldScript => format!("{} -i {id} -A salt stable 3008.1", host.old_script()),
                Origin::Real3006 => format!("{PROGRAM} -R mirror/old -i {id} -A salt stable 3006.9"),
                Origin::Apt | Origin::Dnf => format!("{PROGRAM} -R mirror/slim -i {id} -A salt stable 3008.1"),
            };
            host.sh(&installer);
            host.sh("rm -f /usr/local/sbin/minion-bootstrap");
            master.wait_for_ping(&id);
        });
        Self { master, minions: hosts }
    }

    fn rollout(&self, arguments: &str) -> Outcome {
        self.master.run(&format!("cd /root && {PROGRAM} rollout {arguments}"))
    }

    /// Each minion's outcome.
    #[track_caller]
    fn outcomes(&self, arguments: &str, status: i32) -> String {
        let document = self.rollout(&format!("--json {arguments}")).exits(status).json();
        let minions = document["minions"].as_object().unwrap().values();
        minions.map(|minion| minion["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(", ")
    }

    /// What each minion returns for a job from the master.
    #[track_caller]
    fn says(&self, job: &str) -> Vec<Value> {
        let answer = |id: String| {
            self.master.wait_for_ping(&id);
            self.master.salt(&id, job)
        };
        (1..=self.minions.len()).map(|number| answer(format!("web{number}"))).collect()
    }
}

/// `outcome` for each of so many minions, apart from the exceptions, which are counted from 1.
fn all(count: usize, outcome: &str, exceptions: &[(usize, &str)]) -> String {
    let of = |number| exceptions.iter().find(|(other, _)| *other == number).map_or(outcome, |(_, its)| its);
    (1..=count).map(of).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_fleet_is_upgraded_configured_and_reverted_and_a_bad_change_touches_one_minion() {
    use Origin::{Apt, Dnf, OldScript, Real3006};
    let fleet = Fleet::of(&[OldScript, Real3006, Dnf, Apt, OldScript, Real3006, Dnf, Apt]);
    let (master, minions) = (&fleet.master, &fleet.minions);

    fleet.rollout("'db*' -- status").exits(2).says("no accepted minion matches");
    fleet.rollout("'*' -- upgrade 3009").exits(2).says("upgrade the master first");
    fleet.rollout("'*' -- upgrade -R me:secret@mirror/slim").exits(2).never_says("secret@");

    master.host().write("/root/fleet/grains.json", r#"{"role": "web"}"#);
    master
        .host()
        .write("/root/fleet/web.yaml", "config-only: true\ngrains: '@grains.json'\nset:\n  password: hunter-2\n");
    let settings = "-- --settings fleet/web.yaml";
    assert_eq!(fleet.outcomes(&format!("web2 --change-id alone {settings}"), 0), "changed");
    let but_web2 = all(8, "changed", &[(2, "unchanged")]);
    assert_eq!(fleet.outcomes(&format!("'web*' --batch 4 --change-id all {settings}"), 0), but_web2);
    assert_eq!(fleet.says("grains.get role"), ["web"; 8]);
    assert_eq!(master.run("grep -rl hunter-2 /var/cache/salt /var/log /srv; ls /srv/salt").stdout, "");

    minions[2].sh("echo 'mine_interval: 9' >>/etc/salt/minion.d/99-grains.conf");
    let diff = fleet.rollout(&format!("'web*' --dry-run --diff {settings}")).succeeds();
    diff.says("web3:\n").says("mine_interval").says("unchanged       7");
    fleet.rollout("'web*' -- status").succeeds().says("3006.9").says("drift in /etc/salt/minion.d/99-grains.conf");
    minions[2].sh("sed -i '$d' /etc/salt/minion.d/99-grains.conf");

    assert_eq!(fleet.outcomes("'web*' --batch 4 -- revert all", 0), but_web2);
    assert_eq!(fleet.says("grains.get role"), ["", "web", "", "", "", "", "", ""]);

    let unit = "/etc/systemd/system/salt-minion.service.d/broken.conf";
    minions[0].write(unit, "[Service]\nExecStartPre=/bin/grep -qv 3008.2 /opt/saltstack/salt/_version.txt\n");
    minions[0].sh("systemctl daemon-reload");
    // With the last, the minion joins and passes its own check, but hears no published job.
    for bad in ["upgrade 3008", "-C --set sock_dir=/proc/nowhere", "-C --set zmq_filtering=true"] {
        let outcomes = fleet.outcomes(&format!("'web*' --timeout 30 -- {bad}"), 3);
        assert_eq!(outcomes, all(8, "not started", &[(1, "reverted")]), "{bad}");
        assert_eq!(master.wait_for_answer("web1", "test.version"), "3008.1", "{bad}");
    }
    minions[0].sh(&format!("rm {unit} && systemctl daemon-reload"));

    for outcome in ["changed", "unchanged"] {
        assert_eq!(fleet.outcomes("'web*' --batch 4 -- upgrade 3008", 0), all(8, outcome, &[]));
    }
    assert_eq!(fleet.says("test.version"), ["3008.2"; 8]);

    no_minion_is_lost(&fleet);
}

#[test]
fn a_master_that_never_runs_as_root_rolls_out_with_its_own_rights() {
    let fleet = Fleet::of(&[Origin::Apt]);
    let host = fleet.master.host();
    host.write("/etc/systemd/system/salt-master.service.d/user.conf", "[Service]\nUser=salt\n");
    host.write("/etc/salt/master.d/user.conf", "pidfile: /run/salt/master.pid\n");
    host.sh("systemctl daemon-reload && chown -R salt: /run/salt /var/cache/salt /var/log/salt && systemctl restart salt-master");
    fleet.master.wait_for_ping("web1");
    let note = "import os; open('/tmp/users', 'a').write(f'{os.getuid() == 0}\\n')\n";
    host.write("/opt/saltstack/salt/lib/python3.11/site-packages/note.pth", note);
    host.sh("install -m 666 /dev/null /tmp/users");

    assert_eq!(fleet.outcomes("web1 -- -C --set mine_interval=7", 0), "changed");

    assert_eq!(host.sh("sort -u /tmp/users; ls /srv/salt 2>/dev/null || true"), "False");
}

/// One minion is down, one reboots in its window, the master restarts, a rollout is killed, and two overlap.
fn no_minion_is_lost(fleet: &Fleet) {
    let (master, minions, count) = (&fleet.master, &fleet.minions, fleet.minions.len());
    let line = "'web*' --batch 4 --change-id it -- -C --set mine_interval=7";
    minions[2].sh("systemctl stop salt-minion");

    master.sh(&format!("{PROGRAM} rollout {line} >/dev/null 2>&1 & echo $! >/run/rollout"));
    minions[0].wait_until(IS_AWAITING);
    master.sh("kill -9 $(cat /run/rollout)");
    minions[0].wait_until("grep -q 'runs `confirm it`' /var/log/minion-bootstrap.log");
    minions[0].bootstrap("confirm it").exits(2).says("that the master has published");
    assert_eq!(fleet.outcomes("web1 -- -C --set mine_interval=8 --dry-run", 1), "failed");

    let outcomes = thread::scope(|scope| {
        let again = scope.spawn(|| fleet.outcomes(line, 3));
        minions[1].wait_until(IS_AWAITING);
        minions[1].reboot();
        master.sh("systemctl restart salt-master");
        again.join().unwrap()
    });

    assert_eq!(outcomes, all(count, "changed", &[(1, "unchanged"), (3, "unreachable")]));
    minions[2].sh("systemctl start salt-minion");
    let intervals = fleet.says("config.get mine_interval");
    assert!(intervals.iter().enumerate().all(|(at, value)| *value == if at == 2 { 60 } else { 7 }), "{intervals:?}");

    // Which of the two gets each minion is open. Each must say so truly.
    let set = |key: &str| fleet.rollout(&format!("'web[123]' --json --batch 2 -- -C --set {key}=1")).json();
    let reports = thread::scope(|scope| {
        ["one", "two"].map(|key| (key, scope.spawn(move || set(key)))).map(|(key, run)| (key, run.join().unwrap()))
    });
    for (key, report) in reports {
        for (id, minion) in report["minions"].as_object().unwrap() {
            master.wait_for_ping(id);
            let has_it = master.salt(id, &format!("config.get {key}")) == 1;
            assert!(minion["outcome"] != "unknown" && has_it == (minion["outcome"] == "changed"), "{key}: {report}");
        }
    }
    assert_eq!(master.run("ls /srv/salt").stdout, "");
}

#[test]
fn no_minion_of_three_is_lost_whatever_befalls_a_rollout() {
    no_minion_is_lost(&Fleet::of(&[Origin::Apt; 3]));
}
