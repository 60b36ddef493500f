//! Hosts race for a token with uses for half of them. `LAB_RACERS=20` is the full size, which takes some minutes.

use std::env;

use super::{create_token, joined_with, listed, name_of, wait_for_refusal};
use crate::harness::{Host, Master, eventually};

#[test]
fn as_many_hosts_get_in_as_the_token_has_uses_and_a_restart_of_the_master_changes_no_count() {
    let racers = env::var("LAB_RACERS").map_or(4, |count| count.parse().unwrap());
    let (master, image) = (Master::own(), Host::debian());
    image.install("--no-enable stable");
    let hosts: Vec<Host> = (0..racers).map(|_| image.cloned()).collect();
    let (token, spare) = (create_token(&master, &format!("--uses {}", racers / 2)), create_token(&master, ""));
    let spent = format!("token {} is spent", name_of(&token));

    let runs: Vec<_> =
        hosts.iter().map(|host| host.begin_install(&format!("-i {} --join {token} --wait=800", host.name))).collect();

    hosts.iter().for_each(|host| master.wait_for_key(&host.name));
    eventually("the token is spent", || listed(&master, &token)["state"] == "spent");
    let mut winners = joined_with(&master, &token);
    winners.sort();
    assert_eq!(winners.len(), racers / 2);
    let mut losers = Vec::new();
    for (host, run) in hosts.iter().zip(runs) {
        if winners.contains(&host.name) {
            run.wait().succeeds();
        } else {
            wait_for_refusal(&master, &host.name, &spent);
            host.signal_run("TERM");
            run.wait().never_says("has joined");
            losers.push(host);
        }
    }
    assert_eq!(master.keys().accepted, winners);

    let before = listed(&master, &token);
    master.sh("systemctl stop salt-master && : >/var/log/salt/master && systemctl start salt-master");
    losers.iter().for_each(|host| wait_for_refusal(&master, &host.name, &spent));
    assert_eq!((master.keys().accepted, listed(&master, &token)), (winners, before));
    losers[0].install(&format!("--join {spare}"));
    assert_eq!(joined_with(&master, &spare), [losers[0].name.clone()]);
}
