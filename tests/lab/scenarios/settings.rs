//! A host as one file: the documented settings on real Salt, by hand, through Ansible and in a Dockerfile.

use serde_json::{Value, json};

use super::callers::{code_blocks, replaced, workstation};
use crate::harness::{Host, Master, PROGRAM, built, unique};

const PIN: &str = "/etc/apt/preferences.d/salt-pin-1001";
const SOURCE: &str = "/etc/apt/sources.list.d/salt.sources";
const KEY: &str = "/etc/apt/keyrings/salt-archive-keyring.pgp";
const DROP_IN: &str = "/etc/salt/minion.d/99-settings.conf";

/// The page's example, with a mirror, since the lab cannot sign with the vendor's key.
fn documented_settings(mirror: &str) -> String {
    let [settings] = code_blocks("docs/configuration.md#A settings file", "yaml");
    format!("{settings}repo-url: mirror/{mirror}\n")
}

fn drift(host: &Host) -> Value {
    host.bootstrap("status --json").json()["drift"].take()
}

#[test]
fn one_setting_restarts_the_minion_once_and_the_settings_mend_drift() {
    let (master, host) = (Master::shared(), Host::debian().impatient());
    host.write("/root/host.yaml", documented_settings("slim"));
    let settings = format!("--settings /root/host.yaml -i {}", host.name);
    host.bootstrap(&settings).succeeds().never_says("has no setting");
    master.accept(&host.name);
    host.bootstrap("status --wait").succeeds().never_says("drift");

    let set = "-C --diff --or-revert --set log_levl=s3cret-word";
    let changed = host.bootstrap(set).succeeds().says("+ log_levl = (hidden)").says("the nearest is `log_level`");
    changed.never_says("s3cret-word");
    assert_eq!(host.starts_of("salt-minion"), 2);
    host.bootstrap(set).succeeds().says("nothing had to change");
    assert_eq!(host.starts_of("salt-minion"), 2);
    master.wait_for_ping(&host.name);
    let in_force = master.salt(&host.name, "config.items");
    assert_eq!((&in_force["log_levl"], &in_force["mine_interval"]), (&json!("s3cret-word"), &json!(5)));
    assert!(!host.read("/var/log/minion-bootstrap.log").contains("s3cret-word"));

    let ours = format!("{PIN} {SOURCE} {KEY} {DROP_IN}");
    let as_written = host.files(&ours);
    host.sh(&format!("rm {SOURCE} && sed -i s/3008/3007/ {PIN} && echo 'by: hand' | tee -a {KEY} >>{DROP_IN}"));
    let changes = [(KEY, "edited"), (PIN, "edited"), (SOURCE, "removed"), (DROP_IN, "edited")];
    assert_eq!(drift(&host), json!(changes.map(|(path, change)| json!({"path": path, "change": change}))));
    host.bootstrap(&format!("{settings} --diff")).succeeds().says(r#"~ Pin = "version 3007.*" -> "version 3008.*""#);
    assert_eq!((host.files(&ours), drift(&host)), (as_written, json!([])));
    host.sh(&format!("grep -q 'by: hand' /var/lib/minion-bootstrap/kept/*{DROP_IN}"));

    host.sh(&format!("echo 'by: hand' >>{KEY}"));
    host.bootstrap(&settings).succeeds();
    assert_eq!(drift(&host), json!([]));
}

#[test]
fn a_version_with_no_type_keeps_the_installed_source() {
    let host = Host::debian();
    host.install("-X tarball 3008.1");
    host.write("/root/host.yaml", "version: 3008.2\nno-start: true\n");

    assert_eq!(host.bootstrap("--json --settings /root/host.yaml").succeeds().json()["salt_version"], "3008.2");

    assert!(!host.packages().contains(&"salt-minion".into()));
    assert_eq!(drift(&host), json!([]));
}

#[test]
fn ansible_reports_changed_then_ok_and_predicts_both() {
    let ansible = format!("{}/ansible:/lab/ansible:ro", built("ansible").display());
    let (host, id) = (Host::boot("debian-12", &["--volume", &ansible]), unique("web"));
    let ([playbook], [lines]) =
        (code_blocks("docs/provisioning.md#Ansible", "yaml"), code_blocks("docs/provisioning.md#Ansible", "sh"));
    let [check, run] = lines.lines().collect::<Vec<_>>().try_into().unwrap();
    // The host is its own controller, and reaches itself over SSH.
    let python = "/lab/runtime/bin/python3";
    host.write("/root/inventory", format!("{id} ansible_host=127.0.0.1 ansible_python_interpreter={python}\n"));
    host.write("/root/ansible.cfg", "[defaults]\nhost_key_checking = false\n[connection]\npipelining = true\n");
    host.write("/root/salt.yaml", playbook);
    host.write("/root/host.yaml", documented_settings("slim"));
    host.sh(&format!("cd && cp {PROGRAM} . && ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519"));
    host.sh("cd && cp .ssh/id_ed25519.pub .ssh/authorized_keys");
    let typed = |line: &str| {
        let line = replaced(line, "ansible-playbook", &format!("{python} -m ansible playbook"));
        host.run(&format!("cd && LC_ALL=C.UTF-8 PYTHONPATH=/lab/ansible {line}")).succeeds()
    };

    typed(check).says(" changed=1 ").says("mine_interval");
    assert!(!host.has("/etc/salt") && !host.has("/var/lib/minion-bootstrap"));
    typed(run).says(" changed=1 ");
    Master::shared().wait_for_key(&id);
    typed(check).says(" changed=0 ");
    typed(run).says(" changed=0 ");
    assert_eq!(host.starts_of("salt-minion"), 1);
}

#[test]
fn the_documented_dockerfile_builds_and_its_container_joins() {
    let (master, workstation, id) = (Master::shared(), workstation(), unique("web"));
    let ([dockerfile], [lines]) =
        (code_blocks("docs/images.md#Docker", "dockerfile"), code_blocks("docs/images.md#Docker", "sh"));
    workstation.sh("tar -cC /lab/base . | docker import - debian:12");
    workstation.write("/project/Dockerfile", dockerfile);
    // A build has no /lab/runtime, so it needs the whole packages.
    workstation.write("/project/host.yaml", documented_settings("artifactory"));
    workstation.sh(&format!("cp {PROGRAM} /project/"));

    workstation.run(&format!("set -e; cd /project\n{}", replaced(&lines, "web1", &id))).succeeds();

    master.accept(&id);
    assert_eq!(workstation.sh("docker run --rm minion find /etc/salt -name minion_id -o -name '*.pem'"), "");
    master.wait_for_ping(&id);
    assert_eq!(master.salt(&id, "grains.get role"), "web");
}
