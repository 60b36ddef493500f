//! A throwaway host.

use std::{env, thread};

use super::shell::{self, run_in};
use super::witness::{self, Witness};
use super::{Outcome, Running, eventually, lab, unique};

/// Where every host has the program under test. `Host::run` also finds it by name.
pub const PROGRAM: &str = "/lab/bin/minion-bootstrap";

pub struct Host {
    /// Its host name, which no other host has. It serves as a minion id too.
    pub name: String,
    pub address: String,
    image: String,
}

impl Host {
    /// A fresh Debian 12 with systemd and no Python, on which `salt` is the shared master.
    pub fn debian() -> Self {
        Self::boot("debian-12", &[])
    }

    /// A fresh host of any image. The options are those of `lab host`.
    pub fn boot(image: &str, options: &[&str]) -> Self {
        let mut host = Self { name: unique("host"), address: String::new(), image: image.into() };
        let booted = lab(&[&["host", &host.name, "--image", image], options].concat()).succeeds();
        host.address = booted.stdout.trim().into();
        witness::add_host(&host.name, &host.address, image);
        host
    }

    /// A new host that boots from a copy of this one's disk.
    pub fn cloned(&self) -> Self {
        Self::boot(&self.image, &["--clone", &self.name])
    }

    /// Kills every process, and boots again. Every file that was written survives; `/run` and the journal do not.
    pub fn reboot(&self) {
        lab(&["reboot", &self.name]).succeeds();
        shell::close_all(&self.name);
    }

    /// As `reboot`, but what has not been synced is lost. The host must have been booted with `--own-disk`.
    pub fn cut_power(&self) {
        lab(&["cut", &self.name]).succeeds();
        shell::close_all(&self.name);
    }

    /// Runs a line of `sh` as root, whatever its status.
    pub fn run(&self, script: &str) -> Outcome {
        self.spawn(script).wait()
    }

    pub fn run_as(&self, user: &str, script: &str) -> Outcome {
        self.run(&format!("runuser -u {user} -- sh -c {}", shlex::try_quote(script).unwrap()))
    }

    /// If the line runs the program, what that says of Salt is checked as soon as it ends.
    pub fn spawn(&self, script: &str) -> Running {
        let witness = Witness::of(&self.name, script);
        let running = run_in(&self.name, script, b"");
        match witness {
            Some(witness) => running.then(move |run| witness.check(&run.stdout, &run.stderr)),
            None => running,
        }
    }

    /// The trimmed output of a line that must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).succeeds().stdout.trim().into()
    }

    /// A condition that the shell cannot parse, or whose program is missing, is neither true nor false.
    #[track_caller]
    pub fn holds(&self, condition: &str) -> bool {
        let run = self.run(condition);
        let is_broken = run.status == 2 && !run.stderr.contains("No such file or directory");
        assert!(!is_broken && ![126, 127].contains(&run.status), "the condition could not be tested\n{run}");
        run.status == 0
    }

    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        eventually(&format!("`{condition}` holds on {}", self.name), || self.run(condition).status == 0);
    }

    /// Runs the program under test. `sh` reads the arguments, so they are quoted as a user would.
    pub fn bootstrap(&self, arguments: &str) -> Outcome {
        self.run(&format!("{PROGRAM} {arguments}"))
    }

    /// A run against the slim repository that must succeed.
    #[track_caller]
    pub fn install(&self, arguments: &str) -> Outcome {
        self.bootstrap(&format!("-R mirror/slim {arguments}")).succeeds()
    }

    /// Begins a run against the slim repository. Its process id is in `/run/run.pid`, and its lines in `/run/run.out`.
    pub fn begin_install(&self, arguments: &str) -> Running {
        self.sh("rm -f /run/run.pid /run/run.out");
        let run = format!("{PROGRAM} -R mirror/slim {arguments} >/run/run.out 2>&1");
        self.spawn(&format!("{run} & echo $! >/run/run.pid; wait $!; status=$?; cat /run/run.out; exit $status"))
    }

    /// Waits until the run of `begin_install` has printed `text`.
    #[track_caller]
    pub fn wait_for_line(&self, text: &str) {
        self.wait_until(&format!("grep -qF {} /run/run.out", shlex::try_quote(text).unwrap()));
    }

    /// Sends a signal, such as `TERM`, to the run of `begin_install`.
    pub fn signal_run(&self, signal: &str) {
        self.sh(&format!("kill -{signal} $(cat /run/run.pid)"));
    }

    /// Has a minion whose key is pending ask again after one second, not ten.
    pub fn impatient(self) -> Self {
        self.write("/etc/salt/minion.d/impatient.conf", "acceptance_wait_time: 1\n");
        self
    }

    /// Installs with apt alone, as someone without us would. `repository` is `slim` or `artifactory`.
    #[track_caller]
    pub fn apt_install_salt(&self, repository: &str, packages: &str) {
        let (base, key) = (format!("https://mirror/{repository}"), "/etc/apt/keyrings/plain.asc");
        self.sh(&format!("curl -fsS -o {key} {base}/api/security/keypair/SaltProjectKey/public"));
        self.write(
            "/etc/apt/sources.list.d/plain.list",
            format!("deb [signed-by={key}] {base}/saltproject-deb stable main\n"),
        );
        self.apt_install(packages);
    }

    #[track_caller]
    pub fn apt_install(&self, packages: &str) {
        self.sh("apt-get update -qq");
        self.sh(&format!("DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends {packages}"));
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.run(&format!("cat {path}")).succeeds().stdout
    }

    /// Makes the folders too.
    #[track_caller]
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let script = format!("mkdir -p \"$(dirname {path})\" && cat >{path}");
        run_in(&self.name, &script, contents.as_ref()).wait().succeeds();
    }

    pub fn has(&self, path: &str) -> bool {
        self.run(&format!("ls -d {path}")).status == 0
    }

    /// As in `root:salt 640`.
    #[track_caller]
    pub fn owner_and_mode(&self, path: &str) -> String {
        self.sh(&format!("stat -Lc '%U:%G %a' {path}"))
    }

    /// Everything under `paths`, one a line, with its owner, mode, link target and checksum. Equal means untouched.
    #[track_caller]
    pub fn files(&self, paths: &str) -> Vec<String> {
        let list = "-printf '%p %u:%g %m %l\\n' -type f -exec sha256sum {} +";
        self.lines(&format!("for path in {paths}; do [ ! -e $path ] || find $path {list}; done | LC_ALL=C sort"))
    }

    /// The names of the Debian packages that are installed, wholly or in part.
    pub fn packages(&self) -> Vec<String> {
        self.lines("dpkg-query -Wf '${db:Status-Status} ${Package}\\n' | sed '/^not-installed/d; s/.* //'")
    }

    #[track_caller]
    pub fn version_of(&self, package: &str) -> String {
        self.sh(&format!("dpkg-query -Wf '${{Version}}' {package}"))
    }

    pub fn is_running(&self, unit: &str) -> bool {
        self.holds(&format!("systemctl is-active --quiet {unit}"))
    }

    #[track_caller]
    pub fn pid_of(&self, unit: &str) -> u32 {
        self.sh(&format!("systemctl show --value --property MainPID {unit}")).parse().unwrap()
    }

    /// How often systemd has set out to start `unit` since the host booted.
    #[track_caller]
    pub fn starts_of(&self, unit: &str) -> usize {
        let journal = self.lines(&format!("journalctl --sync && journalctl -q -o cat _PID=1 UNIT={unit}.service"));
        journal.iter().filter(|line| line.starts_with("Starting ")).count().max(
            // A unit that does not report when it is ready is only ever "Started".
            journal.iter().filter(|line| line.starts_with("Started ")).count(),
        )
    }

    #[track_caller]
    pub fn lines(&self, script: &str) -> Vec<String> {
        self.sh(script).lines().map(String::from).collect()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if thread::panicking() {
            let logs = self.run("tail -n 30 /var/log/minion-bootstrap.log /var/log/salt/minion /var/log/salt/master");
            eprintln!("--- logs of {} ---\n{}", self.name, logs.stdout);
            if env::var_os("LAB_KEEP").is_some() {
                return;
            }
        }
        lab(&["rm", &self.name]);
        shell::close_all(&self.name);
    }
}
