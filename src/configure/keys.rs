//! Places a daemon's own keys from `-c`, and sets aside those that must not stay.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::draft::Draft;
use crate::base::problem::refusal;
use crate::base::text;
use crate::daemons::access::key_access;
use crate::engine::Situation;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::request::Input;
use crate::salt::key_pair::PublicKey;
use crate::salt::keys;

/// A key of `-c`, with its text as Salt writes it and the file that it becomes.
struct GivenKey<'a> {
    input: &'a Input,
    text: String,
    path: PathBuf,
}

impl<'a> Draft<'a> {
    pub(super) fn place_given_keys(&mut self) -> Result<()> {
        self.place_pair(Daemon::Minion, "minion")?;
        self.place_pair(Daemon::Master, "master")?;
        let signs_here = self.configures(Daemon::Master) && self.given("master_sign.pem").is_some();
        if signs_here {
            self.place_pair(Daemon::Master, "master_sign")?;
        } else {
            self.place_single(Daemon::Master, "master_sign.pem")?;
        }
        if self.configures(Daemon::Minion) || !signs_here {
            self.place_single(Daemon::Minion, "master_sign.pub")?;
        }
        self.place_single(Daemon::Minion, "minion_master.pub")?;
        self.restore_stored_keys(Daemon::Minion)?;
        self.restore_stored_keys(Daemon::Master)?;
        self.situation.request.key_inputs.as_ref().map_or(Ok(()), |inputs| self.seed_minion_keys(inputs))
    }

    /// From the top of `-c`, or else from a copy of the daemon's `pki` folder.
    pub(super) fn given_for(&self, daemon: Daemon, name: &str) -> Option<&'a Input> {
        if name.starts_with("master_sign.") {
            return self.given(name);
        }
        let stored = || self.given(&format!("pki/{}/{name}", daemon.name()));
        self.given(name).or_else(|| stored().filter(|input| !self.is_in_use(input, &self.key_path(daemon, name))))
    }

    /// `None` if `-c` has no such key; also, with a warning, if this run does not configure `daemon`.
    fn given_key(&mut self, daemon: Daemon, name: &str) -> Result<Option<GivenKey<'a>>> {
        let Some(input) = self.given_for(daemon, name) else { return Ok(None) };
        if let Err(reason) = self.only_for(daemon) {
            self.skip(input, reason);
            return Ok(None);
        }
        let text = self.key_text(input, name.ends_with(".pem"))?;
        Ok(Some(GivenKey { input, text, path: self.key_path(daemon, name) }))
    }

    fn key_path(&self, daemon: Daemon, name: &str) -> PathBuf {
        let settings = self.settings(daemon);
        let named = match name.strip_prefix("master_sign.").zip(settings.text("master_sign_key_name")) {
            Some((extension, stem)) => settings.pki().join(format!("{stem}.{extension}")),
            None => settings.pki().join(name),
        };
        // A 3008 master keeps its key under its id, and leaves a link by the old name. It reads only the former.
        if let Some((extension, id)) = name.strip_prefix("master.").zip(settings.text("id")) {
            let under_id =
                |extension| settings.pki().join(format!("{}.{extension}", id.strip_suffix("_master").unwrap_or(&id)));
            if self.disk.exists(under_id("pem")) {
                return under_id(extension);
            }
        }
        self.disk.link_target(&named).filter(|target| target.parent() == named.parent()).unwrap_or(named)
    }

    fn place_single(&mut self, daemon: Daemon, name: &str) -> Result<()> {
        if let Some(key) = self.given_key(daemon, name)? {
            self.claim_for_key(key.input, &key.path, key.text.as_bytes())?;
            self.write_key(daemon, &key.path, &key.text);
        }
        Ok(())
    }

    /// Salt sends the public file as it finds it, and never checks that against the private one.
    fn place_pair(&mut self, daemon: Daemon, stem: &str) -> Result<()> {
        let (private_name, public_name) = (format!("{stem}.pem"), format!("{stem}.pub"));
        let public = self.given_key(daemon, &public_name)?;
        let Some(private) = self.given_key(daemon, &private_name)? else {
            return public.map_or(Ok(()), |public| self.place_lone_public(daemon, &public, &private_name));
        };
        let derived = PublicKey::of_private(&private.text);
        if let Some((public, derived)) = public.as_ref().zip(derived.as_ref()) {
            check_pair(derived, &private.input.path, public)?;
        }
        self.claim_for_key(private.input, &private.path, private.text.as_bytes())?;
        let public_path = self.key_path(daemon, &public_name);
        let public_now = self.disk.text(&public_path);
        let is_new = self.disk.text(&private.path).as_ref() != Some(&private.text);
        self.write_key(daemon, &private.path, &private.text);
        let underivable = || format!("{public_name} cannot be worked out from {}", private.input.path.display());
        match (public, derived) {
            (Some(public), _) => {
                self.consume(public.input, &public_path);
                self.write_key(daemon, &public_path, &public.text);
            }
            (None, Some(derived)) if public_now.as_ref().is_some_and(|now| derived.is(now)) => (),
            (None, Some(derived)) => self.write_key(daemon, &public_path, &derived.to_pem()),
            (None, None) if public_now.is_none() => self.warnings.push(underivable() + ", and Salt needs both"),
            (None, None) if is_new => {
                let hint =
                    "give both files; alone, the private key must be RSA of 2048 to 4096 bits, with no passphrase";
                return Err(refusal(underivable() + ", and the old one would not fit", hint));
            }
            (None, None) => (),
        }
        Ok(())
    }

    fn place_lone_public(&mut self, daemon: Daemon, public: &GivenKey, private_name: &str) -> Result<()> {
        let private_path = self.key_path(daemon, private_name);
        self.claim_for_key(public.input, &public.path, public.text.as_bytes())?;
        match self.disk.text(&private_path).map(|private| PublicKey::of_private(&private)) {
            Some(Some(derived)) => check_pair(&derived, &private_path, public)?,
            Some(None) => (),
            None => {
                let given = public.input.path.display();
                let message = format!("{given} comes without {private_name}, so Salt would make another pair");
                return Err(refusal(message, "give both files, or neither"));
            }
        }
        self.write_key(daemon, &public.path, &public.text);
        Ok(())
    }

    fn write_key(&mut self, daemon: Daemon, path: &Path, text: &str) {
        let folder = path.parent().map(|pki| Action::MakeFolder { path: pki.into(), access: Access::Owner });
        let actions = folder.into_iter().chain([Action::write(path, text, key_access(path))]).collect();
        self.add(format!("write {}", path.display()), &[daemon], actions);
    }

    /// A key is an identity, so one that cannot take its place ends the run.
    pub(super) fn claim_for_key(&mut self, input: &Input, path: &Path, key: &[u8]) -> Result<()> {
        let holds_another = self.disk.inspect(path, |now| now.trim_ascii() != key.trim_ascii()) == Some(true);
        if holds_another && !self.situation.request.force {
            let message =
                format!("{} is already there, and is not the key in {}", path.display(), input.path.display());
            return Err(refusal(message, "add -F to replace it; the old one is backed up"));
        }
        self.consume(input, path);
        Ok(())
    }

    /// A power cut leaves these behind. Salt takes one for a key, and fails on it for good.
    pub(super) fn set_aside_empty_keys(&mut self) -> Result<()> {
        let request = self.situation.request;
        for daemon in [Daemon::Minion, Daemon::Master].into_iter().filter(|daemon| request.wants(*daemon)) {
            let pki = self.settings(daemon).pki();
            let names = ["pem", "pub"].map(|end| format!("{}.{end}", daemon.name()));
            let [private, public] = names.each_ref().map(|name| self.key_path(daemon, name));
            let is_empty =
                |draft: &Self, path: &Path| draft.disk.inspect(path, |key| key.trim_ascii().is_empty()) == Some(true);
            if is_empty(self, &private) {
                let is_given = self.given_for(daemon, &names[0]).is_some();
                if !is_given && !self.disk.list(pki.join("minions")).is_empty() {
                    let message = format!("{} is empty, and the minions trust no other key", private.display());
                    return Err(refusal(
                        message,
                        "give a backup of it with -c; or remove it, for a master with a new key",
                    ));
                }
                // Salt makes no new pair behind links that lead nowhere.
                let links = if is_given { Vec::new() } else { names.iter().map(|name| pki.join(name)).collect() };
                let files: BTreeSet<PathBuf> = [private.clone(), public].into_iter().chain(links).collect();
                let summary = format!("set aside {}, which is empty", private.display());
                self.add(summary, &[daemon], files.into_iter().map(Action::RemoveTracked).collect());
            } else if is_empty(self, &public) {
                let action = match self.disk.text(&private).and_then(|key| PublicKey::of_private(&key)) {
                    Some(derived) => Action::write(&public, derived.to_pem(), key_access(&public)),
                    None => Action::RemoveTracked(public.clone()),
                };
                self.add(format!("set aside {}, which is empty", public.display()), &[daemon], vec![action]);
            }
            let cached = pki.join("minion_master.pub");
            if is_empty(self, &cached) {
                let summary = format!("set aside {}, which is empty", cached.display());
                self.add(summary, &[daemon], vec![Action::RemoveTracked(cached)]);
            }
        }
        Ok(())
    }

    /// The master compares keys as text, so they are written as Salt writes them.
    pub(super) fn key_text(&mut self, input: &Input, is_private: bool) -> Result<String> {
        let name = input.path.display().to_string();
        let key = text::decode_input(&input.contents.clone()?, &name)?;
        if key.trim().is_empty() || key.contains(if is_private { "PUBLIC KEY-----" } else { "PRIVATE KEY-----" }) {
            let (wanted, file) = if is_private { ("private", ".pem") } else { ("public", ".pub") };
            return Err(refusal(
                format!("{name} is not a {wanted} key"),
                format!("give the {file} file that `salt-key --gen-keys` makes"),
            ));
        }
        if !key.contains("-----BEGIN ") {
            self.warnings.push(format!("{name} does not look like a PEM key, so Salt may not read it"));
        }
        Ok(key)
    }

    /// Whether this very command, cut off, has set the old key aside already. A second new key would be denied again.
    pub(super) fn has_replaced_key(&self) -> bool {
        let Situation { request, host, .. } = self.situation;
        let key = self.settings(Daemon::Minion).pki().join("minion.pem");
        let own_change = host.unfinished_change().filter(|change| change.orders.request == request.digest);
        let backup = own_change.and_then(|change| change.before.files.get(&key)?.as_ref());
        backup.is_some_and(|backup| host.disk.exists(&key) && host.disk.read(backup) != host.disk.read(&key))
    }

    /// For `--new-key`. The minion makes a new pair when it starts without one.
    pub(super) fn set_aside_own_key(&mut self) -> Result<()> {
        if let Some(given) = ["minion.pem", "minion.pub"].iter().find_map(|name| self.given_for(Daemon::Minion, name)) {
            let message = format!("--new-key makes a key pair, and -c gives {}", given.path.display());
            return Err(refusal(message, "leave --new-key out, or take the pair out of the folder"));
        }
        let minion = self.settings(Daemon::Minion);
        let pair = ["minion.pem", "minion.pub"].map(|name| minion.pki().join(name));
        // With -Q we accept the new key ourselves, which the old one would prevent.
        let accepted = minion.id().map(|id| self.settings(Daemon::Master).pki().join("minions").join(id));
        let trimmed = |path: &Path| self.disk.text(path).map(|key| key.trim().to_string());
        let accepted = accepted.filter(|path| self.situation.request.quickstart && trimmed(path) == trimmed(&pair[1]));
        let actions = pair.into_iter().chain(accepted).map(Action::RemoveTracked).collect();
        self.add("set aside the minion's key pair, so that it makes a new one".into(), &[Daemon::Minion], actions);
        Ok(())
    }

    /// Salt trusts a cached master key for good, and compares `master_finger` only after it has cached one.
    pub(super) fn forget_contradicted_master(&mut self) -> Result<()> {
        let Some(fingerprint) = &self.situation.request.master_finger else { return Ok(()) };
        let cached = self.settings(Daemon::Minion).pki().join("minion_master.pub");
        if !self.disk.text(&cached).is_some_and(|key| keys::contradicts(&key, fingerprint)) {
            return Ok(());
        }
        if let Some(given) = self.given_for(Daemon::Minion, "minion_master.pub") {
            let key = self.key_text(given, false)?;
            if keys::contradicts(&key, fingerprint) {
                let message = format!("{} is not the key that --master-finger names", given.path.display());
                return Err(refusal(message, "leave out the one that is wrong"));
            }
        }
        let summary = format!("set aside {}, which --master-finger contradicts", cached.display());
        self.add(summary, &[Daemon::Minion], vec![Action::RemoveTracked(cached)]);
        Ok(())
    }
}

fn check_pair(derived: &PublicKey, private_path: &Path, public: &GivenKey) -> Result<()> {
    if derived.is(&public.text) {
        return Ok(());
    }
    let message = format!("{} is not the public key of {}", public.input.path.display(), private_path.display());
    Err(refusal(message, "give both files of one pair, or the .pem alone"))
}
