//! Picks a daemon's processes out of a table of all of them.

use super::command_line;
use crate::model::service::Service;

pub struct Row {
    pub id: i32,
    pub parent: i32,
    pub command_line: String,
}

/// `known` is a process that the init system or a pid file names. Without one, command lines decide.
/// The main process comes first, if older rows do. What a job has started, such as this program, is left out.
pub fn of(table: &[Row], service: &Service, known: Option<i32>) -> Vec<i32> {
    let row = |id: i32| table.iter().find(|row| row.id == id);
    let is_named = |row: &&Row| command_line::arguments_of(&row.command_line, service).is_some();
    let mut found: Vec<&Row> = match known {
        // A pid file may name the child that does the work, and not the parent that keeps it alive.
        Some(id) => {
            let line = std::iter::successors(row(id), |child| row(child.parent).filter(is_named));
            line.take(table.len()).last().into_iter().collect()
        }
        None => {
            let runs = |row: &&Row| command_line::runs(&row.command_line, service);
            table.iter().filter(|child| runs(child) && row(child.parent).filter(runs).is_none()).collect()
        }
    };
    // A job can outlive the minion that started it.
    found.sort_by_key(|row| command_line::is_job(&row.command_line));
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        let is_member = |child: &&Row| {
            is_named(child) || child.command_line == parent.command_line || command_line::is_worker(&child.command_line)
        };
        let is_new = |child: &&Row| !found.iter().any(|member| member.id == child.id);
        let children: Vec<&Row> =
            table.iter().filter(|child| child.parent == parent.id).filter(is_member).filter(is_new).collect();
        found.extend(children);
        next += 1;
    }
    found.iter().map(|row| row.id).collect()
}

/// The closest of `members` among a process and its ancestors.
pub fn nearest_ancestor(table: &[Row], members: &[i32], process: i32) -> Option<i32> {
    let parent = |id: &i32| table.iter().find(|row| row.id == *id).map(|row| row.parent);
    std::iter::successors(Some(process), parent).take(table.len()).find(|id| members.contains(id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::command::Command;
    use crate::model::daemon::Daemon;

    fn table(rows: &[(i32, i32, &str)]) -> Vec<Row> {
        rows.iter().map(|(id, parent, line)| Row { id: *id, parent: *parent, command_line: line.to_string() }).collect()
    }

    fn minion(arguments: &[&str]) -> Service {
        let command = Command::new("/usr/bin/salt-minion").args(arguments);
        Service { daemon: Daemon::Minion, name: "salt-minion".into(), proxy_id: None, command }
    }

    #[test]
    fn a_prefixs_daemon_is_found_under_the_titles_that_freebsd_gives() {
        let table = table(&[
            (77, 902, "python3.11: /a/bin/python3 /a/bin/salt-minion -c /a/etc/salt MinionProcessManager (python3.11)"),
            (902, 1, "/a/bin/python3 /a/bin/salt-minion -c /a/etc/salt (python3.11)"),
            (910, 1, "/b/bin/python3 /b/bin/salt-minion -c /b/etc/salt (python3.11)"),
            (911, 640, "less /a/bin/salt-minion -c /a/etc/salt"),
        ]);
        assert_eq!(of(&table, &minion(&["-c", "/a/etc/salt"]), None), [902, 77]);
    }

    #[test]
    fn a_python_that_does_not_fork_has_its_workers_and_its_jobs_found() {
        let spawned = "/opt/salt/bin/python3 -c from multiprocessing.spawn import spawn_main; spawn_main()";
        let served = "/opt/salt/bin/python3 -c import sys; from multiprocessing.forkserver import main; main()";
        for worker in [spawned, served] {
            let table = table(&[
                (10, 1, "/opt/salt/bin/python3 /opt/salt/salt-minion"),
                (11, 10, worker),
                (12, 11, worker),
                (13, 12, "sh -c minion-bootstrap"),
                (14, 13, "minion-bootstrap"),
                (20, 1, worker),
            ]);
            let members = of(&table, &minion(&[]), None);
            assert_eq!(members, [10, 11, 12]);
            assert_eq!([14, 20].map(|id| nearest_ancestor(&table, &members, id)), [Some(12), None]);
        }
    }

    #[test]
    fn a_name_may_end_in_a_version_of_python() {
        let found = |line| of(&table(&[(10, 1, line)]), &minion(&[]), None);
        assert_eq!(found("/usr/bin/python3.13 /usr/libexec/salt/salt-minion-3.13"), [10]);
        assert_eq!(found("/usr/bin/python3.13 /usr/lib/python-exec/python3.13/salt-minion"), [10]);
        assert_eq!(found("/usr/bin/python3 /usr/bin/salt-minion-helper"), [0; 0]);
    }

    #[test]
    fn a_process_that_is_named_to_us_counts_whatever_its_title() {
        let table = table(&[
            (5, 1, "python3 /usr/bin/salt-minion"),
            (10, 1, "python3.11: MinionKeepAlive (python3.11)"),
            (11, 10, "python3.11: MinionKeepAlive (python3.11)"),
            (30, 1, "python3 /usr/bin/salt-minion"),
            (31, 30, "python3 /usr/bin/salt-minion MinionProcessManager"),
        ]);
        let found = [10, 31, 99].map(|id| of(&table, &minion(&[]), Some(id)));
        assert_eq!(found, [vec![10, 11], vec![30, 31], vec![]]);
    }

    #[test]
    fn a_job_that_has_outlived_its_minion_is_not_the_main_process() {
        let job = "python3 /usr/bin/salt-minion MinionProcessManager Schedule(name=tick, jid=None)";
        let table = table(&[(5, 1, job), (10, 1, "python3 /usr/bin/salt-minion")]);
        assert_eq!(of(&table, &minion(&[]), None), [10, 5]);
    }
}
