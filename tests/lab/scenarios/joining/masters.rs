//! Tokens on masters and minions whose settings are not the usual ones.

use super::{STORE, create_token, is_turned_away, joined_with, listed, name_of};
use crate::harness::{Master, eventually};

const PKI: &str = "/etc/salt/pki/master";
const THEIRS: &str = "/etc/salt/master.d/theirs.conf";

#[test]
fn a_token_is_made_only_if_it_will_work_and_the_list_says_what_blocks_one() {
    let master = Master::own();
    let server = master.host();
    for (settings, options, cause) in [
        ("auto_accept: true", "--uses 2", "admits every minion"),
        ("open_mode: true", "--id 'web*'", "admits every minion"),
        ("", "-A 127.0.0.1 -A mirror", "mirror is not an address of this host"),
    ] {
        server.write(THEIRS, settings);
        server.bootstrap(&format!("token create {options}")).exits(2).says(cause);
    }
    assert!(!server.has(STORE));

    server.write("/etc/salt/autosign.conf", "# the build farm\nbuilder-*\n");
    server.write(THEIRS, "autosign_file: /etc/salt/autosign.conf\npublisher_acl: {nobody: [test.ping]}\n");
    let made = server.bootstrap("token create -A 127.0.0.1 -A localhost").succeeds().says("without a token: builder-*");
    let token = made.stdout.trim();
    server.run_as("nobody", "cat /etc/salt/master.d/99-join-tokens.conf").succeeds();
    assert_eq!(
        [&listed(&master, token)["state"], &listed(&master, token)["uses"]],
        [&"valid".into(), &serde_json::json!(1)]
    );
    for unseen in ["token create --json >/dev/full", "token create >/dev/full"] {
        server.run(&format!("minion-bootstrap {unseen}")).exits(1).says("withdrawn");
    }
    assert_eq!(server.sh(&format!("ls {STORE}/tokens")), format!("{}.json", name_of(token)));

    let engine = format!("{STORE}/engines/minion_bootstrap_tokens.py");
    server.sh(&format!("echo '# edited' >>{engine}"));
    server.bootstrap("status").says(&engine);
    server.bootstrap("-C -M -N").succeeds().says("restart salt-master");
    assert!(!server.read(&engine).contains("# edited"));

    server.sh("systemctl kill --signal KILL salt-master; systemctl stop salt-master");
    assert_eq!(listed(&master, token)["cause"], "the master is not running");
    server.make_key_pair("/root/new");
    server.sh(&format!("cp /root/new.pub $(readlink {PKI}/master.pub)"));
    server.bootstrap("token prune").succeeds();
    server.bootstrap("token list").succeeds().says("blocked").says("the master's key has changed");
}

#[test]
fn a_minion_joins_over_tcp_with_another_hash_and_keeps_its_own_settings() {
    let master = Master::own();
    let (server, host) = (master.host(), master.new_host());
    server.write(THEIRS, "transport: tcp\n");
    // Salt goes on serving the pair that it keeps under its id.
    server.make_key_pair("/root/new");
    server.sh(&format!("rm {PKI}/master.p?? && install -o salt /root/new.pem {PKI}/master.pem"));
    server.sh(&format!("install -o salt /root/new.pub {PKI}/master.pub"));
    let token = create_token(&master, "-A salt");
    host.write("/root/token", &token);
    let line = "-R mirror/slim -i web1 --set hash_type=sha512 --join @/root/token";

    // The first sign-ins find no room for the key, which must not cost the one use.
    server.sh(&format!("chmod u-w {PKI}/minions"));
    host.bootstrap(&format!("{line} --wait=1 stable")).exits(3);
    server.wait_until("grep -q 'could not handle a sign-in' /var/log/salt/master");
    assert_eq!(listed(&master, &token)["state"], "valid");
    server.sh(&format!("chmod u+w {PKI}/minions"));
    host.bootstrap(line).succeeds();
    master.wait_for_ping("web1");
    assert_eq!(joined_with(&master, &token), ["web1"]);

    host.sh("rm /root/token");
    host.changes_nothing(line);
    host.bootstrap("--join @/root/other").exits(2).says("no such file");
    host.bootstrap("-i web2 --join @/root/token").exits(2).says("no such file");
    host.sh("printf 'acceptance_wait_time: 77\\nrejected_retry: false\\n' >>/etc/salt/minion");
    let in_force = host
        .sh("salt-call --local --out=txt config.items | grep -oE \"'(acceptance_wait_time|rejected_retry)': \\w+\"");
    assert!(in_force.contains(": 77") && in_force.contains(": False"), "{in_force}");

    // A host that is in already needs no valid token, and disarms one that could replace it.
    let (expired, replacing) =
        (create_token(&master, "-A salt --expires 1s"), create_token(&master, "-A salt --id web1 --replace"));
    eventually("the token has expired", || listed(&master, &expired)["state"] == "expired");
    host.sh("rm /etc/salt/minion.d/*");
    host.install(&format!("--join {expired}"));
    let from_job = master.salt("web1", &format!("cmd.run_all 'minion-bootstrap -C --join {replacing} --or-revert'"));
    assert_eq!(from_job["retcode"], 0, "{from_job}");
    assert!(from_job["stdout"].as_str().unwrap().contains("minion-bootstrap status"), "{from_job}");
    eventually("the token is spent", || listed(&master, &replacing)["state"] == "spent");
    server.bootstrap("token prune").succeeds();
    assert_eq!(server.sh(&format!("find {STORE}/tokens {STORE}/joins -mindepth 1")), "");
}

#[test]
fn the_engine_admits_no_id_that_is_a_pattern_and_none_for_a_key_that_the_master_has_lost() {
    let master = Master::own();
    let (server, host) = (master.host(), master.new_host());
    let token = create_token(&master, "");
    let stored = format!("{STORE}/tokens/{}.json", name_of(&token));

    // Our own `--join` refuses such an id, so the proof is made as an earlier release would have.
    server.make_key_pair("/root/other");
    server.write("/root/sign_in_as.py", include_str!("sign_in_as.py"));
    server
        .run(&format!("/opt/saltstack/salt/bin/python3 /root/sign_in_as.py {STORE} {stored} /root/other.pub 'web*'"))
        .says("for a pattern or a list");

    server.sh(&format!(r#"sed -i 's/"master_finger": "/&00/' {stored}"#));
    host.install("--no-enable stable");
    is_turned_away(&master, &host, "web1", &token, &format!("token {} names a key", name_of(&token)));
    assert_eq!((master.keys().accepted, joined_with(&master, &token)), (vec![], vec![]));
}

#[test]
fn a_minion_whose_service_has_another_user_replaces_a_key_at_its_first_start() {
    let master = Master::own();
    let host = master.new_host();
    master.host().make_key_pair("/root/other");
    master.sh(&format!("install -o salt /root/other.pub {PKI}/minions/web1"));
    let token = create_token(&master, "--id web1 --replace");
    host.write("/etc/systemd/system/salt-minion.service.d/user.conf", "[Service]\nUser=salt\n");
    host.install("--no-enable --set pidfile=/run/salt/minion.pid stable");
    host.sh("mkdir -p /var/cache/salt /run/salt && chown -R salt: /var/cache/salt /var/log/salt /run/salt");

    host.install(&format!("-i web1 --join {token} stable"));

    assert_eq!((joined_with(&master, &token), host.starts_of("salt-minion")), (vec!["web1".into()], 1));
    assert_eq!(host.sh("cd /etc/salt/pki/minion && stat -c %U minion.pub && ls -A | grep -c ."), "salt\n3");
}

#[test]
fn a_token_brings_the_algorithms_and_the_type_of_key_that_its_master_insists_on() {
    let master = Master::own();
    let (server, host) = (master.host(), master.new_host());
    server.write(
        THEIRS,
        "key_type: ed25519\nsigning_algorithm: Ed25519-NONE\nencryption_algorithm: X25519-HKDF-SHA256\n",
    );
    server.sh(&format!("echo 'publish_signing_algorithm: Ed25519-NONE' >>{THEIRS}"));
    server.sh(&format!("rm {PKI}/*.p?? && systemctl restart salt-master"));
    let token = create_token(&master, "-A salt");

    host.install(&format!("-i web1 --join {token}"));

    master.wait_for_ping("web1");
    assert!(host.holds("openssl pkey -in /etc/salt/pki/minion/minion.pem -noout -text | grep -q ED25519"));
}
