//! What Salt needs on a host in FIPS mode, where it refuses its own default algorithms.

use crate::engine::Situation;
use crate::model::daemon::Daemon;
use crate::model::step::{self, Step};

const SWITCH: &str = "/proc/sys/crypto/fips_enabled";

/// Each of these settings is an algorithm with SHA-1 unless it is set. Beside it is a value that FIPS allows.
const ALGORITHMS: [(Daemon, &str, &str); 3] = [
    (Daemon::Minion, "encryption_algorithm", "OAEP-SHA224"),
    (Daemon::Minion, "signing_algorithm", "PKCS1v15-SHA224"),
    (Daemon::Master, "publish_signing_algorithm", "PKCS1v15-SHA224"),
];

/// `configure` holds the steps that write the configuration.
pub fn warnings(situation: &Situation, configure: &[Step]) -> Vec<String> {
    if situation.host.disk.text(SWITCH).is_none_or(|switch| switch.trim() != "1") {
        return Vec::new();
    }
    let host = situation.host.after(step::actions(configure));
    let mut warnings = Vec::new();
    for daemon in [Daemon::Minion, Daemon::Master].into_iter().filter(|daemon| situation.request.wants(*daemon)) {
        let settings = host.settings(daemon);
        let uses_sha1 = |setting: &str| settings.text(setting).is_none_or(|algorithm| algorithm.ends_with("SHA1"));
        let wrong = ALGORITHMS.iter().filter(|(owner, setting, _)| *owner == daemon && uses_sha1(setting));
        let remedies: Vec<String> = wrong.map(|(_, setting, value)| format!("`{setting}: {value}`")).collect();
        if !remedies.is_empty() {
            let (name, remedies) = (daemon.name(), remedies.join(" and "));
            warnings.push(format!("this host is in FIPS mode, where Salt refuses SHA-1; give the {name} {remedies}"));
        }
    }
    warnings
}
