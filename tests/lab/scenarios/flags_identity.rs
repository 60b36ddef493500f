//! All that a minion needs before its first start: masters, grains, Python packages and keys.

use serde_json::json;

use crate::harness::{Host, Master, PIP_INDEX, PROGRAM, eventually, unique};

/// Its grain is there only if six could be imported when the minion started.
const GRAIN_MODULE: &str = "import six\n\ndef library():\n    return {'six': six.__version__}\n";

#[test]
fn pillar_sees_every_kind_of_grain_at_the_first_authentication() {
    let master = Master::own();
    master.host().write("/srv/pillar/top.sls", "base:\n  '*': [seen]\n");
    master.host().write("/srv/pillar/seen.sls", "{% for name in ['city', 'six', 'rack', 'role', 'zone'] %}\n{{ name }}: {{ grains.get(name) | json }}\n{% endfor %}\n");
    let host = master.new_host().impatient();
    host.write("/root/library.py", GRAIN_MODULE);
    host.write("/root/staged/_grains/zone.py", "def zone():\n    return {'zone': 'b'}\n");
    host.write("/root/staged/grains", "role: web\n");
    // As PowerShell saves it.
    let utf16 = "\u{feff}{\r\n\"city\": \"Bogotá\"}\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    host.write("/root/grains.json", utf16.collect::<Vec<_>>());

    host.install(&format!(
        r#"-i wéb1 -j '{{"grains": {{"rack": 7}}}}' --grains @/root/grains.json --grain-module /root/library.py \
           -c /root/staged {PIP_INDEX} --pip-package six==1.16.0 --master-finger {}"#,
        master.fingerprint(),
    ));

    master.accept("wéb1");
    master.wait_for_ping("wéb1");
    // Unlike pillar.items, this does not render anew.
    let first_pillar = master.salt("wéb1", "pillar.raw");
    assert_eq!(first_pillar, json!({"city": "Bogotá", "six": "1.16.0", "rack": 7, "role": "web", "zone": "b"}));
    assert_eq!(master.sh("salt --timeout 120 --out txt -G 'city:Bogotá' test.ping"), "wéb1: True");
    assert_eq!(host.starts_of("salt-minion"), 1);
}

#[test]
fn when_a_pip_package_fails_no_daemon_starts() {
    let host = Host::debian();

    host.bootstrap(&format!("-R mirror/slim {PIP_INDEX} --pip-package six==9")).exits(1).says("six==9").says("hint:");

    assert_eq!(host.starts_of("salt-minion"), 0);
    // The package that failed is not held against a later run.
    host.install("-X");
}

#[test]
fn a_minion_that_is_not_root_gets_its_files_and_pip_packages() {
    let host = Host::debian();
    host.write("/root/library.py", GRAIN_MODULE);

    host.sh(&format!(
        r#"umask 077; {PROGRAM} -R mirror/slim -j '{{"user": "salt"}}' -i {} -A salt --grain-module /root/library.py \
           {PIP_INDEX} --pip-package six tarball"#,
        host.name,
    ));

    Master::shared().wait_for_key(&host.name);
    assert_eq!(host.sh(&format!("ps -o user= {}", host.pid_of("salt-minion"))), "salt");
    assert_eq!(host.sh("salt-call --local --out txt grains.get six"), "local: 1.17.0");
}

#[test]
fn several_masters_are_a_list_in_the_order_given() {
    let (master, host) = (Master::shared(), Host::debian());
    let address = master.address();

    host.install(&format!("-A {address}:4506 -A 127.0.0.1"));

    master.wait_for_key(&host.name);
    assert_eq!(host.setting("master"), json!([format!("{address}:4506"), "127.0.0.1"]));
    host.bootstrap("-C -X -A 2001:db8::1").succeeds();
    assert_eq!(host.setting("master"), "2001:db8::1");
}

#[test]
fn a_masterless_minion_runs_and_calls_no_master() {
    let (master, host) = (Master::shared(), Host::debian());
    let ignored = r#"--dry-run -j '{"file_client": "local", "master": "salt"}'"#;
    host.bootstrap(ignored).succeeds().says("salt will not be used");

    let run = host.install(r#"--json -j '{"file_client": "local", "master_type": "disable"}'"#);

    assert_eq!((&run.json()["link"], &run.json()["warnings"]), (&json!("masterless"), &json!([])));
    host.write("/srv/salt/mark.sls", "/root/mark:\n  file.touch\n");
    host.sh("salt-call state.apply mark && test -e /root/mark");
    assert!(host.is_running("salt-minion"));
    assert!(!master.knows(&host.name));
}

#[test]
fn clones_of_an_image_have_no_key_until_each_is_named() {
    let (master, image) = (Master::shared(), Host::debian());
    image.install(&format!("--no-enable -A salt {PIP_INDEX} --pip-package six"));
    let clones = [image.cloned(), image.cloned()];

    for host in clones.iter().chain([&image]) {
        assert_eq!(host.starts_of("salt-minion"), 0);
        assert_eq!(host.sh("find /etc/salt -name 'minion.p*' -o -name minion_id"), "");
    }
    let ids = clones.each_ref().map(|clone| {
        let id = unique("clone");
        clone.run(&format!("/usr/local/sbin/minion-bootstrap -C -i {id}")).succeeds().says("Salt configured!");
        id
    });

    eventually("the master has both keys", || ids.iter().all(|id| master.knows(id)));
    assert_ne!(master.key_of(&ids[0]), master.key_of(&ids[1]));
    for clone in &clones {
        assert!(clone.holds("systemctl is-enabled salt-minion") && !master.knows(&clone.name));
    }
    assert!(!master.knows(&image.name));
}
