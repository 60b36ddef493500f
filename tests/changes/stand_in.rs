//! A host under a `--prefix`, with a stand-in for Salt: an archive from a server on loopback, and a master that listens.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde_json::Value;

/// Long enough for a loaded machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);
const VERSIONS: [&str; 3] = ["3008.1", "3008.2", "3008.9"];
/// It has no Salt to ask, and so answers nothing. The check, made only of a minion that has connected, passes.
const PYTHON: &str = r#"#!/bin/sh
case $* in *minion-bootstrap-check-*) echo '{"state": "passed"}' ;; *) echo '{}' ;; esac
"#;

fn archive(version: &str) -> Vec<u8> {
    let packages = "lib/python3.11/site-packages";
    let files = [
        ("salt-minion".to_string(), include_str!("minion.py")),
        ("salt-call".into(), ""),
        ("bin/python3".into(), PYTHON),
        ("version".into(), version),
        (format!("{packages}/salt/__init__.py"), ""),
        (format!("{packages}/salt-{version}.dist-info/METADATA"), ""),
    ];
    let mut tar = tar::Builder::new(liblzma::write::XzEncoder::new(Vec::new(), 0));
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o755);
        header.set_size(contents.len() as u64);
        tar.append_data(&mut header, format!("salt/{name}"), contents.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn serve(answer: fn(std::net::TcpStream)) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(thread::spawn(move || answer(stream)))));
    port
}

static MIRROR: LazyLock<u16> = LazyLock::new(|| {
    serve(|mut stream| {
        let head: Vec<String> =
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let asked = VERSIONS.iter().find(|version| head[0].contains(&format!("/salt-{version}-onedir")));
        let (status, body) = asked.map_or((404, Vec::new()), |version| (200, archive(version)));
        let _ = write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
        let _ = stream.write_all(&body);
    })
});

static MASTER: LazyLock<[u16; 2]> =
    LazyLock::new(|| [(); 2].map(|()| serve(|mut stream| _ = io::copy(&mut stream, &mut io::sink()))));

/// The options that get this version from the mirror.
pub fn source_of(version: &str) -> String {
    let checksum = hex::encode(ring::digest::digest(&ring::digest::SHA256, &archive(version)));
    format!("-R http://127.0.0.1:{} --sha256 {checksum}", *MIRROR)
}

pub struct Host(tempfile::TempDir);

pub struct Ran {
    /// `None` if it was killed.
    pub status: Option<i32>,
    pub said: String,
    stdout: Vec<u8>,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.said);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.said.contains(words), "no {words:?} in:\n{}", self.said);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}", self.said))
    }
}

impl Host {
    /// Its minion runs Salt 3008.1, with `mine_interval` 1.
    pub fn joined() -> Self {
        let (host, [requests, jobs]) = (Self(tempfile::tempdir().unwrap()), *MASTER);
        let settings = format!("--set master_port={requests} --set publish_port={jobs} --set mine_interval=1");
        host.run(&format!("-i web1 -A 127.0.0.1 {settings} {} --wait tarball 3008.1", source_of("3008.1"))).exits(0);
        host
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn run(&self, line: &str) -> Ran {
        let Output { status, stdout, stderr } = Command::new(env!("CARGO_BIN_EXE_minion-bootstrap"))
            .args(line.split_whitespace())
            .arg("--prefix")
            .arg(self.0.path())
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/usr/local/bin")
            .env("MINION_BOOTSTRAP_FAULT", self.path("fault"))
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let said = format!("$ {line}\n{}{}", String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
        Ran { status: status.code(), said, stdout }
    }

    /// `fault` is `fail` or `kill`. `None` if the run has fewer actions than `number`.
    pub fn run_with_fault(&self, line: &str, fault: &str, number: usize) -> Option<Ran> {
        fs::write(self.path("fault"), format!("{fault} {number}")).unwrap();
        let ran = self.run(line);
        fs::remove_file(self.path("fault")).is_err().then_some(ran)
    }

    /// The version and the `mine_interval` of the minion that is running, by its own word.
    pub fn runs(&self) -> Option<String> {
        let state: Value = serde_json::from_slice(&fs::read(self.path("running.json")).ok()?).unwrap();
        let is_alive = fs::read(format!("/proc/{}/cmdline", state["pid"])).is_ok_and(|line| !line.is_empty());
        is_alive.then(|| format!("{} {}", state["version"].as_str().unwrap(), state["mine_interval"].as_str().unwrap()))
    }

    /// Read from the record, since `status` would start a watcher for a change that has lost its own.
    pub fn state(&self) -> String {
        let record = fs::read(self.path("var/lib/minion-bootstrap/last-change.json"));
        record.map_or("none".into(), |json| {
            serde_json::from_slice::<Value>(&json).unwrap()["state"]["name"].as_str().unwrap().into()
        })
    }

    /// As after a reboot, `status` starts a watcher if there is none. Returns the state in which the change ends.
    #[track_caller]
    pub fn left_alone(&self) -> String {
        let start = Instant::now();
        self.run("status");
        while ["applying", "awaiting", "rolling_back"].contains(&self.state().as_str())
            || (self.state() == "stuck" && self.runs().is_none())
        {
            let log = || fs::read_to_string(self.path("var/log/minion-bootstrap.log")).unwrap();
            assert!(start.elapsed() < PATIENCE, "the change is still {}:\n{}", self.state(), log());
            thread::sleep(Duration::from_millis(100));
        }
        self.state()
    }

    /// The names of the files under a folder of the prefix that hold `text`.
    pub fn files_with(&self, folder: &str, text: &str) -> Vec<PathBuf> {
        let paths = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten().map(|entry| entry.into_path());
        paths.filter(|path| fs::read_to_string(path).is_ok_and(|contents| contents.contains(text))).collect()
    }
}
