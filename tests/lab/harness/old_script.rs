//! `bootstrap-salt.sh`, as it comes in the lab's release of Salt.

use std::fs;

use super::{Host, built, mirror};

impl Host {
    /// Puts the script on the host, and returns the start of a command that installs from the slim repository.
    pub fn old_script(&self) -> &'static str {
        mirror::serve(
            "saltstack/salt-install-guide/releases/latest/download/salt.sources",
            "Types: deb\nURIs: https://packages.broadcom.com/artifactory/saltproject-deb\nSuites: stable\n\
             Components: main\nSigned-By: /etc/apt/keyrings/salt-archive-keyring.pgp\n",
        );
        self.write("/old.sh", fs::read(built("release").join("source/salt/cloud/deploy/bootstrap-salt.sh")).unwrap());
        "/bin/sh /old.sh -s 0 -R mirror/slim"
    }
}
