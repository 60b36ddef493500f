//! A token's life, from `token create` to `uninstall`, and the tokens that admit no one.

use super::{STORE, create_token, is_turned_away, joined_with, listed, name_of, wait_for_refusal};
use crate::harness::{Host, Master, eventually};

const PROOF: &str = "/etc/salt/minion.d/99-join-proof.conf";

/// Rewrites one field of the master's copy, which a minion cannot see.
fn set_on_master(master: &Master, token: &str, field: &str, value: &str) {
    master.sh(&format!(r#"sed -i 's/"{field}": .*,/"{field}": {value},/' {STORE}/tokens/{}.json"#, name_of(token)));
}

#[test]
fn a_token_admits_a_host_once_and_the_same_line_then_changes_nothing() {
    let master = Master::own();
    let (server, host) = (master.host(), master.new_host());
    server.write(
        "/srv/engines/mine.py",
        "import time\ndef start(path):\n  open(path, 'w').close()\n  time.sleep(9999)\n",
    );
    server.sh(r"printf 'engines:\n- mine: {path: /tmp/mine-runs}\nengines_dirs: [/srv/engines]\n' >>/etc/salt/master");
    let master_files = server.files("/etc/salt/master /etc/salt/master.d");
    server.bootstrap("token create --dry-run").succeeds().says("restart salt-master").never_says("mb1.");
    assert!(!server.has(STORE));

    let lasting = create_token(&master, "");
    server.wait_until("test -e /tmp/mine-runs");
    assert_eq!(server.bootstrap("status --json").json()["restart_needed"], false);
    host.write("/etc/salt/minion", "grains: {role: web}\nautosign_grains: [uuid]\n");
    host.install("--no-enable stable");
    let token = create_token(&master, "-A salt --expires 45s --id 'host-*'");
    assert_eq!(server.starts_of("salt-master"), 2, "only the first token restarts the master");

    // With no -i, the proof has to be for the id that Salt guesses.
    let line = format!("-R mirror/slim --join {token} stable");
    let secret_part = token.rsplit('.').next().unwrap();
    host.bootstrap(&format!("-D {line}")).succeeds().says("has joined salt").never_says(secret_part);
    master.wait_for_ping(&host.name);
    assert_eq!((master.keys().all(), joined_with(&master, &token)), (vec![host.name.clone()], vec![host.name.clone()]));
    assert_eq!(host.starts_of("salt-minion"), 1);
    assert_eq!(master.salt(&host.name, "grains.get role"), "web");
    assert!(host.read(PROOF).contains("- uuid"), "the main file's list is hidden");

    let stored: serde_json::Value =
        serde_json::from_str(&server.read(&format!("{STORE}/tokens/{}.json", name_of(&token)))).unwrap();
    let secret = stored["secret"].as_str().unwrap();
    let search = format!("grep -rlaF -D skip -e {secret} -e '{secret_part}'");
    host.run(&format!("{search} /etc /var/log /var/lib/minion-bootstrap /var/cache/salt /run/log /tmp")).exits(1);
    server.run(&format!("{search} /etc /var/log /var/lib/minion-bootstrap /var/cache/salt")).exits(1);
    server.bootstrap("token list").succeeds().says(&host.name).never_says(secret);
    server.run_as("nobody", &format!("ls {STORE}")).says("Permission denied");
    server.run_as("salt", &format!("touch {STORE}/tokens/made-up.json")).says("Permission denied");

    host.changes_nothing(&line);
    eventually("the token has expired", || listed(&master, &token)["state"] == "expired");
    host.changes_nothing(&line);

    // This proof is never needed, since the key is accepted already. It must not undo the removal either.
    host.install(&format!("--join {lasting}"));
    server.wait_until(&format!("ls {STORE}/joins/{}/*.unneeded", name_of(&lasting)));
    master.sh(&format!("salt-key --yes --delete {}", host.name));
    is_turned_away(&master, &host, &host.name, &lasting, "it has joined before");
    assert_eq!((master.keys().accepted, joined_with(&master, &lasting)), (vec![], vec![]));

    server.bootstrap("uninstall").exits(1).says("Salt is still installed");
    assert!(!server.has(STORE) && server.is_running("salt-master"));
    assert_eq!(server.files("/etc/salt/master /etc/salt/master.d"), master_files);
}

#[test]
fn a_bad_token_or_a_borrowed_proof_admits_no_one() {
    let master = Master::own();
    let host = master.new_host();
    let [expired, for_web, revoked, expired_there, for_web_there, good] =
        ["--expires 1s", "--id 'web*'", "", "", "", "--uses 3"].map(|options| create_token(&master, options));
    master.host().bootstrap(&format!("token revoke {}", name_of(&revoked))).succeeds();
    set_on_master(&master, &expired_there, "expires", "1000000000");
    set_on_master(&master, &for_web_there, "id", r#""web*""#);
    eventually("the token has expired", || listed(&master, &expired)["state"] == "expired");

    let mistyped = format!("{}{}{}", &good[..20], if &good[20..21] == "A" { "B" } else { "A" }, &good[21..]);
    for (token, cause) in [(&expired, "expired at"), (&for_web, "is for web*"), (&mistyped, "mistyped")] {
        host.bootstrap(&format!("-R mirror/slim -i db1 --join {token}")).exits(2).says(cause);
    }
    assert!(!host.has("/etc/salt") && !host.has("/var/lib/minion-bootstrap"));
    // Only the installed Salt can say what the id is.
    host.bootstrap(&format!("-R mirror/slim --join {for_web} stable")).exits(3).says("is for web*");

    let because = |token: &str, reason: &str| format!("token {} {reason}", name_of(token));
    is_turned_away(&master, &host, "db1", &revoked, &because(&revoked, "is revoked")).says("revoked, spent or expired");
    is_turned_away(&master, &host, "db1", &expired_there, &because(&expired_there, "has expired"));
    is_turned_away(&master, &host, "db1", &for_web_there, &because(&for_web_there, "is for web*"));
    assert!(master.keys().accepted.is_empty());

    // An image that was made without `seal` has the proof of the host that it came from.
    host.install(&format!("--join {good}"));
    let restart_after = |change: &str| {
        host.sh(&format!("systemctl kill --signal KILL salt-minion; {change}; systemctl restart salt-minion"))
    };
    let borrowed = format!("its proof of token {} is not for this id and key", name_of(&good));
    restart_after("echo db2 >/etc/salt/minion_id");
    wait_for_refusal(&master, "db2", &borrowed);
    master.sh("rm /etc/salt/pki/master/minions/db1");
    restart_after("echo db1 >/etc/salt/minion_id; rm /etc/salt/pki/minion/minion.p*");
    wait_for_refusal(&master, "db1", &borrowed);
    assert_eq!((master.keys().accepted, joined_with(&master, &good)), (vec![], vec!["db1".into()]));

    // This address leads to a master that accepts the key, but did not make the token.
    let other = Master::shared();
    host.sh("systemctl kill --signal KILL salt-minion; rm -f /etc/salt/pki/minion/minion_master.pub");
    let run = host.begin_install(&format!("-i {} -A {} --join {good}", host.name, other.address()));
    other.accept(&host.name);
    run.wait().exits(3).says("does not trust");
}

#[test]
fn a_master_before_3008_is_refused_with_the_other_way() {
    let host = Host::debian();
    host.bootstrap("token create").exits(2).says("no Salt master");
    host.install("-M -N -X stable 3007.1");

    host.bootstrap("token create").exits(2).says("3008 or later, not 3007.1").says("with -k");

    assert!(!host.has(STORE));
}
