//! Places the files of `-c` and `--grain-module` that are not keys, and says why of each that it skips.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::check::check_given;
use super::draft::Draft;
use super::drop_ins::{self, GRAIN_MODULES};
use crate::base::problem::refusal;
use crate::model::access::Access;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::request::{Input, Inputs};
use crate::salt::document::Loader;
use crate::salt::given::Given;

impl<'a> Draft<'a> {
    pub(super) fn place_given_configuration(&mut self) -> Result<()> {
        let request = self.situation.request;
        if let Some(inputs) = request.config_inputs.as_ref().filter(|inputs| self.is_empty(inputs)) {
            self.warnings.push(format!("-c {} holds no configuration and no key", inputs.origin.display()));
        }
        for input in self.given_files() {
            let Some(kind) =
                Given::named(&input.name).filter(|kind| !matches!(kind, Given::Key | Given::StoredKey(_) | Given::Id))
            else {
                continue;
            };
            let path = self.destination(input);
            match self.readers_of(input, kind) {
                Ok(readers) => self.place(input, &readers, &path, checked_contents(input, kind)?),
                Err(_) if self.is_in_use(input, &path) => (),
                Err(reason) => self.skip(input, reason),
            }
        }
        for module in &request.grain_modules {
            let (path, contents) = (self.destination(module), checked_contents(module, Given::GrainModule)?);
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

    /// From `-i` or `-c`, to where the configuration has Salt look for it.
    pub(super) fn place_id(&mut self) -> Result<()> {
        let (request, given) = (self.situation.request, self.given("minion_id"));
        if request.id.is_none() && given.is_none() {
            return Ok(());
        }
        let path = self.settings(Daemon::Minion).id_file();
        if let Some(id) = &request.id {
            self.write(Daemon::Minion, &path, format!("{id}\n"));
        }
        let Some(input) = given.filter(|input| !self.is_in_use(input, &path)) else { return Ok(()) };
        if let Err(reason) =
            if request.id.is_some() { Err("-i takes its place") } else { self.only_for(Daemon::Minion) }
        {
            self.skip(input, reason);
            return Ok(());
        }
        let contents = input.contents.clone()?;
        // Salt writes this file with no line break.
        let same_id = self.disk.read(&path).filter(|now| now.trim_ascii() == contents.trim_ascii());
        self.place(input, &[Daemon::Minion], &path, same_id.unwrap_or(contents));
        Ok(())
    }

    /// Such as a drop-in whose name does not end in `.conf`.
    pub(super) fn name_unread_drop_ins(&mut self) {
        for daemon in [Daemon::Minion, Daemon::Master, Daemon::Proxy] {
            let is_its_drop_in = |input: &&Input| Given::named(&input.name) == Some(Given::DropIn(daemon));
            let mut placed: Vec<PathBuf> =
                self.given_files().filter(is_its_drop_in).map(|input| self.path(&input.name)).collect();
            placed.retain(|path| self.origins.contains_key(path));
            if placed.is_empty() {
                continue;
            }
            let settings = self.settings(daemon);
            let read: BTreeSet<&Path> = settings.files().collect();
            for path in placed.iter().filter(|path| !read.contains(path.as_path())) {
                let rule = format!("`default_include` ({}.d/*.conf unless it is set)", daemon.name());
                self.warnings.push(format!("Salt will not read {}: it does not fit {rule}", path.display()));
            }
        }
    }

    pub(super) fn given_files(&self) -> impl Iterator<Item = &'a Input> + use<'a> {
        self.situation.request.config_inputs.iter().flat_map(|inputs| &inputs.files)
    }

    pub(super) fn given(&self, name: &str) -> Option<&'a Input> {
        self.given_files().find(|input| input.name == name)
    }

    /// Files that an earlier run moved into place count as given.
    pub(super) fn is_empty(&self, inputs: &Inputs) -> bool {
        let came_from_it = |path: &PathBuf| {
            let name = path.strip_prefix(&inputs.origin).unwrap_or(path);
            path.parent() == Some(&inputs.origin) || name.to_str().and_then(Given::named).is_some()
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

    pub(super) fn configures(&self, daemon: Daemon) -> bool {
        let request = self.situation.request;
        request.wants(daemon)
            || match daemon {
                Daemon::Minion => !request.installs(),
                Daemon::Master => request.master_config.is_some(),
                _ => false,
            }
    }

    /// Why a file for `daemon` is skipped, if it is.
    pub(super) fn only_for(&self, daemon: Daemon) -> Result<(), &'static str> {
        match daemon {
            _ if self.configures(daemon) => Ok(()),
            Daemon::Minion => Err("-N forbids a minion"),
            Daemon::Master => Err("no master was asked for with -M"),
            _ => Err("no proxy minion was asked for with -Y"),
        }
    }

    /// The daemons that read a file of `-c`, or why this run has no use for it.
    fn readers_of(&self, input: &Input, kind: Given) -> Result<Vec<Daemon>, &'static str> {
        let request = self.situation.request;
        match kind {
            Given::MainFile(Daemon::Minion) if request.minion_config.is_some() => Err("-j takes its place"),
            Given::MainFile(Daemon::Master) if request.master_config.is_some() => Err("-J takes its place"),
            Given::MainFile(daemon) | Given::DropIn(daemon) => {
                self.only_for(daemon)?;
                drop_ins::claim_on(&input.name, request).map_or(Ok(vec![daemon]), Err)
            }
            Given::Grains => Ok(vec![Daemon::Minion]),
            Given::Cloud => Ok(Vec::new()),
            _ => Ok(self.grain_readers()),
        }
    }

    pub(super) fn skip(&mut self, input: &Input, reason: &str) {
        self.warnings.push(format!("skipping {}: {reason}", input.path.display()));
    }

    /// With `-c /etc/salt`, or a link or a mount between the two, the file given is the file in use.
    pub(super) fn is_in_use(&self, input: &Input, path: &Path) -> bool {
        let config = &self.situation.host.layout.config;
        let origin = input.path.ancestors().nth(Path::new(&input.name).iter().count());
        let is_config_itself = origin.is_some_and(|folder| self.disk.is_same_file(folder, config));
        input.path.starts_with(config) || is_config_itself || self.disk.is_same_file(&input.path, path)
    }

    /// Has the given file removed at the end, now that `path` holds it.
    pub(super) fn consume(&mut self, input: &Input, path: &Path) {
        if input.consumable && !self.is_in_use(input, path) {
            self.consumed.push(input.path.clone());
        }
    }

    fn may_place(&mut self, input: &Input, path: &Path, contents: &[u8]) -> bool {
        if !self.situation.request.force && self.holds_other_than(path, contents) {
            self.skip(input, &format!("{} is already there; -F replaces it", path.display()));
            self.blocked.insert(input.path.clone(), path.into());
            return false;
        }
        self.consume(input, path);
        true
    }

    fn place(&mut self, input: &Input, readers: &[Daemon], path: &Path, contents: Rc<[u8]>) {
        if self.may_place(input, path, &contents) {
            self.origins.insert(path.into(), input.path.clone());
            if !self.is_in_use(input, path) {
                let write = Action::write(path, contents, Access::Daemon);
                self.add(format!("write {}", path.display()), readers, vec![write]);
            }
        }
    }
}

/// We never rewrite a user's file, so Salt must be able to read it as it is.
fn checked_contents(input: &Input, kind: Given) -> Result<Rc<[u8]>> {
    let contents = input.contents.clone()?;
    let loader = match kind {
        Given::Cloud => return Ok(contents),
        Given::DropIn(_) if !input.name.ends_with(".conf") => return Ok(contents),
        Given::GrainModule => None,
        Given::Grains => Some(Loader::Plain),
        _ => Some(Loader::Salt),
    };
    if !str::from_utf8(&contents).is_ok_and(|text| !text.contains('\0')) {
        let name = input.path.display();
        let message = format!("{name} is not UTF-8 (it may be UTF-16 or Latin-1), so Salt could not read it");
        return Err(refusal(message, "save it as UTF-8"));
    }
    loader.map_or(Ok(()), |loader| check_given(&input.path, &contents, loader))?;
    Ok(contents)
}
