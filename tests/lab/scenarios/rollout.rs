//! `rollout`, with a real master and real minions.

use serde_json::Value;

use super::systems_packages::ROCKY;
use crate::harness::{Host, Master, Outcome, PROGRAM, each_of};

struct Fleet {
    master: Master,
    /// In the order of their ids, `web1` and so on.
    minions: Vec<Host>,
}

impl Fleet {
    /// Each minion with its image, and the arguments that install it. None keeps a copy of the program.
    fn of(minions: &[(&str, &str)]) -> Self {
        let master = Master::own();
        master.host().write("/etc/salt/master.d/lab.conf", "minimum_auth_version: 2\nauto_accept: true\n");
        master.sh("systemctl restart salt-master");
        let hosts: Vec<Host> =
            minions.iter().map(|(image, _)| Host::boot(image, &["--master", &master.address()]).impatient()).collect();
        each_of(&Vec::from_iter(0..hosts.len()), 4, |&number| {
            let (host, (image, arguments)) = (&hosts[number], minions[number]);
            if image == "managers" {
                host.write("/etc/os-release", ROCKY);
            }
            host.bootstrap(&format!("-i web{} -A salt --wait {arguments}", number + 1)).succeeds();
            host.sh("rm /usr/local/sbin/minion-bootstrap");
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

#[test]
fn a_fleet_is_upgraded_configured_and_reverted_and_a_bad_change_touches_one_minion() {
    let slim = "-R mirror/slim stable 3008.1";
    let fleet = Fleet::of(&[("debian-12", slim), ("debian-12", "-R mirror/old stable 3006.9"), ("managers", slim)]);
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
    assert_eq!(
        fleet.outcomes(&format!("'web*' --batch 2 --change-id all {settings}"), 0),
        "changed, unchanged, changed"
    );
    assert_eq!(fleet.says("grains.get role"), ["web"; 3]);
    assert_eq!(master.run("grep -rl hunter-2 /var/cache/salt /var/log /srv; ls /srv/salt").stdout, "");

    minions[2].sh("echo 'mine_interval: 9' >>/etc/salt/minion.d/99-grains.conf");
    let diff = fleet.rollout(&format!("'web*' --dry-run --diff {settings}")).succeeds();
    assert!(diff.says("web3:\n").says("mine_interval").stdout.contains("unchanged       2  web1 and web2"));
    fleet.rollout("'web*' -- status").succeeds().says("3006.9").says("drift in /etc/salt/minion.d/99-grains.conf");
    minions[2].sh("sed -i '$d' /etc/salt/minion.d/99-grains.conf");

    assert_eq!(fleet.outcomes("'web*' --batch 2 -- revert all", 0), "changed, unchanged, changed");
    assert_eq!(fleet.says("grains.get role"), ["", "web", ""]);

    for expected in ["changed, changed, changed", "unchanged, unchanged, unchanged"] {
        assert_eq!(fleet.outcomes("'web*' --batch 2 -- upgrade 3008.2", 0), expected);
    }
    assert_eq!(fleet.says("test.version"), ["3008.2"; 3]);

    // The minion joins and passes its own check, but hears no published job.
    let deaf = fleet.outcomes("'web*' --timeout 20 -- -C --set zmq_filtering=true", 3);
    assert_eq!(deaf, "reverted, not started, not started");
    assert_eq!(fleet.says("test.ping"), [true; 3]);
}

#[test]
fn no_minion_is_lost_when_one_is_down_or_reboots_or_the_rollout_is_killed() {
    let fleet = Fleet::of(&[("debian-12", "-R mirror/slim stable 3008.1"); 3]);
    let (master, minions) = (&fleet.master, &fleet.minions);
    let is_awaiting = r#"grep -qs '"name": "awaiting"' /var/lib/minion-bootstrap/last-change.json"#;
    let line = "'web*' --batch 1 --change-id it -- -C --set mine_interval=7";
    minions[2].sh("systemctl stop salt-minion");

    master.sh(&format!("{PROGRAM} rollout {line} >/dev/null 2>&1 & echo $! >/run/rollout"));
    minions[0].wait_until(is_awaiting);
    master.sh("kill -9 $(cat /run/rollout)");
    minions[0].wait_until("grep -q 'runs `confirm it`' /var/log/minion-bootstrap.log");
    minions[0].bootstrap("confirm it").exits(2).says("that the master has published");
    assert_eq!(fleet.outcomes("web1 -- -C --set mine_interval=8 --dry-run", 1), "failed");

    let outcomes = std::thread::scope(|scope| {
        let again = scope.spawn(|| fleet.outcomes(line, 3));
        minions[1].wait_until(is_awaiting);
        minions[1].reboot();
        master.sh("systemctl restart salt-master");
        again.join().unwrap()
    });

    assert_eq!(outcomes, "unchanged, changed, unreachable");
    minions[2].sh("systemctl start salt-minion");
    assert_eq!(fleet.says("config.get mine_interval"), [7, 7, 60]);
    assert_eq!(master.run("ls /srv/salt").stdout, "");
}
