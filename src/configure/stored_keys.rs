//! The keys that a master holds for its minions, from `-k`, and the rest of a `pki` folder that `-c` restores.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::draft::Draft;
use crate::base::problem::refusal;
use crate::daemons::access::key_access;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::request::{Input, Inputs};
use crate::salt::given::{self, Given};

impl Draft<'_> {
    pub(super) fn seed_minion_keys(&mut self, inputs: &Inputs) -> Result<()> {
        if self.is_empty(inputs) {
            let message = format!("-k {} holds no key", inputs.origin.display());
            return Err(refusal(message, "put each minion's public key there, in a file named by its id"));
        }
        let pki = self.settings(Daemon::Master).pki();
        let mut keys = Vec::new();
        for input in &inputs.files {
            if self.disk.exists(pki.join("minions_rejected").join(&input.name)) {
                let message = format!("the master has rejected {}, and -k would accept it", input.name);
                return Err(refusal(message, "take its key out of that folder, or first delete it with `salt-key -d`"));
            }
            let (path, key) = (pki.join("minions").join(&input.name), self.key_text(input, false)?);
            self.claim_for_key(input, &path, key.as_bytes())?;
            keys.push((path, key.into_bytes()));
        }
        self.write_stored_keys("seed", "minion key", Daemon::Master, keys);
        Ok(())
    }

    /// All but the daemon's own pair, which has been placed.
    pub(super) fn restore_stored_keys(&mut self, daemon: Daemon) -> Result<()> {
        let is_stored = |input: &&Input| Given::named(&input.name) == Some(Given::StoredKey(daemon));
        let pki = self.settings(daemon).pki();
        let mut stored: Vec<&Input> = self.given_files().filter(is_stored).collect();
        stored.retain(|input| !self.is_in_use(input, &pki.join(given::within_pki(&input.name))));
        let Some(first) = stored.first() else { return Ok(()) };
        if let Err(reason) = self.only_for(daemon) {
            self.warnings.push(format!("skipping the {}'s keys in -c: {reason}", daemon.name()));
            return Ok(());
        }
        let [private, public] = ["pem", "pub"].map(|end| self.given_for(daemon, &format!("{}.{end}", daemon.name())));
        if daemon == Daemon::Master && private.is_none() && !self.disk.exists(pki.join("master.pem")) {
            let message =
                format!("{} comes without master.pem, so no minion would trust this master", first.path.display());
            return Err(refusal(message, "put the old master's private key beside the folder `minions`"));
        }
        let own_pair: Vec<&[u8]> =
            private.iter().chain(&public).filter_map(|key| key.contents.as_deref().ok()).collect();
        let mut keys = Vec::new();
        for input in stored {
            let (name, contents) = (given::within_pki(&input.name), input.contents.clone()?);
            // A 3008 master keeps its pair under its id as well, and does so again under the new one.
            let is_own = !name.contains('/') && own_pair.contains(&&*contents);
            if is_own || contents.is_empty() || (daemon == Daemon::Minion && name == "minion_master.pub") {
                continue;
            }
            if name.strip_prefix("minions/").is_some_and(|id| self.disk.exists(pki.join("minions_rejected").join(id))) {
                self.skip(input, "this master has since rejected that minion");
                continue;
            }
            self.claim_for_key(input, &pki.join(name), &contents)?;
            keys.push((pki.join(name), contents.to_vec()));
        }
        self.write_stored_keys("restore", "stored key", daemon, keys);
        Ok(())
    }

    fn write_stored_keys(&mut self, verb: &str, noun: &str, daemon: Daemon, keys: Vec<(PathBuf, Vec<u8>)>) {
        let pki = self.settings(daemon).pki();
        let (mut folders, mut actions, mut count) = (vec![pki.clone()], Vec::new(), 0);
        for (path, key) in keys {
            let folder = path.parent().unwrap_or(&pki);
            if !folders.iter().any(|known| known == folder) {
                folders.push(folder.into());
            }
            let pending = pending_twin(&pki, &path).map(Action::RemoveTracked);
            let write = Action::write(&path, key, key_access(&path));
            let before = actions.len();
            actions.extend([write].into_iter().chain(pending).filter(|action| !self.disk.reflects(action)));
            count += usize::from(actions.len() > before);
        }
        let summary = format!("{verb} {count} {noun}{}", if count == 1 { "" } else { "s" });
        let folders = folders.into_iter().map(|path| Action::MakeFolder { path, access: Access::Owner });
        self.add(summary, &[daemon], folders.chain(actions).collect());
    }
}

/// Where the same id would be pending. Salt 3008 goes by that file first.
fn pending_twin(pki: &Path, accepted: &Path) -> Option<PathBuf> {
    Some(pki.join("minions_pre").join(accepted.strip_prefix(pki.join("minions")).ok()?))
}
