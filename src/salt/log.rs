//! What the minion's log says that its master answered.

use crate::model::link::Link;

pub fn verdict(log: &str, running: &[i32]) -> Option<Link> {
    // An entry is `TIME [MODULE][LEVEL][PROCESS] MESSAGE`, of which we read the first line.
    let mut lines = log
        .lines()
        .rev()
        .filter_map(|line| {
            let (head, message) = line.split_once("] ")?;
            Some((head.rsplit_once('[')?.1.parse::<i32>().ok()?, message))
        })
        .peekable();
    let last_writer = [lines.peek()?.0];
    let writers = if running.is_empty() { &last_writer } else { running };
    let phrases = [
        ("has cached the public key", Link::Pending),
        ("has rejected this minion's public", Link::Rejected),
        ("The specified fingerprint in the master", Link::Untrusted("does not have the fingerprint in master_finger")),
        ("The master key has changed", Link::Untrusted("is not the one that the minion has cached")),
        ("public key did not authenticate", Link::Untrusted("is not the one that the minion has cached")),
        ("payload signature did not validate", Link::Untrusted("is not the one that the minion has cached")),
        ("not found or not responsive", Link::Unknown),
    ];
    let theirs = lines.filter(|(process, _)| writers.contains(process));
    theirs
        .filter_map(|(_, message)| phrases.iter().find(|(phrase, _)| message.contains(phrase)))
        .map(|(_, link)| link.clone())
        .next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_present_process_speaks_for_the_minion() {
        let log = "2026-12-25 10:00:00,1 [salt.crypt       :9][CRITICAL][41] The Salt Master has rejected this minion's public key.\n\
                   2026-12-25 10:01:00,1 [salt.crypt       :9][ERROR   ][52] The Salt Master has cached the public key for this node\n\
                   a line of a traceback\n";
        let name = |running: &[i32]| verdict(log, running).map(|link| link.name());
        assert_eq!(
            [name(&[41]), name(&[50, 52]), name(&[60]), name(&[])],
            [Some("rejected"), Some("pending"), None, Some("pending")]
        );
    }
}
