//! Looks for marked secrets wherever another user, or a reader of our output, could find them.

use super::Host;

const UNIT: &str =
    "[Service]\nExecStart=/lab/runtime/bin/python3 -ISB /root/leaks.py\n[Install]\nWantedBy=multi-user.target\n";

impl Host {
    /// Watches the process list from now on, over reboots too. No later line of the scenario may hold one of them.
    pub fn watch_for(&self, secrets: &[&str]) {
        self.write("/root/secrets", secrets.join("\n"));
        self.write("/root/leaks.py", include_str!("leaks.py"));
        self.write("/etc/systemd/system/leaks.service", UNIT);
        self.sh("touch /root/leaks && systemctl enable --now leaks");
    }

    /// `output` is that of the last run.
    #[track_caller]
    pub fn assert_no_leak(&self, output: &str) {
        for secret in self.read("/root/secrets").lines() {
            assert!(!output.contains(secret), "{secret} is in the output:\n{output}");
        }
        let in_files = "grep -sFf /root/secrets /var/log/minion-bootstrap.log; cat /root/leaks; \
            runuser -u nobody -- grep -rlsF -D skip -f - /etc /opt/ /run /tmp /var/cache/salt /var/lib/minion-* /var/log </root/secrets";
        assert_eq!(self.run(in_files).stdout, "", "a secret is in our log, in the process list or in an open file");
    }
}
