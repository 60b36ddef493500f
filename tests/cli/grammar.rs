//! Command lines that were written for `bootstrap-salt.sh` mean the same here, or are refused with what to type.

use serde_json::{Value, json};

use crate::harness::Sandbox;

/// The request of a bare command line, with `changes`.
fn request_with(changes: Value) -> Value {
    let mut request = json!({"daemons": ["minion"], "id": null, "masters": [], "type": "stable", "version": null, "start": true, "config_only": false});
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    request
}

#[test]
fn each_command_line_gives_its_request() {
    let sandbox = Sandbox::new();
    sandbox.write("conf/minion", "master: a\n");
    for (line, changes) in [
        ("", json!({})),
        ("-MXP", json!({"daemons": ["master", "minion"], "start": false})),
        ("-MM -M -SWYLy", json!({"daemons": ["api", "master", "minion", "proxy", "syndic"]})),
        ("-MNP", json!({"daemons": ["master"]})),
        ("-Xiweb1 -Aa -A b:4507 -A '[::1]'", json!({"id": "web1", "masters": ["a", "b:4507", "::1"], "start": false})),
        ("-A '[m1, m2]' -A '[\"m3:4507\", [::1]:4506]'", json!({"masters": ["m1", "m2", "m3:4507", "[::1]:4506"]})),
        (r#"-j '{\"id\":\"a\\\"b\",\"master\":\"m\"}'"#, json!({"id": "a\"b", "masters": ["m"]})),
        ("stable --wait 3008", json!({"version": "3008"})),
        ("--apply git --wait develop", json!({"type": "git", "version": "develop"})),
        ("-i first -i status", json!({"id": "status"})),
        ("--id=web1 --master-address a --no-start", json!({"id": "web1", "masters": ["a"], "start": false})),
        (r#"-j '{"id":"web1","master":["a","b"]}'"#, json!({"id": "web1", "masters": ["a", "b"]})),
        (r#"-i loses -A wins -j '{"id":"wins","master":"loses"}'"#, json!({"id": "wins", "masters": ["wins"]})),
        ("-Q", json!({"daemons": ["master", "minion"], "masters": ["127.0.0.1"]})),
        ("--no-enable", json!({"start": false})),
        ("-C -c conf -F -c conf", json!({"config_only": true})),
        ("-C -N", json!({"config_only": true, "daemons": []})),
        ("-s -1 -s soon -G -a -d -n -D -q -f -x python2", json!({})),
        ("-U -I -l -K -T . -p rsync -p 'git curl' -H proxy.example.com:3128", json!({})),
        ("-r stable 3006.9", json!({"version": "3006.9"})),
        ("-b -R mirror.example.com onedir 3007", json!({"version": "3007"})),
        ("latest ''", json!({})),
        ("default whatever", json!({})),
        ("latest 3008", json!({"version": "3008"})),
        ("stable latest", json!({})),
        ("stable v3006.8", json!({"version": "3006.8"})),
        ("stable 3006.x", json!({"version": "3006"})),
        ("stable 3008.1-1", json!({"version": "3008.1-1"})),
        ("stable 3010.1.2", json!({"version": "3010.1.2"})),
        ("onedir_rc 3008.0rc1", json!({"type": "testing", "version": "3008.0rc1"})),
        ("tarball 3008 -M", json!({"type": "tarball", "version": "3008", "daemons": ["master", "minion"]})),
        ("distro", json!({"type": "distro"})),
        ("-x python3.11 -V venv pip 3005", json!({"type": "pip", "version": "3005"})),
        ("git", json!({"type": "git"})),
        ("git -g https://git.example.com/salt.git v2015.8.11 -c conf", json!({"type": "git", "version": "v2015.8.11"})),
    ] {
        assert_eq!(
            sandbox.dry_run(&format!("--json {line}")).exits(0).json()["request"],
            request_with(changes),
            "{line}"
        );
    }
}

#[test]
fn a_line_that_cannot_work_says_what_to_type_instead() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    for (line, advice) in [
        ("stable 2019.2", "`stable 3006` or later"),
        ("3008", "`stable 3008`"),
        ("daily", "use stable, testing"),
        ("stable archive/3006.1", "like 3008"),
        ("stable 3008 3007", "at most one version"),
        ("-x python2.7 git", "-x python3"),
        ("-X -N", "add -M"),
        ("-N -M -A a", "leave one of them out"),
        ("-N -M -j {}", "use -J"),
        ("-J {}", "add -M or -C"),
        ("-A a,b", "an -A of its own"),
        ("-i a/b", "such as web1"),
        ("-i ''", "such as web1"),
        ("-i localhost", "choose another"),
        ("-X --wait", "leave one of them out"),
        (r#"--wait=5 -j '{"master_type":"disable"}'"#, "makes this minion masterless"),
        ("-k empty -M", "put each minion's public key there"),
        ("-c ftp://example.com/conf.tgz", "download it first"),
        ("-c missing", "check the path"),
        ("-T missing", "make it first"),
        ("--package=-y", "no dash"),
        ("-H socks5://proxy", "http://HOST:PORT"),
        ("--master-finger ab:cd", "`minion-bootstrap status` prints on the master"),
        ("--sha256 00 tarball", "sha256sum"),
        ("--prefix salt stable", "pip, git or tarball"),
        ("--prefix salt", "pip, git or tarball"),
        ("-M status", "put the command first"),
        ("--mastr", "--master"),
        ("--wait 60", "write --wait=60"),
        ("--wait 3600", "write --wait=3600"),
        ("stable 3008 --or-revert 60", "write --or-revert=60"),
        ("git --await-confirm 60", "write --await-confirm=60"),
        ("upgrade --wait 60", "write --wait=60"),
        ("status --wait 60", "write --wait=60"),
        ("--apply web", "write --apply=web"),
        ("latest --apply web,db", "write --apply=web,db"),
        ("stauts", "write `status`"),
        ("stabel 3008", "write `stable`"),
        ("rollback", "write `revert`"),
        ("-diff", "write --diff"),
        ("-A '[]'", "an address"),
        ("-Z", "--help"),
        ("-A", "--help"),
    ] {
        sandbox.dry_run(line).refuses(advice);
    }
    sandbox.shell("mb uninstal --purge --prefix salt").refuses("write `uninstall`");
}

#[test]
fn e_names_a_file_of_requirements() {
    let sandbox = Sandbox::new();
    sandbox.write("requirements.txt", "six==1.17.0\n");
    let plan = |option| sandbox.dry_run(&format!("{option} requirements.txt")).exits(0).says("six==1.17.0").stdout;
    assert_eq!(plan("-e"), plan("--pip-requirements"));
}

#[test]
fn variables_stand_in_for_flags_and_flags_win() {
    let sandbox = Sandbox::new();
    let plan = |line: &str| sandbox.shell(&format!("export {line} --dry-run --os-release debian-12 -D")).exits(0);
    let masters = |line| plan(line).json()["request"]["masters"].clone();
    assert_eq!(masters("BS_SALT_MASTER_ADDRESS=a; mb --json"), json!(["a"]));
    assert_eq!(masters("BS_SALT_MASTER_ADDRESS=a; mb --json -A b"), json!(["b"]));
    plan("BS_UPGRADE_SYS=1; mb").says("upgrade the system");
    plan("BS_UPGRADE_SYS=0; mb").never_says("upgrade the system");
    plan("BS_INSECURE_DL=1; mb -R mirror").says("Acquire::https::mirror::Verify-Peer=false");
    plan("BS_SALT_ETC_DIR=/srv/conf; mb -i a tarball").says("write /srv/conf/minion_id");
    plan("BS_VIRTUALENV_DIR=/srv/venv; mb pip").says("install Salt into /srv/venv");
    plan("BS_SALT_GIT_CHECKOUT_DIR=/srv/git; mb git 3006").says("git init -q /srv/git").says("salt.git 3006.x");
    plan("BS_CURL_ARGS='--cacert debian-12 --retry 5'; mb").says("CaInfo=").says("ignoring --retry");
}

#[test]
fn a_flag_with_no_effect_gets_one_line() {
    let outcome = Sandbox::new().dry_run("-s 30").exits(0);
    assert_eq!(outcome.stderr, "warning: -s has no effect: daemons are watched, not slept on\n");
}
