//! What Salt needs on a host in FIPS mode, where it refuses its own default algorithms.

use anyhow::Result;
use serde_json::Map;

use super::draft::Draft;
use crate::base::problem::refusal;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::salt::yaml;

const SWITCH: &str = "/proc/sys/crypto/fips_enabled";
const DROP_IN: &str = "00-fips.conf";

/// Each of these settings is an algorithm with SHA-1 unless it is set. Beside it is a value that FIPS allows.
const ALGORITHMS: [(Daemon, &str, &str); 3] = [
    (Daemon::Minion, "encryption_algorithm", "OAEP-SHA224"),
    (Daemon::Minion, "signing_algorithm", "PKCS1v15-SHA224"),
    (Daemon::Master, "publish_signing_algorithm", "PKCS1v15-SHA224"),
];

impl Draft<'_> {
    /// Sets the algorithms that no other file sets.
    pub(super) fn write_fips_algorithms(&mut self) -> Result<()> {
        if self.disk.text(SWITCH).is_none_or(|switch| switch.trim() != "1") {
            return Ok(());
        }
        let request = self.situation.request;
        for daemon in [Daemon::Minion, Daemon::Master].into_iter().filter(|daemon| request.wants(*daemon)) {
            let (settings, path) = (self.settings(daemon), self.path(&format!("{}.d/{DROP_IN}", daemon.name())));
            let mut ours = Map::new();
            for (_, key, allowed) in ALGORITHMS.into_iter().filter(|(owner, ..)| *owner == daemon) {
                let Some(theirs) = settings.setters(key).filter(|file| *file != path).last() else {
                    ours.insert(key.into(), allowed.into());
                    continue;
                };
                if settings.texts_in(theirs, key).iter().any(|algorithm| algorithm.ends_with("SHA1")) {
                    let message = format!(
                        "this host is in FIPS mode, where Salt refuses the SHA-1 that `{key}` in {} asks for",
                        theirs.display()
                    );
                    return Err(refusal(message, format!("remove that setting, or make it {allowed}")));
                }
            }
            if ours.is_empty() {
                self.add(format!("set aside {}", path.display()), &[daemon], vec![Action::RemoveTracked(path)]);
            } else {
                self.write(daemon, &path, yaml::from_value(&ours.into()));
            }
        }
        Ok(())
    }
}
