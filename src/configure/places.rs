//! The drop-in that tells Salt where to keep its files, when that is not the usual place.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::draft::Draft;
use super::drop_ins::PLACES;
use crate::base::problem::refusal;
use crate::engine::Situation;
use crate::model::daemon::Daemon;
use crate::model::source::RequestedType;
use crate::salt::yaml;

/// A Unix socket's path holds 103 bytes on some systems; Salt's longest name and our folder take the rest.
const LONGEST_PREFIX: usize = 60;
/// Salt moves a longer `sock_dir` to a path under `cachedir` that is longer still. It measures before it adds
/// `root_dir`, so a relative path is safe.
const LONGEST_SOCK_DIR: usize = "/var/cache/salt/minion".len() + 10;
const LONG_PREFIX_WARNING: &str =
    "the prefix is too long for Unix sockets, so Salt's event bus uses loopback ports, open to any local user";

impl Draft<'_> {
    /// What the main file sets is left to it.
    pub(super) fn write_places(&mut self) -> Result<()> {
        let Situation { request, host, .. } = self.situation;
        for daemon in [Daemon::Master, Daemon::Minion] {
            let name = daemon.name();
            let mut places = serde_json::Map::new();
            let mut set = |key: &str, value| places.insert(key.into(), value);
            let path = self.path(&format!("{name}.d/{PLACES}"));
            if let Some(prefix) = &host.layout.prefix {
                set("root_dir", json!(prefix));
                // With no main file, Salt would look for grains in the system's /etc/salt.
                set("conf_file", json!(self.path(name)));
                set("user", json!(host.caller));
                let sockets = Path::new("run").join(&name[..2]);
                let in_full = prefix.join(&sockets);
                set("sock_dir", json!(if in_full.as_os_str().len() > LONGEST_SOCK_DIR { sockets } else { in_full }));
                if prefix.as_os_str().len() > LONGEST_PREFIX {
                    self.check_ports_are_wanted()?;
                    set("ipc_mode", json!("tcp"));
                    self.warnings.push(LONG_PREFIX_WARNING.into());
                }
                set("file_roots", json!({"base": [prefix.join("srv/salt")]}));
                set("pillar_roots", json!({"base": [prefix.join("srv/pillar")]}));
                // A later run without -Q must not open the master to the network.
                if daemon == Daemon::Master
                    && (request.quickstart || self.disk.text(&path).is_some_and(|now| now.contains("interface:")))
                {
                    set("interface", json!("127.0.0.1"));
                }
                if let Some(port) =
                    self.settings(Daemon::Master).written("ret_port").filter(|_| daemon == Daemon::Minion)
                {
                    set("master_port", json!(port.parse::<u16>().unwrap_or(4506)));
                }
            } else if request.config_dir.is_some() && self.unpackaged {
                set("conf_file", json!(self.path(name)));
                set("pki_dir", json!(self.path("pki").join(name)));
                // Salt reads minion_id in /etc/salt alone, wherever the rest of its configuration is.
                let id_file = self.disk.text(self.path("minion_id")).filter(|_| daemon == Daemon::Minion);
                if let Some(id) = id_file.as_deref().and_then(|text| text.lines().next()) {
                    set("id", json!(id.trim()));
                }
            }
            if let Some(cache) = request.cache_dir.as_ref().filter(|_| request.kind == Some(RequestedType::Git)) {
                set("cachedir", json!(cache.join(name)));
            }
            let settings = self.settings(daemon);
            places.retain(|key, _| !settings.main_file_sets(key));
            // Under a prefix, Salt's commands need both files whichever daemons run.
            if !places.is_empty() && (request.wants(daemon) || !host.layout.is_system()) {
                self.write(daemon, &path, yaml::from_value(&places.into()));
            }
        }
        Ok(())
    }

    /// Whoever can reach a master's event bus can run jobs.
    fn check_ports_are_wanted(&self) -> Result<()> {
        let Situation { request, host, .. } = self.situation;
        let is_wanted = |daemon| self.settings(daemon).written("ipc_mode").as_deref() == Some("tcp");
        if (request.installs() || host.salt.is_some()) && !is_wanted(Daemon::Minion) && !is_wanted(Daemon::Master) {
            let hint = format!("choose one of at most {LONGEST_PREFIX} bytes, or allow that with --set ipc_mode=tcp");
            return Err(refusal(LONG_PREFIX_WARNING, hint));
        }
        Ok(())
    }
}
