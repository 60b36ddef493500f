//! The drop-ins that we own, one for each option.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::draft::Draft;
use super::quickstart;
use crate::base::problem::refusal;
use crate::base::text;
use crate::daemons::master_finger;
use crate::engine::Situation;
use crate::host::Host;
use crate::join::master;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::model::receipt::Fact;
use crate::model::request::Request;
use crate::model::token_store::{ENGINE_DROP_IN, is_engine_setting};
use crate::salt::{block, yaml};
use crate::states;

pub const MASTER_ADDRESS: &str = "99-master-address.conf";
pub const GRAIN_MODULES: &str = "grain-modules";
pub const MASTER_FINGER: &str = master_finger::DROP_IN;
pub const GRAINS: &str = "99-grains.conf";
const GRAIN_FOLDERS: &str = "99-grain-modules.conf";
/// It sorts after our other drop-ins, so that what it sets wins.
pub const SINGLE_SETTINGS: &str = "99-settings.conf";
pub const PLACES: &str = "00-places.conf";
const MASTER_USER: &str = "master.d/00-user.conf";

/// The options that set and that unset a single setting.
pub fn options(daemon: Daemon) -> (&'static str, &'static str) {
    if daemon == Daemon::Master { ("--set-master", "--unset-master") } else { ("--set", "--unset") }
}

pub fn option_for_masters(request: &Request) -> &'static str {
    match request.join {
        Some(_) => "--join",
        None if request.quickstart => "-Q",
        None => "-A",
    }
}

/// Each option that was given, with its file in `minion.d`.
pub fn of_options(request: &Request) -> Vec<(&'static str, &'static str)> {
    let mut in_folder = request.config_inputs.iter().flat_map(|inputs| &inputs.files);
    let options = [
        (!request.masters.is_empty(), option_for_masters(request), MASTER_ADDRESS),
        (request.master_finger.is_some(), "--master-finger", MASTER_FINGER),
        (request.grains.is_some(), "--grains", GRAINS),
        (!request.grain_modules.is_empty(), "--grain-module", GRAIN_FOLDERS),
        (in_folder.any(|input| input.name.starts_with("_grains/")), "_grains in -c", GRAIN_FOLDERS),
    ];
    options.into_iter().filter(|(given, ..)| *given).map(|(_, option, name)| (option, name)).collect()
}

/// Why a file of `-c`, such as `minion.d/99-grains.conf`, is not placed: we write one of that name.
pub fn claim_on(name: &str, request: &Request) -> Option<&'static str> {
    match name.split_once('/')? {
        ("minion.d", MASTER_ADDRESS) if !request.masters.is_empty() => Some("-A takes its place"),
        ("minion.d", MASTER_FINGER) if request.master_finger.is_some() => Some("--master-finger takes its place"),
        ("minion.d", GRAINS) if request.grains.is_some() => Some("--grains takes its place"),
        ("minion.d", SINGLE_SETTINGS) if request.single_settings.contains_key(&Daemon::Minion) => {
            Some("--set takes its place")
        }
        ("master.d", SINGLE_SETTINGS) if request.single_settings.contains_key(&Daemon::Master) => {
            Some("--set-master takes its place")
        }
        (_, PLACES | GRAIN_FOLDERS | "00-main-file-grains.conf" | "00-main-file-grains_dirs.conf") => {
            Some("minion-bootstrap writes that file for each host")
        }
        _ if is_engine_setting(Path::new(name)) => Some("`token create` writes that file for each master"),
        _ => None,
    }
}

impl Draft<'_> {
    pub(super) fn write_drop_ins(&mut self) -> Result<()> {
        let request = self.situation.request;
        self.write_places()?;
        self.keep_master_user();
        self.write_fips_algorithms()?;
        self.end_masterless();
        self.renew_token_engine()?;
        match &quickstart::masters(request, &self.settings(Daemon::Minion), &self.settings(Daemon::Master))[..] {
            [] => (),
            [master] => self.write_drop_in(Daemon::Minion, MASTER_ADDRESS, &json!({"master": master})),
            masters => self.write_drop_in(Daemon::Minion, MASTER_ADDRESS, &json!({"master": masters})),
        }
        if let Some(given) = &request.master_finger {
            let in_folder =
                self.given_for(Daemon::Minion, "minion_master.pub").and_then(|input| input.contents.clone().ok());
            let in_folder = in_folder.map(|key| text::decode(&key).0);
            let minion = self.settings(Daemon::Minion);
            let cached = in_folder.or(self.disk.text(minion.pki().join("minion_master.pub")));
            let fingerprint =
                cached.and_then(|key| master_finger::as_minion_wants(given, &key, &minion)).unwrap_or(given.clone());
            self.write_drop_in(Daemon::Minion, MASTER_FINGER, &json!({"master_finger": fingerprint}));
        }
        if let Some(grains) = &request.grains {
            self.write(Daemon::Minion, &self.path("minion.d").join(GRAINS), grains.clone());
        }
        let modules = self.path(GRAIN_MODULES);
        for daemon in self.grain_readers() {
            if !self.disk.list(&modules).is_empty() {
                self.write_drop_in(daemon, GRAIN_FOLDERS, &json!({"grains_dirs": [modules]}));
            }
            self.carry_over(daemon, "grains_dirs", GRAIN_FOLDERS)?;
            self.carry_over(daemon, "grains", GRAINS)?;
        }
        Ok(())
    }

    /// A new main file that names no user must not turn an unprivileged master into root's.
    fn keep_master_user(&mut self) {
        if !self.configures(Daemon::Master) {
            return;
        }
        let (host, path, after) = (self.situation.host, self.path(MASTER_USER), self.settings(Daemon::Master));
        if after.main_file_sets("user") {
            self.add(format!("set aside {}", path.display()), &[Daemon::Master], vec![Action::RemoveTracked(path)]);
        } else if host.is_set_up(Daemon::Master) && after.place_of("user").is_none() {
            let before = host.settings(Daemon::Master).texts_in(&self.path("master"), "user");
            if let Some(user) = before.first().filter(|user| *user != "root") {
                self.write(Daemon::Master, &path, yaml::from_value(&json!({"user": user})));
            }
        }
    }

    /// A run that names a master takes back what an earlier `--states` did.
    fn end_masterless(&mut self) {
        let (Situation { request, host, .. }, path) = (self.situation, self.path(states::plan::DROP_IN));
        let names_a_master = !request.masters.is_empty() && request.states.is_none() && request.pillar.is_none();
        if names_a_master && host.receipt.originals.contains_key(&path) {
            let actions = vec![Action::RemoveTracked(path.clone()), Action::Note(Fact::Forgotten(path.clone()))];
            self.add(format!("set aside {}", path.display()), &[Daemon::Minion], actions);
        }
    }

    /// The engine's drop-in hides lists of the main file's, which may have changed.
    fn renew_token_engine(&mut self) -> Result<()> {
        let Situation { request, host, .. } = self.situation;
        if !request.wants(Daemon::Master) || !host.receipt.originals.contains_key(&self.path(ENGINE_DROP_IN)) {
            return Ok(());
        }
        let host = Host { disk: self.disk.clone(), ..(*host).clone() };
        let (actions, warnings) = master::engine_settings(&host)?;
        self.add("renew the settings of the engine that checks tokens".into(), &[Daemon::Master], actions);
        self.warnings.extend(warnings.into_iter().chain(master::events_are_off(&host)));
        Ok(())
    }

    fn write_drop_in(&mut self, daemon: Daemon, name: &str, settings: &Value) {
        self.write(daemon, &self.path(&format!("{}.d/{name}", daemon.name())), yaml::from_value(settings));
    }

    /// A drop-in's key hides the main file's, but merges with another drop-in's. So the main file's lines are
    /// copied, untouched, into a drop-in that is read first.
    fn carry_over(&mut self, daemon: Daemon, key: &str, ours: &str) -> Result<()> {
        let main = self.path(daemon.name());
        let folder = main.with_extension("d");
        let (ours, copy) = (folder.join(ours), folder.join(format!("00-main-file-{key}.conf")));
        let settings = self.settings(daemon);
        let (by_us, by_others): (Vec<&Path>, Vec<&Path>) = settings
            .setters(key)
            .filter(|path| *path != copy)
            .partition(|path| *path == ours || *path == folder.join(SINGLE_SETTINGS));
        let hidden_by_us_alone = !by_us.is_empty() && by_others == [&main];
        if !hidden_by_us_alone {
            self.add(format!("set aside {}", copy.display()), &[daemon], vec![Action::RemoveTracked(copy)]);
            return Ok(());
        }
        let Some(lines) = self.disk.text(&main).and_then(|text| block(&text, key)) else {
            let message = format!(
                "`{key}` in {} cannot be read by itself, and {} would hide it",
                main.display(),
                by_us[0].display()
            );
            return Err(refusal(
                message,
                format!("write it without aliases, or move it to a file in {}", folder.display()),
            ));
        };
        let text = format!(
            "# A copy from ../{}, which a drop-in would hide. minion-bootstrap renews it at each run.\n{lines}",
            daemon.name()
        );
        if self.disk.text(&copy).as_ref() != Some(&text) {
            self.warnings.push(format!(
                "`{key}` in {} is copied to {}; after editing it, run again with -C",
                main.display(),
                copy.display()
            ));
        }
        self.write(daemon, &copy, text);
        Ok(())
    }
}
