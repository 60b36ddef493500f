//! Processes as Linux shows them in `/proc`. One may end at any moment, so one that cannot be read counts as gone.

use std::collections::BTreeSet;
use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use procfs::net::TcpState;
use procfs::process::{FDTarget, Process, all_processes};
use procfs::{Current, Uptime};

use super::command_line;
use super::family::{self, Row};
use crate::model::process::Sockets;
use crate::model::service::Service;
use crate::os::clock;

pub const VISIBLE: bool = true;

/// The arguments as one line, which is how Salt rewrites its own. Empty once the process has ended.
fn command_line(process: i32) -> String {
    Process::new(process).and_then(|process| process.cmdline()).unwrap_or_default().join(" ")
}

/// In clock ticks since the boot. Together with its id, this names one process for good. `None` once it has ended.
pub fn start_time(process: i32) -> Option<u64> {
    let stat = Process::new(process).ok()?.stat().ok()?;
    (stat.state != 'Z').then_some(stat.starttime)
}

/// By the wall clock, to compare with the times of files.
pub fn started_at(process: i32) -> Option<Timestamp> {
    let since_boot = Duration::from_secs_f64(start_time(process)? as f64 / procfs::ticks_per_second() as f64);
    let age = Uptime::current().ok()?.uptime_duration().saturating_sub(since_boot);
    clock::now().checked_sub(age).ok()
}

/// `None` if we may not look.
fn shares_our_root(process: i32) -> Option<bool> {
    let identity = |path: &str| fs::metadata(path).ok().map(|root| (root.dev(), root.ino()));
    Some(identity(&format!("/proc/{process}/root/"))? == identity("/")?)
}

/// Whether process 1 has another root folder than ours, or we have no `/proc`. No service is then ours to start.
pub fn in_chroot() -> bool {
    shares_our_root(1) == Some(false) || Process::myself().is_err()
}

/// The name of process 1, unless we are in a chroot.
pub fn name_of_first() -> Option<String> {
    Some(Process::new(1).ok()?.stat().ok()?.comm).filter(|_| !in_chroot())
}

/// The processes of a daemon, the main one first. `main` is that one, if the init system names it. Those of a
/// container, or of another `--prefix`, are not the daemon's.
pub fn of(service: &Service, main: Option<i32>) -> Result<Vec<i32>> {
    let mut found = family::of(&table(), service, main);
    found.retain(|process| main.is_some() || shares_our_root(*process) != Some(false));
    Ok(found)
}

/// The oldest first.
fn table() -> Vec<Row> {
    let all = all_processes().into_iter().flatten().flatten();
    let mut living: Vec<_> = all.filter_map(|process| process.stat().ok()).filter(|stat| stat.state != 'Z').collect();
    living.sort_by_key(|stat| (stat.starttime, stat.pid));
    living.iter().map(|stat| Row { id: stat.pid, parent: stat.ppid, command_line: command_line(stat.pid) }).collect()
}

/// The folder that a process in the service's own cgroup was given with `-c`.
pub fn folder_given_to(service: &Service) -> Option<String> {
    let mut members =
        all_processes().into_iter().flatten().flatten().filter(|process| is_in_cgroup_of(process, service));
    members.find_map(|process| {
        let arguments = command_line::arguments_of(&command_line(process.pid), service)?;
        let folder = arguments.split_once("-c ")?.1.split(' ').next()?;
        (shares_our_root(process.pid) != Some(false)).then(|| folder.into())
    })
}

fn is_in_cgroup_of(process: &Process, service: &Service) -> bool {
    let unit = format!("/{}.service", service.name);
    process.cgroups().is_ok_and(|groups| groups.0.iter().any(|group| group.pathname.contains(&unit)))
}

/// What the processes of a session have used, with their children that have ended.
pub fn processor_time_of_session(session: u32) -> Duration {
    let all = all_processes().into_iter().flatten().flatten().filter_map(|process| process.stat().ok());
    let members = all.filter(|stat| stat.session == session as i32);
    let ticks: u64 = members.map(|stat| stat.utime + stat.stime + (stat.cutime + stat.cstime) as u64).sum();
    Duration::from_secs_f64(ticks as f64 / procfs::ticks_per_second() as f64)
}

/// If a Salt job is running us: the process that must end before the minion may restart.
pub fn salt_job(minion: &Service, members: &[i32]) -> Result<Option<i32>> {
    let Ok(us) = Process::myself() else { return Ok(None) };
    let job = family::nearest_ancestor(&table(), members, us.pid);
    Ok(job.or_else(|| is_in_cgroup_of(&us, minion).then_some(us.pid)))
}

pub fn is_our_ancestor(id: i32) -> bool {
    family::nearest_ancestor(&table(), &[id], std::process::id() as i32).is_some()
}

pub fn sockets(ids: &[i32]) -> Sockets {
    let processes: Vec<Process> = ids.iter().filter_map(|id| Process::new(*id).ok()).collect();
    let Some(first) = processes.first() else { return Sockets::default() };
    let open_files = processes.iter().flat_map(|process| process.fd().into_iter().flatten().flatten());
    let inodes: BTreeSet<u64> = open_files
        .filter_map(|file| if let FDTarget::Socket(inode) = file.target { Some(inode) } else { None })
        .collect();
    // Root in a container may not look into another user's process. That user's sockets then stand for the daemon's.
    let hidden = processes.iter().filter(|process| shares_our_root(process.pid).is_none() && process.is_alive());
    let hidden_users: BTreeSet<u32> = hidden.filter_map(|process| Some(process.status().ok()?.ruid)).collect();

    let mut sockets = Sockets::default();
    for socket in [first.tcp(), first.tcp6()].into_iter().flatten().flatten() {
        let peer = socket.remote_address;
        match socket.state {
            _ if !inodes.contains(&socket.inode) && !hidden_users.contains(&socket.uid) => (),
            TcpState::Established => sockets.peers.push(SocketAddr::new(peer.ip().to_canonical(), peer.port())),
            TcpState::Listen => sockets.listening_ports.push(socket.local_address.port()),
            _ => (),
        }
    }
    for socket in first.unix().into_iter().flatten() {
        let Some(path) = socket.path.map(|path| path.to_string_lossy().into_owned()) else { continue };
        if inodes.contains(&socket.inode) || (!hidden_users.is_empty() && path.contains("/minion_event_")) {
            sockets.listening_paths.push(path);
        }
    }
    sockets
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn our_own_sockets_are_found() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let place = listener.local_addr().unwrap();
        let _connection = TcpStream::connect(place).unwrap();
        let found = sockets(&[std::process::id() as i32]);
        assert!(found.listening_ports.contains(&place.port()));
        assert!(found.peers.contains(&place));
    }
}
