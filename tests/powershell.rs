//! `bootstrap-salt.ps1` under PowerShell 7 on Linux. Run it with `cargo test --test powershell`; it needs `pwsh`.
//!
//! Linux cannot run a program for Windows, so each launcher is made from a bare PE header, and then given
//! `powershell/program.sh` in its place. `powershell/stand-ins.ps1` replaces the functions that need access lists.
//! .NET takes the launcher's command line apart by the rules of Windows on Linux too.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_minion-bootstrap");
const STAND_IN: &[u8] = include_bytes!("powershell/program.sh");
const STAND_IN_FUNCTIONS: &str = include_str!("powershell/stand-ins.ps1");

/// On Linux this is the name of a folder within the current one.
const UPLOADS: &str = r"C:\tmp";
const ADMINISTRATORS: &str = "S-1-5-32-544";
const CALLER: &str = "S-1-5-21-1000";
const ANOTHER_USER: &str = "S-1-5-21-1001";

fn pe_header() -> Vec<u8> {
    [&b"MZ"[..], &[0; 58], &[64, 0, 0, 0], b"PE\0\0\x64\x86", &[0; 16], &[0x22, 0]].concat()
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

fn packed(bytes: &[u8]) -> String {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(bytes).unwrap();
    BASE64_STANDARD.encode(gzip.finish().unwrap())
}

/// `script`, with `payload` in the place of the program that it carries.
fn carrying(script: &str, payload: &str) -> String {
    let (before, rest) = script.split_once("$packed = '").unwrap();
    format!("{before}$packed = '{payload}'{}", rest.split_once('\'').unwrap().1)
}

/// A folder with a launcher in it.
struct Host {
    home: TempDir,
    /// As the program printed it.
    original: String,
}

impl Host {
    fn new(options: &[&str]) -> Self {
        let home = TempDir::with_prefix("with space ü ").unwrap();
        fs::create_dir(home.path().join("scratch")).unwrap();
        fs::write(home.path().join("the program.exe"), pe_header()).unwrap();
        let mut command = Command::new(PROGRAM);
        command.args(["launcher", "--powershell", "the program.exe"]).args(options).current_dir(&home);
        let output = command.output().unwrap();
        assert!(output.status.success() && output.stdout.is_ascii(), "{output:?}");
        let host = Self { home, original: String::from_utf8(output.stdout).unwrap() };
        let script = host.original.replace(&sha256(&pe_header()), &sha256(STAND_IN));
        host.load(&if options.contains(&"--url") { script } else { carrying(&script, &packed(STAND_IN)) });
        host
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn load(&self, script: &str) {
        fs::write(self.path("launcher.ps1"), format!("{STAND_IN_FUNCTIONS}{script}")).unwrap();
    }

    fn upload(&self, name: &str, contents: &str) {
        fs::create_dir_all(self.path(UPLOADS)).unwrap();
        fs::write(self.path(UPLOADS).join(name), contents).unwrap();
    }

    fn pwsh(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Output {
        let mut command = Command::new("pwsh");
        command.args(["-NonInteractive", "-NoProfile", "-executionpolicy", "bypass"]).args(arguments);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path());
        command.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command.envs([("FOLDER_OWNER", ADMINISTRATORS), ("FILE_OWNER", CALLER), ("FILE_WRITER", ADMINISTRATORS)]);
        command.env("SCRATCH", self.path("scratch")).envs(variables.iter().copied()).current_dir(&self.home);
        let output = command.output().expect("these tests need pwsh");
        assert_eq!(names_in(&self.path("scratch")), [""; 0], "files were left behind: {output:?}");
        output
    }

    /// As Vagrant calls it.
    fn run_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Output {
        self.pwsh(variables, &[&["-file", "launcher.ps1"], arguments].concat())
    }

    fn run(&self, line: &str) -> Output {
        self.run_with(&[], &line.split_whitespace().collect::<Vec<_>>())
    }

    /// The arguments that the program got. Its folder of uploads is given as `handed`, where it has kept a copy.
    #[track_caller]
    fn received(&self, output: &Output) -> Vec<String> {
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let private = format!("--config-dir={}/", self.path("scratch").display());
        let words = str::from_utf8(&output.stdout).unwrap().split_terminator('\0');
        words.map(|word| if word.starts_with(&private) { "--config-dir=handed" } else { word }.into()).collect()
    }

    #[track_caller]
    fn passes(&self, line: &str) -> String {
        self.received(&self.run(line)).join(" ")
    }

    /// What the real program makes of `arguments`.
    #[track_caller]
    fn request(&self, arguments: &[String]) -> Value {
        fs::write(self.path("os-release"), "ID=debian\nNAME=Debian\nVERSION_ID=12\n").unwrap();
        let mut command = Command::new(PROGRAM);
        command.args(["--dry-run", "--json", "--os-release", "os-release"]).args(arguments).current_dir(&self.home);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["request"].take()
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_fails(output: &Output, status: i32, reason: &str) {
    assert!(output.status.code() == Some(status) && output.stdout.is_empty(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains(reason), "no {reason:?} in {output:?}");
}

/// A web server on loopback.
struct Server {
    address: String,
    /// The head of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` is given the number of the request and its head, and returns a status line and a body.
    fn start(answer: fn(usize, &str) -> (&'static str, &'static [u8])) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                let head = lines.collect::<Vec<_>>().join("\n");
                let (status, body) = answer(number, &head);
                requests.lock().unwrap().push(head);
                write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())
                    .unwrap();
                stream.write_all(body).unwrap();
            }
        });
        server
    }
}

#[test]
fn vagrants_argument_lists_become_options_that_the_program_accepts() {
    let host = Host::new(&[]);
    let request_for = |line: &str, expected: &str| {
        let received = host.received(&host.run(line));
        assert_eq!(received.join(" "), expected);
        host.request(&received)
    };
    request_for("", "");

    let request = request_for(
        "-version 3006.10 -pythonVersion 3 -runservice true -minion web1 -master 10.0.0.5",
        "--id=web1 --master-address=10.0.0.5 stable 3006.10",
    );
    assert_eq!((&request["id"], &request["masters"]), (&json!("web1"), &json!(["10.0.0.5"])));
    assert_eq!((&request["version"], &request["start"]), (&json!("3006.10"), &json!(true)));

    // `bootstrap_options` come first.
    let request = request_for(
        "-RunService false --set log_level=info -version 3008",
        "--set log_level=info --no-enable stable 3008",
    );
    assert_eq!(request["start"], false);

    host.upload("minion", "master: salt\n");
    let request = request_for(
        "-ConfigureOnly -version 3008.4 -pythonVersion 3 -runservice true -minion web1",
        "--config-dir=handed --force --keep-files --id=web1 --config-only",
    );
    assert_eq!(request["config_only"], true);
}

#[test]
fn every_parameter_of_the_old_script_is_taken_by_its_name_its_alias_and_its_start() {
    let host = Host::new(&[]);
    let expected = r"--id=web1 --master-address=a --master-address=b:4506 --no-enable --installer-url=\\files\salt\ --pip-requirements=C:\r.txt stable 3008.4";
    for line in [
        r"-Version 3008.4 -RunService $false -Minion web1 -Master a,b:4506 -RepoUrl \\files\salt\ -PipRequirements C:\r.txt",
        r"-v 3008.4 -s 0 -m web1 -a a,b:4506 -r \\files\salt\ -p C:\r.txt -ErrorAction Stop",
        r"3008.4 -RUN:False –mini web1 -mast:a,b:4506 -repo \\files\salt\ -pip:C:\r.txt -ConfigureOnly:$false",
    ] {
        assert_eq!(host.passes(line), expected, "{line}");
    }
    assert_eq!(host.passes("-c -Verbose -Minion not-specified -Master not-specified"), "--debug --config-only");
    assert_eq!(host.passes("-Version latest"), "");
    assert_eq!(host.passes("-e"), concat!(env!("CARGO_PKG_VERSION"), "\n"));
    assert!(host.passes("-h").starts_with("Usage: bootstrap-salt.ps1"));
}

#[test]
fn a_parameter_that_cannot_be_meant_is_refused_before_anything_runs() {
    let host = Host::new(&[]);
    for (line, reason) in [
        ("-X", "-X does not name one parameter"),
        ("-Ver 3008", "-Ver does not name one parameter"),
        ("-Minion", "-Minion needs a value"),
        ("-Minion -Master salt", "-Minion needs a value"),
        ("-RunService maybe", "-RunService cannot be 'maybe'"),
        ("-pythonVersion 2", "no installer for Python 2"),
    ] {
        assert_fails(&host.run(line), 2, reason);
    }
}

#[test]
fn the_programs_own_options_pass_unchanged() {
    let host = Host::new(&[]);
    let line = "--join mb1.x --apply=a,b --debug --version --master --settings - --set=a=http://x:1/ --set=b=c: --wait";
    assert_eq!(host.passes(line), line);
    for line in ["--set=a=b:false --set=c=d:True --wait", "--wait --set=a=b:"] {
        assert_eq!(host.passes(line), line);
    }
    assert_eq!(host.passes("tarball -Version 3008"), "tarball 3008");
    assert_eq!(host.passes("--id git -Version 3008"), "--id git stable 3008");
    assert_eq!(host.passes("upgrade -Version 3008"), "upgrade 3008");
}

#[test]
fn a_call_from_powershell_keeps_numbers_and_lists_as_they_were_typed_and_runs_in_its_location() {
    let host = Host::new(&[]);
    let script = "Set-Location elsewhere; $more = @{ RunService = $false; Verbose = $true }; \
        ../launcher.ps1 -Version 3006.10 -Minion 007 -Master a,b @more --apply=x,y --set=a=b:c";
    fs::create_dir(host.path("elsewhere")).unwrap();
    assert_eq!(
        host.received(&host.pwsh(&[], &["-Command", script])).join(" "),
        "--apply=x,y --set=a=b:c --id=007 --master-address=a --master-address=b --no-enable --debug stable 3006.10"
    );
    assert!(fs::read_to_string(host.path("ran-in")).unwrap().ends_with("/elsewhere\n"));
}

#[test]
fn awkward_ids_and_paths_arrive_unchanged() {
    let host = Host::new(&[]);
    let (id, folder, file) = (r#"wéb "1" it's 東京 $x `n %PATH%"#, r"\\files\Salt Ü\", r#"C:\a b\"q\\"#);
    let arguments = ["--grains", "", "-Minion", id, "-RepoUrl", folder, "-PipRequirements", file];
    let received = host.received(&host.run_with(&[], &arguments));
    assert_eq!(received[..2], ["--grains", ""]);
    assert_eq!(
        received[2..],
        [format!("--id={id}"), format!("--installer-url={folder}"), format!("--pip-requirements={file}")]
    );
    assert_eq!(host.request(&received[2..3])["id"], id);
}

#[test]
fn any_word_survives_the_command_line() {
    let pieces = [
        "\\", "\\", "\\", "\"", "\"", " ", "\t", "\n", "'", "a", "1", "$1", "`", "%", "^", ":", ",", "-", "é", "’",
        "😀", "{", "<",
    ];
    let mut random = fastrand::Rng::with_seed(16);
    let mut word = || (0..random.usize(0..9)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let words: Vec<String> = (0..1000).flat_map(|_| ["--set".into(), word()]).collect();

    let host = Host::new(&[]);
    fs::write(host.path("words"), words.join("\0")).unwrap();
    let script = "$words = [IO.File]::ReadAllText('words').Split([char]0); ./launcher.ps1 @words";
    assert_eq!(host.received(&host.pwsh(&[], &["-Command", script])), words);

    // -File takes a word that begins with a dash for a parameter's name, and clap takes it for an option.
    let pairs = words.chunks(2).filter(|pair| !pair[1].starts_with('-'));
    let words: Vec<&str> = pairs.flatten().map(String::as_str).collect();
    assert_eq!(host.received(&host.run_with(&[], &words)), words);

    let host = Host::new(&["--default-args", &shlex::try_join(words.iter().copied()).unwrap()]);
    assert_eq!(host.received(&host.run("")), words);
}

#[test]
fn the_exit_status_and_standard_error_are_the_programs() {
    let host = Host::new(&[]);
    for status in 1..=4 {
        let output = host.run_with(&[("STATUS", &status.to_string()), ("COMPLAINT", "no")], &[]);
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(status), &b"no\n"[..]));
    }
}

#[test]
fn a_session_with_no_console_gets_the_output_and_the_status() {
    let host = Host::new(&[]);
    let script = "$session = [powershell]::Create().AddScript('./launcher.ps1 status; $LASTEXITCODE'); \
        $session.Invoke(); $session.Streams.Information.MessageData.Message";
    let output = host.pwsh(&[("STATUS", "3"), ("COMPLAINT", "not joined")], &["-Command", script]);
    assert_eq!(output.stdout, b"status\0\n3\nnot joined\n", "{output:?}");
}

#[test]
fn only_the_four_uploads_are_handed_on_and_they_stay_for_the_next_run() {
    let host = Host::new(&[]);
    let all = ["bootstrap_salt.ps1", "grains", "master", "minion", "minion.pem", "minion.pub", "minion_id"];
    for name in all {
        host.upload(name, &format!("{name} ü\r\n"));
    }
    assert_eq!(host.passes(""), "--config-dir=handed --force --keep-files");
    assert_eq!(names_in(&host.path("handed")), ["grains", "minion", "minion.pem", "minion.pub"]);
    assert_eq!(fs::read_to_string(host.path("handed/minion.pem")).unwrap(), "minion.pem ü\r\n");
    assert_eq!(names_in(&host.path(UPLOADS)), all);

    for line in ["status", "--config-dir mine", "--config-dir=mine"] {
        assert_eq!(host.passes(line), line);
    }
    let host = Host::new(&["--default-args", "-cmine"]);
    host.upload("minion", "");
    assert_eq!(host.passes(""), "-cmine");
}

#[test]
fn an_upload_from_before_the_host_was_configured_is_left_out() {
    let host = Host::new(&[]);
    let date = |name: &str, seconds| {
        let time = std::time::SystemTime::now() + std::time::Duration::from_secs(seconds);
        fs::File::open(host.path(name)).unwrap().set_modified(time).unwrap();
    };
    host.upload("minion.pem", "");
    host.upload("grains", "");
    fs::create_dir_all(host.path("salt/conf")).unwrap();
    fs::write(host.path("salt/conf/minion"), "").unwrap();
    date("salt/conf/minion", 100);
    date(&format!("{UPLOADS}/grains"), 200);

    let output = host.run("");

    assert!(String::from_utf8_lossy(&output.stderr).contains("minion.pem is left out"), "{output:?}");
    assert_eq!(names_in(&host.path("handed")), ["grains"]);
}

#[test]
fn uploads_that_another_user_could_have_made_are_refused() {
    let host = Host::new(&[]);
    host.upload("other", "");
    assert_eq!(host.received(&host.run_with(&[("FOLDER_OWNER", ANOTHER_USER)], &[])), [""; 0]);

    host.upload("minion", "");
    for (variable, reason) in [
        ("FOLDER_OWNER", "tmp belongs to S-1-5-21-1001"),
        ("FILE_OWNER", "minion belongs to S-1-5-21-1001"),
        ("FILE_WRITER", "minion can be changed by S-1-5-21-1001"),
    ] {
        assert_fails(&host.run_with(&[(variable, ANOTHER_USER)], &[]), 2, reason);
    }
    std::os::unix::fs::symlink("other", host.path(UPLOADS).join("grains")).unwrap();
    assert_fails(&host.run(""), 2, "grains is a link");
}

#[test]
fn uploads_that_others_can_change_are_taken_by_a_script_that_lies_among_them() {
    // pwsh would read the backslash in its script's path as a slash.
    let host = Host::new(&[]);
    let script = fs::read_to_string(host.path("launcher.ps1")).unwrap().replace(r"'C:\tmp'", "'tmp'");
    fs::create_dir(host.path("tmp")).unwrap();
    fs::write(host.path("tmp/bootstrap_salt.ps1"), script).unwrap();
    fs::write(host.path("tmp/minion"), "").unwrap();
    let run = |variable| host.pwsh(&[(variable, ANOTHER_USER)], &["-file", "tmp/bootstrap_salt.ps1"]);
    assert_eq!(host.received(&run("FILE_WRITER"))[0], "--config-dir=handed");
    assert_fails(&run("FILE_OWNER"), 2, "could have planted it");
}

#[test]
fn default_arguments_come_first_unless_the_caller_names_a_command() {
    let host = Host::new(&["--default-args", r#"-i "wéb’s </powershell> {{ @PACKED@" tarball"#]);
    assert!(!host.original.contains("</powershell>") && !host.original.contains("{{"));
    assert_eq!(host.passes("-v 3008 --no-start"), "-i wéb’s </powershell> {{ @PACKED@ tarball --no-start 3008");
    assert_eq!(host.passes("status --json"), "status --json");
}

#[test]
fn the_callers_version_replaces_the_default_one() {
    let host = Host::new(&["--default-args", "-R mirror stable 3008 -X"]);
    assert_eq!(host.passes(""), "-R mirror stable 3008 -X");
    assert_eq!(host.passes("upgrade --json"), "upgrade --no-start --repo-url=mirror --json");
    assert_eq!(host.passes("-version 3007"), "-R mirror stable -X 3007");
    assert_eq!(host.passes("-version latest"), "-R mirror stable -X");
}

#[test]
fn the_program_that_is_unpacked_is_the_one_that_was_named() {
    let host = Host::new(&[]);
    let keep = "function Copy-Program($Path) { Copy-Item -LiteralPath $Path unpacked; exit }\n\
        Set-Alias Start-Program Copy-Program\n";
    // As PowerShell 5.1's `>` saves it.
    let script = format!("\u{feff}{STAND_IN_FUNCTIONS}{keep}{}", host.original).replace('\n', "\r\n");
    fs::write(host.path("launcher.ps1"), script.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert_eq!(host.passes(""), "");
    assert_eq!(fs::read(host.path("unpacked")).unwrap(), pe_header());
}

#[test]
fn a_damaged_script_runs_nothing() {
    let host = Host::new(&[]);
    host.load(&carrying(&host.original, &packed(STAND_IN)));
    assert_fails(&host.run("status"), 1, "is not the one that this bootstrap-salt.ps1 was made for");
    host.load(&carrying(&host.original, "H4s!"));
    assert_fails(&host.run("status"), 1, "is damaged");
}

#[test]
fn cut_short_at_any_line_it_does_not_parse() {
    let host = Host::new(&[]);
    fs::write(host.path("whole"), host.original.trim_end()).unwrap();
    let script = "$text = Get-Content whole -Raw; $errors = $null; foreach ($cut in [regex]::Matches($text, '\\n')) { \
        $null = [Management.Automation.Language.Parser]::ParseInput($text.Remove($cut.Index), [ref]$null, [ref]$errors); \
        if (-not $errors) { $cut.Index } }";
    assert_eq!(host.received(&host.pwsh(&[], &["-Command", script])), [""; 0]);
}

#[test]
fn a_small_launcher_waits_for_its_server_and_logs_in() {
    let server = Server::start(|number, head| match number {
        0 | 1 => ("503 Later", b""),
        _ if head.contains(&BASE64_STANDARD.encode("me:p@ss")) => ("200 OK", STAND_IN),
        _ => ("401 Who\r\nWWW-Authenticate: Basic realm=\"files\"", b""),
    });
    let host = Host::new(&["--url", &format!("http://me:p%40ss@{}/it's here/", server.address)]);
    assert_eq!(host.passes("-Minion web1"), "--id=web1");
    assert!(server.requests.lock().unwrap()[0].starts_with("GET /it's%20here/the%20program.exe "));
}

#[test]
fn a_small_launcher_does_not_run_a_download_with_another_checksum() {
    let server = Server::start(|_, _| ("200 OK", b"#!/bin/sh\necho ran\n"));
    let host = Host::new(&["--url", &format!("http://{}", server.address)]);
    assert_fails(&host.run(""), 1, "is not the one that this bootstrap-salt.ps1 was made for");
}

#[test]
fn a_small_launcher_tries_a_download_five_times() {
    let server = Server::start(|_, _| ("404 Not Found", b""));
    let output = Host::new(&["--url", &format!("http://{}", server.address)]).run("");
    assert_fails(&output, 1, "could not download the%20program.exe");
    assert_fails(&output, 1, "404");
    assert_eq!(server.requests.lock().unwrap().len(), 5);
}

#[test]
fn the_launchers_and_the_smoke_test_have_only_the_syntax_of_powershell_5() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (lint, smoke) = (source.join("tests/powershell/lint.ps1"), source.join(".ci/smoke-steps/windows.ps1"));
    let host = Host::new(&[]);
    fs::write(host.path("large"), &host.original).unwrap();
    fs::write(host.path("small"), &Host::new(&["--url", "https://mirror"]).original).unwrap();
    fs::write(host.path("newer"), "$a ?? 1").unwrap();
    let output = host.pwsh(&[], &["-file", lint.to_str().unwrap(), "large", "small", smoke.to_str().unwrap(), "newer"]);
    assert_eq!(host.received(&output), ["newer:1: ?? needs PowerShell 6 or 7\n"]);
}
