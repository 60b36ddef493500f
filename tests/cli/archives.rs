//! Whole installs of a stand-in archive under a prefix, from a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::harness::Sandbox;

/// The least that passes for Salt's archive. Its Python answers the one question that an install asks of it.
fn archive(version: &str) -> Vec<u8> {
    let packages = "salt/lib/python3.11/site-packages";
    let files = [
        ("salt/salt-call".to_string(), ""),
        ("salt/bin/python3".into(), "#!/bin/sh\necho '{}'\n"),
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
    let line = format!("mb -X --prefix salt {} tarball", mirror_of(archive("3008.1")));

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
