//! Files as people save them give the same result as clean ones, or a message that names the cause.

use std::io::{BufRead, BufReader, Write};

use crate::harness::{PRIVATE_KEY, PUBLIC_KEY, Sandbox};

const JSON: &str = "{\n  \"grains\": {\"city\": \"Bogotá\"},\n  \"id\": \"yes\"\n}\n";
const YAML: &str = "grains:\n  city: \"Bogot\\u00e1\"\nid: \"yes\"\n";

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn json_reads_the_same_with_a_mark_crlf_or_utf16_from_a_file_or_a_pipe() {
    let marked = format!("\u{feff}{}", JSON.replace('\n', "\r\n"));
    for saved in
        [JSON.into(), marked.clone().into_bytes(), utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes)]
    {
        for option in ["-j @given", "-j @- <given"] {
            let sandbox = Sandbox::new();
            sandbox.write("given", &saved);
            sandbox.configure(option).exits(0);
            assert_eq!(sandbox.read("salt/etc/salt/minion"), YAML);
        }
    }
}

#[test]
fn bad_json_refuses_before_anything_is_made() {
    let sandbox = Sandbox::new();
    sandbox.write("latin-1", b"{\"city\": \"Bogot\xe1\"}");
    sandbox.write("unmarked", utf16(JSON, u16::to_le_bytes));
    sandbox.write("broken", "{\n  \"password\": \"hunter2\"\n  \"b\": 1\n}");
    for (arguments, cause) in [
        ("-j @latin-1", "save it as UTF-8"),
        ("-j @unmarked", "UTF-16 with a byte-order mark"),
        ("-J @broken", "-J @broken is not valid JSON: expected `,` or `}` at line 3 column 3"),
        (r#"-j '{{"master":"salt.example.com"}}'"#, "doubled braces"),
        (r#"-j {"master":"salt"}"#, "a shell may have removed them"),
        (r#"-j {"master": "salt"}"#, "a shell may have removed them"),
        ("--grains '[1]'", "not an object"),
        (r#"-j '{"id":"a/b"}'"#, "has a slash"),
        ("-j @- -J @-", "only one option"),
    ] {
        sandbox.configure(arguments).refuses(cause).never_says("hunter2");
        assert!(!sandbox.has("salt"));
    }
}

#[test]
fn json_past_the_limits_refuses_under_a_memory_cap_and_json_within_them_is_not() {
    let sandbox = Sandbox::new();
    let capped = |option: &str| sandbox.shell(&format!("ulimit -v 262144; mb -C --prefix salt {option}"));
    sandbox.write("deep", format!("{{\"a\":{}", "[".repeat(8_000_000)));
    capped("-j @deep").refuses("limit of 128 levels");
    capped("-j @/dev/zero").refuses("limit of 16 MiB");
    capped("-j @- </dev/zero").refuses("limit of 16 MiB");
    let (opening, closing) = ("[".repeat(127), "]".repeat(127));
    sandbox.write("large", format!("{{\"a\":{opening}{}0{closing}}}", "0,".repeat(1_000_000)));
    capped("-j @large").exits(0);
    assert!(sandbox.read("salt/etc/salt/minion").len() < 2 * sandbox.read("large").len());
}

#[test]
fn trees_of_states_are_copied_and_compared_without_being_held_in_memory() {
    let sandbox = Sandbox::new();
    let trees =
        "for tree in states pillar; do mkdir $tree; for n in $(seq 12); do truncate -s 15M $tree/$n; done; done";
    sandbox.shell(trees).exits(0);

    sandbox.shell("ulimit -v 262144; mb -C --prefix salt --states states --pillar pillar --diff").exits(0);

    sandbox.shell("cmp pillar/12 salt/etc/salt/masterless/pillar/12").exits(0);
}

#[test]
fn a_users_yaml_is_placed_byte_for_byte_or_refused() {
    let sandbox = Sandbox::new();
    let saved = "\u{feff}# mine\r\nmaster: salt\r\nflag: yes\r\n";
    sandbox.write("given/minion", saved);
    sandbox.configure("-c given").exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/minion"), saved);
    for (contents, cause) in [
        (utf16(saved, u16::to_le_bytes), "not UTF-8"),
        ("master: a\nmaster: b\n".into(), "duplicate"),
        ("grains:\n\tcity: x\n".into(), "line 2"),
        ("master:salt\n".into(), "not a map"),
    ] {
        sandbox.write("given/minion", contents);
        sandbox.configure("-c given").refuses(cause);
        assert_eq!(sandbox.read("salt/etc/salt/minion"), saved);
    }
}

#[test]
fn a_key_saved_on_windows_becomes_the_text_that_the_master_compares() {
    let sandbox = Sandbox::new();
    sandbox.write("keys/web1", utf16(&format!("\u{feff}{}", PUBLIC_KEY.replace('\n', "\r\n")), u16::to_le_bytes));
    sandbox.configure("-M -k keys").exits(0).says("seed 1 minion key");
    assert_eq!(sandbox.read("salt/etc/salt/pki/master/minions/web1"), PUBLIC_KEY);
}

#[test]
fn an_archive_serves_as_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("conf/minion", "master: salt\n");
    sandbox.write("conf/_grains/role.py", "pass\n");
    sandbox.shell("tar -czf conf.tar.gz conf && rm -r conf").exits(0);
    sandbox.configure("-c conf.tar.gz").exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/minion"), "master: salt\n");
    assert!(sandbox.has("salt/etc/salt/grain-modules/role.py") && sandbox.has("conf.tar.gz"));
}

#[test]
fn no_link_leads_out_of_the_folder_and_no_pipe_makes_us_wait() {
    let sandbox = Sandbox::new();
    sandbox.write("elsewhere", "master: salt\n");
    sandbox.shell("mkdir links pipes && ln -s ../elsewhere links/minion && mkfifo pipes/minion").exits(0);
    sandbox.configure("-c links").refuses("symbolic link out");
    sandbox.configure("-c pipes").refuses("special file");
}

/// Writes `STEM.pem` with one of openssl's options for its form, and returns its public key.
fn make_key(sandbox: &Sandbox, stem: &str, form: &str) -> String {
    let make = format!("mkdir -p $(dirname {stem}) && openssl genrsa {form} -out {stem}.pem 2048");
    sandbox.shell(&format!("{make} && openssl rsa -in {stem}.pem -pubout")).exits(0).stdout
}

#[test]
fn drop_ins_the_id_and_the_masters_key_are_placed_and_unrelated_files_go_unmentioned() {
    let files = [
        ("minion.d/m.conf", "minion.d/m.conf", "master: a\n"),
        ("minion.d/master", "minion.d/master", "notes\n"),
        ("master.d/m.conf", "master.d/m.conf", "auto_accept: no\n"),
        ("minion_id", "minion_id", "web1\n"),
        ("minion_master.pub", "pki/minion/minion_master.pub", PUBLIC_KEY),
    ];
    for origin in ["given", "inside.tgz", "top.tgz"] {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(name, _, contents)| sandbox.write(&format!("given/{name}"), contents));
        sandbox.write("given/unrelated.d/a.conf", "[");
        sandbox.write("given/pki/minion/minion.pem", PRIVATE_KEY);
        sandbox.shell("tar -czf inside.tgz given && tar -czf top.tgz -C given .").exits(0);

        let run = sandbox.configure(&format!("-M -c {origin}")).exits(0).never_says("unrelated");

        run.says("minion.d/master: it does not fit");
        assert_eq!(sandbox.read("salt/etc/salt/pki/minion/minion.pem"), PRIVATE_KEY);
        for (name, placed, contents) in files {
            assert_eq!(sandbox.read(&format!("salt/etc/salt/{placed}")), contents);
            assert!(sandbox.has(&format!("given/{name}")));
        }
        assert_eq!(sandbox.configure(&format!("--json -M -c {origin}")).exits(0).json()["changed"], false);
    }
}

#[test]
fn an_option_beats_the_given_file_that_it_owns_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("given/minion.d/99-master-address.conf", "master: a\n");
    sandbox.write("given/master.d/m.conf", "a: 1\n");
    sandbox.write("given/minion_id", "a");
    let run = sandbox.configure("-A b -i b -c given").exits(0);
    run.says("-A takes its place").says("minion_id: -i takes its place").says("m.conf: no master was asked for");
    assert_eq!(sandbox.configure("--json -A b -i b -c given").exits(0).json()["changed"], false);
    sandbox.write("given/minion_master.pub", PUBLIC_KEY);
    sandbox.configure(&format!("-c given --master-finger {}", "ab".repeat(32))).refuses("not the key that");
}

#[test]
fn a_given_id_is_read_however_it_was_saved_and_checked_as_one_in_an_option() {
    let sandbox = Sandbox::new();
    sandbox.write("given/minion_id", utf16("\u{feff}wéb1 \r\n", u16::to_le_bytes));
    sandbox.configure("-c given").exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/minion_id"), "wéb1\n");
    for (id, cause) in [("a/b", "has a slash"), ("", "is empty"), ("a\nb\n", "line break"), ("localhost", "ignores")] {
        sandbox.write("given/minion_id", id);
        sandbox.configure("-c given").refuses(cause);
    }
}

#[test]
fn a_private_key_brings_its_public_half_and_a_pair_that_does_not_match_is_refused() {
    let sandbox = Sandbox::new();
    let mut public = String::new();
    for form in ["-traditional", ""] {
        public = make_key(&sandbox, "given/minion", form);
        sandbox.configure("-c given").exits(0);
        assert_eq!(sandbox.read("salt/etc/salt/pki/minion/minion.pub"), public);
    }
    let other = make_key(&sandbox, "given/minion", "");
    sandbox.write("given/minion.pub", &public);
    sandbox.configure("-c given").refuses("given/minion.pub is not the public key of");
    sandbox.shell("rm given/minion.pem").exits(0);
    sandbox.write("given/minion.pub", &other);
    sandbox.configure("-c given").refuses("pki/minion/minion.pem");
    sandbox.write("damaged/minion.pem", PRIVATE_KEY);
    sandbox.configure("-c damaged").refuses("cannot be worked out");
    assert_eq!(sandbox.read("salt/etc/salt/pki/minion/minion.pub"), public);
}

#[test]
fn a_signing_pair_goes_to_the_master_under_the_name_that_it_expects() {
    let sandbox = Sandbox::new();
    let public = make_key(&sandbox, "given/master_sign", "-traditional");
    sandbox.write("given/master_sign.pub", &public);
    let run = sandbox.dry_run("-M -N -c given").exits(0).never_says("warning").never_says("pki/minion");
    run.says("/etc/salt/pki/master/master_sign.pem").says("/etc/salt/pki/master/master_sign.pub");
    sandbox.dry_run("-c given").exits(0).says("master_sign.pem: no master").says("pki/minion/master_sign.pub");
    sandbox.configure(r#"-M -c given -J '{"master_sign_key_name":"ours"}'"#).exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/pki/master/ours.pub"), public);
    assert_eq!(sandbox.mode("salt/etc/salt/pki/master/ours.pem"), 0o400);
}

#[test]
fn new_key_sets_the_pair_aside_and_it_and_a_new_id_say_what_to_run_on_the_master() {
    let sandbox = Sandbox::new();
    sandbox.configure("-i web1 -A m").exits(0).never_says("salt-key");
    for (name, key) in [("minion.pem", PRIVATE_KEY), ("minion.pub", PUBLIC_KEY), ("minion_master.pub", PUBLIC_KEY)] {
        sandbox.write(&format!("salt/etc/salt/pki/minion/{name}"), key);
    }
    sandbox.write("given/minion.pem", PRIVATE_KEY);
    sandbox.configure("--new-key -c given").refuses("--new-key");
    sandbox.configure("--new-key -N -M").refuses("-N forbids");

    sandbox.configure("--new-key").exits(0).says("on m, `").says("salt-key -d web1`").says("salt-key -a web1`");

    assert_eq!(sandbox.shell("ls salt/etc/salt/pki/minion").stdout, "minion_master.pub\n");
    sandbox.shell("find salt/var/lib -name minion.pem -exec cat {} +").says(PRIVATE_KEY);
    sandbox.configure("-i 'web 2'").exits(0).says("salt-key -a 'web 2'`").says("salt-key -d web1`");
    sandbox.configure("-i 'web 2'").exits(0).never_says("salt-key");
}

#[test]
fn an_address_in_c_is_fetched_by_a_real_run_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("conf/minion", "master: fetched\n");
    sandbox.shell("tar -czf conf.tgz conf").exits(0);
    let archive = std::fs::read(sandbox.path("conf.tgz")).unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());

    sandbox.configure(&format!("-c {server}/conf.tgz")).refuses("without TLS");
    sandbox.configure(&format!("-l -c {server}/conf/")).refuses("does not name an archive");
    sandbox.dry_run(&format!("-l -c {server}/conf.tgz")).exits(0).says("is not fetched in a dry run");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());

    listener.set_nonblocking(false).unwrap();
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        BufReader::new(&client).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).unwrap();
        client.write_all(&archive).unwrap();
    });
    sandbox.configure(&format!("-l -c '{server}/conf.tgz?token=hunter2'")).exits(0).never_says("hunter2");
    assert_eq!(sandbox.read("salt/etc/salt/minion"), "master: fetched\n");
}

#[test]
fn no_pipe_device_or_huge_file_makes_us_wait_or_fills_the_memory() {
    for (prepare, line, cause) in [
        ("mkfifo salt/etc/salt/minion.d/a.conf", "-i web2", "a.conf: it is a pipe"),
        ("truncate -s 600M salt/etc/salt/minion.d/a.conf", "-i web2", "a.conf: it is larger than the limit"),
        ("true", "--set include=/dev/zero", "/dev/zero: it is a pipe, a socket or a device"),
        ("mkfifo pipe", "-j @pipe", "no program writes to"),
        ("mkfifo pipe", "--bundle pipe", "it is a pipe"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.configure("-A a").exits(0);
        sandbox.shell(&format!("{prepare}; ulimit -v 262144; mb -C --prefix salt {line}")).refuses(cause);
    }
}

#[test]
fn a_pipe_that_is_written_to_and_a_masked_drop_in_are_read() {
    let sandbox = Sandbox::new();
    sandbox.configure("-A a").exits(0);
    sandbox.shell("ln -s /dev/null salt/etc/salt/minion.d/masked.conf; mkfifo pipe").exits(0);
    sandbox.shell(r#"echo '{"a": 1}' >pipe & mb -C --prefix salt -j @pipe"#).exits(0);
    assert_eq!(sandbox.read("salt/etc/salt/minion"), "a: 1\n");
}
