//! No change strands a minion, whether it comes from a shell or from the minion's own master.

mod by_hand;
mod crashes;
mod disks;
mod how_to;
mod identity;
mod jobs;
mod moves;
mod revert;
mod sources;
mod sweep;

use serde_json::Value;

use crate::harness::{Host, Master, PROGRAM, eventually};

/// Read from the record, since `status` would start a watcher for a change that has lost its own.
const IS_DECIDED: &str =
    r#"! grep -Eqs '"name": "(applying|awaiting|rolling_back)"' /var/lib/minion-bootstrap/last-change.json"#;
const NO_RUN_IS_LEFT: &str = "! pgrep -x minion-bootstra";
/// With this the minion cannot reach its master, so the run goes on into its rollback.
const DOOM: &str = "--set master_port=4999 --or-revert=1";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Caller {
    Shell,
    Job,
}

/// A minion of the shared master, and the way in which it is given commands.
struct Minion {
    host: Host,
    master: Master,
    caller: Caller,
}

impl Minion {
    fn joined(caller: Caller, arguments: &str) -> Self {
        let (host, master) = (Host::debian().impatient(), Master::shared());
        host.join(&master, &format!("-A salt {arguments}"));
        Self { host, master, caller }
    }

    /// Returns the exit status and all that was printed. A job has returned by then, but its minion may still restart.
    fn send(&self, arguments: &str) -> (i64, String) {
        if self.caller == Caller::Shell {
            let run = self.host.bootstrap(arguments);
            return (run.status.into(), run.output());
        }
        // Salt either fails a job for its status or reports that as 0, so the script prints it.
        self.host.write("/root/job.sh", format!("{PROGRAM} {arguments} 2>&1\necho \"status $?\"\n"));
        let printed = self.master.salt(&self.host.name, "cmd.run 'sh /root/job.sh'");
        let (said, status) = printed.as_str().unwrap().rsplit_once("status ").unwrap();
        (status.parse().unwrap(), said.into())
    }

    /// Waits for the outcome of the last change, and returns its cause.
    #[track_caller]
    fn outcome_is(&self, outcome: &str) -> String {
        self.host.wait_until(IS_DECIDED);
        let change = self.status()["last_change"].take();
        assert_eq!(change["outcome"], outcome, "{:?}: {change}", self.caller);
        eventually("the watcher is gone", || {
            !self.host.holds("pgrep -f 'minion-bootstra[p] watch' || ls /etc/systemd/system/minion-*")
        });
        change["cause"].as_str().unwrap_or_default().into()
    }

    fn status(&self) -> Value {
        self.host.bootstrap("status --json").json()
    }

    /// The change must be rolled back for `cause`, and the minion must then answer its master unaided.
    #[track_caller]
    fn survives(&self, arguments: &str, status_in_a_shell: i64, cause: &str) {
        let before = self.configuration();
        let (status, said) = self.send(arguments);
        match self.caller {
            Caller::Shell => assert!(status == status_in_a_shell && said.contains(cause), "{status}: {said}"),
            Caller::Job => assert!(status == 0 && said.contains("outcome is still open"), "{status}: {said}"),
        }
        let recorded = self.outcome_is("reverted");
        assert!(recorded.contains(cause), "{arguments}: {recorded}");
        self.master.wait_for_ping(&self.host.name);
        assert_eq!(self.configuration(), before, "{arguments}");
    }

    /// The checksums of the configuration, the keys and the pin.
    fn configuration(&self) -> Vec<String> {
        self.host
            .lines("find /etc/salt /etc/apt/preferences.d -type f ! -name _schedule.conf -exec sha256sum {} + | sort")
    }
}
