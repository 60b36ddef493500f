//! Finds a daemon's processes with the `ps` that every Unix has.

use crate::model::command::Command;
use crate::model::service::Service;
use crate::os::probe;

/// The main process comes first.
pub fn processes_of(service: &Service) -> Vec<i32> {
    let list = Command::new("ps").args(["-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "args="]);
    find(&probe::output(list).unwrap_or_default(), service)
}

fn find(listing: &str, service: &Service) -> Vec<i32> {
    let rows = listing.lines().filter_map(row).filter(|(_, _, command_line)| super::runs(command_line, service));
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
        let found = processes_of(&minion_of(&prefix));
        daemon.wait().unwrap();
        assert_eq!(found, [daemon.id() as i32]);
    }
}
