//! How a minion stands with its masters.

#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Accepted,
    Pending,
    /// The minion is told the same when its key is denied.
    Rejected,
    /// Known only when the master is on this host.
    Denied,
    Unreachable(String),
    /// Completes "the master's key".
    Untrusted(&'static str),
    /// The minion met this error as it connected. It stays alive, but does not try again.
    Broken(String),
    Stopped,
    Masterless,
    Unknown,
}

impl Link {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Pending => "pending",
            Self::Rejected => "rejected",
            Self::Denied => "denied",
            Self::Unreachable(_) => "unreachable",
            Self::Untrusted(_) => "untrusted",
            Self::Stopped => "stopped",
            Self::Masterless => "masterless",
            Self::Broken(_) | Self::Unknown => "unknown",
        }
    }

    pub fn is_refused(&self) -> bool {
        matches!(self, Self::Rejected | Self::Denied | Self::Untrusted(_))
    }

    pub fn is_healthy(&self) -> bool {
        matches!(self, Self::Accepted | Self::Masterless)
    }

    /// Whether waiting cannot lead to an acceptance.
    pub fn is_hopeless(&self) -> bool {
        self.is_refused() || matches!(self, Self::Broken(_) | Self::Stopped)
    }

    /// Lower is closer to being accepted.
    fn rank(&self) -> u8 {
        match self {
            Self::Accepted | Self::Masterless => 0,
            Self::Pending => 1,
            Self::Unknown => 2,
            Self::Unreachable(_) => 3,
            _ => 4,
        }
    }
}

#[derive(Clone)]
pub struct Verdict {
    /// The best of `links`, or what holds for the minion as a whole.
    pub link: Link,
    /// Each master that the running minion was started with, and how it stands with that one.
    pub links: Vec<(String, Link)>,
    /// The minion's last error, where no link explains it.
    pub log_error: Option<String>,
}

impl Verdict {
    pub fn for_all(masters: &[String], link: Link) -> Self {
        Self { links: masters.iter().map(|master| (master.clone(), link.clone())).collect(), link, log_error: None }
    }

    pub fn best_of(links: Vec<(String, Link)>) -> Self {
        let best = links.iter().map(|(_, link)| link).min_by_key(|link| link.rank());
        Self { link: best.cloned().unwrap_or(Link::Unknown), links, log_error: None }
    }
}
