//! Compares the outcome of the program's check with a real job from the master.

use super::look::{Look, Place};
use super::{host_at, is_lab_master, now};
use crate::harness::jobs;
use crate::harness::shell::run_in;

/// A job that is sent while the minion subscribes anew is lost, so one that should be answered is sent again.
const TRIES: usize = 3;

/// The error says what is true instead. `look` was taken just after the run.
pub fn compare(host: &str, place: &Place, look: &Look, said_at: f64, works: bool) -> Result<(), String> {
    let id = look.id().filter(|id| look.runs_as(id) == Some(true));
    let (Some(id), Some(bus)) = (id, &look.bus) else { return Ok(()) };
    // The check cannot see what breaks only published jobs.
    if bus.opened > said_at || place.under_prefix || look.setting("zmq_filtering") == true {
        return Ok(());
    }
    let addresses = look.addresses.values().flatten().filter(|address| look.subscription(address).is_some());
    let master_at = |address: &String| if address.starts_with("127.") { Some(host.into()) } else { host_at(address) };
    let masters: Vec<String> = addresses.filter_map(master_at).collect();
    if masters.is_empty() {
        return Ok(());
    }
    let began = now();
    let answers = (0..if works { TRIES } else { 1 }).any(|_| masters.iter().any(|master| is_answered(master, id)));
    let is_same_daemon = || {
        let later = Look::at(host, place, &[], Some(look));
        later.and_then(|later| later.bus).is_some_and(|later| later.inode == bus.inode)
    };
    match answers {
        _ if answers == works || !is_same_daemon() => Ok(()),
        true => Err("it answers a job from its master".into()),
        false => Err(format!("it has answered no job from its master in {:.0} s", now() - began)),
    }
}

fn is_answered(master: &str, id: &str) -> bool {
    if is_lab_master(master) {
        // A minion that cannot write to its cache answers with the error.
        let is_pong = |answer: serde_json::Value| answer == true || answer.to_string().contains("is not available");
        return jobs::answer(master, id, "test.ping", 10).is_some_and(is_pong);
    }
    let id = shlex::try_quote(id).unwrap();
    let job = run_in(master, &format!("timeout 90 salt --timeout 5 --out txt --list {id} test.ping"), b"").wait();
    // A minion that has `test` disabled answers too.
    job.stdout.trim_end().ends_with(": True") || job.stdout.contains("is not available")
}
