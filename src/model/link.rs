//! How a minion stands with its masters.

use std::time::Duration;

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

/// Whether the running minion has just done a job that needs its master.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    /// None was due, or this minion cannot do that job by its own settings. The other evidence decides.
    NotMade,
    /// One should have been possible, and this kept us from making it.
    Obstructed(String),
    Passed,
    Failed(Cause),
}

/// Why a check has failed, as far as the host shows it.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Died,
    Port(String),
    Disk {
        folder: Box<str>,
        error: Box<str>,
    },
    Protocol,
    /// With its file, its line and what is wrong. It keeps the minion from running the jobs that the master publishes.
    Setting(String),
    /// With what the job has logged.
    Error(Option<String>),
    Timeout(Duration),
    /// A guard wanted a check, and this kept us from making one.
    NoProof(String),
}

/// All that is said of a minion comes from this: the words, the JSON and the exit status.
#[derive(Clone)]
pub struct Verdict {
    /// The best of `links`, or what holds for the minion as a whole.
    pub link: Link,
    /// Each master that the running minion was started with, and how it stands with that one.
    pub links: Vec<(String, Link)>,
    /// The minion's last error, where no link explains it.
    pub log_error: Option<String>,
    pub check: Check,
    /// The version that the minion has said that it runs, if it was asked and that is not the installed one.
    pub other_version: Option<String>,
}

impl Verdict {
    pub fn for_all(masters: &[String], link: Link) -> Self {
        let links = masters.iter().map(|master| (master.clone(), link.clone())).collect();
        Self { links, link, log_error: None, check: Check::NotMade, other_version: None }
    }

    pub fn best_of(links: Vec<(String, Link)>) -> Self {
        let best = links.iter().map(|(_, link)| link).min_by_key(|link| link.rank());
        let link = best.cloned().unwrap_or(Link::Unknown);
        Self { links, ..Self::for_all(&[], link) }
    }

    /// After a failed check, no master counts as having accepted the minion.
    pub fn with(mut self, check: Check) -> Self {
        if let Check::Failed(cause) = &check {
            let lowered = match cause {
                Cause::Port(failure) => Link::Unreachable(failure.clone()),
                _ => Link::Unknown,
            };
            let all = self.links.iter_mut().map(|(_, link)| link).chain([&mut self.link]);
            all.filter(|link| **link == Link::Accepted).for_each(|link| *link = lowered.clone());
        }
        Self { check, ..self }
    }

    /// For a minion that has ended since it was looked at.
    pub fn of_ended_minion(self) -> Self {
        let masters: Vec<String> = self.links.into_iter().map(|(master, _)| master).collect();
        let check = if self.check == Check::Passed { Check::Failed(Cause::Died) } else { self.check };
        Self { log_error: self.log_error, check, ..Self::for_all(&masters, Link::Stopped) }
    }

    /// `checked` in `--json`.
    pub fn checked(&self) -> Option<bool> {
        match self.check {
            Check::Passed => Some(true),
            Check::NotMade | Check::Obstructed(_) | Check::Failed(Cause::NoProof(_)) => None,
            Check::Failed(_) => Some(false),
        }
    }

    /// The cause of a failed check, unless the link tells more.
    pub fn cause(&self) -> Option<&Cause> {
        match &self.check {
            Check::Failed(cause) if self.link == Link::Unknown => Some(cause),
            _ => None,
        }
    }

    /// Whether the minion has ended or given up by a fault of its own. One whose key is refused ends on purpose.
    pub fn has_crashed(&self) -> bool {
        let has_died = self.check == Check::Failed(Cause::Died) && !self.link.is_refused();
        has_died || matches!(self.link, Link::Broken(_))
    }

    /// Whether someone has to act before the minion can work. A pending key or a silent master may come right.
    pub fn needs_repair(&self) -> bool {
        let is_lasting = matches!(self.cause(), Some(Cause::Disk { .. } | Cause::Protocol | Cause::Setting(_)));
        is_lasting || self.link.is_refused() || self.has_crashed()
    }

    pub fn may_pass_later(&self) -> bool {
        matches!(self.check, Check::Failed(_)) && !self.needs_repair() && !self.link.is_hopeless()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minion_that_fails_its_check_is_accepted_by_no_master() {
        let disk = Cause::Disk { folder: "/var".into(), error: "full".into() };
        let cases = [
            (Cause::Port("closed".into()), "unreachable", Some(false), true),
            (Cause::Timeout(Duration::ZERO), "unknown", Some(false), true),
            (Cause::Error(None), "unknown", Some(false), true),
            (Cause::NoProof("no bus".into()), "unknown", None, true),
            (Cause::Died, "unknown", Some(false), false),
            (Cause::Protocol, "unknown", Some(false), false),
            (Cause::Setting("`a`".into()), "unknown", Some(false), false),
            (disk, "unknown", Some(false), false),
        ];
        for (cause, name, checked, is_repeated) in cases {
            let links = vec![("a".into(), Link::Pending), ("b".into(), Link::Accepted)];
            let verdict = Verdict::best_of(links).with(Check::Failed(cause.clone()));
            let names = [&verdict.link, &verdict.links[0].1, &verdict.links[1].1].map(Link::name);
            assert_eq!(names, [name, "pending", name], "{cause:?}");
            assert_eq!((verdict.checked(), verdict.may_pass_later()), (checked, is_repeated), "{cause:?}");
        }
    }

    #[test]
    fn a_minion_that_ends_because_it_was_refused_has_not_crashed() {
        let died = |link| Verdict::for_all(&[], link).with(Check::Failed(Cause::Died)).has_crashed();
        assert_eq!([died(Link::Stopped), died(Link::Accepted), died(Link::Rejected)], [true, true, false]);
    }
}
