//! `--join`, `token`, `--apply`, `--states` and `--pillar`, as far as they go without Salt.

use serde_json::{Value, json};

use crate::harness::{PUBLIC_KEY, Sandbox};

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
            "show the proof",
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
    sandbox.shell("mkdir empty circle && ln -s . circle/again").exits(0);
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
        ("--states circle", "the tree has no end"),
        ("--states states --states circle", "--formula"),
        ("--pillar states --pillar circle", "takes one folder"),
        ("--formula states", "adds to --states"),
        ("-M --states states", "/srv/salt"),
        (&format!("--join {TOKEN} -i 'web*'"), "for a pattern or a list"),
        (&format!("--join {TOKEN} -i web1,web2"), "for a pattern or a list"),
        (&format!("--join {TOKEN} -i web1 --set hash_type=md5"), "use sha256"),
        ("--join @missing", "no such file"),
        ("token create --id a,b", "holds a comma"),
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
fn stored_tokens_of_format_1_are_listed_revoked_and_pruned_and_a_later_format_is_named() {
    let (sandbox, store) = (Sandbox::new(), "salt/var/lib/minion-bootstrap-tokens");
    let stored = format!("{store}/tokens/0a1b2c3d.json");
    sandbox.configure("-i master").exits(0);
    sandbox.write(&stored, include_str!("../samples/stored-token-1.json"));
    sandbox.write(&format!("{store}/joins/0a1b2c3d/any.json"), include_str!("../samples/join-1.json"));
    let token = |words: &str| sandbox.shell(&format!("mb token {words} --prefix salt"));

    token("list").exits(0).says("1 of 2").says("web1 joined at 2027-01-14T09:00:00Z").never_says("00010203");
    token("list").exits(0).says("blocked").says("the master is not running");
    assert_eq!(token("prune --json").exits(0).json()["pruned"], json!([]));
    token(&format!("revoke {TOKEN}")).exits(0).says("Token 0a1b2c3d is revoked");
    sandbox.shell("grep -r 00010203 salt").exits(1);
    let list = token("list --json").exits(0).json();
    assert_eq!([&list["tokens"][0]["state"], &list["tokens"][0]["joined"][0]["id"]], ["revoked", "web1"]);
    assert_eq!(token("revoke 0a1b2c3d --json").exits(0).json()["changed"], false);

    token("prune --dry-run").exits(0).says("forget token 0a1b2c3d");
    assert_eq!(token("prune --json").exits(0).json()["pruned"], json!(["0a1b2c3d"]));
    assert!(!sandbox.has(&stored) && !sandbox.has(&format!("{store}/joins/0a1b2c3d")));

    sandbox.write(&stored, r#"{"format": 2}"#);
    token("list").exits(1).says("from a later minion-bootstrap");
}

const COPY: &str = "salt/etc/salt/masterless";

/// `file_roots` or `pillar_roots` in our drop-in, with our copies by their names alone.
fn roots(sandbox: &Sandbox, key: &str) -> Value {
    let text = sandbox.read("salt/etc/salt/minion.d/99-masterless.conf");
    let text = text.replace(&format!("{}/", sandbox.path(COPY).display()), "");
    serde_yaml::from_str::<Value>(&text).unwrap()[key].take()
}

#[test]
fn the_copy_of_the_states_has_their_modes_links_and_empty_folders() {
    let sandbox = Sandbox::new();
    let files = ["states/web", "states/db/init.sls", "states/key", "states/run.sh", "formulas/ntp/init.sls"];
    files.iter().for_each(|name| sandbox.write(name, name));
    let links = "ln -s db linked && ln -s ../formulas/ntp && ln -s nowhere dangling && ln -s $PWD/web absolute";
    sandbox.shell(&format!("cd states && chmod 4755 run.sh && chmod 600 key && mkdir empty && {links}")).exits(0);
    let listing = || {
        let find = r"find . -mindepth 1 \( -type f -printf '%P %m\n' -o -printf '%P %y%l\n' \) | LC_ALL=C sort";
        sandbox.shell(&format!("cd {COPY}/states && {find}")).exits(0).stdout.trim().replace('\n', ", ")
    };

    sandbox.configure("--states states").exits(0);
    let expected = "absolute 644, dangling lnowhere, db d, db/init.sls 644, empty d, key 600, linked ldb, ntp d, \
        ntp/init.sls 644, run.sh 755, web 644";
    assert_eq!((listing(), sandbox.mode(COPY)), (expected.into(), 0o750));
    assert_eq!(sandbox.configure("--json --states states").exits(0).json()["changed"], false);

    // Each kind of entry becomes another, and what a link led to takes its place.
    let changes = "rm -r web empty ntp absolute linked dangling && mv db linked && mkdir web && ln -s linked db";
    sandbox.shell(&format!("cd states && {changes} && touch empty web/init.sls && chmod 640 key")).exits(0);
    sandbox.configure("--states states").exits(0);
    let expected = "db llinked, empty 644, key 640, linked d, linked/init.sls 644, run.sh 755, web d, web/init.sls 644";
    assert_eq!(listing(), expected);
}

#[test]
fn a_read_only_tree_is_copied_and_what_leaves_it_is_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.write("states/top.sls", "");
    (0..60).for_each(|number| sandbox.write(&format!("states/gone{}/gone{number}.sls", number % 3), ""));
    sandbox.write("states/gone.sls", "");
    sandbox.shell("chmod -R a-w states").exits(0);
    sandbox.configure("--states states").exits(0);
    sandbox.shell(&format!("diff -r states {COPY}/states && chmod -R u+w states && rm -r states/gone*")).exits(0);
    sandbox.write(&format!("{COPY}/states/gone1/stray"), "by hand");

    sandbox.configure("--states states").exits(0);

    sandbox.shell(&format!("diff -r states {COPY}/states")).exits(0);
    let receipt = sandbox.read("salt/var/lib/minion-bootstrap/receipt.json");
    assert!(receipt.contains("top.sls") && !receipt.contains("gone"), "{receipt}");
    sandbox.shell("grep -r 'by hand' salt/var/lib/minion-bootstrap/kept").exits(0);
}

#[test]
fn formulas_follow_the_states_and_the_hosts_own_roots_follow_them() {
    let sandbox = Sandbox::new();
    ["states/top.sls", "ntp/ntp.sls", "ssh/ssh.sls", "pillar/top.sls"].iter().for_each(|name| sandbox.write(name, ""));
    sandbox.write("given/minion", "file_roots:\n  base: [/srv/base]\n  dev: [/srv/dev]\n");

    sandbox.configure("-c given --states states --formula ntp --formula ssh").exits(0);
    let all = json!({"base": ["states", "formula-1", "formula-2", "/srv/base"], "dev": ["/srv/dev"]});
    assert_eq!((roots(&sandbox, "file_roots"), roots(&sandbox, "pillar_roots")), (all.clone(), Value::Null));

    sandbox.configure("--pillar pillar").exits(0);
    assert_eq!((roots(&sandbox, "file_roots"), roots(&sandbox, "pillar_roots")), (all, json!({"base": ["pillar"]})));

    sandbox.write("settings.yaml", "states: states\nformula: [ssh]\n");
    sandbox.configure("--settings settings.yaml").exits(0);
    assert_eq!(roots(&sandbox, "file_roots")["base"], json!(["states", "formula-1", "/srv/base"]));
    assert_eq!(sandbox.shell(&format!("cd {COPY} && echo formula-*/*")).stdout, "formula-1/ssh.sls\n");

    let theirs = format!("file_roots: {{base: [{}]}}\n", sandbox.path("pillar").display());
    sandbox.write("salt/etc/salt/minion.d/10-roots.conf", theirs);
    sandbox.configure("--states states").refuses("pillar/top.sls, and not the given one");
}

#[test]
fn a_joined_minion_is_made_masterless_only_in_so_many_words() {
    let sandbox = Sandbox::new();
    sandbox.write("states/top.sls", "");
    sandbox.configure("-A salt -i web1").exits(0);
    sandbox.write("salt/etc/salt/pki/minion/minion_master.pub", PUBLIC_KEY);

    sandbox.configure("--states states").refuses("--set file_client=local");
    sandbox.configure("--pillar states").refuses("cut this minion off");
    sandbox.configure("--states states --set file_client=local").exits(0);
    sandbox.configure("--states states").exits(0);
}
