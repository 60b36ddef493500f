//! The drop-ins that we own, one for each option.

use anyhow::Result;
use serde_json::{Value, json};

use super::Draft;
use super::given::GRAIN_MODULES;
use crate::base::problem::refusal;
use crate::model::action::Action;
use crate::model::daemon::Daemon;
use crate::salt::block;
use crate::salt::yaml;

const MASTER_ADDRESS: &str = "99-master-address.conf";

impl Draft<'_> {
    pub(super) fn write_drop_ins(&mut self) -> Result<()> {
        let request = self.situation.request;
        self.write_places();
        match &request.masters[..] {
            [] => (),
            [master] => self.write_drop_in(Daemon::Minion, MASTER_ADDRESS, &json!({"master": master})),
            masters => self.write_drop_in(Daemon::Minion, MASTER_ADDRESS, &json!({"master": masters})),
        }
        if let Some(given) = &request.master_finger {
            let cached = self.disk.text(self.settings(Daemon::Minion).pki().join("minion_master.pub"));
            let fingerprint =
                cached.and_then(|key| crate::salt::keys::translated(given, &key)).unwrap_or(given.clone());
            self.write_drop_in(Daemon::Minion, "99-master-finger.conf", &json!({"master_finger": fingerprint}));
        }
        if let Some(grains) = &request.grains {
            self.write(Daemon::Minion, &self.path("minion.d/99-grains.conf"), grains);
        }
        let modules = self.path(GRAIN_MODULES);
        for daemon in self.grain_readers() {
            if !self.disk.list(&modules).is_empty() {
                self.write_drop_in(daemon, "99-grain-modules.conf", &json!({"grains_dirs": [modules]}));
            }
            self.carry_over(daemon, "grains_dirs", "99-grain-modules.conf")?;
            self.carry_over(daemon, "grains", "99-grains.conf")?;
        }
        Ok(())
    }

    fn write_drop_in(&mut self, daemon: Daemon, name: &str, settings: &Value) {
        self.write(daemon, &self.path(&format!("{}.d/{name}", daemon.name())), &yaml::from_value(settings));
    }

    /// A drop-in's key hides the main file's, but merges with another drop-in's. So the main file's lines are
    /// copied, untouched, into a drop-in that is read first.
    fn carry_over(&mut self, daemon: Daemon, key: &str, ours: &str) -> Result<()> {
        let main = self.path(daemon.name());
        let folder = main.with_extension("d");
        let (ours, copy) = (folder.join(ours), folder.join(format!("00-main-file-{key}.conf")));
        let settings = self.settings(daemon);
        let hidden_by_us_alone = settings.setters(key).filter(|path| *path != copy).eq([&main, &ours]);
        let Some(lines) = self.disk.text(&main).and_then(|text| block(&text, key)).filter(|_| hidden_by_us_alone)
        else {
            self.add(format!("set aside {}", copy.display()), &[daemon], vec![Action::SetAside(copy)]);
            return Ok(());
        };
        if serde_yaml::from_str::<serde::de::IgnoredAny>(&lines).is_err() {
            let message =
                format!("`{key}` in {} cannot be read by itself, and {} would hide it", main.display(), ours.display());
            return Err(refusal(
                message,
                format!("write it without aliases, or move it to a file in {}", folder.display()),
            ));
        }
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
        self.write(daemon, &copy, &text);
        Ok(())
    }
}
