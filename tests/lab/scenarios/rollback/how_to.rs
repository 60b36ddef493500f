//! The recipes in `docs/changing-hosts.md`, run from the page's own text.

use super::IS_DECIDED;
use crate::harness::{Host, Master, unique};

const PAGE: &str = include_str!("../../../../docs/changing-hosts.md");

struct Fleet<'a> {
    master: &'a Master,
    new_master: &'a Master,
    minion: &'a Host,
    /// The id that the page calls `web1`.
    id: String,
}

impl Fleet<'_> {
    /// Runs the commands under one heading, and returns all that they printed.
    #[track_caller]
    fn follow(&self, heading: &str) -> String {
        let section = PAGE.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
        let commands: Vec<_> = section.lines().filter_map(|line| line.strip_prefix("    ")?.split_once("$ ")).collect();
        assert!(!commands.is_empty());
        let (mut printed, mut clone) = (String::new(), None);
        for (prompt, command) in commands {
            let finger = printed.split("master_finger ").nth(1).and_then(|rest: &str| rest.split(' ').next());
            let command = command
                .replace("FINGERPRINT", finger.unwrap_or_default())
                .replace("web1", &self.id)
                .replace("salt.example.com", &self.master.address())
                .replace("new.example.com", &self.new_master.address());
            printed += &match prompt {
                "master" => self.on_master(self.master, &command),
                "new-master" => self.on_master(self.new_master, &command),
                "web1" => self.minion.sh(&command),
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
            self.is_decided();
            master.wait_for_ping(&self.minion.sh("cat /etc/salt/minion_id"));
        }
        master.sh(command)
    }

    fn is_decided(&self) {
        self.minion.wait_until(IS_DECIDED);
    }
}

#[test]
fn every_recipe_for_changing_a_host_works_as_written() {
    let (first, second) = (Master::own(), Master::own());
    let (minion, id) = (first.new_host().impatient(), unique("web"));
    minion.install(&format!("-i {id} -A salt stable 3008.1"));
    first.accept(&id);
    let mut fleet = Fleet { master: &first, new_master: &second, minion: &minion, id };

    let said = fleet.follow("Upgrade a fleet");
    assert!(said.contains("3008.2") && said.contains(" kept at "), "{said}");

    let old_key = first.key_of(&fleet.id);
    fleet.follow("Rotate a minion's key");
    first.wait_for_ping(&fleet.id);
    assert_ne!(first.key_of(&fleet.id), old_key);

    fleet.follow("Rename a minion");
    assert_eq!(first.keys().all(), ["web2"]);
    fleet.id = "web2".into();

    assert!(fleet.follow("Move to another master").ends_with("True"));
    (fleet.master, fleet.new_master) = (&second, &first);

    for name in ["master.pem", "master.pub"] {
        first.host().write(&format!("/root/keys/{name}"), second.host().read(&format!("/etc/salt/pki/master/{name}")));
    }
    fleet.follow("Add a second master");
    second.sh("systemctl kill --signal KILL salt-master");
    first.wait_for_ping("web2");

    assert!(fleet.follow("Change where Salt comes from").contains("The key is accepted"));

    assert!(fleet.follow("Build an image").contains("running as web3"));
}
