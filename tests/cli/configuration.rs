//! Who owns which file, seen in the files that `-C` really writes.

use serde_json::json;

use crate::harness::{PRIVATE_KEY, PUBLIC_KEY, Sandbox};

#[test]
fn each_option_writes_its_own_file_with_its_mode_under_any_umask() {
    for umask in ["000", "077"] {
        let sandbox = Sandbox::new();
        sandbox.write("given/minion.pem", PRIVATE_KEY);
        let options =
            format!(r#"-i 東京 -A a -A ::1 --grains '{{"on":"no"}}' --master-finger {} -c given"#, "AB".repeat(32));
        sandbox
            .shell(&format!("umask {umask}; mb -C --prefix salt {options}"))
            .exits(0)
            .says("Salt is not installed")
            .says("Salt configured!");
        for (name, contents, mode) in [
            ("minion_id", "東京\n", 0o640),
            ("minion.d/99-master-address.conf", "master:\n  - a\n  - \"::1\"\n", 0o640),
            ("minion.d/99-grains.conf", "grains:\n  \"on\": \"no\"\n", 0o640),
            ("minion.d/99-master-finger.conf", &format!("master_finger: \"{}\"\n", ["ab"; 32].join(":")), 0o640),
            ("pki/minion/minion.pem", PRIVATE_KEY, 0o400),
        ] {
            let name = format!("salt/etc/salt/{name}");
            assert_eq!((sandbox.read(&name).as_str(), sandbox.mode(&name)), (contents, mode), "{name}");
        }
        assert_eq!(sandbox.mode("salt/etc/salt/pki/minion"), 0o700);
        assert_eq!(sandbox.mode("salt/var/log/minion-bootstrap.log"), 0o600);
        assert_eq!(sandbox.mode("salt/var/lib/minion-bootstrap"), 0o700);
    }
}

#[test]
fn the_same_command_again_touches_no_file_though_its_inputs_were_moved() {
    let sandbox = Sandbox::new();
    sandbox.write("given/minion", "master: salt\n");
    sandbox.write("keys/web1", PUBLIC_KEY);
    let command = "--json -M -i web1 -c given -k keys";
    assert_eq!(sandbox.configure(command).exits(0).json()["changed"], true);
    assert!(!sandbox.has("given/minion") && !sandbox.has("keys/web1"));
    let before = sandbox.files("salt");
    assert_eq!(sandbox.configure(command).exits(0).never_says("holds no").json()["changed"], false);
    assert_eq!(sandbox.files("salt"), before);
}

#[test]
fn leaving_an_option_out_leaves_its_file_and_what_is_replaced_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.configure(r#"-i web1 -j '{"a":1}'"#).exits(0);
    sandbox.write("salt/etc/salt/minion", "edited: by hand\n");
    sandbox.configure(r#"-j '{"a":2}'"#).exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/minion_id"), "web1\n");
    assert_eq!(
        sandbox.shell("cat salt/var/lib/minion-bootstrap/kept/*/$PWD/salt/etc/salt/minion").stdout,
        "edited: by hand\n"
    );
}

#[test]
fn a_skipped_file_is_named_and_stays_and_an_empty_folder_cancels_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("given/minion", "master: salt\n");
    sandbox.configure("-c given -j {}").exits(0).says("given/minion: -j takes its place");
    assert!(sandbox.has("given/minion"));
    sandbox.shell("mkdir empty").exits(0);
    sandbox.configure("-c empty -i web1").exits(0).says("holds no configuration");
    assert_eq!(sandbox.read("salt/etc/salt/minion_id"), "web1\n");
}

#[test]
fn the_configuration_folder_can_be_given_to_c_without_losing_it() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion", "master: salt\n");
    sandbox.configure("-c salt/etc/salt").exits(0);
    assert!(sandbox.has("salt/etc/salt/minion"));
}

#[test]
fn disagreements_and_traps_in_the_configuration_are_told() {
    let sandbox = Sandbox::new();
    for (line, warning) in [
        (r#"-i a -j '{"id":"b"}'"#, "the id is b, not a"),
        (r#"-A a -j '{"master":"b"}'"#, "the master is a, not b"),
        ("-M -S", "masterofmasters"),
        ("-M -J {}", "will run as root"),
        (r#"-j '{"file_client":"local"}'"#, "master_type: disable"),
        ("-W", "salt-api is installed, not started"),
        ("-C stable 3008", "the version is ignored"),
    ] {
        sandbox.dry_run(line).exits(0).says(warning);
    }
    let sound =
        r#"-M -S -J '{"user":"salt","syndic_master":"a"}' -j '{"file_client":"local","master_type":"disable"}'"#;
    sandbox.dry_run(sound).exits(0).never_says("warning");
}

#[test]
fn a_purge_returns_the_folder_to_how_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion", "mine: true\n");
    sandbox.configure("-i web1 -j {}").exits(0);
    sandbox.shell("mb uninstall --purge --prefix salt --dry-run").exits(0).says("put back");
    assert_eq!(sandbox.read("salt/etc/salt/minion"), "{}\n");
    for _ in 0..2 {
        sandbox.shell("mb uninstall --purge --prefix salt").exits(0);
        assert_eq!(sandbox.shell("find salt -type f -exec cat {} +").stdout, "mine: true\n");
    }
}

#[test]
fn a_file_behind_a_linked_folder_is_kept_when_replaced_and_put_back_by_a_purge() {
    for (linked, key) in
        [("salt/etc/salt", "disk/pki/minion/minion.pem"), ("salt/etc/salt/pki", "disk/minion/minion.pem")]
    {
        let sandbox = Sandbox::new();
        sandbox.write(key, "the old key\n");
        sandbox.write("given/minion.pem", PRIVATE_KEY);
        sandbox.shell(&format!("mkdir -p $(dirname {linked}) && ln -s $PWD/disk {linked}")).exits(0);

        sandbox.configure("-i web1 -c given").exits(0);

        assert_eq!(sandbox.read(key), PRIVATE_KEY);
        sandbox.shell("find salt/var/lib -type f -exec cat {} +").says("the old key");
        sandbox.shell("mb uninstall --purge --prefix salt").exits(0);
        assert_eq!(sandbox.shell("find disk salt -type f -exec cat {} +").stdout, "the old key\n");
        assert!(sandbox.path(linked).is_symlink());
    }
}

#[test]
fn what_salt_would_not_load_is_refused_with_its_file_and_line_and_nothing_changes() {
    for (name, contents, cause) in [
        ("given/grains", "os: x\nrelease: !!python/tuple [12, 4]\n", "given/grains, line 2: a value begins with `!`"),
        ("given/minion", "master: {{ ip }}\n", "given/minion, line 1: a key is a map"),
        ("given/minion", "id: a\npass: !hunter2\n", "given/minion, line 2"),
        ("given/minion", "id: a\nhash_type: 5\n", "given/minion, line 2: `hash_type` must be text"),
        ("given/master.d/m.conf", "a: 1\na: 2\n", "given/master.d/m.conf, line 2"),
        ("salt/etc/salt/minion.d/old.conf", "\na: [\n", "minion.d/old.conf, line 3"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("given/unrelated", "");
        sandbox.write(name, contents);
        let before = sandbox.files("");
        sandbox.configure("-M -i web1 -c given").refuses(cause).never_says("hunter2");
        assert_eq!(sandbox.files(""), before);
    }
    Sandbox::new().dry_run(r#"-M -J '{"worker_threads":"5"}'"#).refuses("-J: `worker_threads` must be a number");
}

#[test]
fn repeated_merge_keys_are_read_and_a_file_that_salt_skips_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("given/minion", "a: &a {id: 010}\nb: &b {master: [m]}\n<<: *a\n<<: *b\n");
    sandbox.write("salt/etc/salt/grains", "born: 2026-02-30\n");
    let run = sandbox.configure("--json -c given").exits(0).says("Salt will skip").says("grains, line 1").json();
    assert_eq!(
        (&run["settings"]["minion"]["id"], &run["settings"]["minion"]["masters"]),
        (&json!("10"), &json!(["m"]))
    );
}

#[test]
fn an_option_that_cannot_take_effect_is_named() {
    let finger = format!("--master-finger {}", "ab".repeat(32));
    for (option, main, warning) in [
        ("-A a", r#"{"default_include":"other/*"}"#, "-A has no effect: with `default_include` in /etc/salt/minion"),
        (&finger, r#"{"default_include":"other/*"}"#, "--master-finger has no effect"),
        ("--grains {}", r#"{"default_include":"other/*"}"#, "--grains has no effect"),
        ("-i a", r#"{"minion_id_caching":false}"#, "the id will not be a: with `minion_id_caching`"),
        ("-i a", r#"{"append_domain":"example.test"}"#, "the id is a.example.test, not a: `append_domain`"),
        ("-i a", r#"{"id":"b"}"#, "wins over -i"),
        ("", r#"{"id_function":"a.b"}"#, "we cannot tell the minion's id"),
        ("", r#"{"master":"salt","file_client":"local"}"#, "salt will not be used"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.dry_run(&format!("{option} -j '{main}'")).exits(0).says(warning);
    }
    let sandbox = Sandbox::new();
    sandbox.dry_run(r#"-A a -j '{"file_client":"local","use_master_when_local":true}'"#).exits(0).never_says("warning");
    sandbox.write("salt/etc/salt/minion.d/1.conf", "master: [c]\n");
    sandbox.configure("-A a -A b").exits(0).says("the master is c, a and b, not a and b: Salt joins");
    sandbox.write("salt/etc/salt/late", "master_finger: aa\ngrains: {}\n");
    let run = sandbox.configure(&format!(r#"{finger} --grains {{}} -j '{{"include":"late"}}'"#)).exits(0);
    run.says("--master-finger has no effect: `master_finger` in").says("--grains has no effect: `grains` in");
}

#[test]
fn a_byte_order_mark_in_the_hosts_id_file_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion_id", "\u{feff}web1\r\n");
    assert_eq!(
        sandbox.configure("--json").exits(0).says("part of the id").json()["settings"]["minion"]["id"],
        "\u{feff}web1"
    );
    sandbox.configure("-i web1").exits(0).never_says("part of the id");
}

#[test]
fn the_id_goes_where_root_dir_has_salt_look_for_it() {
    Sandbox::new().dry_run(r#"-i a -j '{"root_dir":"/srv"}'"#).exits(0).says("write /srv/etc/salt/minion_id");
}

#[test]
fn a_quickstart_goes_to_where_its_master_listens() {
    for (master, address) in [
        ("{}", "127.0.0.1"),
        (r#"{"interface":"0.0.0.0"}"#, "127.0.0.1"),
        (r#"{"interface":"127.0.0.2"}"#, "127.0.0.2"),
    ] {
        let run = Sandbox::new().configure(&format!("--json -X -Q -J '{master}'")).exits(0).never_says("wins");
        assert_eq!(run.json()["settings"]["minion"]["masters"], json!([address]));
    }
}

#[test]
fn a_prefix_that_salt_would_leave_is_refused() {
    let sandbox = Sandbox::new();
    for prefix in ["salt[2]", "a*/salt", "salt?"] {
        sandbox.shell(&format!("mb -C --prefix '{prefix}' -i web1")).refuses("for a pattern");
    }
    sandbox.configure(r#"-j '{"default_include":"other/*"}'"#).refuses("outside the prefix");
    assert_eq!(sandbox.shell("ls").stdout, "debian-12\n");
}
