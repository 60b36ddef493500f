//! A run that would give a host a role which it cannot have, or which its owner may not want.

use anyhow::Result;

use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::model::daemon::Daemon;

/// A line with no `-N` asks for a minion, even on a master that has none and where only the version was meant to change.
pub fn warn_of_new_minion(situation: &Situation) -> Option<String> {
    let Situation { request, host, .. } = situation;
    let is_master_alone = host.is_set_up(Daemon::Master) && !host.is_set_up(Daemon::Minion);
    let configures_minion = request.id.is_some() || !request.masters.is_empty() || request.minion_config.is_some();
    (is_master_alone && request.wants(Daemon::Minion) && request.installs() && !configures_minion).then(|| {
        let upgrade = host.layout.own_command("upgrade VERSION");
        format!("this adds a minion to a host that is a master alone; -N leaves it out, and `{upgrade}` changes only the version")
    })
}

pub fn refuse_what_salt_lacks(situation: &Situation) -> Result<()> {
    let Situation { request, host, .. } = situation;
    let configures_master = request.master_config.is_some()
        || request.key_inputs.is_some()
        || request.single_settings.contains_key(&Daemon::Master);
    let other = request.parts().into_iter().rfind(|part| *part != "minion").or(configures_master.then_some("master"));
    match other.filter(|_| host.is_minion_only()) {
        Some(part) => Err(refusal(
            format!(
                "Salt has no salt-{part} for {}: its vendor supports the minion alone there",
                host.system.distro.name
            ),
            format!("run salt-{part} on Linux, and leave its options out here"),
        )),
        None => Ok(()),
    }
}
