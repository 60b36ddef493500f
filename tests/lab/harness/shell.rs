//! Runs lines of `sh` in a container. Each `docker exec` costs a tenth of a second of processor time, and scenarios
//! poll, so a shell that has finished one line stays for the next.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Outcome, Running, unique};

/// Turns a hang into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(900);
/// The status of a line whose host has lost its power.
const KILLED: i32 = 137;

static IDLE: Mutex<BTreeMap<String, Vec<Shell>>> = Mutex::new(BTreeMap::new());

pub(super) fn run_in(container: &str, script: &str, input: &[u8]) -> Running {
    let (container, script, input) = (container.to_string(), script.to_string(), input.to_vec());
    Running::start(move || {
        let idle = IDLE.lock().unwrap().get_mut(&container).and_then(Vec::pop);
        let mut shell = idle.unwrap_or_else(|| Shell::open(&container));
        let (status, stdout, stderr) = shell.run(&script, &input);
        if status.is_some() {
            IDLE.lock().unwrap().entry(container.clone()).or_default().push(shell);
        }
        Outcome { command: format!("on {container}: {script}"), status: status.unwrap_or(KILLED), stdout, stderr }
    })
}

/// For a container that has been stopped, and its shells with it.
pub(super) fn close_all(container: &str) {
    let shells = IDLE.lock().unwrap().remove(container);
    drop(shells);
}

struct Shell {
    client: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    stderr: BufReader<ChildStderr>,
}

impl Shell {
    fn open(container: &str) -> Self {
        let mut docker = Command::new("docker");
        // The shell's own remarks, such as "Killed", are no part of a line's output.
        docker.args(["exec", "-i", "-e", "HOME=/root", container, "sh", "-c", "exec sh 3>&2 2>/dev/null"]);
        let mut client = docker.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self {
            stdin: client.stdin.take().unwrap(),
            stdout: BufReader::new(client.stdout.take().unwrap()),
            stderr: BufReader::new(client.stderr.take().unwrap()),
            client,
        }
    }

    /// There is no status if the shell has ended before the line did.
    fn run(&mut self, script: &str, input: &[u8]) -> (Option<i32>, String, String) {
        let (end, script) = (unique("end"), shlex::try_quote(script).unwrap());
        let input = match input {
            [] => ":".into(),
            bytes => format!("echo {} | base64 -d", BASE64_STANDARD.encode(bytes)),
        };
        let line = format!("{input} | (exec setsid sh -c {script} 2>&3 3>&-); echo {end}$?; echo {end}0 >&3\n");
        let Self { client, stdin, stdout, stderr } = self;
        let (finished, has_finished) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| stdin.write_all(line.as_bytes()));
            scope.spawn(move || has_finished.recv_timeout(TIME_LIMIT).or_else(|_| client.kill()));
            let errors = scope.spawn(|| read_until(stderr, &end).0);
            let (output, status) = read_until(stdout, &end);
            let errors = errors.join().unwrap();
            _ = finished.send(());
            (status, output, errors)
        })
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        _ = self.client.kill();
        _ = self.client.wait();
    }
}

/// Returns what comes before `end`, and the number after it.
fn read_until(stream: &mut BufReader<impl Read>, end: &str) -> (String, Option<i32>) {
    let (mut text, mut line) = (String::new(), Vec::new());
    while stream.read_until(b'\n', &mut line).unwrap() > 0 {
        let decoded = String::from_utf8_lossy(&line);
        if let Some((last, number)) = decoded.split_once(end) {
            return (text + last, number.trim().parse().ok());
        }
        text += &decoded;
        line.clear();
    }
    (text, None)
}
