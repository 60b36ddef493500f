//! What a master keeps of its tokens. Root writes the tokens, and the engine in `salt/token_engine.py` the joins.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::base::secret::{self, Secret};

pub const FORMAT: u32 = 1;

/// The name by which Salt knows the engine.
pub const ENGINE: &str = "minion_bootstrap_tokens";

/// The drop-in that has the master run the engine, within Salt's configuration folder.
pub const ENGINE_DROP_IN: &str = "master.d/99-join-tokens.conf";

/// Repeats the engines of the master's main file, which the other drop-in would hide.
pub const MAIN_ENGINES_DROP_IN: &str = "master.d/00-main-file-engines.conf";

/// Unlike the rest of the configuration, these files go with any `uninstall`.
pub fn is_engine_setting(path: &Path) -> bool {
    path.ends_with(ENGINE_DROP_IN) || path.ends_with(MAIN_ENGINES_DROP_IN)
}

/// It lies beside our state folder, which the master's user may not enter.
pub struct TokenStore(pub PathBuf);

impl TokenStore {
    pub fn of(layout: &Layout) -> Self {
        Self(layout.at("/var/lib/minion-bootstrap-tokens"))
    }

    pub fn engines(&self) -> PathBuf {
        self.0.join("engines")
    }

    pub fn engine(&self) -> PathBuf {
        self.engines().join(format!("{ENGINE}.py"))
    }

    /// The engine holds it for as long as it listens.
    pub fn lock(&self) -> PathBuf {
        self.0.join("engine.lock")
    }

    pub fn tokens(&self) -> PathBuf {
        self.0.join("tokens")
    }

    pub fn token(&self, name: &str) -> PathBuf {
        self.tokens().join(format!("{name}.json"))
    }

    /// Has a folder for each token, with a `.json` file for each minion that it admitted.
    pub fn joins(&self) -> PathBuf {
        self.0.join("joins")
    }

    pub fn joins_of(&self, name: &str) -> PathBuf {
        self.joins().join(name)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredToken {
    pub format: u32,
    pub name: String,
    /// In hex. Revoking a token erases it.
    #[serde(serialize_with = "secret::store_optional")]
    pub secret: Option<Secret>,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub created: Timestamp,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub expires: Timestamp,
    pub id: Option<String>,
    pub uses: Option<u32>,
    pub replace: bool,
    /// The master's fingerprint that the token's holders have, in hex. The first tokens were stored without it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub master_finger: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Join {
    pub format: u32,
    pub id: String,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub time: Timestamp,
}

impl StoredToken {
    /// Why it will never admit anyone again.
    pub fn end(&self, joins: usize, now: Timestamp) -> Option<&'static str> {
        match self.uses {
            _ if self.secret.is_none() => Some("revoked"),
            Some(uses) if joins >= uses as usize => Some("spent"),
            _ if now >= self.expires => Some("expired"),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    use super::*;

    fn opened_whole<T: Serialize + DeserializeOwned>(sample: &str) -> T {
        let opened: T = serde_json::from_str(sample).unwrap();
        assert_eq!(serde_json::to_value(&opened).unwrap(), serde_json::from_str::<Value>(sample).unwrap());
        opened
    }

    #[test]
    fn the_files_of_format_1_open_whole() {
        let token: StoredToken = opened_whole(include_str!("../../tests/samples/stored-token-1.json"));
        let join: Join = opened_whole(include_str!("../../tests/samples/join-1.json"));
        let states = [token.end(1, join.time), token.end(2, join.time), token.end(1, token.expires)];
        assert_eq!(states, [None, Some("spent"), Some("expired")]);
    }
}
