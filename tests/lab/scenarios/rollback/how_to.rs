//! The manual's recipes for hosts that are at work, run from the pages' own text.

use super::IS_DECIDED;
use crate::harness::{Host, Master, PROGRAM, unique};
use crate::scenarios::callers::{LAUNCHER, code_blocks, prompted_commands};

struct Fleet<'a> {
    master: &'a Master,
    new_master: &'a Master,
    minion: &'a Host,
    /// The id that the pages call `web1`.
    id: String,
}

impl Fleet<'_> {
    /// Runs the commands under one heading of a page, and returns all that they printed.
    #[track_caller]
    fn follow(&self, page: &str, heading: &str) -> String {
        let (mut printed, mut clone) = (String::new(), None);
        for (prompt, command) in prompted_commands(&format!("docs/{page}.md#{heading}")) {
            let finger = printed.split("master_finger ").nth(1).and_then(|rest: &str| rest.split(' ').next());
            let command = command
                .replace("FINGERPRINT", finger.unwrap_or_default())
                .replace("web1", &self.id)
                .replace(" stable ", " -R mirror/slim stable ")
                .replace("salt.example.com", &self.master.address())
                .replace("new.example.com", &self.new_master.address());
            printed += &match prompt.as_str() {
                "master" => self.on_master(self.master, &command),
                "new-master" => self.on_master(self.new_master, &command),
                "web1" => self.minion.sh(&format!("cd /root && {command}")),
                "clone" => clone.insert(self.minion.cloned()).sh(&command),
                other => panic!("no host has the prompt {other}"),
            };
        }
        printed
    }

    /// A person waits for a key to show before accepting it, and for a minion to be back before sending it a job.
    fn on_master(&self, master: &Master, command: &str) -> String {
        let last_word = command.rsplit(' ').next().unwrap();
        if command.contains("--accept") || command.contains("--finger") {
            master.wait_for_key(last_word);
        } else if command.starts_with("salt ") {
            self.minion.wait_until(IS_DECIDED);
            master.wait_for_ping(&self.minion.sh("cat /etc/salt/minion_id"));
        }
        master.sh(&format!("cd /root && {command}"))
    }
}

#[test]
fn every_recipe_for_changing_a_host_works_as_written() {
    const PAGE: &str = "changing-hosts";
    let (first, second) = (Master::own(), Master::own());
    let (minion, id) = (first.new_host().impatient(), unique("web"));
    minion.install(&format!("-i {id} -A salt stable 3008.1"));
    first.accept(&id);
    let mut fleet = Fleet { master: &first, new_master: &second, minion: &minion, id };

    let old_key = first.key_of(&fleet.id);
    fleet.follow(PAGE, "Rotate a minion's key");
    first.wait_for_ping(&fleet.id);
    assert_ne!(first.key_of(&fleet.id), old_key);

    fleet.follow(PAGE, "Rename a minion");
    assert_eq!(first.keys().all(), ["web2"]);
    fleet.id = "web2".into();

    assert!(fleet.follow(PAGE, "Move to another master").ends_with("True"));
    (fleet.master, fleet.new_master) = (&second, &first);

    for name in ["master.pem", "master.pub"] {
        first.host().write(&format!("/root/keys/{name}"), second.host().read(&format!("/etc/salt/pki/master/{name}")));
    }
    fleet.follow(PAGE, "Add a second master for failover");
    second.sh("systemctl kill --signal KILL salt-master");
    first.wait_for_ping("web2");

    assert!(fleet.follow(PAGE, "Change where Salt comes from").contains("The key is accepted"));

    assert!(fleet.follow("images", "Seal a host that has joined").contains("running as web3"));
}

#[test]
fn a_host_is_adopted_rolled_out_to_and_retired_as_written() {
    let master = Master::own();
    let (minion, id) = (master.new_host().impatient(), unique("web"));
    minion.write("/etc/salt/minion_id", &id);
    minion.apt_install_salt("slim", "salt-common=3008.1 salt-minion=3008.1");
    minion.write("/root/bootstrap-salt.sh", &*LAUNCHER);
    master.accept(&id);
    master.sh(&format!("ln -s {PROGRAM} /usr/local/sbin/"));
    let [settings] = code_blocks("docs/configuration.md#A settings file", "yaml");
    master.host().write("/root/host.yaml", settings);
    let fleet = Fleet { master: &master, new_master: &master, minion: &minion, id };

    fleet.follow("changing-hosts", "Adopt a host");
    master.wait_for_ping(&fleet.id);
    assert_eq!(minion.version_of("salt-minion"), "3008.1");

    let said = fleet.follow("rollout", "Upgrade a fleet");
    assert!(said.contains("3008.2") && said.contains(" kept"), "{said}");

    assert!(fleet.follow("rollout", "Change settings").contains("mine_interval"));
    assert_eq!(master.salt(&fleet.id, "grains.get role"), "web");

    fleet.follow("rollout", "Resume or undo");
    assert_eq!(master.salt(&fleet.id, "grains.get role"), "");

    fleet.follow("changing-hosts", "Uninstall and retire a host");
    assert!(!minion.has("/usr/bin/salt-minion") && !master.knows(&fleet.id));
}
