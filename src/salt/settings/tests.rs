use super::*;
use crate::model::access::Access;
use crate::model::action::Action;

fn load(daemon: Daemon, files: &[(&str, &str)]) -> Settings {
    let config = Path::new("/etc/salt");
    let writes: Vec<_> =
        files.iter().map(|(name, text)| Action::write(config.join(name), text, Access::Owner)).collect();
    Settings::load(&Disk::default().after(&writes), &Layout::new(&UNKNOWN, None, None), daemon)
}

fn minion(files: &[(&str, &str)]) -> Settings {
    load(Daemon::Minion, files)
}

#[test]
fn a_drop_in_replaces_the_main_file_and_joins_other_drop_ins() {
    let main = ("minion", "#master: no\r\nmaster_port: 1\r\nmaster:\r\n- a\r\n\r\n# end\r\nid: web1\r\n");
    assert_eq!(minion(&[main]).masters(), ["a"]);
    let drop_ins = [
        ("minion.d/1.conf", "master: [b]"),
        ("minion.d/2.conf", "'master': [c, b]"),
        ("minion.d/3", "master: d"),
        ("minion.d/.4.conf", "master: e"),
    ];
    assert_eq!(minion(&[&[main], &drop_ins[..]].concat()).masters(), ["b", "c"]);
}

#[test]
fn an_included_file_wins_over_the_file_that_includes_it() {
    let files = [("minion", "include: more/*"), ("minion.d/1.conf", "master: b"), ("more/x", r#"{"master": "c"}"#)];
    assert_eq!(minion(&files).masters(), ["c"]);
    let files = [
        ("minion.d/1.conf", "master: [a]\ninclude: ../*/[x-y]?"),
        ("minion.d/2.conf", "master: [c]"),
        ("more/x1", "master: [b]"),
        ("more/z1", "master: [z]"),
    ];
    assert_eq!(minion(&files).masters(), ["b", "c"]);
}

#[test]
fn default_include_counts_in_the_main_file_alone() {
    let others = [("minion.d/1.conf", "master: a\ndefault_include: more/*"), ("more/1", "master: b")];
    assert_eq!(minion(&others).masters(), ["a"]);
    assert_eq!(minion(&[others[0], others[1], ("minion", "default_include: more/*")]).masters(), ["b"]);
    assert_eq!(minion(&[others[0], ("minion", "default_include:")]).masters(), ["salt"]);
}

#[test]
fn the_id_follows_every_setting_that_bears_on_it() {
    for (main, id) in [
        ("", Some("a")),
        ("grains:\n  id: c\nid: 010", Some("10")),
        ("master: a\rid: b\r", Some("b")),
        ("id: ''", Some("a")),
        ("id:", Some("None")),
        ("append_domain: example.test", Some("a.example.test")),
        ("append_domain: test\nid: latest", Some("latest")),
        ("id_function: a.b\nminion_id_lowercase: true", Some("a")),
        ("minion_id_caching: no", None),
        ("root_dir: /srv", Some("rooted")),
        ("id: sdb://vault/id", None),
    ] {
        let files = [("minion_id", "a\n"), ("/srv/etc/salt/minion_id", "rooted"), ("minion", main)];
        assert_eq!(minion(&files).id().as_deref(), id, "{main}");
    }
    assert_eq!(minion(&[("minion_id", "localhost\n")]).id(), None);
}

#[test]
fn a_local_file_client_ignores_master_unless_told_otherwise() {
    let local = ("minion", "master: a:4507\nfile_client: local");
    assert!(minion(&[local]).is_masterless());
    assert_eq!(minion(&[local, ("minion.d/1.conf", "use_master_when_local: on")]).masters(), ["a:4507"]);
    assert_eq!(minion(&[local, ("pki/master/master.pub", "")]).masters(), ["127.0.0.1:4507"]);
}

#[test]
fn paths_follow_log_dir_root_dir_and_the_id() {
    let log = |main| minion(&[("minion", main)]).path("log_file", Path::new("/var/log/salt/minion"));
    assert_eq!(log("log_dir: /logs"), Path::new("/logs/minion"));
    assert_eq!(log("log_dir: /logs\nlog_file: m\nroot_dir: /r"), Path::new("/r/logs/m"));
    assert_eq!(log("log_dir: /logs\nlog_file: /r/m\nroot_dir: /r"), Path::new("/r/m"));
    let main = "id: a\nappend_minionid_config_dirs: [pki_dir]";
    assert_eq!(minion(&[("minion", main)]).pki(), Path::new("/etc/salt/pki/minion/a"));
}

#[test]
fn what_only_a_running_salt_knows_is_not_guessed() {
    for (main, key, field) in [
        ("id_function: network.get_hostname", "id", "id"),
        ("master: [a, 'sdb://vault/master']", "master", "masters"),
        ("master: module.function\nmaster_type: func", "master", "masters"),
        ("discovery: true", "master", "masters"),
        ("user: sdb://vault/user", "user", "user"),
        ("include: ~/salt.conf", "user", "user"),
    ] {
        let settings = minion(&[("minion", main)]);
        assert!(settings.doubt(key).unwrap().contains("/etc/salt/minion"), "{main}");
        assert!(settings.to_json()[field].is_null(), "{main}");
    }
}

#[test]
fn a_flaw_stops_the_daemon_only_where_salt_would_stop() {
    for (daemon, files, stops) in [
        (Daemon::Minion, &[("minion.d/1.conf", "a: [")][..], Some(true)),
        (Daemon::Master, &[("master.d/1.conf", "a: [")], Some(false)),
        (Daemon::Minion, &[("minion.d/1.conf", "include: x"), ("minion.d/x", "a: [")], Some(false)),
        (Daemon::Minion, &[("minion.d/_schedule.conf", "a: [")], None),
        (Daemon::Minion, &[("minion.d/_schedule.conf", "a: ["), ("minion", "include: minion.d/*.conf")], None),
        (Daemon::Minion, &[("minion.d/_schedule.conf", "a: ["), ("minion", "include: minion.d/*")], Some(true)),
        (Daemon::Minion, &[("minion.d/1.conf", "include: '*'"), ("minion.d/2.conf", "include: '*'")], Some(true)),
        (Daemon::Minion, &[("minion", "include: more"), ("more/x", "")], Some(true)),
        (Daemon::Master, &[("master", "worker_threads: '5'")], Some(true)),
        (Daemon::Master, &[("master", "worker_threads: '5'"), ("master.d/1.conf", "worker_threads: 5")], None),
    ] {
        assert_eq!(load(daemon, files).flaws().first().map(|flaw| flaw.stops_daemon), stops, "{files:?}");
    }
}
