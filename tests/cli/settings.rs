//! A settings file means what the same flags mean, however it was saved, or it is refused with its line.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use crate::harness::{PUBLIC_KEY, Sandbox};

const MINION: &str = "salt/etc/salt/minion";

#[test]
fn a_file_gives_the_plan_of_the_same_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("conf/minion", "master: a\n");
    sandbox.write("conf/master", "user: salt\n");
    sandbox.write("keys/web1", PUBLIC_KEY);
    sandbox.write("states/top.sls", "base: {}\n");
    for (flags, yaml) in [
        ("", "{}"),
        ("-i a", "---\nid: a\ngrains:\n  # role: web\nset:\nnew-key: false\n---\n# the end\n"),
        ("-i a --set timeout=9", "x-common: &c\n  id: a\nx-set: &s {timeout: 9}\n<<: *c\nset: *s"),
        (
            "-PFKMN -c conf -k keys stable",
            "{allow-pip: yes, force: On, master: true, no-minion: TRUE, config-dir: conf, keys-dir: keys, type: stable}",
        ),
        ("-C -K -c conf -D", "config-only: true\nconfig-dir: conf\ndebug: true\nmaster: false"),
        ("-A a -A b:4507 -i 010 -r", "master-address: [a, 'b:4507']\nid: 010\nno-repo: true"),
        ("-i no -L -A a", "id: no\ncloud: true\nmaster-address: a"),
        (
            "-R mirror.example.com onedir_rc 3008.0rc1",
            "repo-url: mirror.example.com\ntype: onedir_rc\nversion: 3008.0rc1",
        ),
        ("stable 3006.10", "version: 3006.10"),
        ("stable 3006.10", r#"{"type": "stable", "version": 3006.10}"#),
        ("latest ''", "type: latest\nversion: ''"),
        (
            "-x python3 -fq -g https://git.example.com/salt.git git 0123456",
            "python: python3\npartial-clone: true\nquiet-build: true\ngit-url: https://git.example.com/salt.git\ntype: git\nversion: 0123456",
        ),
        (
            "-Q -s -1 -p rsync -p git -H proxy:3128",
            "quickstart: true\nsleep: -1\npackage: [rsync, git]\nhttp-proxy: proxy:3128",
        ),
        ("--wait --or-revert=60 --apply=a,b", "wait: true\nor-revert: 60\napply: [a, b]"),
        ("--states states --apply", "states: states\napply: true\nwait: false"),
        (
            r#"-M -j '{"id":"a","user":"b"}' -J '{"timeout":9}' --grains '{"on":1}' --set a=1 --unset b --set-master c=d"#,
            "master: true\nminion-json: {id: a, user: b}\nmaster-json: '{\"timeout\":9}'\ngrains: {on: 1}\nset: {a: 1}\nunset: b\nset-master: {c: d}",
        ),
    ] {
        sandbox.write("host.yaml", yaml);
        let plan = |arguments: &str| sandbox.dry_run(&format!("--json --diff {arguments}")).exits(0).json();
        assert_eq!(plan("--settings host.yaml"), plan(flags), "{yaml}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let yaml = "# A host\nid: web1\nminion-json:\n  site: Bogotá 🧂\n  motd: |\n    one\n    two\n  ports: [80, 0.5]\n";
    let json = "{\n\t\"$schema\": \"s.json\",\n\t\"id\": \"web1\",\n\t\"minion-json\": {\"site\": \"Bogot\\u00e1 \\ud83e\\uddc2\", \"motd\": \"one\\ntwo\\n\", \"ports\": [80, 5e-1]}\n}";
    let expected = "site: \"Bogot\\u00e1 \\U0001f9c2\"\nmotd: \"one\\ntwo\\n\"\nports:\n  - 80\n  - 0.5\n";
    for text in [yaml, json] {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf_16 = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [text.as_bytes().to_vec(), from_windows.into_bytes(), utf_16] {
            let sandbox = Sandbox::new();
            sandbox.write("host", saved);
            sandbox.configure("--settings - <host").exits(0);
            assert_eq!(
                (sandbox.read(MINION), sandbox.read("salt/etc/salt/minion_id")),
                (expected.into(), "web1\n".into())
            );
        }
    }
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("host.yaml", "master-address: [a, b]\nid: file\nupgrade: true\ntype: tarball\nversion: 3007\nset: {ipv6: true, timeout: 1, log_level: info}\nunset: [user]");
    let run = |line: &str| {
        sandbox.shell(&format!("export {line} --dry-run --os-release debian-12 --settings host.yaml")).exits(0)
    };
    let request = |line| run(line).json()["request"].take();
    assert_eq!(request("A=1; mb --json")["masters"], json!(["a", "b"]));
    assert_eq!(request("BS_SALT_MASTER_ADDRESS=c; mb --json")["masters"], json!(["c"]));
    let overruled = request("BS_SALT_MASTER_ADDRESS=c; mb --json -A d -i flag pip");
    assert_eq!(
        ["masters", "id", "type", "version"].map(|field| overruled[field].clone()),
        [json!(["d"]), json!("flag"), json!("pip"), json!("3007")]
    );
    run("A=1; mb").says("upgrade the system");
    run("BS_UPGRADE_SYS=0; mb").never_says("upgrade the system");
    run("A=1; mb --diff --set timeout=2 --unset ipv6 --set user=salt")
        .says("+ log_level = \"info\"\n    + timeout = 2\n    + user = \"salt\"")
        .never_says("ipv6");
}

#[test]
fn paths_begin_at_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "fleet/host.yaml",
        "prefix: ../salt\nconfig-only: true\nminion-json: '@minion.json'\ngrain-module: [grains/role.py]\n",
    );
    sandbox.write("fleet/minion.json", r#"{"a": 1}"#);
    sandbox.write("fleet/grains/role.py", "# role\n");
    sandbox.shell("mb --settings fleet/host.yaml").exits(0);
    assert_eq!(sandbox.read(MINION), "a: 1\n");
    assert_eq!(sandbox.read("salt/etc/salt/grain-modules/role.py"), "# role\n");
}

#[test]
fn a_bundle_is_made_from_the_same_file() {
    let sandbox = Sandbox::new();
    sandbox.write("host.yaml", "master: true\nversion: 3008\ngrains: {a: 1}\n");
    let outcome = sandbox.dry_run("--json bundle -o out --settings host.yaml").exits(0).says("holds no configuration");
    assert_eq!(outcome.json()["request"]["daemons"], json!(["master", "minion"]));
    assert_eq!(outcome.json()["request"]["version"], "3008");
}

#[test]
fn a_mistake_is_named_with_its_line_and_no_value_is_quoted() {
    let sandbox = Sandbox::new();
    for (text, cause, advice) in [
        ("id: a\nmaster_adress: b", "line 2: unknown key \"master_adress\"", "nearest is `master-address`"),
        ("{\n\"id\": \"a\",\n\"verison\":\n1}", "line 3: unknown key", "nearest is `version`"),
        ("A: salt", "line 1: unknown key", "nearest is `master-address`"),
        ("master: salt.example.com", "`master` takes true or false", "`master-address`"),
        ("id: a\nid: b", "line 2: the key \"id\" is a duplicate", "keep one"),
        ("{\"id\": \"a\",\n\"id\": \"b\"}", "line 2: the key \"id\" is a duplicate", "keep one"),
        ("{\"id\": \"a\",}", "trailing comma at line 1", "remove the comma"),
        ("grains:\n\trole: web", "line 2: it is indented with a tab", "spaces"),
        ("grains:\n  pin: 0700123", "line 2: a value with no quotes would become a number", "quotes"),
        ("grains:\n  country: NO", "line 2: yes, no, on or off", "true or false"),
        ("grains:\n  role: {{ role }}", "line 2: a key is a map or a list", "quotes"),
        ("grains:\n  role:web", "`grains` takes a map", "indent"),
        ("grains:\n\u{a0} role: web", "line 2: it has a non-breaking", "retype"),
        ("id:\u{a0}a\ntype: pip", "line 1: it has a non-breaking", "retype"),
        ("wait: 5\nid:\u{a0}a\ntype: pip", "line 2: a non-breaking space follows the colon", "retype"),
        ("```yaml\nid: a\n```", "line 1: it has a Markdown fence", "remove"),
        ("id: “web1”", "line 1: it has curly quotes", "retype"),
        ("join: !vault 0700123", "line 1: a value begins with `!`", "quotes"),
        ("join: @0700123", "line 1: found character", "quotes"),
        ("id: a\nnew-key: true", "line 2: `new-key` would replace", "--new-key on the command line"),
        ("id:", "`id` has no value", "remove it"),
        ("id: [a]", "`id` takes one value", "--help"),
        ("wait: 5m", "whole number of seconds", "--help"),
        ("config-dir: ~/conf", "begins with ~", "in full"),
        ("id: a\n---\nid: b", "line 2: a second document", "remove"),
        ("- id: a", "line 1: it is not a map", "key: value"),
        ("# nothing\n", "holds no map of settings", "key: value"),
        ("id: a\ntype: daily", "line 2: `type` cannot be used", "use stable"),
        ("version: 2019.2", "line 1: `version` cannot be used", "or later"),
        ("id: a/b", "-i is `id` on line 1", "such as web1"),
        ("no-start: true\nwait: 5", "-X is `no-start` on line 1 and --wait is `wait` on line 2", "leave one"),
    ] {
        sandbox.write("host", text);
        sandbox.dry_run("--settings host").refuses(cause).says(advice).never_says("0700123");
    }
    sandbox.write("host", "grains: '@-'");
    sandbox.dry_run("--settings - <host").refuses("only one option can read standard input");
    sandbox.dry_run("--settings host --settings host").refuses("given twice");
    sandbox.dry_run("--settings missing").refuses("could not read missing");
}

#[test]
fn a_file_past_a_limit_is_refused_within_256_mb() {
    let sandbox = Sandbox::new();
    let laughs: String = (1..30).map(|n| format!("  l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9))).collect();
    for (text, limit) in [
        (format!("id: {}", "a".repeat(16 << 20)), "limit of 16 MiB"),
        (format!("id: {}", "a".repeat(1 << 20)), "limit of 64 KiB"),
        (format!("set: {{a: {}}}", "a".repeat(1 << 20)), "limit of 1 MiB"),
        (format!("grains: {{a: {}", "[".repeat(1 << 20)), "limit of 128 levels"),
        (format!("{{\"grains\": {{\"a\": {}{}}}}}", "[".repeat(1 << 20), "]".repeat(1 << 20)), "limit of 128 levels"),
        (format!("grains:\n  l0: &l0 ha\n{laughs}"), "aliases expand past"),
        (format!("grains:\n  a: &a {}\n  b: [{}]", "a".repeat(1 << 20), "*a,".repeat(999)), "aliases expand past"),
    ] {
        sandbox.write("host", text);
        sandbox.shell("ulimit -v 262144; mb -C --prefix salt --settings host").refuses(limit);
    }
    assert!(!sandbox.has("salt"));
}

#[test]
fn the_schema_has_every_option_of_the_help_and_each_of_its_keys_is_taken() {
    let sandbox = Sandbox::new();
    let schema = sandbox.shell("mb completions schema").exits(0).json();
    let keys = schema["properties"].as_object().unwrap();
    let help = sandbox.shell("mb --help").stdout;
    let options = help.lines().filter_map(|line| line.get(6..)?.strip_prefix("--")?.split([' ', '[']).next());
    let options: Vec<&str> = options.filter(|name| !["help", "settings"].contains(name)).collect();
    assert!(options.len() > 50 && options.iter().all(|name| keys.contains_key(*name)), "{options:?}");

    let switches =
        keys.iter().filter(|(_, key)| key["type"] == "boolean").map(|(name, _)| (name.clone(), json!(false)));
    let maps = ["set", "set-master"].map(|name| (name.to_string(), json!({})));
    sandbox.write("host.json", Value::Object(switches.chain(maps).collect()).to_string());
    assert_eq!(sandbox.dry_run("--settings host.json").exits(0).stdout, sandbox.dry_run("").stdout);
    assert_eq!((&keys["set"]["type"], &keys["type"]["enum"][0]), (&json!(["object", "null"]), &json!("stable")));
}

#[test]
fn the_folders_that_a_file_names_are_copied_and_never_emptied() {
    let sandbox = Sandbox::new();
    sandbox.write("host.yaml", "master: true\nconfig-dir: conf\nkeys-dir: keys\nkeep-files: false\n");
    sandbox.write("conf/minion", "master: a\n");
    sandbox.write("keys/web1", PUBLIC_KEY);
    sandbox.configure("--settings host.yaml").exits(0);
    assert_eq!(sandbox.read(MINION), "master: a\n");
    assert!(
        sandbox.has("salt/etc/salt/pki/master/minions/web1") && sandbox.has("conf/minion") && sandbox.has("keys/web1")
    );
}

#[test]
fn a_file_that_another_user_can_write_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("host.yaml", "id: web1\n");
    let after = |change: &str| {
        sandbox.shell(change).exits(0);
        sandbox.dry_run("--settings host.yaml")
    };
    after("chmod 646 host.yaml").refuses("other users can write to host.yaml");
    sandbox.dry_run("--settings - <host.yaml").exits(0);
    sandbox
        .shell("cat host.yaml | mb --dry-run --os-release debian-12 --settings /dev/stdin")
        .exits(0)
        .says("minion_id");
    after("chmod go-w host.yaml").exits(0);
    // Only root can give a file away.
    if nix::unistd::geteuid().is_root() {
        after("chmod 664 host.yaml").exits(0);
        after("chgrp 4321 host.yaml").refuses("other users can write");
        after("chmod 644 host.yaml && chown 4321 host.yaml").refuses("belongs to user 4321");
        let inner = "SUDO_UID=0 \"$1\" --dry-run --os-release debian-12 --settings host.yaml; exit $?";
        sandbox.shell(&format!("SUDO_UID=4321 sh -c '{inner}' sh \"$0\"")).exits(0);
    }
}

/// Serves the sandbox's files on loopback, under a certificate that `ca.pem` has signed. Returns the address.
#[allow(deprecated, reason = "ring is the one provider that the program is built with")]
fn serve_with_tls(sandbox: &Sandbox) -> String {
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    sandbox.shell(&format!("{request} -subj /CN=ca -keyout ca.key -out ca.pem")).exits(0);
    sandbox
        .shell(&format!("{request} -subj /CN=server {extensions} -CA ca.pem -CAkey ca.key -keyout key -out cert"))
        .exits(0);
    let (certificate, key) =
        (CertificateDer::from_pem_file(sandbox.path("cert")), PrivateKeyDer::from_pem_file(sandbox.path("key")));
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.unwrap()], key.unwrap());
    let (config, folder, listener) =
        (Arc::new(config.unwrap()), sandbox.path(""), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), client);
            let head: String =
                BufReader::new(&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let name = head.split(['/', '?', ' ']).nth(2).unwrap_or_default();
            let (status, body) =
                std::fs::read_to_string(folder.join(name)).map_or((401, String::new()), |body| (200, body));
            let _ = write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    address
}

#[test]
fn a_file_may_come_from_an_https_address_if_it_names_none_beside_it() {
    let sandbox = Sandbox::new();
    let server = serve_with_tls(&sandbox);
    let run = |name: &str| {
        let line = format!("mb -C --prefix salt --settings '{server}/{name}?signature=hunter2'");
        sandbox.shell(&format!("export BS_CURL_ARGS='--cacert ca.pem'; {line}")).never_says("hunter2")
    };
    sandbox.write("minion.json", r#"{"a": 1}"#);
    sandbox.write("beside.yaml", "id: web1\nminion-json: '@minion.json'\n");
    sandbox.write("host.yaml", format!("id: web1\nminion-json: '@{}'\n", sandbox.path("minion.json").display()));

    run("beside.yaml").refuses("beside.yaml, line 2: `minion-json` names a file beside the settings");
    run("closed.yaml").exits(1).says("https://USER:PASSWORD@HOST/PATH");
    sandbox.configure(&format!("-I --settings {server}/host.yaml")).exits(1).says("add the server's CA");
    sandbox.configure(&format!("-l --settings {}/host.yaml", server.replace("https", "http"))).refuses("without TLS");
    assert!(!sandbox.has("salt"));

    run("host.yaml").exits(0);
    assert_eq!((sandbox.read(MINION), sandbox.read("salt/etc/salt/minion_id")), ("a: 1\n".into(), "web1\n".into()));
}
