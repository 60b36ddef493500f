//! `--set` and `--unset`, seen in the files that `-C` really writes.

use crate::harness::Sandbox;

const DROP_IN: &str = "salt/etc/salt/minion.d/99-settings.conf";

/// Without the comment at its top.
fn settings(sandbox: &Sandbox, name: &str) -> String {
    sandbox.read(name).split_once('\n').unwrap().1.into()
}

#[test]
fn settings_add_up_over_runs_and_leave_the_users_files_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion", "timeout: 5 # mine\n");
    sandbox
        .configure(r#"--set timeout=9 --set 'b=a=b: c' --set 'c={"on":[1,"no"]}' --set 'd="010"' --set e="#)
        .exits(0);
    sandbox.configure(r#"--set 'a="1"' --set timeout=7 --set timeout=8 --unset e --set-master timeout=3"#).exits(0);
    let expected = "a: \"1\"\nb: \"a=b: c\"\nc:\n  \"on\":\n    - 1\n    - \"no\"\nd: \"010\"\ntimeout: 8\n";
    assert_eq!((settings(&sandbox, DROP_IN).as_str(), sandbox.mode(DROP_IN)), (expected, 0o640));
    assert_eq!(settings(&sandbox, "salt/etc/salt/master.d/99-settings.conf"), "timeout: 3\n");

    let before = sandbox.files("salt");
    assert_eq!(sandbox.configure("--json --set timeout=8 --unset e").exits(0).json()["changed"], false);
    assert_eq!(sandbox.files("salt"), before);

    sandbox.configure("--unset a --unset b --unset c --unset d --unset timeout").exits(0).says("minion (line 1) stays");
    assert!(!sandbox.has(DROP_IN));
    assert_eq!(sandbox.read("salt/etc/salt/minion"), "timeout: 5 # mine\n");
}

#[test]
fn a_setting_that_was_reverted_does_not_come_back_and_a_purge_leaves_none() {
    let sandbox = Sandbox::new();
    sandbox.configure("--set a=1").exits(0);
    sandbox.configure("--set b=2").exits(0);
    sandbox.shell("mb revert --prefix salt --diff").exits(0).says("- b = (hidden)");
    sandbox.shell("mb status --prefix salt").never_says("drift");
    sandbox.write(DROP_IN, "edited: by hand\n");
    sandbox.configure("--set c=3").exits(0);
    assert_eq!(settings(&sandbox, DROP_IN), "a: 1\nc: 3\n");
    sandbox.shell("mb uninstall --purge --prefix salt").exits(0);
    assert!(!sandbox.has(DROP_IN) && !sandbox.has("salt/var/lib/minion-bootstrap"));
}

#[test]
fn a_setting_that_a_file_overrules_is_refused_with_that_file_and_line() {
    let sandbox = Sandbox::new();
    let later = "timeout: 1\nmodule_dirs: [a]\nproviders: {pkg: apt}\nid: theirs\n";
    sandbox.write("salt/etc/salt/minion.d/zz.conf", later);
    sandbox.configure("--set timeout=2").refuses("zz.conf (line 1) overrules --set timeout");
    sandbox.configure(r#"--set 'providers={"pkg":"dnf"}'"#).refuses("zz.conf (line 3) overrules --set providers");
    sandbox.configure("--set id=ours").refuses("zz.conf (line 4) overrules --set id");
    assert!(!sandbox.has(DROP_IN));

    sandbox.configure("--set timeout=1 --set id=theirs").exits(0).never_says("--set");
    sandbox.configure(r#"--set 'module_dirs=["b"]' --set 'providers={"user":"x"}'"#).exits(0).says("Salt joins it");
}

#[test]
fn pythons_switches_are_switches_and_an_unclear_word_is_refused_where_no_salt_tells_its_type() {
    let sandbox = Sandbox::new();
    for word in ["no", "OFF", "None", "~", "1.10", "010", "1e3"] {
        sandbox.configure(&format!("--set 'pillar_opts={word}'")).refuses("may be text or not");
    }
    sandbox.configure("--set a={b:1}").refuses("not valid JSON");
    let clear = r#"--set a=False --set b=True --set c=1.5 --set 'd=[::1]:4506' --set e=no --set 'e="no"'"#;
    sandbox.configure(clear).exits(0).never_says("--set");
    assert_eq!(settings(&sandbox, DROP_IN), "a: false\nb: true\nc: 1.5\nd: \"[::1]:4506\"\ne: \"no\"\n");
}

/// With a receipt in which Salt has named these types.
fn with_types() -> Sandbox {
    let (sandbox, path) = (Sandbox::new(), "salt/var/lib/minion-bootstrap/receipt.json");
    sandbox.configure("-i web1").exits(0);
    let mut receipt: serde_json::Value = serde_json::from_str(&sandbox.read(path)).unwrap();
    receipt["answers"] = serde_json::json!({"minion": {"types": {
        "bool": "pillar_opts", "int": "master_alive_interval process_count_max", "float": "loop_interval",
        "str": "log_level state_top", "NoneType str": "saltenv", "list": "module_dirs",
    }}});
    sandbox.write(path, receipt.to_string());
    sandbox
}

#[test]
fn an_unclear_word_means_what_the_type_of_its_key_needs() {
    let sandbox = with_types();
    let words = "--set pillar_opts=off --set log_level=off --set saltenv=None --set state_top=1.10";
    sandbox.configure(&format!("{words} --set loop_interval=1.10 --set process_count_max=010")).exits(0);
    assert_eq!(
        settings(&sandbox, DROP_IN),
        "log_level: \"off\"\nloop_interval: 1.1\npillar_opts: false\nprocess_count_max: 10\nsaltenv: null\n\
         state_top: \"1.10\"\n"
    );
    sandbox.configure("--set process_count_max=no").refuses("may be text or not");
}

#[test]
fn a_new_value_of_a_type_that_salt_objects_to_is_refused_and_an_old_one_is_left_alone() {
    let sandbox = with_types();
    sandbox.write("salt/etc/salt/minion", "pillar_opts: 0\n");
    sandbox.write("given/minion.d/more.conf", "# Mine.\nmodule_dirs: /srv/modules\n");
    let before = sandbox.files("salt/etc");
    for (arguments, cause) in [
        ("--set master_alive_interval=30s", "--set master_alive_interval: Salt needs a whole number"),
        ("--set process_count_max=abc", "Salt needs a whole number"),
        (r#"--set 'process_count_max="5"'"#, "must be a number, without quotes, or the minion runs no job"),
        (r#"--set-master 'pillar_opts="no"'"#, "--set-master pillar_opts: Salt needs true or false"),
        (r#"-j '{"loop_interval":true}'"#, "`loop_interval` in -j must be a number"),
        ("-c given", "given/minion.d/more.conf (line 2) must be a list"),
    ] {
        sandbox.configure(arguments).refuses(cause);
    }
    assert_eq!(sandbox.files("salt/etc"), before);
    sandbox
        .configure("--set process_count_max=sdb://vault/count --set loop_interval=5")
        .exits(0)
        .says("/etc/salt/minion (line 1) must be true or false");
}

#[test]
fn fifty_thousand_settings_are_all_written() {
    let sandbox = Sandbox::new();
    let lines: String = (0..50_000).map(|number| format!("  k{number}: {number}\n")).collect();
    sandbox.write("host.yaml", format!("set:\n{lines}"));
    sandbox.configure("--settings host.yaml").exits(0);
    assert_eq!(settings(&sandbox, DROP_IN).lines().count(), 50_000);
}

#[test]
fn an_include_that_has_no_end_is_refused() {
    Sandbox::new().configure("--set include=/dev/zero").refuses("/dev/zero");
}

#[test]
fn the_users_in_publisher_acl_can_go_on_reading_the_masters_files() {
    const OURS: &str = "salt/etc/salt/master.d/99-settings.conf";
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/master", "timeout: 5\n");
    sandbox.shell("chmod 644 salt/etc/salt/master").exits(0);
    sandbox.configure("-M -N --set-master timeout=6").exits(0);
    assert_eq!(sandbox.mode(OURS), 0o640);

    sandbox.write("salt/etc/salt/master", "publisher_acl: {ops: [test.ping]}\n");
    sandbox.configure("-M -N --set-master timeout=7").exits(0);
    assert_eq!(sandbox.mode(OURS), 0o644);
    sandbox.configure("-M -N --set-master mysql.pass=hunter2").refuses("holds a secret").never_says("hunter2");

    // The mode that the owner has given our file stays, whichever it is.
    for mode in [0o644, 0o640] {
        sandbox.shell(&format!("chmod 640 salt/etc/salt/master && chmod {mode:o} {OURS}")).exits(0);
        sandbox.configure(&format!("-M -N --set-master timeout={mode}")).exits(0);
        assert_eq!(sandbox.mode(OURS), mode);
    }
}

#[test]
fn grains_that_are_set_do_not_hide_those_of_the_main_file() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion", "grains: {site: north}\n");
    sandbox.configure(r#"--set 'grains={"role":"web"}'"#).exits(0);
    assert!(sandbox.read("salt/etc/salt/minion.d/00-main-file-grains.conf").ends_with("grains: {site: north}\n"));
}

#[test]
fn a_bad_setting_is_refused_without_its_value() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("--set hunter2", "has no `=`"),
        ("--set =hunter2", "not the name of a setting"),
        ("--set 'password: hunter2=x'", "not the name of a setting"),
        ("--unset a=hunter2", "not the name of a setting"),
        ("--set a=hunter2 --unset a", "both name a"),
        (r#"--set 'a={"b":"hunter2","b":2}'"#, "duplicate key"),
        ("--set a=99999999999999999999", "64 bits"),
        ("--set id=a/b", "has a slash"),
        ("--set cachedir=5", "--set: `cachedir` must be text"),
        ("-M -N --set a=hunter2", "use --set-master"),
        ("--set-master a=hunter2", "add -M or -C"),
    ] {
        sandbox.dry_run(arguments).refuses(cause).never_says("hunter2");
    }
    let nested = |levels| format!("--set 'a={}{}'", "[".repeat(levels), "]".repeat(levels));
    sandbox.configure(&nested(127)).refuses("limit");
    sandbox.configure(&nested(126)).exits(0);
    sandbox.configure("--set b=1").exits(0);
}
