//! What a minion's log says of its masters. At Salt's default level it holds every answer but an acceptance.

use std::time::Duration;

use jiff::civil::DateTime;

use crate::model::link::Link;

const CHANGED_KEY: Link = Link::Untrusted("is not the one that the minion has cached");

const ANSWERS: [(&str, Link); 9] = [
    ("has cached the public key", Link::Pending),
    ("has rejected this minion's public", Link::Rejected),
    ("The specified fingerprint in the master", Link::Untrusted("does not have the fingerprint in master_finger")),
    ("The master key has changed", CHANGED_KEY),
    ("public key did not authenticate", CHANGED_KEY),
    ("payload signature did not validate", CHANGED_KEY),
    ("The error message was Invalid master key", CHANGED_KEY),
    ("The error message was Invalid signature", CHANGED_KEY),
    ("not found or not responsive", Link::Unknown),
];

/// The parts of Salt that render and run states and jobs. Their errors quote commands, output and pillar.
const WORK_LOGGERS: [&str; 8] = [
    // Each job of Salt 3008 ends with a complaint about the tasks that it has inherited.
    "asyncio",
    "salt.state",
    "salt.loaded.",
    "salt.template",
    "salt.utils.templates",
    "salt.utils.jinja",
    "salt.pillar",
    "salt.cli.caller",
];

/// One entry: `TIME [MODULE][LEVEL][PROCESS] MESSAGE`, and the lines that follow it.
struct Entry<'a> {
    time: Option<DateTime>,
    process: i32,
    is_error: bool,
    is_about_work: bool,
    message: &'a str,
    /// The line that ends a traceback, and names the exception.
    exception: Option<&'a str>,
}

pub struct Answer {
    pub link: Link,
    /// Few of Salt's messages say which master they are about.
    pub master: Option<String>,
    /// How long before the log's last entry it was written. The log's times are in a zone that we cannot know.
    pub before_last_entry: Duration,
}

pub struct Log<'a> {
    /// Of the processes asked for, the newest first.
    entries: Vec<Entry<'a>>,
    last_time: Option<DateTime>,
}

impl<'a> Log<'a> {
    /// Keeps the entries of the `running` processes. With none, it keeps those of the last process to have written.
    pub fn of(text: &'a str, running: &[i32]) -> Self {
        let (mut entries, mut in_traceback) = (Vec::<Entry>::new(), false);
        for line in text.lines() {
            if let Some(entry) = Entry::parse(line) {
                entries.push(entry);
            } else if line.starts_with("Traceback (") {
                in_traceback = true;
            } else if in_traceback && !line.starts_with(' ') {
                in_traceback = false;
                entries.last_mut().into_iter().for_each(|entry| entry.exception = Some(line));
            }
        }
        let (last_time, last_writer) = entries.last().map(|last| (last.time, last.process)).unzip();
        entries.retain(|entry| {
            running.contains(&entry.process) || (running.is_empty() && Some(entry.process) == last_writer)
        });
        entries.reverse();
        Self { entries, last_time: last_time.flatten() }
    }

    /// The newest first.
    pub fn answers(&self) -> Vec<Answer> {
        let answer = |entry: &Entry| {
            let gap = self.last_time.zip(entry.time).and_then(|(last, time)| last.duration_since(time).try_into().ok());
            Some(Answer { link: entry.link()?, master: entry.master(), before_last_entry: gap.unwrap_or_default() })
        };
        self.entries.iter().filter_map(answer).collect()
    }

    /// The newest error of the daemon's own: no master's answer, and none of a state or a job.
    pub fn last_error(&self) -> Option<String> {
        let is_answer = |entry: &Entry| entry.link().is_some_and(|link| link != Link::Unknown);
        let errors = || self.entries.iter().filter(|entry| entry.is_error && !entry.is_about_work && !is_answer(entry));
        // A failed sign-in is followed by an error that says less.
        errors()
            .take(2)
            .find(|entry| entry.message.starts_with("Sign-in attempt failed"))
            .or(errors().next())
            .map(Entry::in_full)
    }
}

/// Whether an error is the answer of a master that no longer speaks this minion's protocol.
pub fn is_refused_protocol(error: &str) -> bool {
    error.contains("bad load")
}

/// Whether any of the minion's processes, past or present, has been told that its key is pending.
pub fn was_ever_pending(text: &str) -> bool {
    text.contains(ANSWERS[0].0)
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, message) = line.split_once("] ")?;
        Some(Self {
            time: head.split_once(" [").and_then(|(time, _)| time.parse().ok()),
            process: head.rsplit_once('[')?.1.parse().ok()?,
            is_error: head.contains("[ERROR") || head.contains("[CRITICAL"),
            is_about_work: WORK_LOGGERS.iter().any(|logger| head.contains(&format!(" [{logger}"))),
            message,
            exception: None,
        })
    }

    fn link(&self) -> Option<Link> {
        if self.message.starts_with("Unexpected error while connecting to ") {
            return Some(Link::Broken(self.exception.unwrap_or(self.message).into()));
        }
        ANSWERS.into_iter().find(|(phrase, _)| self.message.contains(phrase)).map(|(_, link)| link)
    }

    fn master(&self) -> Option<String> {
        let rest = ["Is master at ", "while connecting to "].iter().find_map(|words| self.message.split_once(words))?.1;
        Some(rest.split(' ').next()?.into())
    }

    fn in_full(&self) -> String {
        self.exception.map_or_else(|| self.message.into(), |exception| format!("{}: {exception}", self.message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
2026-12-25 10:00:00,100 [salt.crypt       :9][CRITICAL][41] The Salt Master has rejected this minion's public key.
2026-12-25 10:00:30,100 [salt.minion      :9][CRITICAL][47] Unexpected error while connecting to b.example.com
Traceback (most recent call last):
  File \"minion.py\", line 1, in connect
ValueError: not a port
2026-12-25 10:01:00,100 [salt.crypt       :9][ERROR   ][52] The Salt Master has cached the public key for this node
2026-12-25 10:01:02,600 [salt.loader      :9][ERROR   ][52] A grain failed
";

    #[test]
    fn only_the_present_process_speaks_for_the_minion() {
        let name = |running: &[i32]| Log::of(LOG, running).answers().first().map(|answer| answer.link.name());
        assert_eq!(
            [name(&[41]), name(&[50, 52]), name(&[60]), name(&[])],
            [Some("rejected"), Some("pending"), None, Some("pending")]
        );
    }

    #[test]
    fn an_answer_has_its_master_its_age_and_its_exception() {
        let answers = Log::of(LOG, &[47, 52]).answers();
        assert_eq!(answers[0].before_last_entry, Duration::from_millis(2500));
        assert_eq!(answers[1].link, Link::Broken("ValueError: not a port".into()));
        assert_eq!(answers[1].master.as_deref(), Some("b.example.com"));
        assert_eq!(Log::of(LOG, &[52]).last_error().unwrap(), "A grain failed");
    }

    #[test]
    fn the_error_of_a_state_or_a_job_is_never_shown() {
        for logger in ["salt.state       :9", "salt.loaded.int.module.cmdmod:9", "salt.utils.templates:9"] {
            let text = format!("{LOG}2026-12-25 10:01:03,000 [{logger}][ERROR   ][52] stdout: s3cret\n");
            assert_eq!(Log::of(&text, &[]).last_error().unwrap(), "A grain failed");
        }
    }

    #[test]
    fn a_log_that_is_cut_anywhere_never_gives_another_process_an_answer() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let start = random.usize(..LOG.len());
            let answers = Log::of(&LOG[start..random.usize(start..=LOG.len())], &[52]).answers();
            assert!(answers.iter().all(|answer| answer.link == Link::Pending));
        }
    }
}
