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
    sandbox.configure(r#"--set timeout=9 --set 'b=a=b: c' --set 'c={"on":[1,"no"]}' --set d=010 --set e="#).exits(0);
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
fn a_setting_that_cannot_take_effect_or_may_be_a_slip_gets_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("salt/etc/salt/minion.d/zz.conf", "timeout: 1\nmodule_dirs: [a]\n");
    for (setting, warning) in [
        ("timeout=2", "--set timeout has no effect: `timeout` in "),
        (r#"'module_dirs=["b"]'"#, "Salt joins it with that in "),
        ("ipv6=False", "the value is text, which Salt takes for true"),
        ("a=1.10", "loses its spelling"),
        ("a={b:1}", "not valid JSON, so it is text"),
    ] {
        sandbox.configure(&format!("--dry-run --set {setting}")).exits(0).says(warning);
    }
    sandbox.configure("--dry-run --set ipv6=false --set a=1.5 --set 'master=[::1]:4506'").exits(0).never_says("--set");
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
