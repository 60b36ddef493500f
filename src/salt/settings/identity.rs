//! A daemon's id, masters and user, and the cases in which its files alone do not tell them.

use std::path::PathBuf;

use serde_json::json;

use super::{Flaw, Settings};
use crate::base::network::split_port;
use crate::base::path::within;
use crate::model::daemon::Daemon;
use crate::model::places::Places;
use crate::os::Disk;
use crate::salt::document::Value;
use crate::salt::is_sdb_address;

/// Where a minion that has `file_client: local` goes, whatever its `master`.
const LOOPBACK: &str = "127.0.0.1";

impl Settings {
    /// Why only a running Salt could tell the value of `id`, `master` or `user`.
    pub fn doubt(&self, key: &str) -> Option<String> {
        if let Some(gap) = self.files.gap.as_ref().filter(|_| !self.is_answered(key)) {
            return Some(gap.clone());
        }
        match key {
            "id" if self.is_answered("id") => None,
            "id" => self.doubt_of_id(),
            "master" => self.doubt_of_masters(),
            _ => self.doubt_of_text(key),
        }
    }

    fn doubt_of_id(&self) -> Option<String> {
        let is_computed = self.id_before_domain().is_none() && self.is_on("id_function");
        let computed = || is_computed.then(|| format!("{} computes it", self.describe("id_function")));
        self.doubt_of_text("id").or_else(computed).or_else(|| self.doubt_of_text("append_domain"))
    }

    fn doubt_of_masters(&self) -> Option<String> {
        if self.is_disabled() {
            return None;
        }
        let keys = ["master_type", "file_client", "use_master_when_local", "master"];
        if let Some(looked_up) = keys.into_iter().find_map(|key| self.doubt_of_sdb(key)) {
            return Some(looked_up);
        }
        let master = self.get("master");
        if self.ignores_master() {
            None
        } else if self.text("master_type").as_deref() == Some("func") {
            Some(format!("{} has a function name them", self.describe("master_type")))
        } else if self.is_discovering() {
            Some(format!("{} has the minion search the network", self.describe("discovery")))
        } else if master.is_some_and(|master| master.items().iter().any(|item| item.as_str().is_none())) {
            Some(format!("{} is not text; it may need quotes", self.describe("master")))
        } else {
            None
        }
    }

    fn doubt_of_text(&self, key: &str) -> Option<String> {
        let is_other = self.get(key)?.as_str().is_none();
        is_other.then(|| format!("{} is not text; it may need quotes", self.describe(key))).or(self.doubt_of_sdb(key))
    }

    fn doubt_of_sdb(&self, key: &str) -> Option<String> {
        let is_looked_up = self.texts(key).iter().any(|text| is_sdb_address(text));
        is_looked_up.then(|| format!("{} is looked up through sdb", self.describe(key)))
    }

    /// `None` if we cannot tell, and until Salt has guessed one from the host's name.
    pub fn id(&self) -> Option<String> {
        let id = self.id_before_domain().filter(|_| self.doubt("id").is_none())?;
        Some(match self.text("append_domain") {
            Some(domain) if !self.is_answered("id") && !id.ends_with(&domain) && !id.ends_with('.') => {
                format!("{id}.{domain}")
            }
            _ => id,
        })
    }

    fn id_before_domain(&self) -> Option<String> {
        let cached = self.cached_id.clone().filter(|id| self.uses_id_file() && !["", "localhost"].contains(&&**id));
        self.text("id").filter(|id| !id.is_empty()).or(cached)
    }

    /// Salt takes the first line as it is, even with a byte-order mark, and fails on anything but UTF-8.
    pub(super) fn read_id_file(&mut self, disk: &Disk) {
        let file = self.id_file();
        let Some(contents) = disk.read(&file) else { return };
        match str::from_utf8(&contents) {
            Ok(text) => self.cached_id = text.split(['\n', '\r']).next().map(|line| line.trim().into()),
            Err(_) if self.is_on("id") || !self.uses_id_file() => (),
            Err(_) => {
                let cause = "it is not UTF-8 (it may be UTF-16 or Latin-1)".into();
                self.files.flaws.push(Flaw { file, line: None, cause, stops_daemon: true });
            }
        }
    }

    pub fn uses_id_file(&self) -> bool {
        self.get("minion_id_caching").is_none_or(|value| value.is_true())
    }

    /// Salt looks for it in its built-in configuration folder, under `root_dir`.
    pub fn id_file(&self) -> PathBuf {
        let Places { root: usual_root, config: built_in, .. } = &self.layout.usual;
        let folder = self.root().map(|root| within(&root, built_in.strip_prefix(usual_root).unwrap_or(built_in)));
        folder.unwrap_or(self.layout.config.clone()).join("minion_id")
    }

    /// `root` also when we cannot tell.
    pub fn user(&self) -> String {
        self.text("user")
            .filter(|_| self.changes_user() && self.doubt_of_sdb("user").is_none())
            .unwrap_or_else(|| "root".into())
    }

    /// Where it does not, the service alone says whom the daemon runs as.
    fn changes_user(&self) -> bool {
        self.layout.private_root().is_none()
    }

    fn is_disabled(&self) -> bool {
        self.text("master_type").as_deref() == Some("disable")
    }

    fn is_discovering(&self) -> bool {
        let has_default_master = self.get("master").is_none_or(|master| master.as_str() == Some("salt"));
        has_default_master && self.get("discovery").is_some_and(|value| value != Value::Bool(false))
    }

    /// Such a minion tries the loopback address in place of its `master`.
    pub fn ignores_master(&self) -> bool {
        self.text("file_client").as_deref() == Some("local") && !self.is_on("use_master_when_local")
    }

    pub fn is_masterless(&self) -> bool {
        self.is_disabled() || (self.ignores_master() && !self.master_is_here)
    }

    /// None for a masterless minion, and none if we cannot tell.
    pub fn masters(&self) -> Vec<String> {
        if self.is_masterless() || self.doubt("master").is_some() {
            return Vec::new();
        }
        let named = if self.get("master").is_some() { self.texts("master") } else { vec!["salt".into()] };
        if !self.ignores_master() {
            return named;
        }
        let port = named.first().and_then(|master| split_port(master).1);
        vec![port.map_or_else(|| LOOPBACK.into(), |port| format!("{LOOPBACK}:{port}"))]
    }

    /// With `null` for what we cannot tell.
    pub fn to_json(&self) -> serde_json::Value {
        let is_known = |key| self.doubt(key).is_none();
        let user = (self.changes_user() && is_known("user")).then(|| self.user());
        if self.daemon == Daemon::Master {
            return json!({"user": user});
        }
        json!({"id": self.id(), "masters": is_known("master").then(|| self.masters()), "user": user})
    }
}
