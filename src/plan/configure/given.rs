//! Places the files of `-c`, `-k` and `--grain-module`.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use serde::de::IgnoredAny;

use super::Draft;
use crate::base::problem::refusal;
use crate::base::text;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::request::Input;
use crate::model::request::Inputs;
use crate::model::request::KEY_FILES;
use crate::model::request::YAML_FILES;
use crate::plan::access::key_access;

pub const GRAIN_MODULES: &str = "grain-modules";

impl Draft<'_> {
    pub(super) fn place_given_configuration(&mut self) -> Result<()> {
        let request = self.situation.request;
        if let Some(inputs) = request.config_inputs.as_ref().filter(|inputs| self.is_empty(inputs)) {
            self.warnings.push(format!("-c {} holds no configuration and no key", inputs.origin.display()));
        }
        for input in request.config_inputs.iter().flat_map(|inputs| &inputs.files).filter(|input| !is_key(input)) {
            let Some(readers) = self.readers_of(input) else { continue };
            let contents = input.contents.clone()?;
            if YAML_FILES.contains(&input.name.as_str()) {
                check_yaml(input, &contents)?;
            }
            self.place(input, &readers, &self.destination(input), contents, Access::Daemon);
        }
        for module in &request.grain_modules {
            let (path, contents) = (self.destination(module), module.contents.clone()?);
            check_utf8(module, &contents)?;
            if request.grain_modules.iter().any(|other| other.name == module.name && other.path != module.path) {
                return Err(refusal(format!("two grain modules would become {}", path.display()), "rename one"));
            }
            self.add(
                format!("write {}", path.display()),
                &self.grain_readers(),
                vec![Action::write(&path, contents, Access::Daemon)],
            );
        }
        Ok(())
    }

    pub(super) fn place_given_keys(&mut self) -> Result<()> {
        let request = self.situation.request;
        for input in request.config_inputs.iter().flat_map(|inputs| &inputs.files).filter(|input| is_key(input)) {
            let Some(readers) = self.readers_of(input) else { continue };
            let named = self.settings(readers[0]).pki().join(&input.name);
            // A 3008 master keeps its key under its id, and leaves a link by the old name.
            let path =
                self.disk.link_target(&named).filter(|target| target.parent() == named.parent()).unwrap_or(named);
            let key = self.key_text(input)?;
            self.place(input, &readers, &path, key.into_bytes().into(), key_access(&path));
        }
        request.key_inputs.as_ref().map_or(Ok(()), |inputs| self.seed_minion_keys(inputs))
    }

    fn seed_minion_keys(&mut self, inputs: &Inputs) -> Result<()> {
        if self.is_empty(inputs) {
            let message = format!("-k {} holds no key", inputs.origin.display());
            return Err(refusal(message, "put each minion's public key there, in a file named by its id"));
        }
        let pki = self.settings(Daemon::Master).pki();
        let mut writes = Vec::new();
        for input in &inputs.files {
            let (path, key) = (pki.join("minions").join(&input.name), self.key_text(input)?);
            if self.may_place(input, &path, key.as_bytes()) {
                writes.push(Action::write(&path, key, key_access(&path)));
            }
        }
        writes.retain(|write| !self.disk.reflects(write));
        let summary = format!("seed {} minion key{}", writes.len(), if writes.len() == 1 { "" } else { "s" });
        let folders = [pki.clone(), pki.join("minions")].map(|path| Action::MakeFolder { path, access: Access::Owner });
        self.add(summary, &[Daemon::Master], folders.into_iter().chain(writes).collect());
        Ok(())
    }

    /// Files that an earlier run moved into place count as given.
    fn is_empty(&self, inputs: &Inputs) -> bool {
        let came_from_it = |path: &PathBuf| {
            path.parent()
                .is_some_and(|folder| [&inputs.origin, &inputs.origin.join("_grains")].contains(&&folder.into()))
        };
        inputs.files.is_empty() && !self.situation.host.receipt.consumed.iter().any(came_from_it)
    }

    fn destination(&self, input: &Input) -> PathBuf {
        input
            .name
            .strip_prefix("_grains/")
            .map_or_else(|| self.path(&input.name), |file| self.path(GRAIN_MODULES).join(file))
    }

    pub(super) fn grain_readers(&self) -> Vec<Daemon> {
        [Daemon::Minion, Daemon::Master].into_iter().filter(|daemon| self.configures(*daemon)).collect()
    }

    fn configures(&self, daemon: Daemon) -> bool {
        let request = self.situation.request;
        request.wants(daemon)
            || match daemon {
                Daemon::Minion => request.config_only,
                Daemon::Master => request.master_config.is_some(),
                _ => false,
            }
    }

    /// The daemons that read a file of `-c`; `None`, with a warning, if this run has no use for it.
    fn readers_of(&mut self, input: &Input) -> Option<Vec<Daemon>> {
        let request = self.situation.request;
        let only_if = |daemon, reason| if self.configures(daemon) { Ok(vec![daemon]) } else { Err(reason) };
        let readers = match input.name.as_str() {
            "minion" if request.minion_config.is_some() => Err("-j takes its place"),
            "master" if request.master_config.is_some() => Err("-J takes its place"),
            "minion" | "minion.pem" | "minion.pub" | "master_sign.pub" => {
                only_if(Daemon::Minion, "-N forbids a minion")
            }
            "master" | "master.pem" | "master.pub" => only_if(Daemon::Master, "no master was asked for with -M"),
            "proxy" => only_if(Daemon::Proxy, "no proxy minion was asked for with -Y"),
            "grains" => Ok(vec![Daemon::Minion]),
            name if name.starts_with("cloud") => Ok(Vec::new()),
            _ => Ok(self.grain_readers()),
        };
        readers.map_err(|reason| self.skip(input, reason)).ok()
    }

    fn skip(&mut self, input: &Input, reason: &str) {
        self.warnings.push(format!("skipping {}: {reason}", input.path.display()));
    }

    fn may_place(&mut self, input: &Input, path: &Path, contents: &[u8]) -> bool {
        if !self.situation.request.force && self.holds_other_than(path, contents) {
            self.skip(input, &format!("{} is already there; -F replaces it", path.display()));
            return false;
        }
        // With `-c /etc/salt`, or a link from there, the file given is the file in use.
        let in_use =
            input.path.starts_with(&self.situation.host.layout.config) || self.disk.is_same_file(&input.path, path);
        if input.consumable && !in_use && !input.name.starts_with("cloud") {
            self.consumed.push(input.path.clone());
        }
        true
    }

    fn place(&mut self, input: &Input, readers: &[Daemon], path: &Path, contents: Rc<[u8]>, access: Access) {
        if self.may_place(input, path, &contents) {
            let private = path
                .parent()
                .filter(|_| is_key(input))
                .map(|pki| Action::MakeFolder { path: pki.into(), access: Access::Owner });
            let actions = private.into_iter().chain([Action::write(path, contents, access)]).collect();
            self.add(format!("write {}", path.display()), readers, actions);
        }
    }

    /// The master compares keys as text, so they are written as Salt writes them.
    fn key_text(&mut self, input: &Input) -> Result<String> {
        let name = input.path.display().to_string();
        let key = text::decode_input(&input.contents.clone()?, &name)?;
        let is_private = is_key(input) && input.name.ends_with(".pem");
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
}

fn is_key(input: &Input) -> bool {
    KEY_FILES.contains(&input.name.as_str())
}

/// We never rewrite a user's file, so Salt must be able to read it as it is.
fn check_utf8<'a>(input: &Input, contents: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(contents).ok().filter(|text| !text.contains('\0'));
    let message =
        || format!("{} is not UTF-8 (it may be UTF-16 or Latin-1), so Salt could not read it", input.path.display());
    text.map(|text| text.trim_start_matches('\u{feff}')).ok_or_else(|| refusal(message(), "save it as UTF-8"))
}

fn check_yaml(input: &Input, contents: &[u8]) -> Result<()> {
    let yaml = check_utf8(input, contents)?;
    let fault = match serde_yaml::from_str::<serde_yaml::Value>(yaml) {
        Ok(value) if value.is_mapping() || value.is_null() => return Ok(()),
        Ok(_) => "it is not a map of `key: value` lines".into(),
        Err(error) if error.to_string().contains("duplicate entry") => error.to_string(),
        // Salt takes some values that we could not hold, such as very long integers.
        Err(_) => match serde_yaml::from_str::<IgnoredAny>(yaml) {
            Ok(_) => return Ok(()),
            Err(error) => error.to_string(),
        },
    };
    Err(refusal(
        format!("Salt could not read {}: {fault}", input.path.display()),
        "correct the YAML; indent with spaces, not tabs",
    ))
}
