//! Every input that can hold a secret has a marked one, and no command lets it out.

use crate::harness::{Host, Master, Proxy};
use crate::scenarios::systems_packages::{ROCKY, posing_as};

const FILES: &[(&str, &str)] = &[
    ("requirements.txt", "--extra-index-url https://lab:s3cret@mirror/login/pypi\nsix==1.16.0\n"),
    ("minion.json", r#"{"mysql.pass": "MARKED-json"}"#),
    ("given/minion.d/vault.conf", "vault: {token: MARKED-given}\n"),
    ("states/top.sls", "base:\n  '*': [note]\n"),
    ("states/note.sls", "{{ pillar.word }}:\n  test.fail_without_changes: [comment: {{ pillar.word }}]\n"),
    ("pillar/top.sls", "base:\n  '*': [words]\n"),
    ("pillar/words.sls", "word: MARKED-pillar\n"),
];
const SETTINGS: &str = "repo-url: lab:s3cret@mirror/login/slim
pip-index: https://lab:s3cret@mirror/login/pypi
pip-requirements: ./requirements.txt
minion-json: '@minion.json'
config-dir: given
force: true
grains: {api_key: MARKED-grain}
set: {db.passwd: MARKED-set}
join: '@token'
";

fn no_command_lets_a_secret_out(host: Host, source: &str) {
    let (master, proxy) = (Master::own(), Proxy::start());
    let token = master.host().bootstrap(&format!("token create -A {}", master.address())).succeeds().stdout;
    FILES.iter().for_each(|(name, text)| host.write(&format!("/root/in/{name}"), text));
    host.write("/root/in/host.yaml", format!("{SETTINGS}http-proxy: {}\n", proxy.url()));
    host.write("/root/in/token", &token);
    host.make_key_pair("/root/in/given/minion");
    let key = host.read("/root/in/given/minion.pem").lines().nth(3).unwrap().to_string();
    host.watch_for(&["MARKED-", "s3cret", Proxy::PASSWORD, token.trim().rsplit('.').next().unwrap(), &key]);
    let run = |arguments: &str, status| {
        let run = host.bootstrap(arguments).exits(status);
        host.assert_no_leak(&run.output());
    };
    let settings = "--settings /root/in/host.yaml -D --diff --json";

    run(&format!("{settings} --dry-run {source} 3008.1"), 0);
    run(&format!("{settings} -i {} {source} 3008.1", host.name), 0);
    assert_eq!(master.salt(&host.name, "config.get db.passwd"), "MARKED-set");
    run(&format!("{settings} {source} 3005"), 2);
    run(&format!("{settings} --or-revert {source} 3008.2"), 0);
    run("revert -D --diff --json", 0);
    run("status --json", 0);
    run(
        "-C -D --diff --json --unset db.passwd --set file_client=local --states /root/in/states --pillar /root/in/pillar --apply",
        4,
    );
    run("seal -D --json", 0);

    // What the clones need stays, where Salt and the package manager read it.
    let holders =
        |words: &str| host.run(&format!("grep -rlsE '{words}' /etc /opt/ /var/cache /var/lib /var/log")).stdout;
    host.sh("systemctl disable --now leaks");
    assert_eq!(holders(&format!("MARKED-(set|pillar)|{}|{}", Proxy::PASSWORD, key.replace('+', "."))), "");
    assert_eq!(holders("MARKED-").lines().filter(|file| !file.starts_with("/etc/salt/")).collect::<Vec<_>>(), [""; 0]);
    run("uninstall --purge -D --json", 0);
    assert_eq!(holders("MARKED-|s3cret"), "");
}

#[test]
fn on_apt() {
    no_command_lets_a_secret_out(Host::debian(), "stable");
}

#[test]
fn on_dnf() {
    no_command_lets_a_secret_out(posing_as(ROCKY), "stable");
}

#[test]
fn on_the_archive() {
    no_command_lets_a_secret_out(Host::debian(), "tarball");
}
