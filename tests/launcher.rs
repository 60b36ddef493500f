//! The launcher under real shells. Most tests pack dash in place of our program, since dash can be told to show
//! its arguments, its input and its signals.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_minion-bootstrap");
const ELF_ABI: usize = 7;
const ELF_TYPE: usize = 16;
const ELF_MACHINE: usize = 18;
const ELF_HEADER_COUNT: usize = 56;

/// Each way to hand `$SCRIPT` to the shell `$SH`.
const FROM_FILE: &str = r#"exec "$SH" "$SCRIPT" "$@""#;
const FROM_PIPE: &str = r#"cat "$SCRIPT" | "$SH" -s -- "$@""#;
const FROM_REDIRECT: &str = r#"exec "$SH" -s -- "$@" <"$SCRIPT""#;
const FROM_SUBSTITUTION: &str = r#"exec "$SH" <(cat "$SCRIPT") "$@""#;

static DASH_LAUNCHER: LazyLock<String> = LazyLock::new(|| launcher_of(&[installed("dash")]));

fn installed(program: &str) -> PathBuf {
    which::which(program).unwrap_or_else(|_| panic!("these tests need {program}"))
}

fn run_launcher(arguments: &[PathBuf]) -> Output {
    Command::new(PROGRAM).arg("launcher").args(arguments).output().unwrap()
}

/// The system's programs are not static. So a copy that names no loader is packed, and the script then gets the
/// original in its place.
fn render(arguments: &[PathBuf]) -> Output {
    let (folder, mut arguments, mut swaps) = (TempDir::new().unwrap(), arguments.to_vec(), Vec::new());
    for (number, path) in arguments.iter_mut().enumerate() {
        let Some(original) = fs::read(&path).ok().filter(|bytes| bytes.starts_with(b"\x7fELF")) else { continue };
        let mut copy = original.clone();
        copy[ELF_HEADER_COUNT] = 0;
        *path = folder.path().join(number.to_string()).join(path.file_name().unwrap());
        fs::create_dir(path.parent().unwrap()).unwrap();
        fs::write(&path, &copy).unwrap();
        swaps.extend([(packed(&copy), packed(&original)), (sha256(&copy), sha256(&original))]);
    }
    let output = run_launcher(&arguments);
    let script = String::from_utf8(output.stdout).unwrap();
    Output {
        stdout: swaps.iter().fold(script, |script, (copy, original)| script.replace(copy, original)).into(),
        ..output
    }
}

fn packed(bytes: &[u8]) -> String {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap().chunks(57).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

fn launcher_of(binaries: &[PathBuf]) -> String {
    let output = render(binaries);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Copies `program` into `folder` with bytes of its ELF header changed.
fn relabelled(program: &str, folder: &TempDir, changes: &[(usize, u8)]) -> PathBuf {
    let mut bytes = fs::read(installed(program)).unwrap();
    for &(offset, value) in changes {
        bytes[offset] = value;
    }
    let path = folder.path().join(program);
    fs::write(&path, bytes).unwrap();
    path
}

#[track_caller]
fn assert_fails(output: &Output, reason: &str) {
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains(reason), "no {reason:?} in {output:?}");
}

/// A shell, with a folder for the script, for programs that come first in `PATH`, and for scratch files.
struct Shell {
    name: &'static str,
    home: TempDir,
}

impl Shell {
    /// dash, bash, and busybox with its own tools. Only CI insists on busybox.
    fn each(script: &str) -> impl Iterator<Item = Self> {
        let busybox = std::env::var_os("CI").is_some() || which::which("busybox").is_ok();
        ["dash", "bash"].into_iter().chain(busybox.then_some("busybox")).map(|name| Self::new(name, script))
    }

    fn new(name: &'static str, script: &str) -> Self {
        let shell = Self { name, home: TempDir::with_prefix("with space ").unwrap() };
        for folder in ["bin", "scratch"] {
            fs::create_dir(shell.path(folder)).unwrap();
        }
        let links = if name == "busybox" { "sh base64 cat chmod grep gzip mktemp rm sed tail" } else { "sh" };
        for link in links.split(' ') {
            symlink(installed(name), shell.path("bin").join(link)).unwrap();
        }
        shell.load(script);
        shell
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn load(&self, script: &str) {
        fs::write(self.path("script"), script).unwrap();
    }

    fn replace_tool(&self, name: &str, body: &str) {
        // A child writes it: a file that this process had open could be busy in another test's fork.
        let write = r#"rm -f "$0" && printf '#!/bin/sh\n%s\n' "$1" >"$0""#;
        let tool = self.path("bin").join(name);
        assert!(Command::new("sh").args(["-c", write]).arg(&tool).arg(body).status().unwrap().success());
        fs::set_permissions(tool, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn command(&self, delivery: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("bash");
        command.args(["-c", delivery, "bash"]).args(arguments).current_dir(self.home.path());
        command.env("PATH", format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap()));
        command.env("SH", self.path("bin/sh")).env("SCRIPT", "script").env("TMPDIR", self.path("scratch"));
        command
    }

    fn run(&self, delivery: &str, arguments: &[&str]) -> Output {
        let output = self.command(delivery, arguments).output().unwrap();
        self.assert_clean();
        output
    }

    fn assert_clean(&self) {
        assert_eq!(fs::read_dir(self.path("scratch")).unwrap().count(), 0, "{} left files behind", self.name);
    }
}

#[test]
fn without_binaries_it_packs_this_program_as_text_that_survives_salt_cloud() {
    let script = launcher_of(&[]);
    assert!(script.is_ascii() && script.contains("bootstrap-salt"));
    for marker in ["{{", "{%", "{#"] {
        assert!(!script.contains(marker), "Jinja would act on {marker}");
    }
    let direct = Command::new(PROGRAM).arg("--help").output().unwrap();
    // Jinja drops the last newline.
    for shell in Shell::each(script.trim_end()) {
        assert_eq!(shell.run(FROM_PIPE, &["--help"]), direct, "{}", shell.name);
    }
}

#[test]
fn arguments_and_exit_status_pass_unchanged_however_the_script_arrives() {
    let awkward = ["", "two words", "*", "-n", "--", r#"{"a":"\\ 'b' $HOME `id`"}"#, "line\nbreak", "ü"];
    let arguments = [&["-c", r#"printf '[%s]' "$@"; exit 3"#, "dash"], &awkward[..]].concat();
    let expected = awkward.map(|argument| format!("[{argument}]")).concat();
    for shell in Shell::each(&DASH_LAUNCHER) {
        for delivery in [FROM_FILE, FROM_PIPE, FROM_REDIRECT, FROM_SUBSTITUTION] {
            let output = shell.run(delivery, &arguments);
            let seen = (output.status.code(), &output.stdout[..], &output.stderr[..]);
            assert_eq!(seen, (Some(3), expected.as_bytes(), &b""[..]), "{}: {delivery}: {output:?}", shell.name);
        }
    }
}

#[test]
fn standard_input_reaches_the_program_unless_it_was_the_script() {
    for shell in Shell::each(&DASH_LAUNCHER) {
        fs::write(shell.path("input"), "secret").unwrap();
        for (delivery, expected) in [(FROM_FILE, "secret."), (FROM_PIPE, ".")] {
            let mut command = shell.command(delivery, &["-c", "cat; printf ."]);
            let output = command.stdin(File::open(shell.path("input")).unwrap()).output().unwrap();
            assert_eq!(output.stdout, expected.as_bytes(), "{}: {output:?}", shell.name);
        }
    }
}

#[test]
fn signals_reach_the_program_and_not_even_a_kill_leaves_files() {
    for shell in Shell::each(&DASH_LAUNCHER) {
        for (signal, expected) in [(Signal::SIGTERM, (Some(7), None)), (Signal::SIGKILL, (None, Some(9)))] {
            let mut command =
                shell.command(FROM_FILE, &["-c", "trap 'exit 7' TERM; echo ready; while sleep 0.1; do :; done"]);
            let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
            BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
            kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
            let status = child.wait().unwrap();
            assert_eq!((status.code(), status.signal()), expected, "{}", shell.name);
            shell.assert_clean();
        }
    }
}

#[test]
fn a_signal_while_unpacking_runs_nothing() {
    for shell in Shell::each(&DASH_LAUNCHER) {
        shell.replace_tool("gzip", &format!(r#"kill "$LAUNCHER"; exec {} "$@""#, installed("gzip").display()));
        let delivery = format!("export LAUNCHER=$$; {FROM_FILE}");
        assert_fails(&shell.run(&delivery, &["-c", "echo ran"]), "interrupted");
    }
}

#[test]
fn cut_short_anywhere_it_runs_nothing_and_says_why() {
    // Our own platform comes first, so the later cuts leave its binary whole.
    let folder = TempDir::new().unwrap();
    let script = launcher_of(&[installed("dash"), relabelled("true", &folder, &[(ELF_MACHINE, 40)])]);
    let script = script.trim_end();
    let guarded_from = script.find("EXIT").unwrap() + "EXIT".len();
    let code_end = script.find("\n}\n").unwrap();
    let cuts: Vec<usize> = (0..code_end)
        .step_by(37)
        .chain(code_end - 3..code_end + 6)
        .chain((code_end..script.len()).step_by(script.len() / 12))
        .chain([script.rfind('\n').unwrap(), script.rfind('\n').unwrap() + 1, script.len() - 1])
        .collect();
    for shell in Shell::each("") {
        for &cut in &cuts {
            shell.load(&script[..cut]);
            for delivery in [FROM_FILE, FROM_PIPE] {
                let output = shell.run(delivery, &["-c", "echo ran"]);
                assert!(output.stdout.is_empty(), "{} ran the first {cut} bytes", shell.name);
                if cut >= guarded_from {
                    assert_fails(&output, "is cut short");
                }
            }
        }
    }
}

#[test]
fn a_damaged_binary_is_not_run() {
    let mut lines: Vec<&str> = DASH_LAUNCHER.lines().collect();
    lines.remove(lines.len() - 20);
    for shell in Shell::each(&lines.join("\n")) {
        assert_fails(&shell.run(FROM_FILE, &["-c", "echo ran"]), "could not unpack");
    }
}

#[test]
fn it_unpacks_where_it_is_told_to() {
    let shell = Shell::new("dash", &DASH_LAUNCHER);
    let chosen = shell.path("chosen");
    fs::create_dir(&chosen).unwrap();
    let unpacked_in = |variable: &str, flags: &[&str]| {
        let arguments = [&["-c", "readlink /proc/$$/exe", "dash"], flags].concat();
        let output = shell.command(FROM_FILE, &arguments).env("BS_TMP_DIR", variable).output().unwrap();
        Path::new(str::from_utf8(&output.stdout).unwrap()).ancestors().nth(2).unwrap().to_owned()
    };
    assert_eq!(unpacked_in("chosen", &[]), chosen);
    for flags in [&["-T", "chosen"][..], &["-Tchosen"], &["--tmp-dir", "chosen"], &["--tmp-dir=chosen"]] {
        assert_eq!(unpacked_in("bin", flags), chosen, "{flags:?}");
    }
    assert_eq!(unpacked_in("missing", &[]), shell.path("scratch"));
}

#[test]
fn each_host_gets_the_binary_for_its_platform() {
    // Linux ignores the ABI byte, so this "FreeBSD" echo runs here.
    let folder = TempDir::new().unwrap();
    let script = launcher_of(&[installed("dash"), relabelled("echo", &folder, &[(ELF_ABI, 9)])]);
    let bsd_machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let arguments = ["-c", "echo dash"];
    for shell in Shell::each(&script) {
        assert_eq!(shell.run(FROM_PIPE, &arguments).stdout, b"dash\n");
        if shell.name == "busybox" {
            continue; // It prefers its own uname to ours.
        }
        shell.replace_tool("uname", &format!("case $1 in -s) echo FreeBSD ;; -m) echo {bsd_machine} ;; esac"));
        assert_eq!(shell.run(FROM_PIPE, &arguments).stdout, b"-c echo dash\n");
        shell.replace_tool("uname", "case $1 in -s) echo Linux ;; -m) echo s390x ;; esac");
        assert_fails(&shell.run(FROM_PIPE, &arguments), "no program for Linux-s390x, only for: FreeBSD-");
    }
}

#[test]
fn files_that_are_not_one_binary_a_platform_are_refused() {
    let folder = TempDir::new().unwrap();
    for (binaries, reason) in [
        (vec![folder.path().join("missing")], "could not read"),
        (vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")], "not an ELF binary"),
        (vec![relabelled("true", &folder, &[(ELF_TYPE, 1)])], "not an executable"),
        (vec![relabelled("false", &folder, &[(ELF_MACHINE, 8)])], "not for x86_64"),
        (vec![relabelled("echo", &folder, &[(ELF_ABI, 6)])], "not for Linux or FreeBSD"),
        (vec![installed("dash"), installed("bash")], "are both for Linux-"),
    ] {
        assert_fails(&render(&binaries), reason);
    }
}

#[test]
fn a_binary_that_is_not_static_and_a_device_are_refused() {
    assert_fails(&run_launcher(&[installed("dash")]), "it is not static");
    assert_fails(&run_launcher(&["/dev/zero".into()]), "a pipe, a socket or a device");
}

/// A launcher that downloads dash.
fn small_launcher(options: &[&str]) -> String {
    let arguments = ["--url", "https://example.test/it's here/"].iter().chain(options).map(PathBuf::from);
    launcher_of(&arguments.chain([installed("dash")]).collect::<Vec<_>>())
}

impl Shell {
    /// Stands in for curl. It serves `file` at the small launcher's address, and nothing elsewhere.
    fn serve(&self, file: &Path) {
        let is_address = r#"[ "$2" = "https://example.test/it's%20here/dash" ]"#;
        let copy =
            format!(r#"while [ "$1" != -o ]; do shift; done; shift; {is_address} && cat {} >"$1""#, file.display());
        self.replace_tool("curl", &copy);
    }
}

#[test]
fn a_small_launcher_runs_only_the_binary_that_it_was_made_for() {
    let script = small_launcher(&[]);
    for shell in Shell::each(&script) {
        shell.serve(&installed("dash"));
        for delivery in [FROM_FILE, FROM_PIPE] {
            let output = shell.run(delivery, &["-c", "echo \"$0\"; exit 3", "two words"]);
            assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b"two words\n"[..]), "{output:?}");
        }
        shell.serve(&installed("bash"));
        assert_fails(
            &shell.run(FROM_PIPE, &["-c", "echo ran"]),
            "is not the one that this bootstrap-salt.sh was made for",
        );

        shell.serve(&installed("dash"));
        for cut in (script.find("EXIT").unwrap() + "EXIT".len()..script.len() - 2).step_by(101) {
            shell.load(&script[..cut]);
            assert_fails(&shell.run(FROM_PIPE, &["-c", "echo ran"]), "is cut short");
        }
    }
}

#[test]
fn a_small_launcher_tries_a_download_five_times() {
    let shell = Shell::new("dash", &small_launcher(&[]));
    shell.replace_tool("curl", "printf . >>tries; exit 22");
    shell.replace_tool("sleep", "");
    assert_fails(&shell.run(FROM_PIPE, &["-c", "echo ran"]), "could not download dash");
    assert_eq!(fs::read(shell.path("tries")).unwrap(), b".....");
}

#[test]
fn a_small_launcher_for_three_platforms_with_a_token_fits_in_4000_bytes() {
    let folder = TempDir::new().unwrap();
    let others = [relabelled("true", &folder, &[(ELF_MACHINE, 40)]), relabelled("echo", &folder, &[(ELF_ABI, 9)])];
    let defaults = format!("-R mirror.example.com/artifactory --apply --join {}", include_str!("samples/token-1.txt"));
    let script =
        small_launcher(&["--default-args", &defaults, others[0].to_str().unwrap(), others[1].to_str().unwrap()]);
    assert!(script.len() <= 4000 && script.contains("bootstrap-salt"), "{} bytes", script.len());
}

#[test]
fn default_arguments_come_first_and_unchanged_and_a_command_gets_those_that_it_takes() {
    let defaults = r#"-R mirror -j '{"a":"{{ x }} {% y {# $HOME `id` @BASE@\n"}' -i "it's""#;
    let expected = r#"-R mirror -j {"a":"{{ x }} {% y {# $HOME `id` @BASE@\n"} -i it's -X"#;
    let folder = TempDir::new().unwrap();
    let echo = folder.path().join("dash");
    fs::copy(installed("echo"), &echo).unwrap();
    for kind in [&[][..], &["--url", "https://example.test/it's here"]] {
        let options = kind.iter().chain(&["--default-args", defaults]).map(PathBuf::from).collect::<Vec<_>>();
        let script = launcher_of(&[options, vec![echo.clone()]].concat());
        assert!(["{{", "{%", "{#"].iter().all(|marker| !script.contains(marker)), "Jinja would act on it");
        for shell in Shell::each(&script) {
            shell.serve(&echo);
            assert_eq!(String::from_utf8(shell.run(FROM_PIPE, &["-X"]).stdout).unwrap().trim_end(), expected);
            assert_eq!(shell.run(FROM_PIPE, &["status", "--json"]).stdout, b"status --json\n");
            assert_eq!(shell.run(FROM_PIPE, &["upgrade", "3008"]).stdout, b"upgrade --repo-url=mirror 3008\n");
            assert_eq!(shell.run(FROM_PIPE, &["bundle", "-o", "a"]).stdout, b"bundle --repo-url=mirror -o a\n");
            assert_eq!(shell.run(FROM_PIPE, &["token", "create"]).stdout, b"token create\n");
        }
    }
}

#[test]
fn an_address_or_default_arguments_that_cannot_work_are_refused() {
    let long = format!("-i {}", "a".repeat(2000));
    for (options, reason) in [
        (&["--url", "mirror/files"][..], "not the address of a folder"),
        (&["--url", "https://mirror/files?key=1"], "not the address of a folder"),
        (&["--default-args", "-i 'web"], "not closed"),
        (&["--default-args", "-R"], "a value is required"),
        (&["--default-args", "--no-such"], "unexpected argument"),
        (&["--default-args", "uninstall"], "names a command"),
        (&["--url", "https://mirror", "--default-args", &long], "may have 4000"),
    ] {
        let arguments: Vec<PathBuf> = options.iter().map(PathBuf::from).chain([installed("dash")]).collect();
        assert_fails(&render(&arguments), reason);
    }
}

/// A file with no more than the header of a program for Windows.
fn pe_file(folder: &TempDir, name: &str, machine: u16, flags: u16) -> PathBuf {
    let header = [&b"MZ"[..], &[0; 58], &[64, 0, 0, 0], b"PE\0\0", &machine.to_le_bytes(), &[0; 16]].concat();
    fs::write(folder.path().join(name), [&header[..], &flags.to_le_bytes()].concat()).unwrap();
    folder.path().join(name)
}

/// The same for macOS.
fn mach_o_file(folder: &TempDir, name: &str, machine: u32, kind: u32) -> PathBuf {
    fs::write(folder.path().join(name), [0xfeed_facf, machine, 0, kind].map(u32::to_le_bytes).concat()).unwrap();
    folder.path().join(name)
}

/// Stand-ins for every binary of a release, under their real names.
fn release(folder: &TempDir) -> Vec<PathBuf> {
    let elf = |platform: &str, changes: &[(usize, u8)]| {
        let path = folder.path().join(format!("minion-bootstrap-{platform}"));
        fs::rename(relabelled("true", folder, changes), &path).unwrap();
        path
    };
    vec![
        elf("x86_64-linux", &[(ELF_MACHINE, 62)]),
        elf("aarch64-linux", &[(ELF_MACHINE, 183)]),
        elf("x86_64-freebsd", &[(ELF_MACHINE, 62), (ELF_ABI, 9)]),
        mach_o_file(folder, "minion-bootstrap-x86_64-macos", 0x0100_0007, 2),
        mach_o_file(folder, "minion-bootstrap-aarch64-macos", 0x0100_000c, 2),
        pe_file(folder, "minion-bootstrap-x86_64-windows.exe", 0x8664, 0x22),
    ]
}

fn with_options(options: &[&str], binaries: &[PathBuf]) -> Vec<PathBuf> {
    options.iter().map(PathBuf::from).chain(binaries.iter().cloned()).collect()
}

#[test]
fn each_kind_of_script_takes_its_own_binaries_from_a_release() {
    let folder = TempDir::new().unwrap();
    let binaries = release(&folder);
    let script = launcher_of(&binaries);
    let packed: Vec<&str> = script.lines().filter(|line| line.starts_with("# ") && !line[2..].contains(' ')).collect();
    assert_eq!(
        packed,
        ["# Darwin-aarch64", "# Darwin-x86_64", "# FreeBSD-x86_64", "# Linux-aarch64", "# Linux-x86_64"]
    );
    assert_eq!(
        launcher_of(&with_options(&["--powershell"], &binaries)),
        launcher_of(&with_options(&["--powershell"], &binaries[5..]))
    );
}

#[test]
fn small_launchers_for_a_whole_release_have_room_for_a_token() {
    let folder = TempDir::new().unwrap();
    let binaries = release(&folder);
    let defaults = format!("-R mirror.example.com/artifactory --apply --join {}", include_str!("samples/token-1.txt"));
    let options = ["--url", "https://mirror.example.com/minion-bootstrap", "--default-args", &defaults, "--powershell"];
    assert!(launcher_of(&with_options(&options[..4], &binaries)).len() <= 4000);
    assert!(launcher_of(&with_options(&options, &binaries)).len() <= 16_000);
}

#[test]
fn a_mac_gets_its_own_binary_and_checks_it_with_shasum() {
    let folder = TempDir::new().unwrap();
    let binaries = release(&folder);
    let shell = Shell::new("bash", &launcher_of(&with_options(&["--url", "https://example.test"], &binaries)));
    for tool in ["chmod", "mktemp", "rm", "cp"] {
        symlink(installed(tool), shell.path("bin").join(tool)).unwrap();
    }
    let serve = format!(r#"while [ "$1" != -o ]; do shift; done; cp '{}'/"${{3##*/}}" "$2""#, folder.path().display());
    shell.replace_tool("curl", &serve);
    let sha256sum = installed("sha256sum");
    shell.replace_tool("shasum", &format!(r#"[ "$*" = '-a 256' ] && {}"#, sha256sum.display()));
    // The last step before the program starts, which Linux could not do.
    shell.replace_tool("rm", &format!(r#"cp "$2/minion-bootstrap" fetched; {} "$@""#, installed("rm").display()));
    for (machine, binary) in [("x86_64", &binaries[3]), ("arm64", &binaries[4])] {
        shell.replace_tool("uname", &format!("case $1 in -s) echo Darwin ;; -m) echo {machine} ;; esac"));
        let output = shell.run(r#"PATH=$PWD/bin exec "$SH" "$SCRIPT""#, &[]);
        assert!(!String::from_utf8_lossy(&output.stderr).contains("error: the server's"), "{output:?}");
        assert!(!String::from_utf8_lossy(&output.stderr).contains("error: checking"), "{output:?}");
        assert_eq!(fs::read(shell.path("fetched")).unwrap(), fs::read(binary).unwrap());
    }
}

#[test]
fn binaries_for_windows_and_macos_that_cannot_work_are_refused() {
    let folder = TempDir::new().unwrap();
    let exe = pe_file(&folder, "good.exe", 0x8664, 0x22);
    let file = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    let long = format!("-i {}", "a".repeat(5000));
    for (options, binary, reason) in [
        (&[][..], exe.clone(), "add --powershell"),
        (&["--powershell"], installed("dash"), "needs the program for Windows"),
        (&["--powershell"], pe_file(&folder, "x86.exe", 0x14c, 0x22), "not for x86_64"),
        (&["--powershell"], pe_file(&folder, "a.dll", 0x8664, 0x2022), "not an executable"),
        (&["--powershell"], file("short.exe", b"MZ"), "no PE header"),
        (&["--powershell", "--url", "https://mirror", "--default-args", &long], exe, "may have 16000"),
        (&[], mach_o_file(&folder, "ppc", 0x0100_0012, 2), "not for x86_64 or aarch64"),
        (&[], mach_o_file(&folder, "a.dylib", 0x0100_000c, 6), "not an executable"),
        (&[], file("universal", b"\xca\xfe\xba\xbe"), "universal binary"),
    ] {
        assert_fails(&render(&with_options(options, &[binary])), reason);
    }
}
