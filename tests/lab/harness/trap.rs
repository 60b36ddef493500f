//! Halts an install at a chosen point within dpkg, for as long as a scenario needs.
//!
//! A trap is mounted over a program that dpkg or Salt's package scripts run, so a reboot removes it.

use super::Host;

const HALT: &str = "touch /run/trap/sprung; until [ -e /run/trap/released ]; do sleep 0.2; done";

#[derive(Clone, Copy, Debug)]
pub enum Trap {
    /// In salt-common's first script, before any of its files.
    Preinst,
    /// With half of salt-common's files written.
    Unpack,
    Compile,
    /// In salt-minion's last script, with its unit already enabled; and in the one that purges it.
    Configure,
    /// In the first script that removes salt-minion.
    Removal,
}

impl Host {
    pub fn set_trap(&self, trap: Trap) {
        let real = r#"/run/trap/real "$@""#;
        let halt_first = format!("#!/bin/sh\n{HALT}\nexec {real}\n");
        let (program, script) = match trap {
            Trap::Preinst => ("/usr/sbin/usermod", halt_first),
            Trap::Configure => ("/usr/sbin/update-rc.d", halt_first),
            Trap::Removal => ("/usr/sbin/invoke-rc.d", halt_first),
            Trap::Compile => ("/lab/runtime/lib/python3.11/compileall.py", format!("import os\nos.system('{HALT}')\n")),
            Trap::Unpack => (
                "/usr/bin/dpkg-deb",
                format!(
                    "#!/bin/sh\ncase $* in *--fsys-tarfile*salt-common*) ;; *) exec {real} ;; esac\n\
                     {real} | {{ head -c $(($({real} | wc -c) / 2)); {HALT}; cat; }}\n"
                ),
            ),
        };
        self.write("/run/trap/script", script);
        self.sh(&format!("cd /run/trap && chmod +x script && cp {program} real && mount --bind script {program}"));
    }

    #[track_caller]
    pub fn wait_for_trap(&self) {
        self.wait_until("[ -e /run/trap/sprung ]");
    }

    pub fn release_trap(&self) {
        self.sh("touch /run/trap/released");
    }
}
