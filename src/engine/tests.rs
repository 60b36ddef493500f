//! Carries out real steps in a temporary folder, against a server on loopback. None of this needs root.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::Performer;
use super::lock::Lock;
use super::run::Run;
use crate::base::checksum::sha256;
use crate::base::openpgp::{Encoding, Keyring};
use crate::host::{Host, System};
use crate::model::access::Access;
use crate::model::action::{Action, Checksum};
use crate::model::command::Command;
use crate::model::layout::Layout;
use crate::model::request::Request;
use crate::model::source::Origin;
use crate::model::step::{Phase, Steps};
use crate::report::{Report, Style};

const KEY: &str = include_str!("../../tests/samples/signing-key.asc");

/// Answers each request with the next of its replies, and with the last one from then on.
struct Server {
    url: String,
    requests: Arc<Mutex<usize>>,
}

impl Server {
    fn replying(replies: &'static [(u16, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}/file", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let mut count = requests.lock().unwrap();
                let (status, body) = replies[(*count).min(replies.len() - 1)];
                *count += 1;
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        server
    }

    fn requests(&self) -> usize {
        *self.requests.lock().unwrap()
    }
}

struct Prefix(tempfile::TempDir);

impl Prefix {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    fn run<T>(&self, work: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
        let system = System::detect(None).unwrap();
        let layout = Layout::new(system.distro, Some(self.0.path()), None);
        let (mut request, mut report) = (Request::default(), Report::new(Style::default()));
        request.network.plain_http = true;
        let lock = Lock::acquire(&layout, &mut report).unwrap();
        let mut run =
            Run::new(Some(&request), Host::observe(&system, &layout)?, &layout.scratch(), Some(lock), &mut report);
        let outcome = work(&mut run);
        run.close(Ok(())).and(outcome)
    }

    /// Returns the last action's output, or the whole error.
    fn perform(&self, action: impl Into<Action>) -> Result<String, String> {
        self.run(|run| run.perform(&step([action.into()]))).map(Option::unwrap).map_err(|error| format!("{error:#}"))
    }

    /// A command that prints `complaint` and fails the first `times` that it is run.
    fn failing(&self, times: usize, complaint: &str) -> Command {
        let script = r#"echo >>"$1"; [ "$(wc -l <"$1")" -gt "$2" ] || { echo "$3" >&2; exit 9; }; echo fine"#;
        Command::script(script).arg(self.path("tries")).arg(times.to_string()).arg(complaint)
    }
}

fn step(actions: impl IntoIterator<Item = Action>) -> Steps {
    let mut steps = Steps::new(Phase::Prepare);
    steps.add("do the work", actions);
    steps
}

#[test]
fn a_signing_key_is_written_only_if_it_has_the_pinned_fingerprint() {
    let (prefix, server) = (Prefix::new(), Server::replying(&[(200, KEY)]));
    let fetch = |pinned| Action::FetchKey {
        url: server.url.clone(),
        fingerprint: Some(pinned),
        to: prefix.path("key"),
        encoding: Encoding::Armored,
    };
    let real: &str = Keyring::parse(KEY.as_bytes()).unwrap().fingerprints.remove(0).leak();

    assert!(prefix.perform(fetch("0000")).unwrap_err().contains(&format!("has the fingerprint {real}")));
    assert_eq!(prefix.read("key"), None);
    prefix.perform(fetch(real)).unwrap();
    assert_eq!(prefix.read("key").unwrap(), KEY);
}

#[test]
fn a_download_is_kept_only_if_its_checksum_is_the_given_or_the_published_one() {
    let (prefix, server) = (Prefix::new(), Server::replying(&[(200, "archive")]));
    let record = Server::replying(&[(200, r#"{"checksums": {"sha256": "00"}}"#)]);
    let download =
        |checksum| Action::Download { from: Origin::Url(server.url.clone()), checksum, to: prefix.path("file") };

    for wrong in [Checksum::Given(sha256(b"other")), Checksum::Published(record.url.clone())] {
        assert!(prefix.perform(download(wrong)).unwrap_err().contains("checksum is"));
        assert_eq!(prefix.read("file"), None);
    }
    prefix.perform(download(Checksum::Given(sha256(b"archive")))).unwrap();
    assert_eq!(prefix.read("file").unwrap(), "archive");
}

#[test]
fn a_failing_server_is_asked_four_times_and_a_refusing_one_once() {
    let cases: [(&[_], Result<&str, &str>, usize); 4] = [
        (&[(503, ""), (429, ""), (200, "listing")], Ok("listing"), 3),
        (&[(500, "")], Err("status 500 (4 tries)"), 4),
        (&[(401, "")], Err("status 401"), 1),
        (&[(404, "")], Ok(""), 1),
    ];
    for (replies, expected, requests) in cases {
        let server = Server::replying(replies);
        match (Prefix::new().perform(Action::ListFolder { record: None, page: server.url.clone() }), expected) {
            (Ok(body), Ok(expected)) => assert_eq!(body, expected),
            (Err(error), Err(expected)) => assert!(error.ends_with(expected), "{error}"),
            other => panic!("{other:?}"),
        }
        assert_eq!(server.requests(), requests, "{replies:?}");
    }
}

#[test]
fn a_withdrawn_run_returns_every_file_and_folder_to_how_it_found_it() {
    let prefix = Prefix::new();
    for name in ["replaced", "set aside"] {
        fs::write(prefix.path(name), "theirs").unwrap();
        fs::set_permissions(prefix.path(name), fs::Permissions::from_mode(0o604)).unwrap();
    }
    let write = |name| Action::write(prefix.path(name), "ours", Access::Everyone);

    let originals = prefix.run(|run| {
        run.perform(&step([write("replaced"), write("new/file"), Action::RemoveTracked(prefix.path("set aside"))]))?;
        assert_eq!([prefix.read("replaced"), prefix.read("set aside")], [Some("ours".into()), None]);
        run.withdraw()?;
        run.look_again(None)?;
        Ok(run.host.receipt.originals.len())
    });

    for name in ["replaced", "set aside"] {
        assert_eq!(prefix.read(name).unwrap(), "theirs");
        assert_eq!(prefix.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o604);
    }
    assert!(!prefix.path("new").exists());
    assert_eq!(originals.unwrap(), 0);
}

#[test]
fn a_later_run_restores_what_was_there_before_the_first() {
    let prefix = Prefix::new();
    fs::write(prefix.path("file"), "theirs").unwrap();
    for text in ["first", "second"] {
        prefix.perform(Action::write(prefix.path("file"), text, Access::Everyone)).unwrap();
    }

    prefix.perform(Action::RestoreOriginal(prefix.path("file"))).unwrap();

    assert_eq!(prefix.read("file").unwrap(), "theirs");
}

#[test]
fn a_command_is_run_again_after_a_lock_or_a_passing_fault_and_not_after_any_other() {
    let run = |times, complaint| {
        let prefix = Prefix::new();
        let outcome = prefix.perform(prefix.failing(times, complaint).busy_when(&["locked"]).transient_when(&["503"]));
        (outcome, prefix.read("tries").unwrap().len())
    };
    assert_eq!(run(1, "locked"), (Ok("fine\n".into()), 2));
    assert_eq!(run(2, "503"), (Ok("fine\n".into()), 3));
    assert_eq!(run(9, "503").1, 4);
    let (outcome, tries) = run(1, "no such package");
    assert!(outcome.unwrap_err().ends_with("exited with status 9\nno such package") && tries == 1);
}

#[test]
fn a_command_fails_by_its_words_or_its_time_whatever_its_status() {
    let prefix = Prefix::new();
    let complains = Command::new("echo").arg("index is broken").failed_when(["broken".into()]);
    let hangs = Command::new("sleep").arg("60").limit(Duration::from_millis(50)).may_fail();

    assert!(prefix.perform(complains).unwrap_err().contains("reported a failure"));
    assert!(prefix.perform(hangs).unwrap_err().contains("timed out"));
    assert!(prefix.perform(Command::new("false").may_fail()).is_ok());
    assert!(prefix.perform(Command::new("false").also_fine(&[1])).is_ok());
}

#[test]
fn only_an_optional_step_may_fail_without_ending_the_run() {
    let prefix = Prefix::new();
    let mut steps = Steps::new(Phase::Prepare);
    steps.add_optional("fail", [Command::new("false")]);
    steps.add("write", [Action::write(prefix.path("first"), "", Access::Owner)]);
    steps.add("fail again", [Command::new("false")]);
    steps.add("write", [Action::write(prefix.path("second"), "", Access::Owner)]);

    let error = prefix.run(|run| run.perform(&steps)).unwrap_err();

    assert_eq!(error.to_string(), "could not fail again");
    assert!(prefix.path("first").exists() && !prefix.path("second").exists());
}

#[test]
fn no_step_runs_after_a_look_at_a_file_has_failed() {
    let prefix = Prefix::new();
    std::os::unix::fs::symlink("loop", prefix.path("loop")).unwrap();

    let outcome = prefix.run(|run| {
        assert!(run.host.disk.read(prefix.path("loop")).is_none());
        run.perform(&step([Action::write(prefix.path("file"), "", Access::Owner)]))
    });

    assert!(outcome.unwrap_err().to_string().contains(prefix.path("loop").to_str().unwrap()));
    assert_eq!(prefix.read("file"), None);
}
