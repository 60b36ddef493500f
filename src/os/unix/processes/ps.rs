//! Finds a daemon's processes with the `ps` that every Unix has.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::family::Row;
use crate::model::command::Command;
use crate::os::{input, probe};

pub fn table() -> Result<Vec<Row>> {
    table_from(Command::new("ps"))
}

fn table_from(ps: Command) -> Result<Vec<Row>> {
    let listing = probe::output(ps.args(["-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "args="]));
    Ok(listing.context("could not list the host's processes")?.lines().filter_map(row).collect())
}

/// The process in a pid file of Salt's. The file can outlast a boot, and the number go to a younger process.
pub fn named_in(pid_file: &Path, table: &[Row]) -> Option<i32> {
    let id: i32 = String::from_utf8(input::regular_file(pid_file).ok()?).ok()?.trim().parse().ok()?;
    let written = Timestamp::try_from(fs::metadata(pid_file).ok()?.modified().ok()?).ok()?;
    let is_python = table.iter().any(|row| row.id == id && row.command_line.contains("python"));
    (is_python && started_at(id)? <= written + Duration::from_secs(2)).then_some(id)
}

/// The end of the second in which it started, since `ps` tells no more. `None` once it has ended.
pub fn started_at(process: i32) -> Option<Timestamp> {
    let ask = Command::new("ps").env("TZ", "UTC").args(["-o", "stat=", "-o", "lstart=", "-p", &process.to_string()]);
    let answer = probe::output(ask).ok()?;
    let (state, time) = answer.trim().split_once(' ')?;
    let time = DateTime::strptime("%a %b %e %T %Y", time.trim()).ok().filter(|_| !state.starts_with('Z'))?;
    Some(Offset::UTC.to_timestamp(time).ok()? + Duration::from_secs(1))
}

fn row(line: &str) -> Option<Row> {
    let (id, rest) = line.trim_start().split_once(' ')?;
    let (parent, command_line) = rest.trim_start().split_once(' ')?;
    Some(Row { id: id.parse().ok()?, parent: parent.parse().ok()?, command_line: command_line.trim_start().into() })
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use super::*;

    #[test]
    fn this_systems_ps_is_understood() {
        let title = "/a/bin/some-daemon -c /a/etc";
        let mut daemon = std::process::Command::new("cat").arg0(title).stdin(Stdio::piped()).spawn().unwrap();
        let id = daemon.id() as i32;
        let row = table().unwrap().into_iter().find(|row| row.id == id).unwrap();
        assert_eq!(row.parent, std::process::id() as i32);
        assert!(row.command_line.starts_with(title));
        assert!(started_at(id) >= started_at(1) && started_at(1).is_some());
        daemon.wait().unwrap();
        assert_eq!(started_at(id), None);
    }

    #[test]
    fn a_pid_file_counts_while_it_names_the_python_that_wrote_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (title, is_salt) in [("python3.11: MinionKeepAlive", true), ("cron", false)] {
            let mut daemon = std::process::Command::new("cat").arg0(title).stdin(Stdio::piped()).spawn().unwrap();
            let table = table().unwrap();
            fs::write(&file, format!("{}\n", daemon.id())).unwrap();
            assert_eq!(named_in(file.path(), &table), is_salt.then_some(daemon.id() as i32));
            file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
            assert_eq!(named_in(file.path(), &table), None);
            daemon.wait().unwrap();
        }
    }

    #[test]
    fn a_ps_that_fails_is_an_error_and_not_an_empty_host() {
        assert!(table_from(Command::new("false")).is_err());
    }
}
