//! Weighs what was seen of each master against the answers in the minion's log.

use std::time::Duration;

use crate::model::link::{Link, Verdict};

/// How long after it is due a minion's next request may take to be answered and logged.
const RETRY_SLACK: Duration = Duration::from_secs(3);
/// A minion that distrusts its master logs so only when it next signs in, so such a line stands for longer.
const DISTRUST_LASTS: Duration = Duration::from_secs(60);

/// What the minion's sockets, and our own attempt to connect, show of one master.
#[derive(Clone, PartialEq)]
pub enum Contact {
    /// Only a minion that was accepted subscribes to a master's jobs. It stays subscribed if its key is then deleted.
    Subscribed,
    /// The minion has a connection for its requests.
    Asking,
    Unreachable(String),
    None,
}

pub struct Logged {
    pub link: Link,
    pub master: Option<String>,
    pub age: Duration,
}

pub struct Evidence {
    pub masters: Vec<(String, Contact)>,
    /// The newest first.
    pub logged: Vec<Logged>,
    /// How long ago the minion is known to have been accepted last, if that is known.
    pub accepted_ago: Option<Duration>,
    /// The shortest and the longest that a minion whose key is pending waits before it asks again.
    pub retry: (Duration, Duration),
    /// With `rejected_retry`, it asks again after a refusal too.
    pub retries_when_rejected: bool,
    /// Whether it talks to one of its masters at a time.
    pub fails_over: bool,
}

impl Evidence {
    /// An acceptance leaves no line. But a minion that is turned away asks again, so an answer that was not repeated in
    /// time may be over. One that has never been accepted is given longer.
    pub fn without_outdated_answers(mut self, first_accepted: Option<Duration>) -> Self {
        let oldest = first_accepted.map_or(self.retry.1 + RETRY_SLACK * 3, |age| age.min(self.retry.1 + RETRY_SLACK));
        let logged = std::mem::take(&mut self.logged);
        self.logged = logged.into_iter().filter(|logged| !self.asks_again(logged) || logged.age < oldest).collect();
        self
    }

    fn has_just_distrusted(&self) -> bool {
        self.logged.first().is_some_and(|last| matches!(last.link, Link::Untrusted(_)) && last.age <= DISTRUST_LASTS)
    }

    fn asks_again(&self, after: &Logged) -> bool {
        after.link == Link::Pending || (after.link == Link::Rejected && self.retries_when_rejected)
    }

    pub fn verdict(&self) -> Verdict {
        let subscribed = self.masters.iter().filter(|(_, contact)| *contact == Contact::Subscribed).count();
        if subscribed > 0 && subscribed == self.masters.len() {
            return self.verdict_when_subscribed();
        }
        let named = |name: &str| self.logged.iter().find(|logged| logged.master.as_deref() == Some(name));
        let by_itself = |(name, contact): &(String, Contact)| match (contact, named(name)) {
            (Contact::Subscribed, _) => Some(Link::Accepted),
            (_, Some(logged)) if self.masters.len() > 1 => Some(logged.link.clone()),
            (Contact::Unreachable(cause), _) if self.masters.len() > 1 => Some(Link::Unreachable(cause.clone())),
            _ => None,
        };
        let open: Vec<&Contact> =
            self.masters.iter().filter(|master| by_itself(master).is_none()).map(|(_, contact)| contact).collect();
        let asking = open.iter().filter(|contact| ***contact == Contact::Asking).count();
        let link = |master: &(String, Contact)| match by_itself(master) {
            Some(link) => link,
            None if self.masters.len() == 1 => self.link_of_only_master(&master.1),
            // A minion hangs up on a master that it distrusts, until its next try.
            None if open.len() == 1 && !self.fails_over && self.has_just_distrusted() => self.link_shared_by(1),
            // In failover the minion talks to one master, and knows nothing of the others.
            None if master.1 != Contact::Asking => Link::Unknown,
            None => self.link_shared_by(asking),
        };
        let mut verdict =
            Verdict::best_of(self.masters.iter().map(|master| (master.0.clone(), link(master))).collect());
        // The minion gives up on every master when any one of them refuses its key, whichever that was.
        if let Some(fatal) =
            self.logged.first().filter(|last| verdict.link == Link::Unknown && last.link == Link::Rejected)
        {
            verdict.link = fatal.link.clone();
        }
        verdict
    }

    /// Whether a look in a moment will tell more: the minion is due to ask again about now.
    pub fn is_about_to_change(&self) -> bool {
        self.overruling().any(|logged| self.asks_again(logged) && logged.age > self.retry.0)
    }

    /// The answers that are newer than any acceptance can be, and so beat a subscription.
    fn overruling(&self) -> impl Iterator<Item = &Logged> {
        let stands = |logged: &&Logged| match self.asks_again(logged) {
            true => logged.age <= self.retry.1 + RETRY_SLACK,
            false => logged.link.is_refused() && logged.age <= DISTRUST_LASTS,
        };
        self.logged
            .iter()
            .filter(|logged| self.accepted_ago.is_none_or(|accepted| logged.age < accepted))
            .filter(stands)
    }

    fn verdict_when_subscribed(&self) -> Verdict {
        let names: Vec<String> = self.masters.iter().map(|(name, _)| name.clone()).collect();
        let Some(newest) = self.overruling().next() else { return Verdict::for_all(&names, Link::Accepted) };
        match &newest.link {
            // It may have asked again by now, and an acceptance leaves no line.
            _ if self.asks_again(newest) && newest.age > self.retry.0 => Verdict::for_all(&names, Link::Unknown),
            link if names.len() == 1 || self.link_shared_by(names.len()) == *link => {
                Verdict::for_all(&names, link.clone())
            }
            // Some of the masters no longer accept it, and the log does not say which.
            _ => Verdict::for_all(&names, Link::Unknown),
        }
    }

    fn link_of_only_master(&self, contact: &Contact) -> Link {
        match (self.logged.first().map(|logged| &logged.link), contact) {
            (Some(link), _) if link.is_hopeless() => link.clone(),
            (_, Contact::Unreachable(cause)) => Link::Unreachable(cause.clone()),
            (Some(link), _) => link.clone(),
            (None, _) => Link::Unknown,
        }
    }

    /// The answer that `count` masters have all given, going by the lines that name no master.
    fn link_shared_by(&self, count: usize) -> Link {
        let is_unnamed = |logged: &&Logged| logged.master.is_none() && logged.link != Link::Unknown;
        // A distrusted master's name may come in a line of its own, which then accounts for those without one.
        let is_distrust = |logged: &Logged| matches!(logged.link, Link::Untrusted(_));
        let is_explained = self.logged.iter().any(|logged| is_distrust(logged) && logged.master.is_some());
        let mut unnamed = self.logged.iter().filter(is_unnamed).filter(|logged| !(is_explained && is_distrust(logged)));
        let Some(newest) = unnamed.next() else { return Link::Unknown };
        if is_distrust(newest) && count > 1 {
            // One master can cause several such lines at once.
            return Link::Unknown;
        }
        // Each master answers once in a round, so answers that are closer together than that are different masters'.
        let same_round = unnamed.filter(|logged| logged.link == newest.link && logged.age < newest.age + self.retry.0);
        if same_round.count() + 1 >= count { newest.link.clone() } else { Link::Unknown }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DISTRUST: Link = Link::Untrusted("differs");

    /// The masters are `a`, `b` and so on. Each answer has its age in seconds, and the master that it names, if any.
    fn links(contacts: &[Contact], logged: &[(Link, u64, &str)], accepted_ago: Option<u64>) -> String {
        let logged = logged.iter().cloned().map(|(link, age, master)| Logged {
            link,
            master: (!master.is_empty()).then(|| master.into()),
            age: Duration::from_secs(age),
        });
        let evidence = Evidence {
            masters: ('a'..).map(String::from).zip(contacts.iter().cloned()).collect(),
            logged: logged.collect(),
            accepted_ago: accepted_ago.map(Duration::from_secs),
            retry: (Duration::from_secs(10), Duration::from_secs(10)),
            retries_when_rejected: false,
            fails_over: false,
        };
        evidence.verdict().links.iter().map(|(_, link)| link.name()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_newer_line_beats_an_older_subscription_until_the_minion_has_asked_again() {
        let link = |age, accepted_ago| links(&[Contact::Subscribed], &[(Link::Pending, age, "")], accepted_ago);
        assert_eq!([link(2, None), link(11, None), link(14, None)], ["pending", "unknown", "accepted"]);
        assert_eq!([link(2, Some(1)), link(2, Some(500))], ["accepted", "pending"]);
    }

    #[test]
    fn an_answer_that_was_not_repeated_is_over() {
        let link = |contact: Contact, link: Link, age, first_accepted: Option<u64>| {
            let evidence = Evidence {
                masters: vec![("a".into(), contact)],
                logged: vec![Logged { link, master: None, age: Duration::from_secs(age) }],
                accepted_ago: None,
                retry: (Duration::from_secs(1), Duration::from_secs(2)),
                retries_when_rejected: true,
                fails_over: false,
            };
            evidence.without_outdated_answers(first_accepted.map(Duration::from_secs)).verdict().link.name()
        };
        for (answer, name) in [(Link::Pending, "pending"), (Link::Rejected, "rejected")] {
            assert_eq!(link(Contact::None, answer.clone(), 10, None), name);
            assert_eq!(link(Contact::None, answer.clone(), 12, None), "unknown");
            assert_eq!(link(Contact::None, answer.clone(), 4, Some(500)), name);
            assert_eq!(link(Contact::None, answer.clone(), 4, Some(3)), "unknown");
            assert_eq!(link(Contact::None, answer.clone(), 6, Some(500)), "unknown");
            assert_eq!(link(Contact::Subscribed, answer, 2, Some(500)), "unknown");
        }
    }

    #[test]
    fn each_master_has_a_verdict_of_its_own() {
        use Contact::{Asking, Subscribed};
        let down = Contact::Unreachable("down".into());
        let pending = |age| (Link::Pending, age, "");
        assert_eq!(links(&[Subscribed, down.clone()], &[], None), "accepted unreachable");
        assert_eq!(links(&[Subscribed, Asking], &[pending(1)], None), "accepted pending");
        assert_eq!(
            links(&[Subscribed, Contact::None], &[(DISTRUST, 1, "b"), (DISTRUST, 1, "")], None),
            "accepted untrusted"
        );
        assert_eq!(links(&[Subscribed, Asking], &[(DISTRUST, 1, "")], None), "accepted untrusted");
        assert_eq!(links(&[Asking, Asking], &[(DISTRUST, 1, ""), (DISTRUST, 1, "")], None), "unknown unknown");
        let hung_up = |age| links(&[Subscribed, Contact::None], &[(DISTRUST, age, "")], None);
        assert_eq!([hung_up(1), hung_up(61)], ["accepted untrusted", "accepted unknown"]);
        assert_eq!(links(&[Asking, down], &[pending(1)], None), "pending unreachable");
        assert_eq!(links(&[Asking, Asking], &[pending(1), pending(2)], None), "pending pending");
    }

    #[test]
    fn an_answer_that_could_be_either_masters_is_neither_ones() {
        use Contact::{Asking, Subscribed};
        let one_masters = [(Link::Pending, 1, ""), (Link::Pending, 12, "")];
        assert_eq!(links(&[Asking, Asking], &one_masters, None), "unknown unknown");
        assert_eq!(links(&[Subscribed, Subscribed], &one_masters, None), "unknown unknown");
        assert_eq!(links(&[Asking, Contact::None], &one_masters, None), "pending unknown");
    }
}
