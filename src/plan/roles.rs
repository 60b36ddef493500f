//! A run that would give a host a role which its owner may not want.

use super::Situation;
use crate::model::daemon::Daemon;

/// A line with no `-N` asks for a minion, even on a master that has none and where only the version was meant to change.
pub fn warn_of_new_minion(situation: &Situation) -> Option<String> {
    let Situation { request, host, .. } = situation;
    let is_master_alone = host.is_set_up(Daemon::Master) && !host.is_set_up(Daemon::Minion);
    let configures_minion = request.id.is_some() || !request.masters.is_empty() || request.minion_config.is_some();
    (is_master_alone && request.wants(Daemon::Minion) && !request.config_only && !configures_minion).then(|| {
        let upgrade = host.layout.own_command("upgrade VERSION");
        format!("this adds a minion to a host that is a master alone; -N leaves it out, and `{upgrade}` changes only the version")
    })
}
