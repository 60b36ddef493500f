//! Archives: those of `-c`, bundles, and whole installs of a stand-in for Salt's from a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use crate::harness::Sandbox;

/// The least that passes for Salt's archive. Its Python answers the one question that an install asks of it.
fn archive(version: &str) -> Vec<u8> {
    archive_with_python(version, "#!/bin/sh\necho '{}'\n")
}

fn archive_with_python(version: &str, python: &str) -> Vec<u8> {
    let packages = "salt/lib/python3.11/site-packages";
    let files = [
        ("salt/salt-call".to_string(), ""),
        ("salt/bin/python3".into(), python),
        (format!("{packages}/salt/__init__.py"), ""),
        (format!("{packages}/salt-{version}.dist-info/METADATA"), ""),
    ];
    let mut builder = tar::Builder::new(Vec::new());
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(0o755);
        builder.append_data(&mut header, name, contents.as_bytes()).unwrap();
    }
    liblzma::encode_all(&builder.into_inner().unwrap()[..], 0).unwrap()
}

/// A plain mirror that serves this archive under any version's name. Returns the option that names it.
fn mirror_of(archive: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let option = format!("-R http://{}/salt", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: String =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (status, body) = if head.contains("/api/") { (404, &[][..]) } else { (200, &archive[..]) };
            let _ =
                write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(body);
        }
    });
    option
}

#[test]
fn an_install_fails_unless_it_leaves_the_version_that_was_asked_for() {
    let salt = archive("3008.1");
    let line = format!("mb -X --prefix salt {} --sha256 {} tarball", mirror_of(salt.clone()), checksum(&salt));

    Sandbox::new().shell(&format!("{line} 3008.1")).exits(0).says("Salt 3008.1 is installed");
    Sandbox::new()
        .shell(&format!("{line} 3008.2"))
        .exits(1)
        .says("Salt 3008.2 was to be installed, but the host has 3008.1");
}

#[test]
fn an_archive_with_a_wrong_checksum_leaves_nothing_behind() {
    let (sandbox, mirror) = (Sandbox::new(), mirror_of(archive("3008.1")));

    sandbox
        .shell(&format!("mb -X -i web1 --prefix salt {mirror} --sha256 {} tarball 3008.1", "0".repeat(64)))
        .exits(1)
        .says("checksum");

    assert!(!sandbox.has("salt/opt") && !sandbox.has("salt/etc"));
}

#[test]
fn signals_that_the_caller_ignores_or_blocks_reach_neither_us_nor_our_children() {
    let sandbox = Sandbox::new();
    let python =
        format!("#!/bin/sh\ngrep ^Sig /proc/self/status >{}\necho '{{}}'\n", sandbox.path("signals").display());
    let salt = archive_with_python("3008.1", &python);
    let source = format!("{} --sha256 {} tarball 3008.1", mirror_of(salt.clone()), checksum(&salt));

    let caller = "env --default-signal --ignore-signal=CHLD,TERM,QUIT --block-signal=USR1";
    sandbox.shell(&format!("{caller} \"$0\" -X --prefix salt {source}")).exits(0).says("Salt 3008.1 is installed");

    let signals = sandbox.read("signals");
    let mask = |name| u64::from_str_radix(signals.split(name).nth(1).unwrap().lines().next().unwrap().trim(), 16);
    // The signals from 32 on are libc's own.
    assert_eq!([mask("SigBlk:"), mask("SigIgn:")].map(|mask| mask.unwrap() & 0x7fff_ffff), [0, 0], "{signals}");
}

fn checksum(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

fn tar_of(name: &str, contents: &str) -> Vec<u8> {
    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(contents.len() as u64);
    builder.append_data(&mut header, name, contents.as_bytes()).unwrap();
    builder.into_inner().unwrap()
}

fn compressed(ending: &str, plain: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn Read> = match ending {
        "TGZ" => Box::new(flate2::read::GzEncoder::new(plain, flate2::Compression::fast())),
        "tbz" => Box::new(bzip2::read::BzEncoder::new(plain, bzip2::Compression::fast())),
        "txz" => Box::new(liblzma::read::XzEncoder::new(plain, 0)),
        _ => Box::new(plain),
    };
    let mut packed = Vec::new();
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

#[test]
fn a_flipped_bit_in_an_archive_never_gives_other_settings_and_a_cut_one_is_refused() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(24));
    let plain = tar_of("conf/minion", "master: salt.example.com\nmaster_port: 4507\nlog_level: info\n");
    for ending in ["TGZ", "tbz", "txz", "tar"] {
        let run = |bytes: &[u8]| {
            sandbox.write(&format!("conf.{ending}"), bytes);
            sandbox.dry_run(&format!("--diff -c conf.{ending}"))
        };
        let whole = compressed(ending, &plain);
        let plan = run(&whole).exits(0).says("salt.example.com").stdout;
        let in_two_streams = [compressed(ending, &plain[..520]), compressed(ending, &plain[520..]), vec![0; 512]];
        assert_eq!(run(&in_two_streams.concat()).exits(0).stdout, plan, "{ending}");
        for _ in 0..20 {
            // A plain tar file has a checksum of its headers alone.
            let (mut damaged, place) = (whole.clone(), random.usize(..if ending == "tar" { 512 } else { whole.len() }));
            damaged[place] ^= 1 << random.u8(..8);
            let outcome = run(&damaged);
            assert!(outcome.status == 2 || outcome.stdout == plan, "{ending}, byte {place}: {}", outcome.stdout);
        }
        for length in [whole.len() - 1, whole.len() / 2, 0] {
            run(&whole[..length]).refuses("could not read the archive");
        }
    }
}

#[test]
fn an_archive_with_a_huge_name_is_refused_within_256_mb() {
    let sandbox = Sandbox::new();
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNULongName);
    header.set_size(600 << 20);
    header.set_cksum();
    let packed =
        |ending| [compressed(ending, header.as_bytes()), compressed(ending, &vec![b'a'; 1 << 20]).repeat(600)].concat();
    sandbox.write("conf.tgz", packed("TGZ"));
    sandbox.shell("ulimit -v 262144; mb -C --prefix salt -c conf.tgz").refuses("limit of 64 MiB");

    let salt = packed("txz");
    let source = format!("{} --sha256 {} tarball 3008.1", mirror_of(salt.clone()), checksum(&salt));
    sandbox.shell(&format!("mb -X --prefix salt {source}")).exits(1).says("the name of an entry is over the limit");
}

#[test]
fn a_bundle_is_installed_from_an_address_that_a_checksum_vouches_for() {
    let (sandbox, salt) = (Sandbox::new(), archive("3008.1"));
    let source = format!("{} --sha256 {} tarball 3008.1", mirror_of(salt.clone()), checksum(&salt));
    sandbox.shell(&format!("mkdir scratch && mb bundle -o salt.tar --prefix maker {source}")).exits(0);
    let bundle = std::fs::read(sandbox.path("salt.tar")).unwrap();
    let address = mirror_of(bundle.clone()).replace("-R ", "") + "/salt.tar?signature=hunter2";
    let install = |more: &str| {
        sandbox.shell(&format!("TMPDIR=scratch mb -X --prefix salt --bundle '{address}' {more}")).never_says("hunter2")
    };

    install("-l").refuses("give --sha256");
    install(&format!("--sha256 {}", "0".repeat(64))).refuses("not that of --sha256");
    install(&format!("--sha256 {}", checksum(&bundle))).exits(0).says("Salt 3008.1 is installed");

    assert_eq!(install(&format!("--json --sha256 {}", checksum(&bundle))).exits(0).json()["changed"], false);
    assert_eq!(sandbox.files("scratch"), []);
}
