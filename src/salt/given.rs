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
    /// Keys as Salt lays them out. They are not placed, but are worth a word.
    KeyFolder,
    Cloud,
}

impl Given {
    /// `name` is a path within the folder.
    pub fn named(name: &str) -> Option<Self> {
        let daemon =
            |name| [Daemon::Minion, Daemon::Master, Daemon::Proxy].into_iter().find(|daemon| daemon.name() == name);
        match name.split_once('/') {
            Some((_, file)) if file.starts_with('.') || file.contains('/') => None,
            Some(("_grains", file)) => file.ends_with(".py").then_some(Self::GrainModule),
            Some(("pki", folder)) => daemon(folder).map(|_| Self::KeyFolder),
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
