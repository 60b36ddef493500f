//! A host that runs the program for Windows under Wine.

use std::ops::Deref;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, thread};

use serde_json::Value;

use super::{Host, Master, Outcome, eventually};

/// Paths as the host's `sh` takes them, quoted.
pub const ROOT: &str = "'/c/ProgramData/Salt Project/Salt'";
pub const HOME: &str = "'/c/Program Files/Salt Project/Salt'";
pub const OWN_FOLDER: &str = "/c/ProgramData/minion-bootstrap";
pub const PROGRAM: &str = r"windows 'Z:\lab\bin\minion-bootstrap.exe'";
/// Has the minion log its starts, and ask again after a second while its key is pending.
pub const WATCHABLE: &str = "--set log_level_logfile=info --set acceptance_wait_time=1";

/// `lab host` finds the program that this builds, unless `MINION_BOOTSTRAP_EXE` names another.
static BUILT: LazyLock<()> = LazyLock::new(|| {
    if env::var_os("MINION_BOOTSTRAP_EXE").is_none() {
        Outcome::of(&mut Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/build-windows"))).succeeds();
    }
});

pub struct Windows(Host);

impl Deref for Windows {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}

impl Windows {
    /// A fresh host on which the name `salt` is this master.
    pub fn beside(master: &Master) -> Self {
        LazyLock::force(&BUILT);
        Self(Host::boot("windows", &["--master", &master.address()]))
    }

    /// A host whose minion has the host's name, and answers that master.
    #[track_caller]
    pub fn joined(master: &Master, arguments: &str) -> Self {
        let host = Self::beside(master);
        host.install(&format!("-A salt -i {} {WATCHABLE} {arguments}", host.name));
        master.accept(&host.name);
        host.wait_for_ping(master, &host.name);
        host
    }

    /// Each job starts a Python here, so quick retries would queue up faster than the minion answers them.
    #[track_caller]
    pub fn wait_for_ping(&self, master: &Master, id: &str) {
        let ping = format!(
            "ss -Htn state established sport = 4505 dst {} | grep -q . && salt --timeout 45 --out txt {id} test.ping",
            self.address
        );
        eventually(&format!("{id} answers test.ping"), || master.run(&ping).stdout.trim() == format!("{id}: True"));
    }

    /// Wine's `net stop` returns before the service has stopped.
    #[track_caller]
    pub fn stop_service(&self) {
        self.sh("windows net stop salt-minion");
        self.wait_until("! pgrep ssm.exe");
    }

    pub fn bootstrap(&self, arguments: &str) -> Outcome {
        self.run(&format!("{PROGRAM} {arguments}"))
    }

    /// A run against the slim repository that must succeed.
    #[track_caller]
    pub fn install(&self, arguments: &str) -> Outcome {
        self.bootstrap(&format!("-R mirror/slim {arguments}")).succeeds()
    }

    pub fn status(&self) -> Value {
        self.bootstrap("status --json").json()
    }

    /// Waits until a watcher, or a run that a job has left for later, has ended.
    #[track_caller]
    pub fn wait_for_outcome(&self, outcome: &str) {
        eventually("no run is left", || !self.holds("pgrep -f 'minion-bootstrap[.]exe'"));
        assert_eq!(self.status()["last_change"]["outcome"], outcome);
    }

    /// What Windows itself says of the service, such as `RUNNING`. `None` if there is none.
    pub fn service(&self) -> Option<String> {
        let answer = self.run("windows sc query salt-minion").stdout;
        Some(answer.lines().find(|line| line.contains("STATE"))?.split_whitespace().last()?.into())
    }

    pub fn starts_at_boot(&self) -> bool {
        self.registry(r"SYSTEM\CurrentControlSet\Services\salt-minion")
            .lines()
            .any(|line| line.split_whitespace().eq(["Start", "REG_DWORD", "0x2"]))
    }

    /// The values of a key of HKLM. Empty if there is no such key.
    pub fn registry(&self, key: &str) -> String {
        let answer = self.run(&format!(r"windows reg query 'HKLM\{key}'"));
        if answer.status == 0 { answer.stdout } else { String::new() }
    }

    /// How often a minion with the settings of `WATCHABLE` has started.
    pub fn starts(&self) -> usize {
        self.run(&format!("cat {ROOT}/var/log/salt/minion")).stdout.matches("Setting up the Salt Minion").count()
    }

    pub fn has_minion_process(&self) -> bool {
        self.holds("pgrep -f 'salt-minion[.]exe'")
    }

    pub fn public_key(&self) -> String {
        self.sh(&format!("tr -d '\\r' <{ROOT}/conf/pki/minion/minion.pub"))
    }
}

impl Drop for Windows {
    fn drop(&mut self) {
        if thread::panicking() {
            let logs = self.run(&format!("tail -n 40 {OWN_FOLDER}/minion-bootstrap.log {ROOT}/var/log/salt/minion"));
            eprintln!("--- Windows logs of {} ---\n{}", self.name, logs.stdout);
        }
    }
}
