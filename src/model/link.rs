//! How a minion stands with a master.

#[derive(Clone, PartialEq)]
pub enum Link {
    Accepted,
    Pending,
    /// The minion is told the same when its key is denied.
    Rejected,
    /// Known only when the master is on this host.
    Denied,
    Unreachable(String),
    Untrusted(&'static str),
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
            Self::Unknown => "unknown",
        }
    }

    pub fn is_refused(&self) -> bool {
        matches!(self, Self::Rejected | Self::Denied | Self::Untrusted(_))
    }

    pub fn is_healthy(&self) -> bool {
        matches!(self, Self::Accepted | Self::Masterless)
    }
}
