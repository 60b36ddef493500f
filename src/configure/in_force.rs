//! Refuses a run after which Salt would not go by what was asked for.
//!
//! Where one command gives an id or a master twice, as Vagrant's does, Salt's own order decides, with a warning.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value as Json;

use super::draft::Draft;
use super::drop_ins::{self, GRAINS, MASTER_ADDRESS, MASTER_FINGER, SINGLE_SETTINGS, options};
use super::quickstart;
use crate::base::problem::refusal;
use crate::base::text::{self, listing};
use crate::model::daemon::Daemon;
use crate::salt::document::Value;
use crate::salt::given::Given;
use crate::salt::{Settings, block};
use crate::states;

/// Something that the command gives, and which may hold an id, masters or a fingerprint.
#[derive(Default)]
struct Source {
    /// The option or the given file.
    name: String,
    id: Option<String>,
    masters: Vec<String>,
    finger: Option<String>,
    /// The host's file that stays in its place, for want of `-F`.
    blocked_by: Option<PathBuf>,
}

impl Source {
    fn of_file(name: String, yaml: &str, blocked_by: Option<PathBuf>) -> Self {
        let file = Settings::of_text(yaml);
        let (id, finger) = (file.written("id").filter(|id| !id.is_empty()), file.written("master_finger"));
        Self { name, id, masters: file.texts("master"), finger: finger.filter(|finger| !finger.is_empty()), blocked_by }
    }
}

impl Draft<'_> {
    /// Comes once every file is in place.
    pub(super) fn check_in_force(&mut self) -> Result<()> {
        self.check_single_settings_in_force()?;
        if !self.situation.request.wants(Daemon::Minion) {
            return Ok(());
        }
        let minion = self.settings(Daemon::Minion);
        self.check_drop_ins_are_read(&minion)?;
        for source in self.sources(&minion) {
            self.check_id(&source, &minion)?;
            self.check_masters(&source, &minion)?;
            self.check_file_finger(&source, &minion)?;
        }
        let request = self.situation.request;
        if request.master_finger.is_some() {
            self.check_setting("--master-finger", &minion, &self.minion_drop_in(MASTER_FINGER), "master_finger")?;
        }
        if request.grains.is_some() {
            self.check_setting("--grains", &minion, &self.minion_drop_in(GRAINS), "grains")?;
        }
        Ok(())
    }

    fn minion_drop_in(&self, name: &str) -> PathBuf {
        self.path("minion.d").join(name)
    }

    fn sources(&self, minion: &Settings) -> Vec<Source> {
        let request = self.situation.request;
        let masters = quickstart::masters(request, minion, &self.settings(Daemon::Master));
        let mut sources = vec![
            Source { name: "-i".into(), id: request.id.clone(), ..Source::default() },
            Source { name: drop_ins::option_for_masters(request).into(), masters, ..Source::default() },
        ];
        sources.extend(request.minion_config.as_deref().map(|yaml| Source::of_file("-j".into(), yaml, None)));
        for input in self.given_files() {
            let (Ok(contents), path) = (&input.contents, self.path(&input.name)) else { continue };
            let (name, text) = (input.path.display().to_string(), || text::decode(contents).0);
            let blocked_by = self.blocked.get(&input.path).cloned();
            let is_used = blocked_by.is_some() || self.origins.get(&path) == Some(&input.path);
            match Given::named(&input.name) {
                Some(Given::Id) if request.id.is_none() => {
                    sources.push(Source { name, id: Some(text().trim().into()), blocked_by, ..Source::default() })
                }
                Some(Given::MainFile(Daemon::Minion)) if is_used => {
                    sources.push(Source::of_file(name, &text(), blocked_by))
                }
                Some(Given::DropIn(Daemon::Minion)) if is_used && input.name.ends_with(".conf") => {
                    sources.push(Source::of_file(name, &text(), blocked_by))
                }
                _ => (),
            }
        }
        sources
    }

    /// Whether it is this very command that has `file` set `key`.
    fn gives(&self, file: &Path, key: &str) -> bool {
        let (request, host) = (self.situation.request, self.situation.host);
        if let Some(asked) = request.single_settings.get(&Daemon::Minion)
            && file == self.minion_drop_in(SINGLE_SETTINGS)
        {
            return asked.contains_key(key);
        }
        let by_options = drop_ins::of_options(request).into_iter().any(|(_, name)| file == self.minion_drop_in(name));
        let by_states =
            file == self.path(states::plan::DROP_IN) && (request.states.is_some() || request.pillar.is_some());
        // An earlier run of the command has moved the file out of the folder.
        let was_moved = |(origin, name): (&PathBuf, &Path)| {
            host.receipt.consumed.contains(&origin.join(name)) && self.given(&name.to_string_lossy()).is_none()
        };
        let origin = request.config_inputs.as_ref().map(|inputs| &inputs.origin);
        by_options
            || by_states
            || self.origins.contains_key(file)
            || origin.zip(file.strip_prefix(&host.layout.config).ok()).is_some_and(was_moved)
    }

    /// `effect` is what comes of `source`, because of `key`. That is a warning only if the command sets `key` too.
    fn overruled(&mut self, source: &Source, effect: String, minion: &Settings, key: &str) -> Result<()> {
        let deciders = minion.deciders(key);
        let on_host = deciders.iter().find(|(file, _)| !self.gives(file, key));
        match (&source.blocked_by, on_host) {
            (Some(file), _) if on_host.is_some() || deciders.is_empty() => {
                let line = on_host.map(|_| format!(", and {} decides", minion.describe(key))).unwrap_or_default();
                let message = format!("{effect}: {} is already there{line}", file.display());
                Err(refusal(message, format!("add -F, which replaces it with {}", source.name)))
            }
            (_, Some((file, line))) => {
                let message =
                    format!("{effect}: `{key}` in {} (line {line}) overrules {}", file.display(), source.name);
                Err(refusal(message, remedy(file, key)))
            }
            _ => {
                self.warnings.push(format!("{effect}: {} wins over {}", self.describe(minion, key), source.name));
                Ok(())
            }
        }
    }

    fn check_drop_ins_are_read(&self, minion: &Settings) -> Result<()> {
        drop_ins::of_options(self.situation.request)
            .into_iter()
            .try_for_each(|(option, name)| self.check_is_read(option, minion, &self.minion_drop_in(name)))
    }

    fn check_is_read(&self, option: &str, settings: &Settings, ours: &Path) -> Result<()> {
        if settings.files().any(|read| read == ours) {
            return Ok(());
        }
        let cause = self.describe(settings, "default_include");
        let message = format!("{option} would have no effect: with {cause}, Salt does not read {}", ours.display());
        Err(refusal(message, "remove that setting, or use `include` in its place"))
    }

    fn check_id(&mut self, source: &Source, minion: &Settings) -> Result<()> {
        let Some(given) = source.id.as_ref().filter(|given| minion.id().as_ref() != Some(given)) else { return Ok(()) };
        let effect = match minion.id() {
            Some(winner) => format!("the id is {winner}, not {given}"),
            None => format!("the id will not be {given}"),
        };
        match minion.written("id").filter(|id| !id.is_empty()) {
            Some(written) if written != *given => return self.overruled(source, effect, minion, "id"),
            None if !minion.uses_id_file() && source.blocked_by.is_none() => {
                let cause = self.describe(minion, "minion_id_caching");
                let message = format!("{effect}: with {cause}, Salt ignores {}", source.name);
                return Err(refusal(message, "remove that setting, or give the id with --set id=NAME"));
            }
            // With -i, the command gives the id twice.
            None if minion.cached_id() != Some(given) && self.situation.request.id.is_none() => {
                return self.overruled(source, effect, minion, "id");
            }
            _ => (),
        }
        if minion.is_on("append_domain") && minion.id().is_some() {
            self.warnings.push(format!("{effect}: {} adds to it", minion.describe("append_domain")));
        }
        Ok(())
    }

    fn check_masters(&mut self, source: &Source, minion: &Settings) -> Result<()> {
        let (given, in_force) = (&source.masters, minion.masters());
        if given.is_empty() || *given == in_force {
            return Ok(());
        }
        let unused = format!("{} will not be used", listing(given));
        if minion.text("master_type").as_deref() == Some("disable") {
            self.overruled(source, unused, minion, "master_type")
        } else if minion.ignores_master() {
            // That is where such a minion goes.
            if *given == ["127.0.0.1"] || *given == ["localhost"] {
                Ok(())
            } else {
                self.overruled(source, unused, minion, "file_client")
            }
        } else if *given == minion.texts("master") {
            Ok(())
        } else if in_force.is_empty() {
            self.overruled(source, unused, minion, "master")
        } else {
            let effect = format!("the master is {}, not {}", listing(&in_force), listing(given));
            self.overruled(source, effect, minion, "master")
        }
    }

    fn check_file_finger(&mut self, source: &Source, minion: &Settings) -> Result<()> {
        if source.finger.is_none() || source.finger == minion.written("master_finger") {
            return Ok(());
        }
        self.overruled(source, "the given fingerprint will not be checked".into(), minion, "master_finger")
    }

    fn check_single_settings_in_force(&mut self) -> Result<()> {
        for (daemon, asked) in &self.situation.request.single_settings {
            let (settings, ours) = (self.settings(*daemon), self.single_settings_file(*daemon));
            let (set, unset) = options(*daemon);
            if asked.values().any(Option::is_some) {
                self.check_is_read(set, &settings, &ours)?;
            }
            for (key, value) in asked {
                let name = format!("{set} {key}");
                match value.as_ref().map(Value::from) {
                    None if settings.place_of(key).is_none() => (),
                    None => {
                        self.warnings.push(format!("{} stays: {unset} only takes back {set}", settings.describe(key)))
                    }
                    Some(value) if *daemon == Daemon::Minion && ["id", "master"].contains(&key.as_str()) => {
                        let source = Source { name, ..Source::default() };
                        let given: Vec<String> = value.items().iter().filter_map(Value::printed).collect();
                        let written = settings.value(key);
                        let written = written.iter().flat_map(Value::items).filter_map(Value::printed);
                        if !written.eq(given) {
                            self.overruled(&source, format!("the {key} is not the one given"), &settings, key)?;
                        }
                    }
                    Some(_) => self.check_setting(&name, &settings, &ours, key)?,
                }
            }
        }
        Ok(())
    }

    /// `ours` is the drop-in in which `option` sets `key`.
    fn check_setting(&mut self, option: &str, settings: &Settings, ours: &Path, key: &str) -> Result<()> {
        let deciders = settings.deciders(key);
        if deciders.iter().all(|(file, _)| *file == ours) {
            return Ok(());
        }
        let value_in = |file: &Path| -> Option<Json> {
            let lines = block(&self.disk.text(file)?, key)?;
            serde_yaml::from_str::<Json>(&lines).ok()?.get_mut(key).map(Json::take)
        };
        let (own_value, position) = (value_in(ours), deciders.iter().position(|(file, _)| *file == ours));
        let culprit = match position {
            Some(position) => deciders[position + 1..].iter().find(|(file, _)| {
                own_value.as_ref().zip(value_in(file)).is_some_and(|(ours, later)| contradicts(&later, ours))
            }),
            None => deciders.last().filter(|(file, _)| own_value.is_none() || value_in(file) != own_value),
        };
        if let Some((file, line)) = culprit {
            let message = format!("`{key}` in {} (line {line}) overrules {option}", file.display());
            return Err(refusal(message, remedy(file, key)));
        }
        // Grains are meant to add up.
        if position.is_some() && key != "grains" {
            let others = listing(deciders.iter().filter(|(file, _)| *file != ours).map(|(file, _)| file.display()));
            self.warnings.push(format!("{option} is not the whole value: Salt joins it with that in {others}"));
        }
        Ok(())
    }
}

/// Whether anything of `ours` is lost when Salt merges `later` into it.
fn contradicts(later: &Json, ours: &Json) -> bool {
    match (later, ours) {
        (Json::Object(later), Json::Object(ours)) => {
            later.iter().any(|(key, later)| ours.get(key).is_some_and(|ours| contradicts(later, ours)))
        }
        (Json::Array(_), Json::Array(_)) => false,
        _ => later != ours,
    }
}

fn remedy(file: &Path, key: &str) -> String {
    match file.file_name().and_then(|name| name.to_str()) {
        Some(SINGLE_SETTINGS) if file.parent().is_some_and(|folder| folder.ends_with("minion.d")) => {
            format!("an earlier --set wrote that; add --unset {key}")
        }
        Some(MASTER_ADDRESS) => "an earlier -A wrote that file; give the master with -A, or remove the file".into(),
        Some(MASTER_FINGER) => "give the fingerprint with --master-finger, or remove that file".into(),
        _ => "remove that line, then run the same command again".into(),
    }
}
