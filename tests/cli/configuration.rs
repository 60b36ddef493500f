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
fn an_option_that_a_file_on_the_host_overrules_is_refused_with_that_file_and_line() {
    let finger = format!("--master-finger {}", "ab".repeat(32));
    for (options, name, contents, cause) in [
        (&*finger, "minion.d/zz.conf", "\nmaster_finger: ''\n", "zz.conf (line 2) overrules --master-finger"),
        (&finger, "minion", "include: late\n", "late (line 1) overrules --master-finger"),
        ("--grains {}", "minion", "include: late\n", "late (line 2) overrules --grains"),
        (r#"--grains '{"a":{"b":1}}'"#, "minion.d/zz.conf", "grains: {a: {b: 2}}\n", "(line 1) overrules --grains"),
        ("-i a", "minion", "id: b\n", "salt/minion (line 1) overrules -i"),
        ("-i a", "minion", "minion_id_caching: false\n", "with `minion_id_caching` in"),
        ("-A a", "minion.d/zz.conf", "master: b\n", "zz.conf (line 1) overrules -A"),
        ("-A a -A b", "minion.d/1.conf", "master: [c]\n", "the master is c, a and b, not a and b"),
        ("-A a", "minion", "file_client: local\n", "a will not be used: `file_client` in"),
        (r#"-j '{"master":"a"}'"#, "minion.d/1.conf", "master: b\n", "1.conf (line 1) overrules -j"),
        ("-c given", "minion.d/1.conf", "id: b\n", "the id is b, not given"),
        ("-c given", "minion.d/1.conf", "master: b\n", "the master is b, not given"),
        ("-c given", "minion.d/1.conf", "master_finger: b\n", "the given fingerprint will not be checked"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("given/minion", "id: given\nmaster: given\nmaster_finger: aa\n");
        sandbox.write("salt/etc/salt/late", "master_finger: aa\ngrains: {c: 1}\n");
        sandbox.write(&format!("salt/etc/salt/{name}"), contents);
        let before = sandbox.files("");
        sandbox.configure(options).refuses(cause);
        assert_eq!(sandbox.files(""), before);
    }
    for option in ["-A a", &finger, "--grains {}", "--set a=1"] {
        let line = format!(r#"{option} -j '{{"default_include":"other/*"}}'"#);
        Sandbox::new().dry_run(&line).refuses("would have no effect: with `default_include` in -j");
    }
}

#[test]
fn what_a_file_on_the_host_only_adds_to_or_repeats_is_not_refused() {
    let (sandbox, finger) = (Sandbox::new(), ["ab"; 32].join(":"));
    sandbox.write("given/minion", "timeout: 1\n");
    let later = format!("timeout: 2\nid: a\nmaster: m\nmaster_finger: '{finger}'\ngrains: {{a: {{c: 2}}}}\n");
    sandbox.write("salt/etc/salt/minion.d/zz.conf", later);
    let line = format!(r#"-c given -i a -A m --master-finger {finger} --grains '{{"a":{{"b":1}}}}'"#);
    assert_eq!(sandbox.configure(&format!("--json {line}")).exits(0).json()["warnings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_command_that_gives_an_id_or_a_master_twice_follows_salts_order_and_can_be_repeated() {
    let sandbox = Sandbox::new();
    sandbox.write("given/minion", "id: file\nmaster: file\n");
    for _ in 0..2 {
        let run = sandbox.configure("--json -c given -i flag -A flag").exits(0).says("wins over -i").json();
        let minion = &run["settings"]["minion"];
        assert_eq!((&minion["id"], &minion["masters"]), (&json!("file"), &json!(["flag"])));
    }
    sandbox.configure("-i flag").refuses("overrules -i");
    for (option, main, warning) in [
        ("-i a", r#"{"append_domain":"example.test"}"#, "the id is a.example.test, not a: `append_domain`"),
        ("", r#"{"id_function":"a.b"}"#, "we cannot tell the minion's id"),
        ("", r#"{"master":"salt","file_client":"local"}"#, "salt will not be used"),
    ] {
        sandbox.dry_run(&format!("{option} -j '{main}'")).exits(0).says(warning);
    }
    sandbox.dry_run(r#"-A a -j '{"file_client":"local","use_master_when_local":true}'"#).exits(0).never_says("warning");
}

#[test]
fn grains_that_someone_adds_to_the_main_file_are_named_until_a_run_puts_them_in_force() {
    let sandbox = Sandbox::new();
    sandbox.configure(r#"--grains '{"role":"web"}'"#).exits(0).never_says("does not count");
    sandbox.write("salt/etc/salt/minion", "# Mine.\ngrains: {site: north}\n");
    sandbox.shell("mb status --prefix salt").says("salt/minion (line 2) does not count");
    sandbox.shell("mb --prefix salt --dry-run -M -N tarball").says("salt/minion (line 2) does not count");
    sandbox.configure("").exits(0).never_says("does not count");
    assert!(sandbox.read("salt/etc/salt/minion.d/00-main-file-grains.conf").ends_with("grains: {site: north}\n"));
}

#[test]
fn packages_are_refused_a_configuration_folder_that_they_would_not_read() {
    let run =
        |line| Sandbox::new().shell(&format!("BS_SALT_ETC_DIR=/srv/conf mb --dry-run --os-release debian-12 {line}"));
    run("-i a").refuses("reads /etc/salt, not BS_SALT_ETC_DIR");
    run("-i a tarball").exits(0);
}

#[test]
fn only_the_files_that_the_script_moves_are_moved() {
    let sandbox = Sandbox::new();
    for name in ["minion", "grains", "minion.d/a.conf", "_grains/a.py"] {
        sandbox.write(&format!("given/{name}"), "# Empty.\n");
    }
    sandbox.write("given/minion_id", "web1\n");
    sandbox.configure("-c given").exits(0);
    let left = "given/_grains/a.py\ngiven/minion.d/a.conf\ngiven/minion_id\n";
    assert_eq!(sandbox.shell("find given -type f | sort").stdout, left);
    assert!(sandbox.has("salt/etc/salt/minion.d/a.conf") && sandbox.has("salt/etc/salt/grains"));
}

#[test]
fn a_folder_that_is_too_large_to_hold_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir -p given/minion.d && for n in $(seq 110); do truncate -s 15M given/minion.d/$n.conf; done");
    sandbox.shell("ulimit -v 600000; mb -C --prefix salt -c given").refuses("limit of 64 MiB");
}

/// A master's `/etc/salt` as Salt 3008 leaves it, at `old`.
fn with_old_master() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old/master", "timeout: 9\n");
    sandbox.write("old/master.d/roots.conf", "state_top: first.sls\n");
    sandbox.write("old/pki/master/alpha.pem", PRIVATE_KEY);
    for name in ["alpha.pub", "minions/web1", "minions/master", "minions_rejected/bad", "minions_pre/master"] {
        sandbox.write(&format!("old/pki/master/{name}"), PUBLIC_KEY);
    }
    sandbox
        .shell("for end in pem pub; do ln -s /etc/salt/pki/master/alpha.$end old/pki/master/master.$end; done")
        .exits(0);
    sandbox
}

#[track_caller]
fn assert_is_restored(sandbox: &Sandbox, given: &str) {
    let before = sandbox.shell("ls -lR old").stdout;
    sandbox.configure(&format!("-M -N -c {given}")).exits(0).never_says("skipping");
    let keys = "./master.pem\n./master.pub\n./minions/master\n./minions/web1\n./minions_rejected/bad\n";
    assert_eq!(sandbox.shell("cd salt/etc/salt/pki/master && find . -type f | sort").stdout, keys, "{given}");
    let key = "salt/etc/salt/pki/master/master.pem";
    assert_eq!((sandbox.read(key).as_str(), sandbox.mode(key)), (PRIVATE_KEY, 0o400));
    assert_eq!(sandbox.configure(&format!("--json -M -N -c {given}")).exits(0).json()["changed"], false);
    assert_eq!(sandbox.shell("ls -lR old").stdout, before);
}

#[test]
fn a_copy_of_an_old_masters_folder_gives_back_its_key_and_its_minions_and_stays_whole() {
    let sandbox = with_old_master();
    assert_is_restored(&sandbox, "old");
    assert_eq!(sandbox.read("salt/etc/salt/master"), "timeout: 9\n");
    assert!(sandbox.has("salt/etc/salt/master.d/roots.conf"));
    assert_is_restored(&with_old_master(), "old/pki/master");
    for packing in ["old", "-C old .", "--transform s,^old,etc/salt, old", "-C old/pki master", "-C old/pki/master ."] {
        let sandbox = with_old_master();
        sandbox.shell(&format!("tar -czf old.tgz {packing}")).exits(0);
        assert_is_restored(&sandbox, "old.tgz");
    }

    let sandbox = with_old_master();
    sandbox.shell("rm old/pki/master/master.p*").exits(0);
    sandbox.configure("-M -N -c old").refuses("comes without master.pem");
}

#[test]
fn a_given_master_key_replaces_the_one_that_salt_keeps_under_its_id() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/master", "id: alpha_master\n");
    sandbox.write("salt/etc/salt/pki/master/alpha.pem", "the old key\n");
    sandbox.write("given/master.pem", PRIVATE_KEY);
    sandbox.write("given/master.pub", PUBLIC_KEY);
    sandbox.configure("-M -N -c given").exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/pki/master/alpha.pem"), PRIVATE_KEY);
}

#[test]
fn a_settings_files_folder_is_copied() {
    let sandbox = Sandbox::new();
    sandbox.write("checkout/host.yaml", "config-dir: files\n");
    sandbox.write("checkout/files/minion", "timeout: 9\n");
    sandbox.configure("--settings checkout/host.yaml").exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/minion"), sandbox.read("checkout/files/minion"));
}

#[test]
fn a_seeded_key_is_no_longer_pending_and_a_rejected_one_is_not_let_in() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/pki/master/minions_pre/web1", PUBLIC_KEY);
    sandbox.write("keys/web1", PUBLIC_KEY);
    sandbox.configure("-M -N -k keys").exits(0).says("seed 1 minion key");
    assert_eq!(sandbox.shell("cd salt/etc/salt/pki/master && find . -type f").stdout, "./minions/web1\n");

    sandbox.write("salt/etc/salt/pki/master/minions_rejected/bad", PUBLIC_KEY);
    sandbox.write("keys/bad", PUBLIC_KEY);
    sandbox.configure("-M -N -k keys").refuses("has rejected bad");
}

#[test]
fn an_empty_key_is_named_and_set_aside_unless_a_masters_minions_depend_on_it() {
    let sandbox = Sandbox::new();
    for name in ["minion/minion.pem", "minion/minion.pub", "minion/minion_master.pub", "master/master.pem"] {
        sandbox.write(&format!("salt/etc/salt/pki/{name}"), "");
    }
    sandbox.write("salt/etc/salt/pki/master/minions/web1", PUBLIC_KEY);
    sandbox.configure("").exits(0).says("minion.pem, which is empty").says("minion_master.pub, which is empty");
    assert_eq!(sandbox.shell("ls salt/etc/salt/pki/minion").stdout, "");

    sandbox.configure("-M").refuses("master.pem is empty, and the minions trust no other key");
    sandbox.write("given/master.pem", PRIVATE_KEY);
    sandbox.configure("-M -c given").exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/pki/master/master.pem"), PRIVATE_KEY);
}

#[test]
fn a_prefix_that_would_open_the_event_bus_to_every_user_needs_to_be_asked_for() {
    let line = format!("mb --dry-run --prefix {} -M tarball", "p".repeat(61));
    Sandbox::new().shell(&line).refuses("open to any local user");
    Sandbox::new().shell(&line.replace("-M", "-M --set ipc_mode=tcp")).exits(0);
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
