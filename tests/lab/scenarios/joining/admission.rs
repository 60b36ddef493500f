//! What a valid proof may do to a key that the master already has for its id. The minion is a real Salt 3006.

use super::{create_token, is_turned_away, joined_with, listed, name_of};
use crate::harness::Master;

const PKI: &str = "/etc/salt/pki/master";

#[test]
fn a_proof_displaces_a_pending_key_replaces_an_accepted_one_only_if_told_to_and_never_a_rejected_one() {
    let master = Master::own();
    let host = master.new_host();
    let others_key = master.host().make_key_pair("/root/other");
    let token = create_token(&master, "--uses 3");
    for file in ["minions_pre/web1", "minions/web2", "minions_rejected/web3"] {
        master.sh(&format!("install -o salt /root/other.pub {PKI}/{file}"));
    }

    host.bootstrap(&format!("-R mirror/old -i web1 --join {token} stable 3006.30")).succeeds();
    master.wait_for_ping("web1");
    let own_key = host.sh("cat /etc/salt/pki/minion/minion.pub");
    assert_eq!((master.key_of("web1"), host.starts_of("salt-minion")), (own_key.clone(), 1));

    master.sh("salt-key --yes --delete web1");
    is_turned_away(&master, &host, "web1", &token, "it has joined before");
    is_turned_away(&master, &host, "web2", &token, "another key is accepted").says("--replace");
    assert_eq!(master.sh(&format!("cat {PKI}/minions/web2")), others_key.trim());

    let replacing = create_token(&master, "--id web2 --replace");
    host.run("systemctl kill --signal KILL salt-minion");
    host.bootstrap(&format!("--join {replacing}")).succeeds();
    master.wait_for_ping("web2");
    host.wait_until("minion-bootstrap status");
    assert_eq!(master.key_of("web2"), own_key);
    assert_eq!(listed(&master, &replacing)["state"], "spent");
    master.sh("salt-key --yes --delete web2");
    host.sh("rm /etc/salt/pki/minion/minion.p*");
    is_turned_away(&master, &host, "web2", &replacing, &format!("token {} is spent", name_of(&replacing)));

    // The master's event for a rejected key holds no proof, so the engine has nothing to say.
    host.run("systemctl kill --signal KILL salt-minion");
    let over_a_rejection = create_token(&master, "--id web3 --replace");
    host.bootstrap(&format!("-i web3 --join {over_a_rejection}")).exits(3).says("was refused");
    let keys = master.keys();
    assert_eq!((keys.accepted, keys.rejected), (vec![], vec!["web3".into()]));
    assert_eq!((joined_with(&master, &token), joined_with(&master, &over_a_rejection)), (vec!["web1".into()], vec![]));
}
