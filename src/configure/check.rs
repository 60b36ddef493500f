//! Refuses a configuration that Salt's loader would refuse, before any of it is written.

use std::path::Path;

use anyhow::Result;

use super::draft::Draft;
use crate::base::problem::refusal;
use crate::model::daemon::Daemon;
use crate::salt::document::{Document, Loader};
use crate::salt::{Flaw, glob};

impl Draft<'_> {
    /// Salt finds its drop-ins by a pattern that begins with this folder.
    pub(super) fn check_folder_name(&self) -> Result<()> {
        let config = &self.situation.host.layout.config;
        if config.to_string_lossy().contains(glob::WILDCARDS) {
            let message = format!("Salt would take {} for a pattern, and miss its own settings", config.display());
            return Err(refusal(message, "choose a folder with no *, ? or [ in its path"));
        }
        Ok(())
    }

    /// What Salt would only skip gets a warning, as it was on the host before this run.
    pub(super) fn check_configuration(&mut self) -> Result<()> {
        let request = self.situation.request;
        for daemon in [Daemon::Minion, Daemon::Master, Daemon::Proxy] {
            let host = self.situation.host;
            let gets_new_version = request.installs() && self.situation.version_to_keep().is_none();
            let may_restart = (self.changed.contains(&daemon) && host.has(daemon))
                || (gets_new_version && host.state(daemon).running);
            if !request.wants(daemon) && !may_restart {
                continue;
            }
            let settings = self.settings(daemon);
            for flaw in settings.flaws() {
                if flaw.stops_daemon {
                    return Err(cannot_load(&self.locate(flaw)));
                }
                self.warnings.push(format!("Salt will skip {flaw}"));
            }
            if let Some(doubt) = settings.doubt_of_loading() {
                self.warnings.push(format!("we cannot tell whether Salt will load its configuration: {doubt}"));
            }
            if let Some(prefix) = &self.situation.host.layout.prefix
                && daemon != Daemon::Proxy
                && settings.place_of("root_dir").is_none()
            {
                let cause = settings.describe("default_include");
                let message = format!("with {cause}, Salt would keep its keys and its cache outside the prefix");
                return Err(refusal(message, format!("remove it, or add `root_dir: {}` beside it", prefix.display())));
            }
        }
        let grains = self.path("grains");
        if let Some(contents) = self.disk.read(&grains).filter(|_| request.wants(Daemon::Minion)) {
            self.warnings
                .extend(flaw_in(&grains, &contents, Loader::Plain).map(|flaw| format!("Salt will skip {flaw}")));
        }
        Ok(())
    }

    /// A file that this run would write is named as the caller knows it.
    fn locate(&self, flaw: Flaw) -> Flaw {
        match self.origins.get(&flaw.file) {
            Some(origin) if origin.to_string_lossy().starts_with('-') => {
                Flaw { file: origin.clone(), line: None, ..flaw }
            }
            Some(origin) => Flaw { file: origin.clone(), ..flaw },
            None => flaw,
        }
    }
}

/// A file that is given has to load, even where Salt would go on without it.
pub fn check_given(path: &Path, contents: &[u8], loader: Loader) -> Result<()> {
    flaw_in(path, contents, loader).map_or(Ok(()), |flaw| Err(cannot_load(&flaw)))
}

fn cannot_load(flaw: &Flaw) -> anyhow::Error {
    let hint = match flaw.line {
        _ if flaw.cause.contains("UTF-8") => "save it as UTF-8",
        Some(_) => "correct that line; indent with spaces, not tabs, and quote a value that begins with a sign",
        None => "correct it, or remove it",
    };
    refusal(format!("Salt could not load {flaw}"), hint)
}

fn flaw_in(path: &Path, contents: &[u8], loader: Loader) -> Option<Flaw> {
    let fault = Document::read(contents, loader).err()?;
    Some(Flaw { file: path.into(), line: Some(fault.line), cause: fault.cause.to_string(), stops_daemon: false })
}
