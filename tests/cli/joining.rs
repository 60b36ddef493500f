//! `--join`, `token`, `--apply`, `--states` and `--pillar`, as far as they go without Salt.

use serde_json::json;

use crate::harness::Sandbox;

/// For `web*` on salt.example.com and a second address.
const TOKEN: &str = include_str!("../samples/token-1.txt").trim_ascii();

#[test]
fn a_token_gives_the_masters_and_the_proof_comes_between_the_install_and_the_start() {
    let sandbox = Sandbox::new();
    sandbox.write("token", format!("\u{feff}{TOKEN}\r\n"));
    let secret = TOKEN.rsplit('.').next().unwrap();
    for given in [TOKEN, "@token", "@- <token"] {
        let plan = sandbox
            .dry_run(&format!("-D --json -i web1 --apply=a,b --join {given}"))
            .exits(0)
            .never_says(secret)
            .json();
        assert_eq!(plan["request"]["masters"], json!(["salt.example.com", "[2001:db8::1]:4507"]));
        let steps = plan["steps"].as_array().unwrap();
        let at = |words: &str| steps.iter().position(|step| step["summary"].as_str().unwrap().contains(words)).unwrap();
        let order = [
            "99-master-finger",
            "install salt-",
            "minion's key",
            "proof of token 0a1b2c3d",
            "start salt-minion",
            "apply a and b",
        ];
        assert!(order.map(at).is_sorted(), "{plan:#}");
    }
    let elsewhere = sandbox.dry_run(&format!("--json -A 192.0.2.1 --join {TOKEN}")).exits(0).json();
    assert_eq!(elsewhere["request"]["masters"], json!(["192.0.2.1"]));
}

#[test]
fn a_misplaced_token_is_not_repeated() {
    let (sandbox, secret) = (Sandbox::new(), TOKEN.rsplit('.').next().unwrap());
    for line in [TOKEN.into(), format!("--join @{TOKEN}"), format!("status {TOKEN}"), format!("--json --wait={TOKEN}")]
    {
        sandbox.dry_run(&line).exits(2).says("mb1.0a1b2c3d.***").never_says(secret);
    }
}

#[test]
fn options_that_cannot_work_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("states/top.sls", "");
    sandbox.shell("mkdir empty out circle && ln -s ../states/top.sls out/ && ln -s . circle/again").exits(0);
    for (line, cause) in [
        ("--join hello", "not a token"),
        ("--join ''", "not a token"),
        (&format!("--join {}", &TOKEN[..60]), "cut short"),
        (&format!("--join {TOKEN} -i db1"), "is for web*, and this minion's id is db1"),
        (&format!("--join {TOKEN} -X"), "needs a running minion"),
        (&format!("--join {TOKEN} -C"), "-C installs nothing"),
        (&format!("--join {TOKEN} --master-finger {}", "cd".repeat(32)), "not the fingerprint in the token"),
        (&format!("--join {TOKEN} --states states"), "masterless"),
        ("--apply -M -N", "-N forbids"),
        ("--apply -C", "-C installs nothing"),
        ("--apply=a,,b", "not the name of a state file"),
        ("--apply=test=True", "not the name of a state file"),
        ("--states missing", "could not read"),
        ("--states states/top.sls", "not a folder"),
        ("--pillar empty", "holds no file"),
        ("--states out", "link out of"),
        ("--states circle", "could not read"),
        ("token create --expires 5", "not a time"),
        ("token create --expires=-1h", "not a time"),
        ("token create --uses 0", "--uses"),
        ("token create --id 'web[1'", "not a pattern"),
        ("token create --replace", "--id"),
        ("token create --replace --id 'web*'", "exactly one id"),
        ("token create --replace --id web1 --uses 2", "exactly one id"),
        ("token create", "no Salt master"),
        ("token revoke ../../receipt", "no token of that name"),
    ] {
        sandbox.dry_run(line).refuses(cause);
    }
}

#[test]
fn the_copy_of_the_states_follows_the_folder() {
    let (sandbox, copy) = (Sandbox::new(), "salt/etc/salt/masterless");
    ["web", "db/init.sls", "old.sls", "run.sh"].iter().for_each(|name| sandbox.write(&format!("states/{name}"), name));
    sandbox.shell("chmod +x states/run.sh && ln -s db states/linked").exits(0);
    sandbox.configure("--states states").exits(0);
    assert_eq!(sandbox.read(&format!("{copy}/states/linked/init.sls")), "db/init.sls");
    assert_eq!([copy, &format!("{copy}/states/run.sh")].map(|name| sandbox.mode(name)), [0o750, 0o755]);
    assert_eq!(sandbox.configure("--json --states states").exits(0).json()["changed"], false);

    // A file becomes a folder, and a folder a file.
    sandbox.shell("cd states && rm -r web db old.sls linked").exits(0);
    ["web/init.sls", "db"].iter().for_each(|name| sandbox.write(&format!("states/{name}"), name));
    sandbox.configure("--states states").exits(0);
    sandbox.shell(&format!("diff -r states {copy}/states")).exits(0);
}

#[test]
fn stored_tokens_of_format_1_are_listed_and_revoked_and_a_later_format_is_named() {
    let (sandbox, store) = (Sandbox::new(), "salt/var/lib/minion-bootstrap-tokens");
    let stored = format!("{store}/tokens/0a1b2c3d.json");
    sandbox.configure("-i master").exits(0);
    sandbox.write(&stored, include_str!("../samples/stored-token-1.json"));
    sandbox.write(&format!("{store}/joins/0a1b2c3d/any.json"), include_str!("../samples/join-1.json"));
    let token = |words: &str| sandbox.shell(&format!("mb token {words} --prefix salt"));

    token("list").exits(0).says("1 of 2").says("web1 joined at 2027-01-14T09:00:00Z").never_says("00010203");
    token(&format!("revoke {TOKEN}")).exits(0).says("Token 0a1b2c3d is revoked");
    sandbox.shell("grep -r 00010203 salt").exits(1);
    let list = token("list --json").exits(0).json();
    assert_eq!([&list["tokens"][0]["state"], &list["tokens"][0]["joined"][0]["id"]], ["revoked", "web1"]);
    assert_eq!(token("revoke 0a1b2c3d --json").exits(0).json()["changed"], false);

    sandbox.write(&stored, r#"{"format": 2}"#);
    token("list").exits(1).says("from a later minion-bootstrap");
}
