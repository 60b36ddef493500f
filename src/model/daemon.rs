//! The parts of Salt that can be asked for.

use serde::{Deserialize, Serialize};

/// In the order in which they start: each may need the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Hash)]
#[serde(rename_all = "lowercase")]
pub enum Daemon {
    Master,
    Minion,
    Syndic,
    Api,
    Proxy,
}

impl Daemon {
    pub const ALL: [Self; 5] = [Self::Master, Self::Minion, Self::Syndic, Self::Api, Self::Proxy];

    pub fn name(self) -> &'static str {
        &self.program()["salt-".len()..]
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Master => "salt-master",
            Self::Minion => "salt-minion",
            Self::Syndic => "salt-syndic",
            Self::Api => "salt-api",
            Self::Proxy => "salt-proxy",
        }
    }

    /// The daemon whose configuration names the user that this one runs as.
    pub fn configured_by(self) -> Self {
        match self {
            Self::Syndic | Self::Api => Self::Master,
            other => other,
        }
    }

    /// The daemons that read this one's configuration, itself included.
    pub fn readers(self) -> &'static [Self] {
        match self.configured_by() {
            Self::Master => &[Self::Master, Self::Syndic, Self::Api],
            Self::Minion => &[Self::Minion],
            _ => &[Self::Proxy],
        }
    }
}
