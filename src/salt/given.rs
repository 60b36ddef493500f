//! The names of Salt's files that `-c` knows.

use crate::model::daemon::Daemon;

#[derive(Clone, Copy, PartialEq)]
pub enum Given {
    MainFile(Daemon),
    DropIn(Daemon),
    Id,
    Grains,
    GrainModule,
    Key,
    /// A file in a copy of the daemon's `pki` folder.
    StoredKey(Daemon),
    Cloud,
}

impl Given {
    /// `name` is a path within the folder.
    pub fn named(name: &str) -> Option<Self> {
        let daemon =
            |name| [Daemon::Minion, Daemon::Master, Daemon::Proxy].into_iter().find(|daemon| daemon.name() == name);
        let parts: Vec<&str> = name.split('/').collect();
        // An archive's names could otherwise lead out of the folder.
        if parts.iter().any(|part| part.is_empty() || part.starts_with('.') || part.contains('\\')) {
            return None;
        }
        match parts[..] {
            // Minions ask again by themselves.
            ["pki", "master", "minions_pre" | "minions_denied", _] => return None,
            ["pki", "minion", file] if !file.contains(':') => return Some(Self::StoredKey(Daemon::Minion)),
            ["pki", "master", _] | ["pki", "master", _, _] | ["minions" | "minions_rejected", _] => {
                return Some(Self::StoredKey(Daemon::Master));
            }
            _ => (),
        }
        match name.split_once('/') {
            Some((_, file)) if file.contains('/') => None,
            Some(("_grains", file)) => file.ends_with(".py").then_some(Self::GrainModule),
            _ if name.starts_with("cloud") => Some(Self::Cloud),
            Some((folder, _)) => daemon(folder.strip_suffix(".d")?).map(Self::DropIn),
            None => match name {
                "minion_id" => Some(Self::Id),
                "grains" => Some(Self::Grains),
                "minion.pem" | "minion.pub" | "minion_master.pub" => Some(Self::Key),
                "master.pem" | "master.pub" | "master_sign.pem" | "master_sign.pub" => Some(Self::Key),
                _ => daemon(name).map(Self::MainFile),
            },
        }
    }
}

/// The path of a `Given::StoredKey` within its daemon's `pki` folder.
pub fn within_pki(name: &str) -> &str {
    name.strip_prefix("pki/minion/").or(name.strip_prefix("pki/master/")).unwrap_or(name)
}

/// The files that `bootstrap-salt.sh` moves out of the folder. Any other is copied.
pub fn is_moved(name: &str) -> bool {
    const MOVED: [&str; 8] =
        ["grains", "minion", "minion.pem", "minion.pub", "master_sign.pub", "master", "master.pem", "master.pub"];
    MOVED.contains(&name)
}
