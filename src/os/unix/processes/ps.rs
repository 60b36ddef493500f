//! Finds a daemon's processes with the `ps` that every Unix has.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::command_line;
use crate::model::command::Command;
use crate::model::service::Service;
use crate::os::probe;

/// The main process comes first.
pub fn processes_of(service: &Service) -> Vec<i32> {
    find(&listing(), service)
}

fn listing() -> String {
    probe::output(Command::new("ps").args(["-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "args="]))
        .unwrap_or_default()
}

pub fn nearest_ancestor_in(service: &Service, process: i32) -> Option<i32> {
    let listing = listing();
    let (members, rows) = (find(&listing, service), Vec::from_iter(listing.lines().filter_map(row)));
    let parent = |id: &i32| rows.iter().find(|(process, ..)| process == id).map(|(_, parent, _)| *parent);
    std::iter::successors(Some(process), parent).take(rows.len()).find(|id| members.contains(id))
}

/// The end of the second in which it started, since `ps` tells no more. `None` once it has ended.
pub fn started_at(process: i32) -> Option<Timestamp> {
    let ask = Command::new("ps").env("TZ", "UTC").args(["-o", "stat=", "-o", "lstart=", "-p", &process.to_string()]);
    let answer = probe::output(ask).ok()?;
    let (state, time) = answer.trim().split_once(' ')?;
    let time = DateTime::strptime("%a %b %e %T %Y", time.trim()).ok().filter(|_| !state.starts_with('Z'))?;
    Some(Offset::UTC.to_timestamp(time).ok()? + Duration::from_secs(1))
}

fn find(listing: &str, service: &Service) -> Vec<i32> {
    let rows = listing.lines().filter_map(row).filter(|(_, _, command_line)| command_line::runs(command_line, service));
    let found: Vec<(i32, i32)> = rows.map(|(process, parent, _)| (process, parent)).collect();
    let is_found = |id: i32| found.iter().any(|(process, _)| *process == id);
    let (children, mains): (Vec<_>, Vec<_>) = found.iter().partition(|(_, parent)| is_found(*parent));
    mains.into_iter().chain(children).map(|(process, _)| process).collect()
}

/// A process, its parent and its command line.
fn row(line: &str) -> Option<(i32, i32, &str)> {
    let (process, rest) = line.trim_start().split_once(' ')?;
    let (parent, command_line) = rest.trim_start().split_once(' ')?;
    Some((process.parse().ok()?, parent.parse().ok()?, command_line.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::daemon::Daemon;

    fn minion_of(prefix: &str) -> Service {
        let command = Command::new(format!("{prefix}/bin/salt-minion")).arg("-c").arg(format!("{prefix}/etc/salt"));
        Service { daemon: Daemon::Minion, name: "salt_minion".into(), proxy_id: None, command }
    }

    #[test]
    fn a_prefixs_daemon_is_found_under_the_titles_that_freebsd_gives() {
        let listing = "    1     0 /sbin/init
   77   902 python3.11: /a/venv/bin/python3 /a/venv/bin/salt-minion -c /a/etc/salt MinionProcessManager (python3.11)
  902     1 /a/venv/bin/python3 /a/venv/bin/salt-minion -c /a/etc/salt (python3.11)
  910     1 /b/venv/bin/python3 /b/venv/bin/salt-minion -c /b/etc/salt (python3.11)
  911   640 less /a/venv/bin/salt-minion -c /a/etc/salt";
        assert_eq!(find(listing, &minion_of("/a")), [902, 77]);
    }

    #[test]
    fn this_systems_ps_is_understood() {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let prefix = format!("/prefix-{}", std::process::id());
        let mut cat = std::process::Command::new("cat");
        cat.arg0(format!("{prefix}/bin/salt-minion -c {prefix}/etc/salt")).stdin(Stdio::piped());
        let mut daemon = cat.spawn().unwrap();
        let (found, id) = (processes_of(&minion_of(&prefix)), daemon.id() as i32);
        assert_eq!(nearest_ancestor_in(&minion_of(&prefix), id), Some(id));
        assert_eq!(nearest_ancestor_in(&minion_of(&prefix), std::process::id() as i32), None);
        assert!(started_at(id) >= started_at(1) && started_at(1).is_some());
        daemon.wait().unwrap();
        assert_eq!(started_at(id), None);
        assert_eq!(found, [daemon.id() as i32]);
    }
}
