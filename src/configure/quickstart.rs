//! `-Q`: sends the minion to the master on this host, and has that accept it and no other.

use anyhow::Result;

use crate::base::problem::failure;
use crate::engine::Situation;
use crate::host::link;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::request::Request;
use crate::salt::Settings;

const LOOPBACK: &str = "127.0.0.1";

/// Those of `-A`. With `-Q`, the loopback address stands for wherever this host's master listens.
pub fn masters(request: &Request, minion: &Settings, master: &Settings) -> Vec<String> {
    if !request.quickstart || request.masters != [LOOPBACK] {
        return request.masters.clone();
    }
    let listens_everywhere = |address: &String| ["0.0.0.0", "::", "*"].contains(&address.as_str());
    let address = master.text("interface").filter(|address| !listens_everywhere(address)).unwrap_or(LOOPBACK.into());
    vec![match master.port("ret_port", 4506) {
        port if port == minion.port("master_port", 4506) => address,
        port if address.contains(':') => format!("[{address}]:{port}"),
        port => format!("{address}:{port}"),
    }]
}

/// Copies the minion's public key to where `salt-key -a` would put it. Empty if there is nothing to accept.
pub fn accept_own_key(situation: &Situation) -> Result<Vec<Action>> {
    let host = situation.host;
    if !situation.request.quickstart || link::is_accepted_here(host) {
        return Ok(Vec::new());
    }
    let minion = host.settings(Daemon::Minion);
    // Only a forecast has no id: a real run has asked Salt by now.
    let (id, key) = (minion.id().unwrap_or_else(|| "ID".into()), minion.pki().join("minion.pub"));
    let pki = host.settings(Daemon::Master).pki();
    let accepted = pki.join("minions").join(&id);
    if host.disk.exists(&accepted) {
        let hint = format!("give this minion another id with -i, or remove that key with `salt-key -d {id}`");
        return Err(failure(format!("the master has already accepted another key for {id}"), hint));
    }

    let folders = [pki.clone(), pki.join("minions")];
    let mut actions = vec![Action::AwaitKey(key.clone())];
    actions.extend(folders.clone().map(|path| Action::MakeFolder { path, access: Access::Owner }));
    actions.push(Action::Copy { from: key, to: accepted.clone() });
    if host.layout.is_system() {
        let user = host.user_of(Daemon::Master);
        let give = |path, access, is_folder| Action::SetAccess {
            path,
            owner: user.clone(),
            group_of: user.clone(),
            access,
            is_folder,
        };
        actions.extend(folders.map(|folder| give(folder, Access::Owner, true)));
        actions.push(give(accepted, Access::Everyone, false));
    }
    actions.push(Action::Remove(pki.join("minions_pre").join(id)));
    Ok(actions)
}
