//! A host between two steps.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::Host;

/// A word that the administrator wrote once, and a file that has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub word: String,
    pub path: String,
}

impl Mark {
    pub fn is_in_a_kept_copy(&self) -> bool {
        self.path.starts_with("/var/lib/minion-bootstrap")
    }
}

#[derive(Clone, Default)]
pub struct State {
    pub marks: BTreeSet<Mark>,
    /// The files, links and mounts that the host's owner had before the first step.
    pub planted: BTreeSet<String>,
    /// Those of Salt's packages, and `hello`, that are installed.
    pub packages: BTreeSet<String>,
    /// Packages that lack one of their programs.
    pub broken: BTreeSet<String>,
    /// The checksum of the minion's private key.
    pub key: Option<String>,
    /// The checksums of the files that only a command or the administrator changes.
    pub files: BTreeSet<String>,
    /// The inode of a running minion's event socket, which is new with each start.
    pub daemon: Option<String>,
    /// What `status --json` says. The witness has checked its id, version and link.
    pub status: Value,
}

impl State {
    pub fn of(host: &Host) -> Self {
        let mut state = Self::default();
        for line in host.lines("sh /root/state.sh") {
            let (kind, fact) = line.split_once(' ').unwrap();
            let fact = fact.to_string();
            match kind {
                "mark" => {
                    let (path, word) = fact.rsplit_once(':').unwrap();
                    state.marks.insert(Mark { word: word.into(), path: path.into() });
                }
                "planted" => state.planted.extend([fact]),
                "package" => state.packages.extend([fact]),
                "broken" => state.broken.extend([fact]),
                "file" => state.files.extend([fact]),
                "key" => state.key = Some(fact),
                "daemon" => state.daemon = Some(fact),
                _ => panic!("state.sh printed {line:?}"),
            }
        }
        let status = host.bootstrap("status --json");
        assert!([0, 3].contains(&status.status), "`status` failed\n{status}");
        state.status = status.json();
        state
    }

    pub fn has_salt(&self) -> bool {
        !self.status["salt_version"].is_null()
    }

    /// A minion that its master refuses, or that distrusts it, ends by itself.
    pub fn is_refused(&self) -> bool {
        ["rejected", "denied", "untrusted"].iter().any(|link| self.status["link"] == *link)
    }

    pub fn is_undecided(&self) -> bool {
        self.status["last_change"]["outcome"] == "undecided"
    }
}
